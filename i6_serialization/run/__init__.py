"""Cached calls on a pool of local processes or on Slurm."""
