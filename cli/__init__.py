"""Commands, options and printed reports."""
