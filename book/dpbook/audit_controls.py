"""Methods whose true ε is known, or known to be too large. They show what an audit can catch."""

from typing import Any

import numpy as np

from dpnotes.core.methods.base import PrivateClassifier, Task
from dpnotes.core.methods.boosting.booster import S2BoostedTrees
from dpnotes.core.methods.encoding import Encoding
from dpnotes.core.methods.models import Model
from dpnotes.core.methods.naive_bayes import S3NaiveBayes
from dpnotes.core.methods.network_model import dense_model
from dpnotes.core.methods.networks import S2Network
from dpnotes.core.methods.synthesis.curated import S1BoostedTrees
from dpnotes.core.methods.training import Clipping
from dpnotes.core.privacy.dpsgd import DpSgd
from dpnotes.core.privacy.guarantee import Guarantee
from dpnotes.core.privacy.noise import Noise
from dpnotes.core.schema import Array

# Raise this when a control's results change, and its published audit reruns.
CONTROLS_REVISION = 1
NEVER_REACHED = 1e6


class Weakened(Noise):
    """A source that adds only `factor` of the noise that it is asked for. A budget cannot see that; an audit can."""

    def __init__(self, source: Noise, factor: float) -> None:
        self.source, self.factor, self.rng = source, factor, source.rng

    def laplace(self, values: Array, scale: float) -> Array:
        return self.source.laplace(values, scale * self.factor)

    def gaussian(self, values: Array, deviation: float) -> Array:
        return self.source.gaussian(values, deviation * self.factor)

    def gradient_noise(self, shape: tuple[int, ...], deviation: float) -> Array:
        return self.source.gradient_noise(shape, deviation * self.factor)


class WeakenedGradients(Weakened):
    """The same, but with all of the noise on the scaling that comes before DP-SGD."""

    def gaussian(self, values: Array, deviation: float) -> Array:
        return self.source.gaussian(values, deviation)


class LaplaceCount(PrivateClassifier):
    """The number of rows that are not blank, plus Laplace noise, held as a logit. Its ε is exact."""

    audit_plan = ("outlier", 18_000)

    def train(self, task: Task, X: Array, y: Array, noise: Noise) -> Model:
        encoding, bias = Encoding(task.schema), np.zeros(task.classes)
        bias[:1] = noise.laplace(np.array([len(y)]), 1 / task.epsilon)
        return dense_model(encoding, [np.zeros((encoding.width, task.classes)), bias])

    def promise(self, task: Task) -> Guarantee:
        return task.guarantee(delta=0.0, accountant="Laplace noise")


class HalfNoiseCount(LaplaceCount):
    """Twice the ε that it claims, which few fits are enough to show."""

    audit_plan = ("outlier", 3000)

    def train(self, task: Task, X: Array, y: Array, noise: Noise) -> Model:
        return super().train(task, X, y, Weakened(noise, 0.5))


class UnclippedNetwork(S2Network):
    """The usual amount of noise, on gradients of any length."""

    def clipping(self, run: DpSgd) -> Clipping:
        return Clipping(noise_multiplier=run.noise_multiplier, norm=NEVER_REACHED)

    def train(self, task: Task, X: Array, y: Array, noise: Noise) -> Model:
        return super().train(task, X, y, WeakenedGradients(noise, self.clipping_norm / NEVER_REACHED))


class NoNoiseOnCounts(Weakened):
    """A source that leaves whole numbers as they are. Gradients, and so the labeller's trees, keep their noise."""

    def gaussian(self, values: Array, deviation: float) -> Array:
        is_count = values.dtype.kind == "i"
        return self.source.gaussian(values, deviation * (self.factor if is_count else 1))


class ExactCounts(S1BoostedTrees):
    """A private labeller on rows from the true counts. It shows whether an audit sees the synthesiser itself."""

    def train(self, task: Task, X: Array, y: Array, noise: Noise) -> Model:
        return super().train(task, X, y, NoNoiseOnCounts(noise, 0.0))


def with_less_noise(estimator: Any, factor: float) -> type:
    class LessNoise(estimator):
        def train(self, task: Task, X: Array, y: Array, noise: Noise) -> Model:
            return super().train(task, X, y, Weakened(noise, factor))

    return LessNoise


LAPLACE_COUNT = ("Laplace count", LaplaceCount)
BROKEN = {
    "Laplace count, half the noise": HalfNoiseCount,
    "s2-nn, a tenth of the noise": with_less_noise(S2Network, 0.1),
    "s2-nn, no clipping": UnclippedNetwork,
    "s2-gbt, a tenth of the noise": with_less_noise(S2BoostedTrees, 0.1),
    "s1-gbt, a tenth of the noise": with_less_noise(S1BoostedTrees, 0.1),
    "s1-gbt, exact column counts": ExactCounts,
    "s3-nb, a tenth of the noise": with_less_noise(S3NaiveBayes, 0.1),
}
