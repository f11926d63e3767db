"""A function's or class's source text, free names, home and fingerprint. Standard library only."""
