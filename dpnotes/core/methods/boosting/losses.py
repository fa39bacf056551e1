"""What boosting lowers, for each kind of outcome.

A loss holds each row's score, and gives its gradient, of norm at most 1, and its curvature, of norm at most
`LARGEST_CURVATURE`. Both depend only on that row and on earlier noisy answers. Arrays are outputs x rows, and a
gradient points downhill.
"""

import math

import numpy as np

from dpnotes.core.methods.base import Task
from dpnotes.core.methods.boosting.binning import noisy_histogram
from dpnotes.core.methods.naive_bayes import noisy_class_counts
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.schema import Array
from dpnotes.core.tasks import REGRESSION

LARGEST_CURVATURE = 0.5
# The rest are tuned for accuracy, as `booster.py` describes.
# Rival classes' steps add up, which each one's own curvature does not allow for, so they are shortened.
MANY_CLASSES_STEP = 0.85
# Clipping trades bias for less noise. The share of residuals to clip is CLIP_FACTOR x (the noise multiplier x
# √columns / rows) ^ CLIP_POWER, within these limits.
CLIP_FACTOR, CLIP_POWER, FEWEST_CLIPPED, MOST_CLIPPED = 1.5, 0.3, 0.01, 0.6
# The most by which one round changes the logarithm of the radius.
RADIUS_SPEED = 0.25
# Clipping a lopsided outcome, such as one that is mostly 0, shifts its mean. Fewer rows are clipped until that shift is
# within this share of its deviation, or of ten times the noise if that is more.
LARGEST_BIAS = 0.08
# Noise hides the ends of the outcome's histogram, so this many deviations' worth of rows at each end are ignored.
TRIMMED_DEVIATIONS, LEAST_TRIMMED, MOST_TRIMMED = 3.0, 0.01, 0.4
# Its closer look has large cells, so that a small group of far values is not spread too thinly to see. Unseen, that
# would be clipped in every round, and never learnt.
CLOSER_DEVIATIONS = 30.0


class Loss:
    """Making one spends `start_share` of the fit's `whole` budget on the first scores.

    Attributes:
        start: Every row's first score, one for each output.
        step_unit: The change of score that a leaf's gradient over its curvature stands for.
        row_worth: How much a row tells, from 0 to 1. It is small where nearly all the rows are of one class.
        radius: The size at which residuals are clipped. A class's never pass 1.
    """

    start_share = 0.03
    start: Array
    scores: Array
    step_unit = 1.0
    row_worth = 1.0
    radius = 1.0

    def __init__(self, task: Task, y: Array, whole: Mechanism, budget: Budget) -> None:
        """For classes, the first scores are their noisy log-odds or, with many, log-probabilities."""
        counts = noisy_class_counts(task, y, whole.part(self.start_share), budget)
        shares = counts / counts.sum()
        self.start = np.diff(np.log(counts)) if task.classes == 2 else np.log(shares)
        # The chance that two rows differ in class, over that chance for two even classes.
        self.row_worth = min(1.0, 2 * float(1 - np.sum(shares**2)))

    def begin(self, y: Array) -> None:
        """Take the labels of the rows to boost on, and give each its first score."""
        self._y, self.scores = y, np.repeat(self.start[:, None], len(y), axis=1)

    def derivatives(self, rows: slice) -> tuple[Array, Array]:
        raise NotImplementedError

    def adapt(self, noisy_curvature: float, error: float) -> None:
        """Hear a round's total curvature, and its standard error."""

    def as_logits(self, values: Array) -> Array:
        """Changes of score, with the outputs last, as a model holds them."""
        return values


class TwoClasses(Loss):
    """The logistic gradient y - p, divided by the largest that it could be for this row, max(p, 1 - p).

    That weight does not depend on y, so the gradient still averages 0 where p is right. But each row now fills
    the sensitivity of 1, which the noise is sized for in any case. Its curvature is min(p, 1 - p).
    """

    def begin(self, y: Array) -> None:
        # Single precision is quicker, and its rounding cannot take a gradient past 1.
        self.scores, self._signs = np.full((1, len(y)), self.start[0], np.float32), (2 * y - 1).astype(np.float32)

    def derivatives(self, rows: slice) -> tuple[Array, Array]:
        scores, signs = self.scores[:, rows], self._signs[rows]
        odds = np.exp(-np.abs(scores))  # of the less likely class
        is_surprise = signs * scores < 0
        return signs * np.maximum(odds, is_surprise), odds / (1 + odds)

    def as_logits(self, values: Array) -> Array:
        return np.concatenate([np.zeros_like(values), values], axis=-1)


class ManyClasses(Loss):
    """The softmax gradient e - p, divided by the largest norm that it could have for this row, as for two classes.

    The curvature is p (1 - p) over the same norm, N. Under p, |e - p|² averages 1 - |p|², so N² is at least that.
    And |p (1 - p)|² ≤ max p (1 - p) x Σ p (1 - p) ≤ (1 - |p|²) / 4. So the curvature's norm is at most 1/2.
    """

    step_unit = MANY_CLASSES_STEP

    def derivatives(self, rows: slice) -> tuple[Array, Array]:
        scores, y = self.scores[:, rows], self._y[rows]
        p = np.exp(np.maximum(scores - scores.max(axis=0), -50))
        p /= p.sum(axis=0)
        weights = (1 - 2 * p.min(axis=0) + np.einsum("ij,ij->j", p, p)) ** -0.5
        gradients = p * -weights
        curvatures = gradients * (p - 1)
        gradients[y, np.arange(len(y))] += weights
        return gradients, curvatures


class Huber(Loss):
    """Residuals over a radius, clipped to [-1, 1]. A row's curvature is `LARGEST_CURVATURE` unless it was clipped.

    The radius follows the noisy share of rows that were clipped, so it shrinks as the fit improves, and neither
    loose bounds nor a long tail can set it.
    """

    start_share = 0.08

    def __init__(self, task: Task, y: Array, whole: Mechanism, budget: Budget) -> None:
        target, mechanism = task.schema.target, whole.part(self.start_share)
        self._target, self._rows = target, task.usable
        trimmed = min(max(TRIMMED_DEVIATIONS * mechanism.multiplier / task.usable, LEAST_TRIMMED), MOST_TRIMMED)
        histogram = noisy_histogram(target, y, task.usable, mechanism, budget, CLOSER_DEVIATIONS)
        typical = histogram.quantiles(np.linspace(trimmed, 1 - trimmed, 200))
        self.start = np.array([typical.mean()])
        noise = whole.multiplier * math.sqrt(len(task.schema.columns)) / task.usable
        share, radius = _clipping(typical - typical.mean(), noise)
        self._least_radius = 1e-9 * target.width
        self._clipped_share, self.radius = share, max(radius, self._least_radius)

    def begin(self, y: Array) -> None:
        super().begin(self._target.clip(y))

    def derivatives(self, rows: slice) -> tuple[Array, Array]:
        residuals = (self._y[rows] - self.scores[:, rows]) / self.radius
        return np.clip(residuals, -1, 1), LARGEST_CURVATURE * (np.abs(residuals) < 1)

    def adapt(self, noisy_curvature: float, error: float) -> None:
        self.step_unit = LARGEST_CURVATURE * self.radius  # for this round, whose gradients had the old radius
        clipped, error = 1 - noisy_curvature / LARGEST_CURVATURE / self._rows, error / LARGEST_CURVATURE / self._rows
        # A noisier share moves the radius less.
        excess = (clipped - self._clipped_share) / (self._clipped_share + 4 * error)
        self.radius = max(self.radius * math.exp(RADIUS_SPEED * np.clip(excess, -1, 1)), self._least_radius)


def _clipping(residuals: Array, noise: float) -> tuple[float, float]:
    """The share of residuals to clip, and the radius that clips that share of these."""
    most = min(max(CLIP_FACTOR * noise**CLIP_POWER, FEWEST_CLIPPED), MOST_CLIPPED)
    for share in np.geomspace(most, FEWEST_CLIPPED, 12):
        radius = np.quantile(np.abs(residuals), 1 - share)
        if abs(np.clip(residuals, -radius, radius).mean()) <= max(LARGEST_BIAS, 10 * noise) * residuals.std():
            break
    return float(share), float(radius)


def loss_for(task: Task) -> type[Loss]:
    if task.schema.task == REGRESSION:
        return Huber
    return TwoClasses if task.classes == 2 else ManyClasses
