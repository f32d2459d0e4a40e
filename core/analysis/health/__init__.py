"""Judgements about a run: its state, its events and what deserves an alert."""
