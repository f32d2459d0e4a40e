"""Simulated runs, for trying trainwatch without a trainer."""
