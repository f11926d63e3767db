"""Seeing into a hash and guarding it: explain, diff, check and lock."""
