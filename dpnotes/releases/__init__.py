"""From private rows to a folder that may be published, and from that folder to predictions.

Start at `planning.py`, which fixes a release's whole cost from public facts, and then runs it: `fitting.py` trains,
after `discovery/` if there is no schema, and `measuring/` scores the model. `ledger.py` is charged in between the
planning and the running. `released.py` holds the result, and `folder.py` saves and loads it. `prediction.py`,
`card.py` and `export.py` read only that folder, so spend nothing.

Terms:

- The *unit* is what the guarantee protects: a row, or a person.
- *Held-out* rows are set aside to measure *quality*. A row is on one *side* only, so each side has the whole budget.
- A *ledger* adds up the releases from the same people, and refuses one that would pass its limit.
- The *statement* and the *card* say what a model promises, as text and as a page.
- A *scorecard* is an additive model as a table of *points*.
"""
