"""Serializer objects: each gives Python text with ``get()``, and a hash."""
