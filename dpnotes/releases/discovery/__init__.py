"""The items of a schema that its owner has not declared, found with noise.

Start at `search.py`, which runs the steps, with the shares of `core/privacy/release_shares.py`. A column's *kind* is
its type, such as number, date or text (`kinds.py`). A *look* is one noisy histogram, and a *spike* a value that a
column holds in bulk, such as 0 or 999 (`bounds.py`).
"""
