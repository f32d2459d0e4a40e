"""The first stage of reading a text log: from bytes to rows of numbers, by line shape."""
