"""Naive Bayes from per-class statistics, and `s3-nb`, which adds noise to them."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from dpnotes.core.methods.base import BudgetedClassifier, Task
from dpnotes.core.methods.encoding import Encoding
from dpnotes.core.methods.models import AdditiveModel, Model
from dpnotes.core.methods.scaling import private_scaling
from dpnotes.core.methods.shrinkage import TINY, class_effects, class_variances, towards_mean
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.schema import Array

# A class with no rows keeps its column, with a probability this many nats below another's.
ABSENT = -700.0

# These constants were tuned for accuracy on Adult, Jester and the synthetic data. They follow from no theorem.
# How the budget is divided. The class means matter most to Naive Bayes.
SCALING_SHARE, COUNT_SHARE, SUM_SHARE, SQUARE_SHARE = 0.1, 0.05, 0.75, 0.1
# The clipping radius, in typical row norms, is RADIUS_FACTOR x (a class mean's noise) ^ RADIUS_POWER, and at least
# LEAST_RADIUS. Noise is sized to whatever radius results, so these cannot affect the guarantee.
RADIUS_FACTOR, RADIUS_POWER, LEAST_RADIUS = 0.45, -0.3, 0.8
# The typical size of a scaled number's centred square, which sets the radius for the squares.
TYPICAL_SQUARE = 2
# Before the squares are seen, the scaled variance within a class is taken to be 1, give or take this variance.
WITHIN_PRIOR_VARIANCE = 0.1
# That variance is kept above its own error, though never raised past the cap, and always above the margin.
WITHIN_FLOOR_CAP, WITHIN_MARGIN = 0.3, 1e-3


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
    weight = 1 / (1 + (task.usable_error / error) ** 2 / task.classes) if error else 1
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


class S3NaiveBayes(BudgetedClassifier):
    """Naive Bayes whose per-class statistics are noisy, then shrunk as far as that noise calls for.

    After `private_scaling` come three queries. A row adds to its own class alone and a blank adds to
    none, so each query's sensitivity is the norm of what one row adds:

    - counts: 1;
    - sums of centred, scaled rows: the radius that each row is clipped to;
    - sums of squared distances from the noisy class means: likewise a clipping radius.

    The radii depend only on the task and on earlier noisy answers.
    """

    audit_plan = ("copied-crowd", 3000)

    def mechanism(self, task: Task) -> Mechanism:
        return task.mechanism(math.sqrt(len(task.schema.columns)), SUM_SHARE)

    def learn(self, task: Task, X: Array, y: Array, budget: Budget) -> Model:
        return class_statistics(task, X, y, self.mechanism(task), budget).model()


def class_statistics(task: Task, X: Array, y: Array, mechanism: Mechanism, budget: Budget) -> ClassStatistics:
    """The queries that `S3NaiveBayes` lists, and the shrinkage that follows them."""
    encoding = task.encoding
    numeric, inputs = encoding.numeric, encoding(X)
    scaling = private_scaling(encoding, inputs, task.usable, mechanism.part(SCALING_SHARE), budget)
    by_class = class_indicator(y, task.classes)

    def noisy_sums(purpose: str, rows: Array, typical_norm: float, share: float) -> tuple[Array, float]:
        """Return the noisy per-class sums and their variance.

        Clipping trades bias for less noise, so rows are clipped harder when a class's mean is noisier.
        """
        part = mechanism.part(share)
        relative_error = part.deviation(typical_norm) * task.classes / task.usable
        radius = math.inf
        if relative_error:
            radius = typical_norm * max(LEAST_RADIUS, RADIUS_FACTOR * relative_error**RADIUS_POWER)
        return budget.add(purpose, part, by_class @ part.clip(rows, radius), radius), part.deviation(radius) ** 2

    counts = noisy_class_counts(task, y, mechanism.part(COUNT_SHARE), budget)
    sizes = counts[:, None]

    sums, sum_variance = noisy_sums("class sums", scaling(inputs), scaling.typical_norm(mechanism.norm), SUM_SHARE)
    pooled, pooled_variance = sums.sum(axis=0) / task.usable, task.classes * sum_variance / task.usable**2
    effect_variance = (sum_variance / sizes**2 + scaling.variances / sizes) * (1 - sizes / counts.sum())
    # With many classes the pooled sum is noisier than the centre that was already paid for.
    centre_variance = (scaling.centre_error / scaling.scale) ** 2
    pooled_weight = (centre_variance + TINY) / (centre_variance + pooled_variance + TINY)
    pooled *= pooled_weight
    means = denoised_means(
        encoding,
        scaling.centre + scaling.scale * pooled,
        pooled_weight * pooled_variance * scaling.scale**2,
        (sums / sizes - pooled) * scaling.scale,
        effect_variance * scaling.scale**2,
        scaling.scale[numeric] ** 2,
    )

    variances = np.zeros((task.classes, 0))
    if numeric.any():
        # Centred on 1, the scaled variance, so that noise-ridden estimates fall back on that.
        squares = ((inputs[:, numeric] - means[:, numeric][y]) / scaling.scale[numeric]) ** 2 - 1
        typical_norm = TYPICAL_SQUARE * numeric.sum() ** (1 / mechanism.norm)
        sums, sum_variance = noisy_sums("class squares", squares, typical_norm, SQUARE_SHARE)
        pooled_variance = task.classes * sum_variance / task.usable**2
        within = 1 + sums.sum(axis=0) / task.usable / (1 + pooled_variance / WITHIN_PRIOR_VARIANCE)
        within = np.maximum(within, min(math.sqrt(pooled_variance), WITHIN_FLOOR_CAP) + WITHIN_MARGIN)
        # The sample variance of m Gaussian rows has variance 2 σ⁴ / m.
        error = sum_variance / sizes**2 + 2 * within**2 / sizes
        variances = class_variances(within, 1 + sums / sizes - within, error, within**2) * scaling.scale[numeric] ** 2
    return ClassStatistics(encoding, counts / counts.sum(), means, variances)
