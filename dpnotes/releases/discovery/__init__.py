"""A schema found with noise, for a table whose owner has declared none."""
