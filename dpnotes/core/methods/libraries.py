"""diffprivlib's models, given public bounds, as a careful user would call them."""

import warnings
from typing import Any

import numpy as np
from sklearn.naive_bayes import GaussianNB

from dpnotes.core.methods.base import PrivateClassifier, PrivateRegressor, Task
from dpnotes.core.methods.declared import EstimatorModel
from dpnotes.core.methods.encoding import Encoding
from dpnotes.core.methods.linear.least_squares import least_squares, linear_model, scaled_labels
from dpnotes.core.methods.models import Model
from dpnotes.core.methods.naive_bayes import from_gaussian_nb
from dpnotes.core.privacy.guarantee import LIBRARY, Guarantee
from dpnotes.core.privacy.noise import Noise
from dpnotes.core.schema import Array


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
    """`diffprivlib.models.GaussianNB`. Without privacy, it is scikit-learn's `GaussianNB`."""

    # diffprivlib takes the number of rows as public, and its priors show it: dropping a row is unfair.
    audit_plan = ("equal-counts", 900)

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

    audit_plan = ("outlier", 600)

    def train(self, task: Task, X: Array, y: Array, noise: Noise) -> Model:
        from diffprivlib import models

        encoding = Encoding(task.schema, plain=True)
        forest = models.RandomForestClassifier(classes=np.arange(task.classes), **_settings(task, encoding, noise))
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            return EstimatorModel(encoding, forest.fit(encoding(X), y))

    def promise(self, task: Task) -> Guarantee:
        return _promise(task, "the fitted forest keeps the seeds of its noise")


class DiffprivlibLinearRegression(PrivateRegressor):
    """`diffprivlib.models.LinearRegression`. Without privacy, it is least squares, as for our linear regressions.

    It adds Laplace noise to each term of the squared error, with no ridge. Where that leaves the error without a
    minimum, its weights run off, and only the label's bounds hold its predictions.
    """

    audit_plan = ("number-crowd", 300)

    def train(self, task: Task, X: Array, y: Array, noise: Noise) -> Model:
        from diffprivlib import models

        if not task.private:
            return least_squares(task.schema, X, y)
        encoding = Encoding(task.schema, plain=True)
        settings = _settings(task, encoding, noise)
        estimator = models.LinearRegression(bounds_X=settings.pop("bounds"), bounds_y=(-1, 1), **settings)
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            estimator.fit(encoding(X), scaled_labels(task.schema.target, y))
        return linear_model(encoding, estimator.coef_, float(estimator.intercept_))

    def promise(self, task: Task) -> Guarantee:
        return _promise(
            task,
            "it divides by the exact number of rows",
            "its sensitivity for an input's square looks only at the lower bound, so can be far too small",
            "it spends its share for the means twice, once on the inputs and once on the label",
        )
