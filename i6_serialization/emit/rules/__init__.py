"""The form in which each type of value is written."""
