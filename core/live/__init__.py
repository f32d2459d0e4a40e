"""Drives the reading, once or in the background, and builds snapshots."""
