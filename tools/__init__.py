"""Scripts that make the manual."""
