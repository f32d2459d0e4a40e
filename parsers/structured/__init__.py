"""Files that are tables or documents rather than lines of text."""
