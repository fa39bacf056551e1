"""From private rows to a folder that may be published, and from that folder to predictions.

    state the unit -> read rows -> reserve -> buy a count -> discover what is not declared -> train -> measure -> save

`api/releasing.py` walks that line. Start here at `planning.py`, which fixes a release's whole cost from public facts,
so that `ledger.py` can reserve it. `fitting.py` then spends it, with `discovery/` and `measuring/`. `released.py` holds
the result, and `folder.py` saves and loads it. `summary.py`, `card.py`, `prediction.py`, `loaded.py`, `sampling.py` and
`export.py` read only that folder, so spend nothing. `stored.py` refuses a folder or a ledger that is damaged.

Terms:

- The *unit* is what the guarantee protects: a row, or a person.
- *Held-out* rows are set aside to measure *quality*. A row is on one *side* only, so each side has the model's
  whole share of the budget.
- A *ledger* holds the releases from the same people to a limit.
- The *statement* and the *card* say what a model promises, as text and as a page.
- A *scorecard* is an additive model as a table of *points*.
"""
