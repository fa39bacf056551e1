"""The methods: scikit-learn estimators that each train one kind of model, with noise at one stage.

Start at `registry.py`, which lists them, and `BudgetedEstimator` in `base.py`, which is the contract of a sound one.
`forest.py` is the shortest whole example. Each method's docstring derives its sensitivity, or says which does.

| to read | see |
|---|---|
| The paper's methods, flaws included | `paper.py` |
| S1, local | `reports.py` adds and prices the noise; `local_classifiers.py` and `local_regression.py` learn from it |
| S1, with a curator | `synthesis/` |
| S2 | `networks.py`, with the loop in `training.py`; `boosting/` |
| S3 | `naive_bayes.py`, `logistic.py`, `forest.py`, `linear_regression.py` |
| Other libraries' methods, and a user's own | `peers.py`, `declared.py` |
| What they share | `encoding.py`, `scaling.py`, `shrinkage.py`, `inputs.py` |
| Fitted models, and their ONNX form | `models.py`, `network_model.py`, `trees.py`, `graph.py` |

Terms:

- A `Task` is everything that is public about one fit: the schema, the number of rows, ε and δ. A method's settings may
  depend on it and on earlier noisy answers, and on nothing else.
- *Usable* rows are those that are not blank. `Task.usable` is public or noisy; the exact number is never used.
- A *column* is one of the table's. An *input* is one of the numbers that `Encoding` makes of it.
- An *estimator* trains. Its fitted *model* predicts, and is what attacks see and releases save.
- A *report* is what one person hands over under local privacy.
- *Post-processing* reads only noisy answers, so costs no privacy. The constants that were tuned for accuracy act
  there, or divide the budget.
- A *revision* numbers a method's results. Raising it reruns that method's stored trials.
"""
