"""A column's bins, placed by noisy histograms, and the trees' shapes, which are drawn at random over those bins."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from dpnotes.core.methods.trees import NUMBER_BINS
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.schema import Array, Numeric

# Tuned for accuracy, as `booster.py` describes. None of them can affect the guarantee.
# A histogram has as many cells as would each hold this many deviations of its noise, within these limits.
DEVIATIONS_IN_A_CELL, FEWEST_CELLS, MOST_CELLS = 3.0, 8, 64
# Bins of equal mass would lump a thin tail together, so a cell gets bins in proportion to its mass to this power.
MASS_POWER = 0.6
# The share of the mass that is spread evenly, since noise hides thinly filled cells.
EVEN_SHARE = 0.002

# A bin is taken to hold rows if its curvature, over all rounds, stands this many deviations above its noise.
CLEARLY_FILLED = 2.5


@dataclass(frozen=True, eq=False)
class Histogram:
    """Where a number's values lie.

    Attributes:
        points: The ends of the cells, from the lower bound to the upper.
        shares: The share of the values in each cell, all above 0.
    """

    points: Array
    shares: Array

    def share_below(self, values: Array) -> Array:
        return np.interp(values, self.points, np.append(0, self.shares.cumsum()))

    def quantiles(self, levels: Array) -> Array:
        return np.interp(levels, np.append(0, self.shares.cumsum()), self.points)

    def cut_into(self, pieces: int) -> Array:
        """The ends of so many pieces, which are narrow where values are dense."""
        weights = self.shares**MASS_POWER * np.diff(self.points) ** (1 - MASS_POWER) + 1e-300
        return Histogram(self.points, weights / weights.sum()).quantiles(np.linspace(0, 1, pieces + 1))


def noisy_histogram(
    column: Numeric, values: Array, rows: float, mechanism: Mechanism, budget: Budget,
    closer_deviations: float = DEVIATIONS_IN_A_CELL,
) -> Histogram:  # fmt: skip
    """An even histogram over the bounds, then one that looks closer where the first found the values.

    Each has half of `mechanism`'s budget. A row adds 1 to one cell, or nothing if it is blank or its value is
    missing, so the sensitivity is 1. The second one's cells follow from the first one's noisy counts alone.

    Args:
        closer_deviations: The second one's cells would each hold this many deviations of the noise.
    """
    half, values = mechanism.part(0.5), np.sort(values)
    values = values[: np.searchsorted(values, np.nan)]
    error = half.deviation(1)
    first, second = (
        int(np.clip(rows / (deviations * error + 1), FEWEST_CELLS, MOST_CELLS))
        for deviations in (DEVIATIONS_IN_A_CELL, closer_deviations)
    )

    def look(points: Array) -> Histogram:
        counts = np.diff(np.searchsorted(values, points[1:-1]), prepend=0, append=len(values))
        counts = budget.add("bins", half, counts, 1)
        # A count that is within the noise is most likely an empty cell's.
        counts = np.maximum(counts - error**2 / np.maximum(counts, error + 1e-9), 0) + EVEN_SHARE * rows / len(counts)
        return Histogram(points, counts / counts.sum())

    return look(look(np.linspace(column.lower, column.upper, first + 1)).cut_into(second))


def noisy_bins(
    column: Numeric, values: Array, rows: float, mechanism: Mechanism, budget: Budget
) -> tuple[Array, Array]:
    """The edges between a number's bins, and the share of its values in each bin."""
    histogram = noisy_histogram(column, values, rows, mechanism, budget)
    ends = histogram.cut_into(NUMBER_BINS)
    return ends[1:-1], np.diff(histogram.share_below(ends))


@dataclass(eq=False)
class BinnedColumn:
    """A column, and what has been learnt about it. All but `bins` follows from noisy answers.

    Attributes:
        bins: Each row's bin.
        shares: The share of the rows in each bin, roughly. A number's missing values are left out.
        curve: Outputs x bins: the column's one-column trees, added up.
        step_variance: The variance of the steps that its leaves still call for.
        promise: How much another round on it is expected to lower the loss.
        importance: How much the trees that used it have lowered the loss.
        spare_bins: How many of the last bins are for missing and unknown values.
        constrained: If its curve must be monotone, this gives the nearest that is, from a curve and the shares.
        step_of_bin: Once a number's bins are merged for a scorecard, what became of each. The steps are then its bins.
    """

    bins: Array
    shares: Array
    curve: Array
    is_number: bool
    spare_bins: int
    step_variance: float | None = None
    promise: float = 0.0
    importance: float = 0.0
    constrained: Callable[[Array, Array], Array] | None = None
    step_of_bin: Array | None = None
    _curvatures: Array | float = 0.0
    _curvature_variance: float = 0.0

    def note_curvatures(self, noisy: Array, error: float) -> None:
        """A round's, outputs x leaves. A category's show where its rows are."""
        self._curvatures = self._curvatures + noisy.sum(axis=0)[-1 if self.is_number else 0 :]
        self._curvature_variance += len(noisy) * error**2
        if not self.is_number:
            masses = np.maximum(self._curvatures, 0) + 1e-9
            self.shares = masses / masses.sum()

    def final_curve(self) -> Array:
        """A spare bin that showed no rows holds only noise, so it takes the value of an average row."""
        curve, first = self.curve.copy(), self.curve.shape[1] - self.spare_bins
        if self.spare_bins:
            is_empty = (
                np.asarray(self._curvatures)[-self.spare_bins :] <= CLEARLY_FILLED * self._curvature_variance**0.5
            )
            curve[:, first:][:, is_empty] = np.average(curve[:, :first], axis=1, weights=self.shares[:first])[:, None]
        return curve if self.step_of_bin is None else curve[:, self.step_of_bin]

    @property
    def is_smooth(self) -> bool:
        """Whether neighbouring bins share leaves. A category's never do, and nor do a scorecard's steps."""
        return self.is_number and self.step_of_bin is None

    def random_leaves(self, typical_count: float, rng: np.random.Generator) -> Array:
        """Each bin's leaf. A category has a leaf for each bin, and a number has runs of about equal length."""
        if not self.is_smooth:
            return np.arange(self.curve.shape[1])
        count = int(typical_count + rng.random())
        cuts = (np.arange(1, count) + rng.uniform(-0.5, 0.5, count - 1)) * NUMBER_BINS / count
        return np.append(np.searchsorted(cuts, np.arange(NUMBER_BINS) + 0.5), count)

    def spread_over_bins(self, steps: Array, leaf_of_bin: Array) -> Array:
        """Outputs x bins. A number's steps are joined by straight lines, since most effects are smooth."""
        by_bin = steps[:, leaf_of_bin]
        if not self.is_smooth:
            return by_bin
        places = np.arange(NUMBER_BINS)
        sizes = np.bincount(leaf_of_bin[:-1], self.shares)
        filled = np.flatnonzero(sizes)
        if len(filled) > 1:
            centres = np.bincount(leaf_of_bin[:-1], self.shares * places)[filled] / sizes[filled]
            left = np.searchsorted(centres[1:-1], places)
            # Past the outer centres a line goes on, but by no more than its own length.
            along = np.clip((places - centres[left]) / np.diff(centres)[left], -1, 2)
            by_bin[:, :-1] = (1 - along) * steps[:, filled[left]] + along * steps[:, filled[left + 1]]
        return by_bin

    def random_split(self, width: int, rng: np.random.Generator) -> Array:
        """Which of `width` bins go right. Categories are first put in the order of one output's curve."""
        goes_right = np.zeros(width, dtype=bool)
        if self.is_number:
            order = np.arange(NUMBER_BINS)
        else:
            order = np.argsort(self.curve[rng.integers(len(self.curve))], kind="stable")
        on_the_left = self.shares[order].cumsum()[:-1]
        last_left = np.abs(on_the_left - rng.random()).argmin()
        goes_right[order[last_left + 1 :]] = True
        if self.is_number:  # a missing value goes with the larger side
            goes_right[NUMBER_BINS] = on_the_left[last_left] < 0.5
        return goes_right
