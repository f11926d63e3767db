"""The passes that turn forms into statements."""
