"""Stage 3 for Naive Bayes: noise on per-class counts, sums and squares."""

import math

import numpy as np

from dpnotes.data.schema import Array
from dpnotes.methods.base import PrivateClassifier, Task
from dpnotes.methods.encoding import Encoding
from dpnotes.methods.models import Model
from dpnotes.methods.naive_bayes import ClassStatistics, class_indicator, denoised_means, noisy_class_counts
from dpnotes.methods.scaling import private_scaling
from dpnotes.methods.shrinkage import class_effects
from dpnotes.privacy.guarantee import Guarantee
from dpnotes.privacy.mechanisms import Mechanism
from dpnotes.privacy.noise import Noise

SCALING_SHARE, COUNT_SHARE, SUM_SHARE, SQUARE_SHARE = 0.1, 0.05, 0.75, 0.1


class S3NaiveBayes(PrivateClassifier):
    """Naive Bayes whose per-class statistics are noisy, then shrunk as far as that noise calls for.

    After `private_scaling` come three queries. A row adds to its own class alone and a blank adds to
    none, so each query's sensitivity is the norm of what one row adds:

    - counts: 1;
    - sums of centred, scaled rows: the radius that each row is clipped to;
    - sums of squared distances from the noisy class means: likewise a clipping radius.

    The radii depend only on the task and on earlier noisy answers.
    """

    def train(self, task: Task, X: Array, y: Array, noise: Noise) -> Model:
        return class_statistics(task, X, y, noise).model()

    def promise(self, task: Task) -> Guarantee:
        return task.guarantee_by(_mechanism(task))


def _mechanism(task: Task) -> Mechanism:
    return Mechanism.best(task.epsilon, task.delta, math.sqrt(len(task.schema.columns)), SUM_SHARE)


def class_statistics(task: Task, X: Array, y: Array, noise: Noise) -> ClassStatistics:
    encoding, mechanism = Encoding(task.schema), _mechanism(task)
    numeric, inputs = encoding.numeric, encoding(X)
    scaling = private_scaling(encoding, inputs, task.rows, mechanism.part(SCALING_SHARE), noise)
    by_class = class_indicator(y, task.classes)

    def noisy_sums(rows: Array, typical_norm: float, share: float) -> tuple[Array, float]:
        """Clip harder the more a class's mean is drowned in noise, and not at all as the noise vanishes."""
        part = mechanism.part(share)
        relative_error = part.deviation(typical_norm) * task.classes / task.rows
        radius = typical_norm * max(0.8, 0.45 * relative_error**-0.3) if relative_error else math.inf
        return part.add(by_class @ part.clip(rows, radius), radius, noise), part.deviation(radius) ** 2

    counts = noisy_class_counts(task, y, mechanism.part(COUNT_SHARE), noise)
    sizes = counts[:, None]

    sums, sum_variance = noisy_sums(scaling(inputs), scaling.typical_norm(mechanism.norm), SUM_SHARE)
    pooled, pooled_variance = sums.sum(axis=0) / task.rows, task.classes * sum_variance / task.rows**2
    effect_variance = (sum_variance / sizes**2 + scaling.variances / sizes) * (1 - sizes / counts.sum())
    # With many classes the pooled sum is noisier than the centre that was already paid for.
    centre_variance = (scaling.centre_error / scaling.scale) ** 2
    trust = (centre_variance + 1e-12) / (centre_variance + pooled_variance + 1e-12)
    pooled *= trust
    means = denoised_means(
        encoding,
        scaling.centre + scaling.scale * pooled,
        trust * pooled_variance * scaling.scale**2,
        (sums / sizes - pooled) * scaling.scale,
        effect_variance * scaling.scale**2,
        scaling.scale[numeric] ** 2,
    )

    variances = np.zeros((task.classes, 0))
    if numeric.any():
        # Centred on 1, the scaled variance, so that noise-ridden estimates fall back on that.
        squares = ((inputs[:, numeric] - means[:, numeric][y]) / scaling.scale[numeric]) ** 2 - 1
        sums, sum_variance = noisy_sums(squares, 2 * numeric.sum() ** (1 / mechanism.norm), SQUARE_SHARE)
        pooled_variance = task.classes * sum_variance / task.rows**2
        within = 1 + sums.sum(axis=0) / task.rows / (1 + pooled_variance / 0.1)
        within = np.maximum(within, min(math.sqrt(pooled_variance), 0.3) + 1e-3)
        effects, doubt = class_effects(
            1 + sums / sizes - within, sum_variance / sizes**2 + 2 * within**2 / sizes, within**2
        )
        variances = np.maximum(within + effects, np.sqrt(doubt) + 0.1 * within) * scaling.scale[numeric] ** 2
    return ClassStatistics(encoding, counts / counts.sum(), means, variances)
