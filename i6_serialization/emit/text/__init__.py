"""The text of one file: its literals, line breaks and names."""
