"""Pure functions on the results table."""
