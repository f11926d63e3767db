"""The hashes. Standard library only, so that a Sisyphus ``settings.py`` can import them."""
