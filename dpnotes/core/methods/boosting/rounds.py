"""One round of boosting: draw a shape, buy its leaves' noisy sums, and take a cautious Newton step."""

import math
from dataclasses import dataclass

import numpy as np

from dpnotes.core.methods.boosting.binning import BinnedColumn
from dpnotes.core.methods.boosting.losses import LARGEST_CURVATURE
from dpnotes.core.methods.boosting.scorecard_curves import in_few_steps, score_variance
from dpnotes.core.methods.boosting.sums import RowSums, contrasts
from dpnotes.core.methods.trees import leaf_numbers
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.schema import Array

# Tuned for accuracy, as `booster.py` describes. None of them can affect the guarantee.
# Of a round's budget. An error in the curvature changes only a step's size, so the gradients get the rest.
CURVATURE_SHARE = 0.15
# A column's first step is this share of a full one, which leaves some credit to the columns that resemble it.
FIRST_STEP = 0.6
LARGEST_STEP = 2.0
# In norms of the leaves' variances, which are 0.7 standard errors: a step goes by a signal that is so much lower than
# it looks, and the choice of the next column by one that is so much higher, lest one unlucky round rule a column out.
STEP_MARGIN, HOPE_MARGIN = 2.0, 1.0
# A column that shows no signal is taken to have this much, as a share of the noise, so that a faint one adds up.
LEAST_SIGNAL = 0.02
# A number's tree has LEAF_FACTOR x (its rows over its noise) ^ LEAF_POWER leaves, within these limits.
LEAF_FACTOR, LEAF_POWER, FEWEST_LEAVES, MOST_LEAVES = 0.9, 0.36, 2, 16
# In that ratio, so much noise stands for the chance in the rows themselves.
LEAST_NOISE = 5.0
# This share of the rounds picks a column blindly, in case noise has hidden its signal.
BLIND_SHARE = 0.07
# A number's leaves are only compared with each other if there are at most so many, except that every so many
# rounds one measures their level too.
MOST_COMPARED_LEAVES, ROUNDS_A_LEVEL = 4, 6
DEPTH = 3


@dataclass(frozen=True, eq=False)
class Step:
    """What one round's noisy sums call for.

    Attributes:
        values: Outputs x leaves.
        variance: That of the true steps, as far as this round and the earlier ones show it.
        gain: How much the values lower the loss, up to a constant factor.
        promise: How much another such round would.
    """

    values: Array
    variance: float
    gain: float
    promise: float


def newton_step(gradients: Array, curvatures: Array, noise: float, earlier_variance: float | None) -> Step:
    """Gradient over curvature, with a ridge that is large where noise could explain the gradients.

    A leaf's gradient is its curvature times its true step, plus the noise, plus the chance in its rows, whose
    variance is about its curvature. Whatever the squared gradients hold beyond those two is signal.
    """
    errors, scale = noise**2 + curvatures + 1, np.vdot(curvatures, curvatures) + 1
    signal, margin = np.vdot(gradients, gradients) - errors.sum(), np.linalg.norm(errors)
    variance, hoped = (float(max(signal + each * margin, 0) / scale) for each in (-STEP_MARGIN, HOPE_MARGIN))
    if earlier_variance is not None:
        variance, hoped = (variance + earlier_variance) / 2, (hoped + earlier_variance) / 2
    ridge = np.sqrt(errors / (variance + LEAST_SIGNAL * errors.sum() / scale))
    values = np.clip(gradients / (curvatures + ridge), -LARGEST_STEP, LARGEST_STEP)
    signal_share = hoped * scale / (hoped * scale + errors.sum())
    return Step(values, variance, np.vdot(values**2, curvatures), hoped * curvatures.sum() * signal_share)


class Booster:
    """A fit in progress. Each round spends `mechanism`, the budget of one round.

    Attributes:
        trees: Each deep tree's columns, the bins that go right at each level, and its leaves' values.
    """

    def __init__(
        self, columns: list[BinnedColumn], sums: RowSums, rows: float, mechanism: Mechanism, budget: Budget
    ) -> None:
        self.columns, self.sums, self.loss, self.budget = columns, sums, sums.loss, budget
        self.trees: list[tuple[Array, Array, Array]] = []
        self.depth, self.width = min(DEPTH, len(columns)), max(column.curve.shape[1] for column in columns)
        self._on_gradients, self._on_curvatures = mechanism.part(1 - CURVATURE_SHARE), mechanism.part(CURVATURE_SHARE)
        self._gradient_norm, self._curvature_norm = math.sqrt(sums.weight), LARGEST_CURVATURE * sums.weight
        self._noise = self._on_gradients.deviation(self._gradient_norm)
        self._curvature_error = self._on_curvatures.deviation(self._curvature_norm)
        strength = rows / len(self.loss.start) / (self._on_gradients.deviation(1) + LEAST_NOISE)
        self._leaves = min(max(LEAF_FACTOR * strength**LEAF_POWER, FEWEST_LEAVES), MOST_LEAVES)
        self._rounds, self._tree_variance = 0, 0.0
        self._totals: list[Array] = []

    @property
    def total_curvatures(self) -> Array:
        """Each output's, over all the rows. It is the mean of the later half of the rounds' noisy answers."""
        return np.mean(self._totals[len(self._totals) // 2 :], axis=0).clip(1)

    def promising_column(self) -> BinnedColumn:
        weights = np.array([column.promise for column in self.columns]) + 1e-12
        chances = (1 - BLIND_SHARE) * weights / weights.sum() + BLIND_SHARE / len(weights)
        return self.columns[np.searchsorted(chances.cumsum()[:-1], self.budget.rng.random())]

    def add_one_column_tree(self, column: BinnedColumn) -> None:
        leaf_of_bin = column.random_leaves(self._leaves, self.budget.rng)
        self._rounds, leaves = self._rounds + 1, leaf_of_bin[-1]
        is_compared = column.is_number and 1 < leaves <= MOST_COMPARED_LEAVES and self._rounds % ROUNDS_A_LEVEL > 0
        gradients, curvatures = self._noisy_sums(column.bins, leaf_of_bin, is_compared=is_compared)
        column.note_curvatures(curvatures, self._curvature_error)
        noise = self._noise * (1 - 1 / leaves if is_compared else 1)
        step = newton_step(gradients, self._cautious(curvatures), noise, column.step_variance)
        size = self.loss.step_unit * (FIRST_STEP if column.step_variance is None else 1)
        change = column.spread_over_bins(size * step.values, leaf_of_bin)
        curve = column.curve + change
        if column.constrained:  # in every round, so that the other columns can make up for it
            curve = column.constrained(curve, column.shares)
            change = curve - column.curve
        column.curve = curve
        self._add_to_scores(change, column.bins)
        column.step_variance, column.promise = step.variance, step.promise
        column.importance += step.gain

    def add_deep_tree(self) -> None:
        """Columns that matter by themselves are the likeliest to interact."""
        rng, weights = self.budget.rng, np.array([column.importance for column in self.columns]) + 1e-12
        positions = np.argsort(rng.exponential(size=len(weights)) / weights)[: self.depth]  # a weighted draw
        used = [self.columns[at] for at in positions]
        goes_right = np.array([column.random_split(self.width, rng) for column in used])
        leaf = leaf_numbers([column.bins for column in used], goes_right).astype(np.intp)
        gradients, curvatures = self._noisy_sums(leaf, np.arange(2**self.depth))
        step = newton_step(gradients, self._cautious(curvatures), self._noise, self._tree_variance)
        values = self.loss.step_unit * step.values
        self.trees.append((positions, goes_right, values))
        self._add_to_scores(values, leaf)
        self._tree_variance = step.variance
        for column in used:
            column.importance += step.gain / self.depth

    def merge_bins(self) -> None:
        """Leave each number with few steps. This follows from noisy answers, so it costs nothing."""
        variance = score_variance(self.columns)
        for column in self.columns:
            if column.is_number:
                steps, step_of_bin = in_few_steps(column.curve, column.shares, variance)
                shares = np.bincount(step_of_bin[:-1], column.shares)
                if column.constrained:  # rounding may have broken the order
                    steps = column.constrained(steps, shares)
                self._add_to_scores(steps[:, step_of_bin] - column.curve, column.bins)
                column.curve, column.shares = steps, shares
                column.bins, column.step_of_bin = step_of_bin[column.bins], step_of_bin

    def _add_to_scores(self, by_bin: Array, bins: Array) -> None:
        by_bin = by_bin.astype(self.loss.scores.dtype)
        for rows in self.sums.pieces:
            self.loss.scores[:, rows] += by_bin.take(bins[rows], axis=1, mode="clip")  # the mode skips a slow check

    def _noisy_sums(self, bins: Array, leaf_of_bin: Array, *, is_compared: bool = False) -> tuple[Array, Array]:
        """Gradients and curvatures, outputs x leaves. This is all that a round learns from the rows.

        Empty leaves get noise like any other.
        """
        gradients, curvatures = self.sums.by_leaf(bins, leaf_of_bin, is_compared=is_compared)
        gradients = self.budget.add("gradients", self._on_gradients, gradients, self._gradient_norm)
        if is_compared:  # back to the sums' own scale
            gradients[:, :-1] = contrasts(gradients)[:, :-1] * (1 - 1 / leaf_of_bin[-1])
        curvatures = self.budget.add("curvatures", self._on_curvatures, curvatures, self._curvature_norm)
        total, error = curvatures.sum(), self._curvature_error * math.sqrt(curvatures.shape[1])
        self.loss.adapt(total / self.sums.weight, error / self.sums.weight)
        self._totals.append(curvatures.sum(axis=1))
        return gradients, curvatures

    def _cautious(self, noisy_curvatures: Array) -> Array:
        """Too small a curvature overshoots, and too large a one only slows the fit, so err upwards."""
        return np.maximum(noisy_curvatures, 0) + self._curvature_error / 2
