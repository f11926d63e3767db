"""RETURNN's config file."""
