"""Stage 3 for Naive Bayes: noise on per-class counts, sums and squares."""

import math

import numpy as np

from dpnotes.core.methods.base import Task
from dpnotes.core.methods.budgeted import BudgetedClassifier
from dpnotes.core.methods.encoding import Encoding
from dpnotes.core.methods.models import Model
from dpnotes.core.methods.naive_bayes import ClassStatistics, class_indicator, denoised_means, noisy_class_counts
from dpnotes.core.methods.scaling import private_scaling
from dpnotes.core.methods.shrinkage import TINY, class_variances
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.cost import Cost
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.schema import Array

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

    def plan(self, task: Task) -> Cost:
        return Cost.of(_mechanism(task))

    def learn(self, task: Task, X: Array, y: Array, budget: Budget) -> Model:
        return class_statistics(task, X, y, budget).model()


def _mechanism(task: Task) -> Mechanism:
    return Mechanism.best(task.epsilon, task.delta, math.sqrt(len(task.schema.columns)), SUM_SHARE)


def class_statistics(task: Task, X: Array, y: Array, budget: Budget) -> ClassStatistics:
    encoding, mechanism = Encoding(task.schema), _mechanism(task)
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
