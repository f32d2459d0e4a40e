"""From series to charts and sparklines."""
