"""Reads Sisyphus's work folder, and compares the jobs that ran there with those of the recipes."""
