"""A run: its series, launches and state, built from batches of observations."""
