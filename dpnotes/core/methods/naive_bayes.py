"""Naive Bayes from per-class statistics, however they were obtained."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from dpnotes.core.methods.base import Task
from dpnotes.core.methods.encoding import Encoding
from dpnotes.core.methods.models import AdditiveModel
from dpnotes.core.methods.shrinkage import class_effects, towards_mean
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.schema import Array

# A class with no rows keeps its column, with a probability this many nats below another's.
ABSENT = -700.0


@dataclass(frozen=True, eq=False)
class ClassStatistics:
    """Gaussian numbers and categorical others, independent within a class.

    Attributes:
        priors: Each class's share of the rows.
        means: Classes x inputs. For an input that is 0 or 1, this is its probability.
        variances: Classes x numeric inputs.
    """

    encoding: Encoding
    priors: Array
    means: Array
    variances: Array

    def model(self) -> AdditiveModel:
        numeric, bits = self.encoding.numeric, self.encoding.bits
        linear, quadratic = np.zeros_like(self.means), np.zeros_like(self.means)
        linear[:, ~numeric] = np.log(self.means[:, ~numeric])
        when_off = np.log1p(-self.means[:, bits])
        linear[:, bits] -= when_off
        bias, linear[:, numeric], quadratic[:, numeric] = _gaussian_terms(self.means[:, numeric], self.variances)
        bias += np.log(self.priors) + when_off.sum(axis=1)
        return AdditiveModel(self.encoding, {"bias": bias, "linear": linear.T, "quadratic": quadratic.T})


def class_indicator(y: Array, classes: int) -> sparse.csr_array:
    """Classes x rows, so that a product with it sums rows by class."""
    return sparse.csr_array((np.ones(len(y)), (y, np.arange(len(y)))), shape=(classes, len(y)))


def noisy_class_counts(task: Task, y: Array, mechanism: Mechanism, budget: Budget) -> Array:
    """Positive counts. A row adds 1 to one of them and a blank adds nothing, so the sensitivity is 1."""
    counts = budget.add("class counts", mechanism, np.bincount(y, minlength=task.classes), 1)
    error = mechanism.deviation(1)
    # Their total moves to the number of usable rows or, where that is noisy too, to the two's weighted mean.
    weight = 1 / (1 + (task.blanks_error / error) ** 2 / task.classes) if error else 1
    counts = towards_mean(counts + weight * (task.usable - counts.sum()) / task.classes, error**2)
    return np.maximum(counts, max(0.1, min(0.5 * error, task.usable / task.classes)))


def denoised_means(
    encoding: Encoding,
    pooled: Array,
    pooled_variance: Array,
    effects: Array,
    effect_variance: Array,
    spread: Array,
    effect_scale: Array | float = 1.0,
) -> Array:
    """Class means from noisy differences from the pooled mean, with probabilities kept valid.

    Args:
        spread: The numeric inputs' variances over all rows.
        effect_scale: For each class, how large its effects are expected to be, as a factor on their variance.
    """
    least = np.clip(np.sqrt(pooled_variance), 1e-5, 0.1)
    unit = np.maximum(pooled * (1 - pooled), least)
    unit[encoding.numeric] = spread
    means, posterior_variance = np.empty_like(effects), np.empty_like(effects)
    for group in (encoding.numeric, ~encoding.numeric):
        means[:, group], posterior_variance[:, group] = class_effects(
            effects[:, group], effect_variance[:, group], effect_scale * unit[group]
        )
    means += pooled
    # A probability is never taken to be nearer to 0 or 1 than the noise lets us tell.
    margin = np.clip(0.5 * np.sqrt(posterior_variance + pooled_variance), 1e-6, 0.25)
    means = np.where(encoding.numeric, np.clip(means, -1, 1), np.clip(means, margin, 1 - margin))
    for _, _, block in encoding:
        if block.stop - block.start > 2:
            means[:, block] /= means[:, block].sum(axis=1, keepdims=True)
    return means


def _gaussian_terms(means: Array, variances: Array) -> tuple[Array, Array, Array]:
    """A Gaussian's log-density as a constant, summed over inputs, and coefficients of x and x²."""
    constant = -0.5 * (means**2 / variances + np.log(2 * math.pi * variances)).sum(axis=1)
    return constant, means / variances, -0.5 / variances


def from_gaussian_nb(encoding: Encoding, fitted: Any) -> AdditiveModel:
    """A fitted `GaussianNB`, scikit-learn's or diffprivlib's, as arrays with a column for every class."""
    bias, linear, quadratic = _gaussian_terms(fitted.theta_, np.maximum(fitted.var_, 1e-12))
    bias += np.log(np.maximum(fitted.class_prior_, 1e-300))
    seen = np.full(len(encoding.schema.classes), -1)
    seen[fitted.classes_] = np.arange(len(fitted.classes_))
    arrays = {"bias": bias[seen] + ABSENT * (seen < 0), "linear": linear[seen].T, "quadratic": quadratic[seen].T}
    return AdditiveModel(encoding, arrays)
