"""The model that people use on tables when privacy is no concern: scikit-learn's histogram gradient boosting."""

from typing import Any, Self

import numpy as np

from dpnotes.core.methods.models import Model
from dpnotes.core.methods.registry import Method
from dpnotes.core.schema import AllRows, Array, Categorical, Dataset, Schema
from dpnotes.core.tasks import CLASSIFICATION, REGRESSION
from dpnotes.studies.scores import SMALLEST_PROBABILITY

MOST_CATEGORIES = 254  # scikit-learn takes 255 values of a column, and the rarer ones share the last
# Each round grows a tree for each class. Above 50 classes there are fewer rounds, so that a fit stays in minutes.
MOST_ROUNDS, FEWEST_ROUNDS, MOST_TREES = 100, 20, 5000
RIDGE = 1.0  # with scikit-learn's default of 0, a rare class's leaves grow without bound


class Boosting(Model):
    """It is its own fitted model, since it is only scored: never attacked, saved or released."""

    all_rows: AllRows | None = None

    def __init__(self, schema: Schema, seed: int) -> None:
        self.schema, self.seed, self.model_ = schema, seed, self

    def fit(self, X: Array, y: Array) -> Self:
        from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

        if self.all_rows:
            X, y = self.all_rows.X, self.all_rows.y
        self.commonest = {
            position: np.argsort(-np.bincount(X[:, position].astype(int)), kind="stable")[:MOST_CATEGORIES]
            for position, column in enumerate(self.schema.columns)
            if isinstance(column, Categorical)
        }
        kinds = {CLASSIFICATION: HistGradientBoostingClassifier, REGRESSION: HistGradientBoostingRegressor}
        # Early stopping sets aside some rows of each class, and refuses a class of one row.
        has_lone_row = bool(self.schema.classes) and 1 in np.bincount(y)
        self.trees = kinds[self.schema.task](
            max_iter=int(np.clip(MOST_TREES // max(1, len(self.schema.classes)), FEWEST_ROUNDS, MOST_ROUNDS)),
            l2_regularization=RIDGE,
            categorical_features=list(self.commonest) or None,
            early_stopping=False if has_lone_row else "auto",
            random_state=self.seed % 2**32,
        ).fit(self._inputs(X), y)
        return self

    def _inputs(self, X: Array) -> Array:
        inputs = X.astype(float)
        for position, kept in self.commonest.items():
            inputs[~np.isin(inputs[:, position], kept), position] = -1
        return inputs

    def log_proba(self, X: Array) -> Array:
        proba, seen = np.zeros((len(X), len(self.schema.classes))), self.trees.classes_
        proba[:, seen] = self.trees.predict_proba(self._inputs(X))[:, : len(seen)]  # a lone class gets two columns
        return np.log(np.maximum(proba, SMALLEST_PROBABILITY))

    def numbers(self, X: Array) -> Array:
        return self.trees.predict(self._inputs(X))


class _Yardstick(Method):
    def make(self, epsilon: float, delta: float | None, schema: Any, noise: Any, task: str | None = None) -> Any:
        return Boosting(schema, noise)


YARDSTICK = _Yardstick(
    "gradient boosting", Boosting, "yardstick", "", non_private="gradient boosting", uses_all_rows=True
)


def gets_yardstick(data: Dataset) -> bool:
    """The other built-in data are the paper's wide benchmarks, with up to 200 classes, where it would be slow."""
    return not data.benchmark or data.name == "adult"
