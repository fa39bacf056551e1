"""Running trials and audits, analysing them, and reporting. A study reads the true data, so nothing here is private.

Start at `run_trial` in `trial.py`: one fit and its measures. `runner.py` runs those that a folder lacks, and
`record.py` turns the folder into the results table. `recommendation.py` gives advice from that table, and `report/`
draws it. `auditing.py` runs an audit.

Terms:

- A *trial* is one method at one ε on one split. The *grid* is all the trials that were asked for.
- A *repeat* is one split, which every method and ε shares. It is the unit for intervals.
- A method's *twin* is the same model without privacy. *ACL*, the paper's accuracy loss, is the share of the twin's
  score that privacy takes away.
- The *yardstick* is ordinary gradient boosting, against which advice measures what privacy costs.
- The *manifest* says what a folder's trials were run on, and the *journal* holds them.
- A trial's *key* is a checksum of all that its fit depends on. A measure's *stamp* is its name with its revision and
  settings. What is stored under both is never computed again.
- A curve *turns* at its *inflection point*, the ε at which it is half way from one plateau to the other.
- An audit's *design* is its pair of neighbouring tables.
"""
