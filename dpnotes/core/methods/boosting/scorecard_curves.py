"""Curves for a scorecard: cut at round values, in few steps, and rising or falling where their owner says so.

Only `round_bins` reads a row. The rest works on noisy answers, so costs no privacy.
"""

import math
from itertools import count, pairwise

import numpy as np
from scipy.optimize import isotonic_regression

from dpnotes.core.methods.boosting.binning import BinnedColumn, noisy_histogram
from dpnotes.core.methods.trees import NUMBER_BINS
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.schema import Array, Numeric

# These were tuned on Adult, Bank, Churn, Diamond cut, House price and Loans. They cannot affect the guarantee.
# Of a number's budget for bins, this part counts its zeros, whole numbers and fractions.
COUNTS_PART = 0.12
# Two steps are merged if that moves the scores by less than this share of their deviation, and then until no more than
# MOST_STEPS are left. To merge all that lie within the noise cost weak tables over 0.01 of AUC: faint steps still rank.
NEGLIGIBLE, MOST_STEPS = 0.018, 11


def round_bins(
    column: Numeric, values: Array, rows: float, mechanism: Mechanism, budget: Budget
) -> tuple[Array, Array]:
    """As `noisy_bins`, with each edge moved to a round value nearby. In a column of whole numbers, it is a whole one.

    A histogram cannot tell a flag from a ratio, or a heap of zeros from small values. So one more query counts the
    zeros, the other whole numbers and the fractions. A row adds 1 to at most one of them, so the sensitivity is 1.
    """
    histogram = noisy_histogram(column, values, rows, mechanism.part(1 - COUNTS_PART), budget)
    counting, floors = mechanism.part(COUNTS_PART), np.floor(values)
    counts = np.sum([values == 0, (values == floors) & (values != 0), values > floors], axis=1)
    zeros, wholes, fractions = budget.add("kinds of number", counting, counts, 1)
    heap = (zeros - counting.deviation(1)) / rows if zeros > counting.clear_count else 0
    # Whole cuts would ruin a ratio. So a doubtful count of fractions is believed, unless whole numbers outweigh it.
    is_whole = fractions < min(counting.clear_count, wholes / 2)

    ends = histogram.cut_into(NUMBER_BINS)
    halfway = ((ends[1:] + ends[:-1]) / 2).tolist()
    edges = np.array([_roundest(low, high) for low, high in pairwise(halfway)])
    if is_whole:
        edges = np.ceil(edges)
    # The histogram spreads a whole number's rows on both sides of it.
    below = histogram.share_below(edges - 0.5 * is_whole).clip((edges > 0) * heap, 1)
    return np.minimum(edges, column.upper) + 0.0, np.diff(below, prepend=0, append=1)  # adding 0 turns -0 into 0


def _roundest(low: float, high: float) -> float:
    """The number in a range that has the fewest digits. One that ends in 5 beats others of its length."""
    middle, largest = (low + high) / 2, max(abs(low), abs(high), 1e-300)
    tried = (
        round(factor * middle, digits) / factor for digits in count(-int(math.log10(largest)) - 1) for factor in (1, 2)
    )
    return next(each for each in tried if low <= each <= high)


def monotone(curve: Array, shares: Array, is_rising: bool, positive: int) -> Array:
    """The nearest curve along which the number, or the positive class's probability, only rises or only falls.

    With many classes, each other's log-odds against the positive one move the opposite way. That is enough, whatever
    the other columns hold. Missing values have no place in the order, so are left as they are.

    Args:
        curve: Outputs x bins. Two classes have one output, the second's log-odds.
        positive: The class's position, or 1 for a number.
    """
    if len(curve) > 1:
        curve, is_rising = curve - curve[positive], not is_rising
    elif positive == 0:
        is_rising = not is_rising
    fitted = [isotonic_regression(output[:-1], weights=shares, increasing=is_rising).x for output in curve]
    return np.column_stack([fitted, curve[:, -1]])


def score_variance(columns: list[BinnedColumn]) -> float:
    """That of the rows' scores, were the columns unrelated. It is read off the curves and the noisy shares."""
    variance = 0.0
    for column in columns:
        curve = column.curve[:, : len(column.shares)]
        variance += np.mean((curve - (curve @ column.shares)[:, None]) ** 2 @ column.shares)
    return variance


def in_few_steps(curve: Array, shares: Array, variance: float) -> tuple[Array, Array]:
    """Merge neighbours, first those whose merging changes the rows' scores least. A step is the mean of its bins.

    Returns the curve by step, and each bin's step. Missing values stay last, and apart.

    Args:
        variance: The whole model's `score_variance`.
    """
    starts = np.arange(len(shares))
    while True:
        sizes = np.add.reduceat(shares, starts)
        steps = np.add.reduceat(curve[:, :-1] * shares, starts, axis=1) / sizes
        changes = np.mean(np.diff(steps) ** 2, axis=0) / (1 / sizes[1:] + 1 / sizes[:-1])
        if len(starts) <= MOST_STEPS and np.all(changes > NEGLIGIBLE**2 * variance):
            step_of_bin = np.digitize(range(len(shares) + 1), [*starts[1:], len(shares)])
            return np.column_stack([steps, curve[:, -1]]), step_of_bin
        starts = np.delete(starts, changes.argmin() + 1)
