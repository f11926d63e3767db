"""Objects that remember their constructor call, and so have a text, a hash and a JSON form."""
