"""What every method shares: a scikit-learn classifier that carries its guarantee."""

import math
import warnings
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d, validate_data

from dpnotes.data.schema import Array, Categorical, Schema, bounds_of
from dpnotes.messages import InputError
from dpnotes.methods.models import Model
from dpnotes.privacy.guarantee import NOT_PRIVATE, Guarantee, checked_delta, checked_epsilon, default_delta
from dpnotes.privacy.mechanisms import Mechanism
from dpnotes.privacy.noise import Noise, noise_source

FROM_DATA: Literal["from-data"] = "from-data"


@dataclass(frozen=True)
class Task:
    """Everything that is public about a fit. A method's settings may depend on this and on nothing else."""

    schema: Schema
    rows: int
    epsilon: float
    delta: float

    @property
    def classes(self) -> int:
        return len(self.schema.classes)

    @property
    def private(self) -> bool:
        return math.isfinite(self.epsilon)

    def guarantee(self, **stated: Any) -> Guarantee:
        """The guarantee that was asked for, except where `stated` says otherwise."""
        asked: dict[str, Any] = {"epsilon": self.epsilon, "delta": self.delta, "stated_epsilon": self.epsilon}
        return Guarantee(**asked | stated)

    def guarantee_by(self, mechanism: Mechanism, **stated: Any) -> Guarantee:
        """That of a method whose queries share one mechanism's budget."""
        delta, curve = mechanism.delta_spent(self.delta), mechanism.curve(self.epsilon)
        return self.guarantee(delta=delta, accountant=mechanism.accountant, curve=curve, **stated)


class PrivateClassifier(ClassifierMixin, BaseEstimator):
    """A classifier trained under differential privacy.

    Args:
        epsilon: The budget, above 0. `inf` gives the method's non-private twin.
        delta: From 0 up to 1. None means min(1e-5, 0.1 / rows).
        schema: The public bounds, categories and classes. "from-data" reads them off a numeric training
            matrix instead, and the guarantee then lists them as not covered.
        random_state: None draws fresh system randomness, as a release must. A seed makes the fit
            repeatable, and so useless against anyone who knows the seed.

    Attributes:
        guarantee_: What the fitted model promises.
        model_: What predicts.
    """

    def __init__(
        self,
        *,
        epsilon: float = 1.0,
        delta: float | None = None,
        schema: Schema | Literal["from-data"] | None = None,
        random_state: int | Noise | None = None,
    ) -> None:
        self.epsilon = epsilon
        self.delta = delta
        self.schema = schema
        self.random_state = random_state

    @staticmethod
    def check_installed() -> None:
        """A method that needs an optional library says so here."""

    def train(self, task: Task, X: Array, y: Array, noise: Noise) -> Model:
        """Fit on the rows that are not blank, of which there may be fewer than `task.rows`."""
        raise NotImplementedError

    def promise(self, task: Task) -> Guarantee:
        """The method's own part of the guarantee, for a finite ε."""
        raise NotImplementedError

    def guarantee(self, task: Task, noise: Noise) -> Guarantee:
        own = (
            self.promise(task)
            if task.private
            else task.guarantee(delta=0.0, standing=NOT_PRIVATE, accountant="no noise")
        )
        schema = task.schema
        read_off = (f"{', '.join(schema.from_data)}, which came from the private rows",) if schema.from_data else ()
        gaps = (*own.not_covered, *read_off, *(noise.not_covered if task.private else ()))
        return replace(own, unit=schema.unit, schema_source=schema.source, not_covered=gaps)

    def fit(self, X: Any, y: Any, blank: Any = None) -> Self:
        """Train on a DataFrame, or on a matrix of numbers and category codes in the schema's order.

        Args:
            blank: A mask of rows to treat as blank. They count towards the number of rows and add
                nothing else, so a mask makes a true neighbour of a table. Methods that wrap another
                library's estimator can only leave such rows out.
        """
        self.check_installed()
        epsilon = checked_epsilon(self.epsilon)
        if not isinstance(self.schema, Schema) and self.schema != FROM_DATA:
            raise InputError(
                "Give a `schema` of public bounds, categories and classes, or schema='from-data' to read "
                "them off the private rows, outside the guarantee."
            )
        X = self._matrix(X, self.schema, reset=True)
        y = column_or_1d(y, warn=True)
        check_consistent_length(X, y, blank)
        if isinstance(self.schema, Schema):
            schema = self.schema
        else:
            check_classification_targets(y)
            schema = bounds_of(X, tuple(np.unique(y).tolist()))
        labels = pd.Index(schema.classes).get_indexer(y)
        if (labels < 0).any():
            raise InputError(f"Label {y[labels < 0].tolist()[0]!r} is not among the classes {schema.classes}.")
        task = Task(schema, len(X), epsilon, default_delta(len(X)) if self.delta is None else checked_delta(self.delta))
        if blank is not None:
            present = ~np.asarray(blank, dtype=bool)
            X, labels = X[present], labels[present]
        noise = noise_source(self.random_state)
        self.guarantee_ = self.guarantee(task, noise)
        self.model_ = self.train(task, X, labels, noise)
        # scikit-learn expects sorted classes, and a schema may list them in any order.
        self._class_order = np.argsort(schema.classes)
        self.classes_ = np.asarray(schema.classes)[self._class_order]
        return self

    def predict_log_proba(self, X: Any) -> Array:
        check_is_fitted(self)
        return self.model_.log_proba(self._matrix(X, self.schema, reset=False))[:, self._class_order]

    def predict_proba(self, X: Any) -> Array:
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: Any) -> Array:
        best = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _matrix(self, X: Any, schema: object, *, reset: bool) -> Array:
        if isinstance(schema, Schema) and isinstance(X, pd.DataFrame):
            from dpnotes.data.tables import encode_frame

            X = encode_frame(X, schema)
            if reset:
                _warn_of_unmatched_columns(X, schema)
        elif isinstance(X, pd.DataFrame) and len(text := X.select_dtypes(["str", "category"]).columns):
            raise InputError(f"Column {text[0]!r} holds categories, which need a `schema` that lists them.")
        X = validate_data(self, X, reset=reset, dtype=[np.float64, np.float32], ensure_all_finite="allow-nan")
        if isinstance(schema, Schema) and X.shape[1] != len(schema.columns):
            raise InputError(f"The schema has {len(schema.columns)} columns, but X has {X.shape[1]}.")
        return X

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.classifier_tags.poor_score = True
        tags.non_deterministic = self.random_state is None
        return tags


def _warn_of_unmatched_columns(X: Array, schema: Schema) -> None:
    for column, codes in zip(schema.columns, X.T, strict=True):
        if isinstance(column, Categorical) and (codes >= column.missing_code).all():
            message = f"No value of {column.name!r} is among its categories. A DataFrame holds names, not codes."
            warnings.warn(message, stacklevel=4)
