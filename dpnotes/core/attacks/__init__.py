"""Scores from fitted models' probabilities, and the audit's statistics."""
