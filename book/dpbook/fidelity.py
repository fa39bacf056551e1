"""How like the true rows a synthetic table is."""

from itertools import combinations

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import roc_auc_score

from dpnotes.core.schema import Array, Categorical, Numeric, Schema

BINS = 8


def pair_distances(schema: Schema, true: Array, other: Array) -> pd.Series:
    """For each pair of columns, the total variation between its table in the two sets of rows.

    That is the share of the rows that would have to move to another cell. A number is cut at the true rows' quantiles,
    which no synthesiser is given.
    """
    codes = {}
    for column, own, others in zip(schema.columns, true.T, other.T, strict=True):
        values = np.append(own, others)
        if isinstance(column, Numeric):
            cuts = np.nanquantile(own, np.arange(1, BINS) / BINS, method="lower")
            values = np.where(np.isnan(values), BINS, np.searchsorted(cuts, values))
        codes[column.name] = values.astype(int)
    signed = np.repeat([1 / len(true), -1 / len(other)], [len(true), len(other)])
    distances = {}
    for first, second in combinations(codes, 2):
        cells = codes[first] * (codes[second].max() + 1) + codes[second]
        distances[f"{first} and {second}"] = np.abs(np.bincount(cells, signed)).sum() / 2
    return pd.Series(distances)


def shuffled(X: Array, rng: np.random.Generator) -> Array:
    """Each true column in an order of its own. That keeps every column exactly, and no pair. It is not private."""
    return rng.permuted(X, axis=0)


def downstream_score(schema: Schema, train: tuple[Array, Array], test: tuple[Array, Array]) -> float:
    """The AUC, or R², of scikit-learn's boosting at its defaults. Each set of rows is X and y."""
    settings = {"categorical_features": [isinstance(each, Categorical) for each in schema.columns], "random_state": 0}
    if not schema.classes:
        return float(HistGradientBoostingRegressor(**settings).fit(*train).score(*test))
    return auc(test[1], HistGradientBoostingClassifier(**settings).fit(*train).predict_proba(test[0]))


def auc(y: Array, chances: Array) -> float:
    """With several classes, the mean of each one's against the rest."""
    return float(roc_auc_score(np.eye(chances.shape[1])[y], chances))
