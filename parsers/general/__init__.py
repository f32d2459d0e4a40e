"""Reads logs of no known format, by finding the labelled numbers in lines that recur."""
