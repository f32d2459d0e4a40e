"""Options, and `trainwatch.toml`."""
