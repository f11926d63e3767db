"""Trying out, in child processes and temporary folders, what a job will do: write its config, and load it."""
