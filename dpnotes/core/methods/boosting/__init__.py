"""Gradient boosting in which no tree's shape looks at a row, and every leaf's sums are noisy.

Start at `Boosting` in `booster.py`, which lists every query. `rounds.py` takes the steps. `losses.py` bounds what one
row adds to a leaf's sums, and `sums.py` what one person does. `binning.py` places the bins and draws the shapes, and
`scorecard_curves.py` keeps a release's curves short or monotone. The fitted model is `TreeModel`, in `../trees.py`.

A *round* adds one tree. A row's *score* is the model's output for it so far, and its *curvature* the diagonal of the
loss's Hessian there. A column's *curve* is the sum of the trees that ask about that column alone.
"""
