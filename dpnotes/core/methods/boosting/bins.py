"""Bins for a number, placed where noisy histograms show its values to lie."""

from dataclasses import dataclass

import numpy as np

from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.schema import Array, Numeric

# Tuned for accuracy, as `rounds.py` describes. None of them can affect the guarantee.
# A histogram has as many cells as would each hold this many deviations of its noise, within these limits.
DEVIATIONS_IN_A_CELL, FEWEST_CELLS, MOST_CELLS = 3.0, 8, 64
# Bins of equal mass would lump a thin tail together, so a cell gets bins in proportion to its mass to this power.
MASS_POWER = 0.6
# The share of the mass that is spread evenly, since noise hides thinly filled cells.
EVEN_SHARE = 0.002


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


def noisy_histogram(column: Numeric, values: Array, rows: float, mechanism: Mechanism, budget: Budget) -> Histogram:
    """An even histogram over the bounds, then one that looks closer where the first found the values.

    Each has half of `mechanism`'s budget. A row adds 1 to one cell, or nothing if it is blank or its value is
    missing, so the sensitivity is 1. The second one's cells follow from the first one's noisy counts alone.
    """
    half, values = mechanism.part(0.5), np.sort(values)
    values = values[: np.searchsorted(values, np.nan)]
    error = half.deviation(1)
    cells = int(np.clip(rows / (DEVIATIONS_IN_A_CELL * error + 1), FEWEST_CELLS, MOST_CELLS))

    def look(points: Array) -> Histogram:
        counts = np.diff(np.searchsorted(values, points[1:-1]), prepend=0, append=len(values))
        counts = budget.add("bins", half, counts, 1)
        # A count that is within the noise is most likely an empty cell's.
        counts = np.maximum(counts - error**2 / np.maximum(counts, error + 1e-9), 0) + EVEN_SHARE * rows / cells
        return Histogram(points, counts / counts.sum())

    return look(look(np.linspace(column.lower, column.upper, cells + 1)).cut_into(cells))
