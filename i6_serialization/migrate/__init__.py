"""Change recipes from upstream's serializer imports to this package's. Recipes are read, never imported."""
