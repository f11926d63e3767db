"""Follows imported code through the user's packages by its source alone, and tells which definitions were edited."""
