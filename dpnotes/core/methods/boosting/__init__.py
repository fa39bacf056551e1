"""Gradient boosting in which no tree's shape looks at a row, and every leaf's sums are noisy."""
