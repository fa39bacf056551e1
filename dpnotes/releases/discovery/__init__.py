"""A schema found with noise, for a table whose owner has declared none.

Start at `plan.py`, which divides the budget, then `search.py`, which runs the steps. A column's *kind* is its type,
such as number, date or text (`kinds.py`). A *look* is one noisy histogram, and a *spike* a value that a column holds in
bulk, such as 0 or 999 (`bounds.py`). A table's *strength* is its number of rows over the deviation of the noise that
one count for each column would get from the whole budget.
"""
