"""Functions with choice points, and the ways to walk the spaces that they span."""
