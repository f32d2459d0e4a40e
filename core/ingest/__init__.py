"""Reads one file into records, and follows it as it changes."""
