"""Values that are known only when the config is written: paths, variables and operations on them."""
