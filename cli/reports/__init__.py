"""Reports for people, as plain text."""
