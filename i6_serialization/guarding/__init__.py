"""The guard in Sisyphus's manager, and the settling of what ``status`` reports."""
