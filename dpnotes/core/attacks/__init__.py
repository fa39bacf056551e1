"""What a fitted model gives away: attacks on it, the most that a guarantee allows them, and lower bounds on ε.

Start at `target.py`, which says what an attack is shown, then `membership.py` and `attribute.py`. `scoring.py` turns
scores into figures, and `registry.py` lists the attacks. `ceiling.py` bounds every attack from above, and `audit.py`
bounds ε from below. An attack that fails shows only that it failed.

Terms:

- *Members* are the rows that the *target* model trained on. *Non-members*, or *outsiders*, are as many similar rows.
- *Membership inference* guesses which rows are members. Its *advantage* is the true-positive rate (TPR) less the
  false-positive rate (FPR).
- *Attribute inference* hides one column, the *secret*, and picks among *candidate* values. Its advantage is the share
  of right guesses, or *hits*, on members less that on non-members.
- *Reference models*, also called shadow models, are trained like the target, each on a known half of the attacked rows.
- A *ceiling* is the most that a guarantee allows any attacker.
- A *canary* is a row that an audit plants, or leaves blank, on the toss of a coin.
"""
