"""Takes configs and jobs apart, into the parts that are hashed and those that are not."""
