"""A cache of function calls, keyed by the logic of the function and the content of its arguments."""
