"""Guarantees, noise and accounting. Knows no model."""
