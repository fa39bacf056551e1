"""The paper's four methods as its authors ran them, flaws included. Never recommended or released."""

import math
from dataclasses import dataclass

import numpy as np
from sklearn.naive_bayes import GaussianNB

from dpnotes.core.methods.base import PrivateClassifier, Task
from dpnotes.core.methods.encoding import Encoding
from dpnotes.core.methods.models import Model
from dpnotes.core.methods.naive_bayes import from_gaussian_nb
from dpnotes.core.methods.network_model import NetworkModel
from dpnotes.core.methods.training import Clipping, Schedule, shuffled_batches, train_network
from dpnotes.core.privacy.accounting import gaussian_curve, gaussian_epsilon
from dpnotes.core.privacy.guarantee import AS_PUBLISHED, Guarantee
from dpnotes.core.privacy.noise import Noise
from dpnotes.core.schema import Array, Numeric

HIDDEN = (256, 256)
BATCH_SIZE = 200
LEARNING_RATE = 0.01
STATED_DELTA = 1e-100


def noisy_inputs(inputs: Array, epsilon: float, noise: Noise) -> Array:
    """Laplace noise on each cell, of scale (the training column's range) x columns / ε."""
    if math.isinf(epsilon):
        return inputs
    return inputs + np.ptp(inputs, axis=0) * noise.laplace(np.zeros(inputs.shape), inputs.shape[1] / epsilon)


def noisy_parameters(
    fitted: GaussianNB, inputs: Array, epsilon: float, noise: Noise, *, by_class_size: bool = False
) -> tuple[Array, Array]:
    """Means and variances, by the rule that `PaperS3NaiveBayes` describes."""
    rows, ranges = fitted.class_count_[:, None] if by_class_size else len(inputs), np.ptp(inputs, axis=0)
    each = epsilon / (2 * inputs.shape[1])
    means = fitted.theta_ + ranges / rows * noise.laplace(np.zeros(fitted.theta_.shape), 1 / each)
    # Redrawing negative values costs privacy; this larger scale is the one that pays for it.
    scales = (rows - 1) * ranges**2 / rows**2 / (np.logaddexp(0, each) - math.log(2))
    exact = np.maximum(fitted.var_ - fitted.epsilon_, 0)
    noisy = np.full(exact.shape, -1.0)
    while (redraw := noisy < 0).any():
        noisy[redraw] = (exact + scales * noise.laplace(np.zeros(exact.shape), 1))[redraw]
    return means, noisy + fitted.epsilon_


def _origin(encoding: Encoding) -> Array:
    """Where each signed column's zero lies among the inputs, by the schema alone. Other inputs get 0."""
    origin = np.zeros(encoding.width)
    for _, column, block in encoding:
        if isinstance(column, Numeric) and column.lower < 0 < column.upper:
            origin[block] = -column.lower / column.width
    return origin


class WithoutGuarantee(PrivateClassifier):
    """A method whose `gaps` leave it no ε at all. `pricing` is how the paper arrived at the one that it states."""

    pricing: str
    gaps: tuple[str, ...]

    def promise(self, task: Task) -> Guarantee:
        return task.guarantee(
            epsilon=math.inf, delta=0.0, standing=AS_PUBLISHED, accountant=self.pricing, not_covered=self.gaps
        )


class OnNoisyInputs(WithoutGuarantee):
    """A method that trains on `noisy_inputs`."""

    pricing = "Laplace noise on each cell, plain composition over columns"
    gaps = ("labels get no noise", "the noise is scaled by each column's range in the private rows")


class PaperS1NaiveBayes(OnNoisyInputs):
    """Laplace noise on the features, by `noisy_inputs`, then scikit-learn's `GaussianNB`.

    It has no guarantee: the labels get no noise, and the noise's scale comes from the private rows' ranges.
    """

    audit_plan = ("rare-label", 900)

    def train(self, task: Task, X: Array, y: Array, noise: Noise) -> Model:
        encoding = task.plain_encoding
        return from_gaussian_nb(encoding, GaussianNB().fit(noisy_inputs(encoding(X), task.epsilon, noise), y))


class PaperS3NaiveBayes(WithoutGuarantee):
    """`GaussianNB` with noisy means and variances, by the rule of diffprivlib up to 0.2.1.

    Each gets ε / 2p. The sensitivities are range / n for a mean and (n - 1) range² / n² for a variance,
    with n the whole training size. A class's mean really moves by range / class size.
    """

    by_class_size = False
    audit_plan = ("outlier", 900)
    pricing = "Laplace noise on each mean and variance, plain composition"
    gaps: tuple[str, ...] = (
        "sensitivities divide by the number of rows, not the class's, so k classes get about k times too little noise",
        "class counts are exact",
        "bounds come from the private rows",
    )

    def train(self, task: Task, X: Array, y: Array, noise: Noise) -> Model:
        encoding = task.plain_encoding
        inputs = encoding(X)
        fitted = GaussianNB().fit(inputs, y)
        if task.private:
            noisy = noisy_parameters(fitted, inputs, task.epsilon, noise, by_class_size=self.by_class_size)
            fitted.theta_, fitted.var_ = noisy
        return from_gaussian_nb(encoding, fitted)


class ClassSizedNaiveBayes(PaperS3NaiveBayes):
    """The same with n the class's size, and nothing else changed. It isolates that flaw, and keeps the others.

    Only the book runs it. It stays here because the stored trials of a class outside dpnotes are keyed by its whole
    file.
    """

    by_class_size = True
    gaps = PaperS3NaiveBayes.gaps[1:]


@dataclass(kw_only=True, repr=False, eq=False)
class PaperNetwork(PrivateClassifier):
    """Two hidden layers of 256 ReLU units, trained by Adam at rate 0.01 on shuffled batches of 200.

    Each number is divided by its range, and a signed one keeps its zero. Shifted to [0, 1], CIFAR's
    components all crowd round one point, and at this rate the network loses its ReLUs and learns nothing.
    """

    extra = "tensorflow"

    epochs: int = 100

    def _network(self, task: Task, inputs: Array, y: Array, noise: Noise, clipping: Clipping | None) -> Model:
        batch_size = min(BATCH_SIZE, task.rows)
        steps = self.epochs * (task.rows // batch_size)
        schedule = Schedule(hidden=HIDDEN, steps=steps, batch_size=batch_size, learning_rate=LEARNING_RATE)
        # Blank rows keep their places in the shuffle, and then add nothing.
        batches = (batch[batch < len(y)] for batch in shuffled_batches(task.rows, batch_size, noise.rng))
        encoding = task.plain_encoding
        origin = _origin(encoding)
        weights, bias, *later = train_network(inputs - origin, y, task.classes, schedule, batches, noise, clipping)
        return NetworkModel.of(encoding, [weights, bias - origin @ weights, *later])


class PaperS1Network(PaperNetwork, OnNoisyInputs):
    """The paper's network on `noisy_inputs`. As for `PaperS1NaiveBayes`, there is no guarantee."""

    audit_plan = ("rare-label", 150)

    def train(self, task: Task, X: Array, y: Array, noise: Noise) -> Model:
        inputs = noisy_inputs(task.plain_encoding(X), task.epsilon, noise)
        return self._network(task, inputs, y, noise, None)


class PaperS2Network(PaperNetwork):
    """The paper's network by DP-SGD: each row's gradient is clipped to 1, and each batch's sum gets Gaussian noise.

    The multiplier is the classic Gaussian mechanism's, √(2 ln(1.25 / δ)) / ε, with ε and δ = 1e-100 each divided among
    the epochs. That is far more noise than the stated ε needs; `promise` works out the ε that it really gives.
    """

    audit_plan = ("small-crowd", 36)

    def noise_multiplier(self, epsilon: float) -> float:
        return self.epochs * math.sqrt(2 * math.log(1.25 * self.epochs / STATED_DELTA)) / epsilon

    def train(self, task: Task, X: Array, y: Array, noise: Noise) -> Model:
        clipping = Clipping(noise_multiplier=self.noise_multiplier(task.epsilon)) if task.private else None
        return self._network(task, task.plain_encoding(X), y, noise, clipping)

    def promise(self, task: Task) -> Guarantee:
        """A row is in at most one batch an epoch, so training is one Gaussian query an epoch."""
        whole = self.noise_multiplier(task.epsilon) / math.sqrt(self.epochs)
        epsilon = gaussian_epsilon(whole, task.delta)
        return task.guarantee(
            epsilon=epsilon,
            standing=AS_PUBLISHED,
            accountant="noise set by plain composition at δ = 1e-100; priced here exactly, as one Gaussian "
            "query an epoch, with no credit for shuffling",
            not_covered=("it is not pure ε-DP, as the paper states",),
            curve=gaussian_curve(whole, epsilon) if math.isfinite(epsilon) else (),
        )
