"""What a value holds: the one description that hashes, text and searches share. Standard library only."""
