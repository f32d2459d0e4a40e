"""What is reported about runs, as plain data."""
