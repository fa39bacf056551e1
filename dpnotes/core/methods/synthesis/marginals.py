"""Each column's distribution, closely enough to draw values from: its precision, its spikes and its missing values."""

import numpy as np

from dpnotes.core.methods.boosting.binning import noisy_histogram
from dpnotes.core.methods.encoding import category_codes
from dpnotes.core.methods.synthesis.synthesiser import Marginal, cells_of
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.schema import Array, Column, Numeric

# A number may come in wholes, in halves, or with up to four decimals. Any other keeps DIGITS significant digits.
SCALES, DIGITS = np.array([1, 2, 10, 100, 1000, 10_000.0]), 13

# The rest are tuned for accuracy, as `curated.py` says.
# Of a number's budget. Its cells' counts get the rest.
PRECISION_SHARE, PLACING_SHARE = 0.1, 0.3
# A number has as many cells as would each hold this many deviations of the noise, within these limits.
DEVIATIONS_IN_A_CELL, FEWEST_CELLS, MOST_CELLS = 8.0, 6, 128
# The outermost cells reach the bounds, however loose, so they are cut again this far along from their inner ends.
TAIL_CUTS = np.array([1 / 16, 1 / 4])
# A rare value gets more than its share of the groups, since it often goes with much else.
GROUP_POWER = 0.75


def noisy_marginal(
    column: Column, values: Array, rows: float, groups: float, mechanism: Mechanism, budget: Budget
) -> tuple[Marginal, Array]:
    """The column's noisy shares, with its cells joined in about so many `groups`, and each true row's group.

    A row adds 1 to one cell's count, and a blank to none, so the sensitivity is 1. A category's cells are its codes. A
    number's follow from earlier noisy answers: `_noisy_scale` and `noisy_histogram`, each of sensitivity 1.
    """
    if isinstance(column, Numeric):
        others = values[values != 0]  # 0 has a cell of its own, and says nothing of the rest's precision
        scale = _noisy_scale(column, others, mechanism.part(PRECISION_SHARE), budget)
        placing, mechanism = mechanism.part(PLACING_SHARE), mechanism.part(1 - PRECISION_SHARE - PLACING_SHARE)
        count = int(np.clip(rows / (DEVIATIONS_IN_A_CELL * mechanism.deviation(1)), FEWEST_CELLS, MOST_CELLS))
        ends = _ends(column, scale, noisy_histogram(column, others, rows, placing, budget).cut_into(count))
        values, ordinary = column.clip(values), len(ends) - 1
    else:
        scale, ends, groups = np.array(1.0), np.arange(column.levels + 1), 2 * groups
        values, ordinary = category_codes(column, values), len(column.categories)
    ends = np.append(ends, np.nan)
    cells = cells_of(scale, ends, values)
    counts = budget.add("a column's counts", mechanism, np.bincount(cells, minlength=len(ends) - 1), 1)

    # Noise must not make up a missing value, an unknown category or a far tail.
    spare = counts[ordinary:]
    spare[(spare < mechanism.clear_count) | column.closed] = -np.inf
    if isinstance(column, Numeric):
        for from_outside in (counts[:-1], counts[-2::-1]):
            first_clear = np.argmax(from_outside > mechanism.clear_count)
            from_outside[first_clear] += max(0, from_outside[:first_clear].sum())
            from_outside[:first_clear] = -np.inf
    else:
        counts[-1] = -np.inf  # a category has a code for a missing value
    shares = nonnegative(counts, rows) / rows
    marginal = Marginal(scale, ends, shares, _grouped(shares, groups))
    return marginal, marginal.groups[cells]


def _noisy_scale(column: Numeric, values: Array, mechanism: Mechanism, budget: Budget) -> Array:
    """The finest scale that is clearly in use, or else the coarsest that leaves the column a few values.

    A value adds 1 to the count of the first scale that makes it whole, or else to the last, so the sensitivity is 1.
    """
    finest = 10 ** min(DIGITS - np.ceil(np.log10(max(-column.lower, column.upper))), 300)
    scales = np.append(SCALES[(SCALES * column.width >= 1) & (finest > SCALES)], finest)
    multiples = values[(values >= column.lower) & (values <= column.upper), None] * scales
    is_whole = np.isclose(multiples, multiples.round(), rtol=10.0**-DIGITS, atol=0) | (scales == finest)
    counts = np.bincount(is_whole.argmax(axis=1), minlength=len(scales))
    counts = budget.add("a number's precision", mechanism, counts, 1)
    is_roomy = scales * column.width >= 4
    # One false alarm would give decimals to a whole column, so the bar is higher than for a cell.
    return np.array(max(scales[counts > 1.5 * mechanism.clear_count], default=min(scales[is_roomy], default=finest)))


def _ends(column: Numeric, scale: Array, cuts: Array) -> Array:
    """As `Marginal.ends`. The bounds, where clipped values gather, and 0 each have a cell to themselves."""
    cuts = np.append(cuts, np.interp([1 - TAIL_CUTS, len(cuts) - 2 + TAIL_CUTS], range(len(cuts)), cuts))
    first = np.ceil(np.round(column.lower * scale, 6))
    last = max(first, np.floor(np.round(column.upper * scale, 6)))
    return np.unique(np.clip([first, first + 1, 0, 1, *np.ceil(cuts * scale), last, last + 1], first, last + 1))


def nonnegative(counts: Array, total: float) -> Array:
    """The nearest counts that add up to `total` with none below 0: each loses the same amount, or all that it has."""
    largest = np.sort(counts, axis=None)[::-1]
    return np.maximum(counts - np.max((largest.cumsum() - total) / np.arange(1, counts.size + 1)), 0)


def _grouped(shares: Array, count: float) -> Array:
    """Each cell's group, for about `count` runs of cells. An empty cell joins a neighbour."""
    sizes = shares**GROUP_POWER
    wanted = np.floor((sizes.cumsum() - sizes / 2) / sizes.sum() * count)
    wanted[-1] = count + 1  # a missing number is like no other
    return np.searchsorted(np.unique(wanted[shares > 0])[1:], wanted, "right")
