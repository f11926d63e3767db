"""Compares two snapshots, and reports what differs."""
