"""A user's own estimator, made to look like one of ours."""

import inspect
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from dpnotes.data.schema import Array
from dpnotes.methods.base import PrivateClassifier, Task
from dpnotes.methods.encoding import Encoding
from dpnotes.methods.models import Model, log_softmax
from dpnotes.methods.table import settings_taken
from dpnotes.privacy.guarantee import DECLARED, Guarantee
from dpnotes.privacy.noise import Noise

LOG_OF_ZERO = -700.0


@dataclass(frozen=True, eq=False)
class EstimatorModel(Model):
    """Any fitted classifier, with a probability for every class, even one that it never saw."""

    encoding: Encoding
    estimator: Any

    def log_proba(self, X: Array) -> Array:
        inputs, estimator = self.encoding(X), self.estimator
        log_p = np.full((len(X), len(self.encoding.schema.classes)), -np.inf)
        with np.errstate(divide="ignore"):
            if hasattr(estimator, "predict_log_proba"):
                log_p[:, estimator.classes_] = estimator.predict_log_proba(inputs)
            elif hasattr(estimator, "predict_proba"):
                log_p[:, estimator.classes_] = np.log(estimator.predict_proba(inputs))
            else:
                log_p[np.arange(len(X)), estimator.predict(inputs)] = 0
        if np.isnan(log_p).any():
            raise ValueError(f"{type(estimator).__name__} predicted a probability that is not a number.")
        return log_softmax(np.where(np.isneginf(log_p), LOG_OF_ZERO, log_p))


class Declared(PrivateClassifier):
    """Runs `factory`, a function, class or estimator, with those of our four settings that it takes.

    A `PrivateClassifier` gets the rows as ours do. Any other estimator gets numbers in [0, 1], with
    categories one-hot and nothing missing, and labels 0 to k - 1.
    """

    def __init__(
        self, *, factory: Any, epsilon: float = 1.0, delta: float | None = None, schema: Any = None,
        random_state: Any = None,
    ) -> None:  # fmt: skip
        super().__init__(epsilon=epsilon, delta=delta, schema=schema, random_state=random_state)
        self.factory = factory

    def fit(self, X: Any, y: Any, blank: Any = None) -> Self:
        self._declared: Guarantee | None = None
        super().fit(X, y, blank)
        self.guarantee_ = replace(self._declared or self.guarantee_, standing=DECLARED)
        return self

    def train(self, task: Task, X: Array, y: Array, noise: Noise) -> Model:
        seed = None if self.random_state is None else int(noise.rng.integers(2**31))
        given = {"epsilon": task.epsilon, "delta": task.delta, "schema": task.schema.coded(), "random_state": seed}
        settings = {own: given[name] for own, name in settings_taken(self.factory, given).items()}
        is_instance = hasattr(self.factory, "get_params") and not inspect.isclass(self.factory)
        estimator = clone(self.factory).set_params(**settings) if is_instance else self.factory(**settings)
        if isinstance(estimator, PrivateClassifier):
            own_noise = noise if estimator.random_state is None else Noise(seed or 0)
            own_task = replace(task, epsilon=estimator.epsilon)
            self._declared = estimator.guarantee(own_task, own_noise)
            return estimator.train(own_task, X, y, own_noise)
        encoding = Encoding(task.schema, plain=True)
        estimator.fit(encoding(X), y)
        if isinstance(getattr(estimator, "guarantee_", None), Guarantee):
            self._declared = estimator.guarantee_
        return EstimatorModel(encoding, estimator)

    def promise(self, task: Task) -> Guarantee:
        unknown = "as the estimator's author states"
        gaps = ("nothing here checks that the estimator meets the budget it is given",)
        return task.guarantee(adjacency=unknown, trust=unknown, accountant=unknown, not_covered=gaps)
