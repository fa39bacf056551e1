"""diffprivlib's classifiers, given public bounds, as a careful user would call them."""

import warnings
from typing import Any

import numpy as np
from sklearn.naive_bayes import GaussianNB

from dpnotes.data.schema import Array
from dpnotes.methods.base import PrivateClassifier, Task
from dpnotes.methods.declared import EstimatorModel
from dpnotes.methods.encoding import Encoding
from dpnotes.methods.models import Model
from dpnotes.methods.naive_bayes import from_gaussian_nb
from dpnotes.privacy.guarantee import LIBRARY, Guarantee
from dpnotes.privacy.noise import Noise


def _settings(task: Task, encoding: Encoding, noise: Noise) -> dict[str, Any]:
    from diffprivlib import BudgetAccountant

    return {
        "epsilon": task.epsilon,
        "bounds": (np.zeros(encoding.width), np.ones(encoding.width)),
        "random_state": int(noise.rng.integers(2**31)),
        "accountant": BudgetAccountant(),  # the default one is global, and grows with every fit
    }


def _promise(task: Task, *gaps: str) -> Guarantee:
    return task.guarantee(
        delta=0.0,
        standing=LIBRARY,
        adjacency="one row, as diffprivlib defines it",
        accountant="diffprivlib's own",
        not_covered=(*gaps, "its noise comes from a 31-bit seed"),
    )


class DiffprivlibNaiveBayes(PrivateClassifier):
    """`diffprivlib.models.GaussianNB`. Its twin is scikit-learn's `GaussianNB`."""

    def train(self, task: Task, X: Array, y: Array, noise: Noise) -> Model:
        from diffprivlib import models

        encoding = Encoding(task.schema, plain=True)
        estimator = models.GaussianNB(**_settings(task, encoding, noise)) if task.private else GaussianNB()
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore", category=FutureWarning):
            return from_gaussian_nb(encoding, estimator.fit(encoding(X), y))

    def promise(self, task: Task) -> Guarantee:
        return _promise(
            task,
            "its priors reveal the exact number of rows",
            "it takes the list of classes from the private rows",
            "its sensitivities do not allow for a row that changes class",
        )


class DiffprivlibForest(PrivateClassifier):
    """`diffprivlib.models.RandomForestClassifier`, at its defaults: 10 random trees of depth 5."""

    def train(self, task: Task, X: Array, y: Array, noise: Noise) -> Model:
        from diffprivlib import models

        encoding = Encoding(task.schema, plain=True)
        forest = models.RandomForestClassifier(classes=np.arange(task.classes), **_settings(task, encoding, noise))
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            return EstimatorModel(encoding, forest.fit(encoding(X), y))

    def promise(self, task: Task) -> Guarantee:
        return _promise(task, "the fitted forest keeps the seeds of its noise")
