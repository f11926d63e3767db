"""One file for each library whose values need rules of their own. None imports its library before a value appears."""
