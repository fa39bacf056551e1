"""A user's own estimator, made to look like one of ours."""

import inspect
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.utils.validation import check_consistent_length

from dpnotes.core.methods.base import PrivateClassifier, PrivateEstimator, PrivateRegressor, Task, plain_labels
from dpnotes.core.methods.encoding import Encoding
from dpnotes.core.methods.inputs import as_pandas, label_numbers
from dpnotes.core.methods.models import Model, log_softmax
from dpnotes.core.methods.registry import settings_taken
from dpnotes.core.privacy.guarantee import DECLARED, Guarantee
from dpnotes.core.privacy.noise import Noise
from dpnotes.core.schema import Array, Categorical, Column, Numeric, Outcome, Schema, range_of
from dpnotes.messages import InputError, quote, quoted
from dpnotes.plugins import blaming

LOG_OF_ZERO = -700.0
LARGEST_NUMBER = 1e300  # as a bound, it clips no prediction


@dataclass(frozen=True, eq=False)
class EstimatorModel(Model):
    """Any fitted estimator. Every class has a probability, even one that it never saw, and a number is clipped.

    Attributes:
        inputs_of: Turns rows, as a `Dataset` holds them, into the form that the estimator was fitted on.
    """

    encoding: Encoding
    estimator: Any
    inputs_of: Callable[[Array], Any]

    def log_proba(self, X: Array) -> Array:
        log_p = np.full((len(X), len(self.schema.classes)), -np.inf)
        with blaming(f"Predicting with {type(self.estimator).__name__}"), np.errstate(all="ignore"):
            positions = self._positions()
            log_p[:, positions] = self._own_log_proba(X)
        return log_softmax(np.where(np.isneginf(log_p), LOG_OF_ZERO, log_p))

    def numbers(self, X: Array) -> Array:
        with blaming(f"Predicting with {type(self.estimator).__name__}"):
            numbers = np.asarray(self.estimator.predict(self.inputs_of(X)), dtype=float)
            if numbers.shape not in ((len(X),), (len(X), 1)) or np.isnan(numbers).any():
                raise InputError("A regressor must predict one number for each row, and never NaN.")
        return self.schema.target.clip(numbers.ravel())

    def _positions(self) -> Array:
        """Of the estimator's classes among the schema's."""
        seen = np.asarray(getattr(self.estimator, "classes_", None))
        if seen.ndim != 1 or not np.isin(seen, range(len(self.schema.classes))).all():
            raise InputError("It must be a classifier, whose `classes_` holds the labels that `fit` was given.")
        return seen.astype(int)

    def _own_log_proba(self, X: Array) -> Array:
        inputs, seen = self.inputs_of(X), np.asarray(self.estimator.classes_)
        if hasattr(self.estimator, "predict_log_proba"):
            log_p = np.asarray(self.estimator.predict_log_proba(inputs))
        elif hasattr(self.estimator, "predict_proba"):
            log_p = np.log(np.asarray(self.estimator.predict_proba(inputs)))
        else:
            log_p = np.log(1.0 * (np.reshape(self.estimator.predict(inputs), (-1, 1)) == seen))
        if log_p.shape != (len(X), len(seen)) or not np.allclose(np.exp(log_p).sum(axis=1), 1, atol=0.01):
            raise InputError("Each row needs one probability for each of `classes_`, and they must add up to 1.")
        return log_p


class AlreadyFitted(EstimatorModel):
    """An estimator that its user fitted, on rows in whatever form they chose. An attack sees them as a matrix."""

    @classmethod
    def with_rows(cls, estimator: Any, sides: Sequence[tuple[Any, Any]]) -> tuple[Self, list[tuple[Array, Array]]]:
        """The model, and the members' and non-members' (X, y) as a `Dataset` would hold them."""
        with blaming("Reading members and non_members"):
            for side in sides:
                check_consistent_length(*side)
            members, others = (plain_labels(y) for _, y in sides)
        columns, X, restored = _as_matrix([as_pandas(X) for X, _ in sides])
        outcome: Outcome = Numeric("(label)", -LARGEST_NUMBER, LARGEST_NUMBER)
        y = np.concatenate([members, others])
        if known := list(getattr(estimator, "classes_", ())):
            for label in set(members.tolist()) - set(known):
                raise InputError(f"A member's label, {quote(label)}, is none of the model's classes: {quoted(known)}.")
            outcome = tuple(dict.fromkeys([*known, *others]))  # a non-member's class may be new to the model
            y = np.array([outcome.index(label) for label in (*members, *others)])
        else:
            y = label_numbers(y)
        schema, split = Schema(columns, label="(label)", outcome=outcome), len(members)
        return cls(Encoding(schema), estimator, restored), [(X[:split], y[:split]), (X[split:], y[split:])]

    def _positions(self) -> Array:
        return np.arange(len(self.estimator.classes_))


def _as_matrix(tables: Sequence[Any]) -> tuple[tuple[Column, ...], Array, Callable[[Array], Any]]:
    """The user's tables, stacked: their columns, their numbers and codes, and the way back to the user's form."""
    first = tables[0]
    if np.ndim(first) != 2:  # texts, dicts or images have no columns, so a row's number stands for it
        items = [item for table in tables for item in table]
        stack = np.array if isinstance(first, np.ndarray) else list
        numbers = np.arange(len(items), dtype=float)
        return (range_of("x1", numbers),), numbers[:, None], lambda X: stack([items[int(at)] for at in X[:, 0]])
    frames = [pd.DataFrame(each.toarray() if sparse.issparse(each) else each) for each in tables]
    if any(set(frame.columns) != set(frames[0].columns) for frame in frames):
        raise InputError("members and non_members need the same columns.")
    frame = pd.concat(frames).infer_objects()
    columns: list[Column] = []
    X, values_of = np.empty(frame.shape), {}
    for at, (name, cells) in enumerate(frame.items()):
        title = str(name) if isinstance(first, pd.DataFrame) else f"x{at + 1}"
        if cells.dtype.kind in "iuf" and cells.notna().any():
            X[:, at] = cells.to_numpy(float, na_value=np.nan)
            columns.append(range_of(title, X[:, at]))
        else:
            X[:, at], values_of[at] = pd.factorize(cells, use_na_sentinel=False)
            columns.append(Categorical(title, tuple(map(str, range(len(values_of[at]))))))

    def restored(X: Array) -> Any:
        rows = pd.DataFrame(X, columns=frame.columns)
        for at, dtype in enumerate(frame.dtypes):
            if at in values_of:
                rows.isetitem(at, values_of[at].take(X[:, at].astype(int)))
            elif dtype != np.float64:
                rows.isetitem(at, pd.Series(X[:, at] if dtype.kind == "f" else X[:, at].round()).astype(dtype))
        if isinstance(first, pd.DataFrame):
            return rows
        return type(first)(rows.to_numpy()) if sparse.issparse(first) else rows.to_numpy()

    return tuple(columns), X, restored


@dataclass(kw_only=True, repr=False, eq=False)
class DeclaredEstimator(PrivateEstimator):
    """Runs `factory`, a function, class or estimator, with those of our four settings that it takes.

    A `PrivateEstimator` gets the rows as ours do. Any other estimator gets numbers in [0, 1], with
    categories one-hot and nothing missing. Its labels are 0 to k - 1, or numbers clipped to their bounds.
    """

    factory: Any

    def fit(self, X: Any, y: Any, blank: Any = None) -> Self:
        self._declared: Guarantee | None = None
        super().fit(X, y, blank)
        # Whatever its author declares, the gaps that we know of remain.
        ours, own = self.guarantee_, self._declared or self.guarantee_
        self.guarantee_ = replace(
            own, standing=DECLARED, stated_epsilon=ours.stated_epsilon, unit=ours.unit,
            schema_source=ours.schema_source, not_covered=tuple(dict.fromkeys([*own.not_covered, *ours.not_covered])),
        )  # fmt: skip
        return self

    def train(self, task: Task, X: Array, y: Array, noise: Noise) -> Model:
        with blaming("Training"):
            seed = None if self.random_state is None else int(noise.rng.integers(2**31))
            estimator = self._estimator(task, seed)
            if isinstance(estimator, PrivateEstimator):
                if estimator.solves != self.solves:
                    raise InputError(f"It is for {estimator.solves}, so cannot do {self.solves}.")
                own_noise = noise if estimator.random_state is None else Noise(seed or 0)
                own_task = replace(task, epsilon=estimator.epsilon)
                self._declared = estimator.guarantee(own_task, own_noise)
                return estimator.train(own_task, X, y, own_noise)
            encoding = task.plain_encoding
            estimator.fit(encoding(X), self._labels_for(estimator, task.schema, y))
            self._declared = getattr(estimator, "guarantee_", None)
            if not isinstance(self._declared, Guarantee | None):
                raise InputError("Its `guarantee_` must be a dpnotes.Guarantee.")
        return EstimatorModel(encoding, estimator, encoding)

    def _labels_for(self, estimator: Any, schema: Schema, y: Array) -> Array:
        return y

    def _estimator(self, task: Task, seed: int | None) -> Any:
        given = {"epsilon": task.epsilon, "delta": task.delta, "schema": task.schema.coded(), "random_state": seed}
        settings = {own: given[name] for own, name in settings_taken(self.factory, given).items()}
        if hasattr(self.factory, "get_params") and not inspect.isclass(self.factory):
            return clone(self.factory).set_params(**settings)
        estimator = self.factory(**settings)
        if inspect.isclass(estimator) or not hasattr(estimator, "fit"):
            raise InputError(f"The function must return an estimator, such as GaussianNB(), not {estimator!r}.")
        return estimator

    def promise(self, task: Task) -> Guarantee:
        unknown = "as the estimator's author states"
        gaps = ("nothing here checks that the estimator meets the budget it is given",)
        epsilon = task.epsilon if settings_taken(self.factory, ["epsilon"]) else math.inf  # it never heard of ε
        return task.guarantee(epsilon=epsilon, adjacency=unknown, trust=unknown, accountant=unknown, not_covered=gaps)


class Declared(PrivateClassifier, DeclaredEstimator):
    """A user's own classifier."""


class DeclaredRegressor(PrivateRegressor, DeclaredEstimator):
    """A user's own regressor."""

    def _labels_for(self, estimator: Any, schema: Schema, y: Array) -> Array:
        if isinstance(estimator, BaseEstimator) and is_classifier(estimator):
            raise InputError("It is a classifier, so cannot do regression.")
        return schema.target.clip(y)
