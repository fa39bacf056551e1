"""Stage 1 with a curator, who sees the true rows and publishes synthetic ones.

Start at `synthesise` in `curated.py`, which lists every query. `marginals.py` measures each column, and `pairs.py`
chooses and measures pairs of columns. `synthesiser.py` holds the result, and draws rows from it.

A column's *cells* are the narrow ranges of its values whose shares are measured. A pair's table would be too noisy at
that grain, so neighbouring cells are joined in *groups*. A column's *parents* are the earlier columns that it was
measured against. The *labeller* is the private model that gives each synthetic row its label.
"""
