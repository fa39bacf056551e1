"""Linear regression, for a number. Labels are scaled to [-1, 1] by their bounds.

Start at `least_squares.py`, the model without privacy. `noisy_statistics.py` adds noise at S3, and
`local_regression.py` at S1. The *Gram matrix* is XᵀX, and a *window* is the range to which values are clipped.
"""
