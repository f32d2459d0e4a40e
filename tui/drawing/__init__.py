"""Rows of styled text, and the means to arrange them. Log text is never markup here."""
