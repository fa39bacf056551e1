"""Bounds for numbers: a noisy histogram over signed powers of 4, then two closer looks.

In each look a row adds 1 to at most one cell of each column, so over p columns its norm is √p. The cells follow from
earlier noisy counts alone, and so do the bounds: no value of any row is ever used as one.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.schema import Array
from dpnotes.tables.drafting import rounded_bounds
from dpnotes.tables.row_checks import is_scale

POWERS = 4.0 ** np.arange(-20, 33)
EDGES = np.append(-POWERS[::-1], POWERS)
# Values that a column may hold in bulk, apart from its others, as codes for "missing" are. Each has a cell of its own.
# From five digits on, where one would drown a column, 99998, 88888 and 77777 count too.
NINES = 10.0 ** np.arange(2, 10) - 1
CODES = np.sort([*NINES, *(code for long in NINES[3:] for code in (long - 1, long * 8 / 9, long * 7 / 9))])
SPIKES = np.array([*-CODES[::-1], *range(-9, 1), *CODES])

# The rest is tuned for accuracy, as `release_shares.py` says. None of it can affect the guarantee.
LOOK_SHARES = (0.6, 0.25, 0.15)
# The deviations by which a count must stand out: where values are expected, anywhere else, and for a guess at a
# column in which nothing else shows.
CLEAR, VERY_CLEAR, FAINT = 3.2, 4.2, 2.5
IS_USUAL = (EDGES[:-1] >= 4.0**-2) & (EDGES[:-1] < 4.0**10)  # the cells that tables often fill
# A closer look has cells that would each hold this many deviations of its noise, within these limits.
DEVIATIONS_A_CELL, FEWEST_CELLS, MOST_CELLS = 3.0, 8, 32
# It is taken only where values number this many deviations, and repeated where it narrowed a range this many times.
WORTH_A_LOOK, WORTH_ANOTHER = 8.0, 2.0
# A narrower range is believed only if it holds these shares of the values, and of each outer group.
LEAST_KEPT, LEAST_OF_A_GROUP = 0.7, 0.5
# Noise hides the tails, so a range is widened at each end: by this much for each share of the values that could hide.
WIDENING, LEAST_WIDENING, MOST_WIDENING = 4.0, 0.25, 1.0
# A spike this many widths outside the other values is taken to mean "missing".
FAR = 3.0


@dataclass(frozen=True)
class Found:
    """A column's bounds, and the values that it seems to use for "missing"."""

    lower: float
    upper: float
    markers: tuple[float, ...] = ()


@dataclass(frozen=True)
class _Group:
    """The lowest or the highest values that the first look counted clearly.

    Attributes:
        low, high: Their cell.
        reach: How far out in it they are likely to go.
    """

    low: float
    high: float
    count: float
    reach: float


@dataclass(frozen=True)
class _Range:
    """Where a column's values, other than spikes, were last seen.

    Attributes:
        count: Roughly how many there are.
        hidden: The share of them that the noise could hide beyond each end.
    """

    low: float
    high: float
    count: float
    hidden: float
    outer_groups: tuple[_Group, _Group]


def noisy_bounds(
    columns: Mapping[str, Array], mechanism: Mechanism, budget: Budget, *, is_label: bool = False
) -> dict[str, Found]:
    """For the columns whose values stand out from the noise. NaN is a missing value.

    Args:
        is_label: A label needs more than one value. Its bounds are never a guess, and hold all of its spikes.
    """
    first, *closer = map(mechanism.part, LOOK_SHARES)
    norm = math.sqrt(len(columns))
    noisy = budget.add("finding bounds", first, np.array([power_counts(values) for values in columns.values()]), norm)
    error, spikes, ranges = first.deviation(norm), {}, {}
    for name, counts in zip(columns, noisy, strict=True):
        spikes[name] = SPIKES[counts[: len(SPIKES)] > np.where(SPIKES, VERY_CLEAR, CLEAR) * error]
        if seen := _first_range(counts[len(SPIKES) :], error, may_guess=not is_label):
            ranges[name] = seen
    wanted = [name for name, seen in ranges.items() if seen.count > WORTH_A_LOOK * closer[0].deviation(norm)]
    for look in closer:
        if wanted:
            others = {name: columns[name][~np.isin(columns[name], spikes[name])] for name in wanted}
            narrowed = _look_closer(others, ranges, look, budget)
            wanted = [name for name in wanted if WORTH_ANOTHER * _width(narrowed[name]) < _width(ranges[name])]
            ranges |= narrowed
    return {
        name: _settled(ranges.get(name), spikes[name], has_markers=not is_label)
        for name in columns
        if name in ranges or len(spikes[name]) >= (2 if is_label else 1)
    }


def power_counts(values: Array) -> Array:
    """The counts of each spike, then of the other values between each two `EDGES`."""
    values = values[~np.isnan(values)]
    cells = np.digitize(values[~np.isin(values, SPIKES)], EDGES[1:-1])
    return np.append([np.sum(values == spike) for spike in SPIKES], np.bincount(cells, minlength=len(EDGES) - 1))


def _first_range(counts: Array, error: float, *, may_guess: bool) -> _Range | None:
    """From the lowest cell that is clearly filled to the highest, however far apart they are."""
    is_sure = counts > VERY_CLEAR * error
    is_expected = np.convolve(is_sure, np.ones(5), mode="same") > 0 if is_sure.any() else IS_USUAL
    filled = np.flatnonzero(is_expected & (counts > CLEAR * error))
    if not len(filled):  # a few values may be spread over neighbouring powers
        triples = np.convolve(counts * IS_USUAL, np.ones(3), mode="same")
        if not may_guess or triples.max() < FAINT * math.sqrt(3) * error:
            return None
        filled = triples.argmax() + np.arange(-1, 1)
    low, high = EDGES[filled[0]], EDGES[filled[-1] + 1]
    if min(abs(low), abs(high)) < max(abs(low), abs(high)) / 4:  # so that a closer look can see any of the other sign
        low, high = min(low, 0.0), max(high, 0.0)
    count = max(float(counts[filled].sum()), error)
    groups = _outer_group(counts, filled[0], -1), _outer_group(counts, filled[-1], 1)
    return _Range(low, high, count, CLEAR * error / count, groups)


def _outer_group(counts: Array, cell: int, outwards: int) -> _Group:
    """A tail that is dying out ends early in its cell. A group that stands apart may lie anywhere in it."""
    inner, outer = EDGES[cell : cell + 2][::outwards]
    share = counts[cell] / max(counts[cell], counts.take(cell - outwards, mode="clip"), 1e-9)
    return _Group(EDGES[cell], EDGES[cell + 1], counts[cell], inner + max(share, 0) * (outer - inner))


def _look_closer(
    columns: Mapping[str, Array], ranges: Mapping[str, _Range], mechanism: Mechanism, budget: Budget
) -> dict[str, _Range]:
    """Even cells over each range, and one beyond each end."""
    norm = math.sqrt(len(columns))
    error, counts = mechanism.deviation(norm), []
    for name, values in columns.items():
        seen = ranges[name]
        farthest = max(seen.outer_groups, key=lambda group: abs(group.reach))  # small cells would lose it
        cells = int(np.clip(farthest.count / (DEVIATIONS_A_CELL * error), FEWEST_CELLS, MOST_CELLS))
        places = np.digitize(values[~np.isnan(values)], np.linspace(seen.low, seen.high, cells + 1))
        counts.append(np.bincount(places, minlength=cells + 2))
    noisy = budget.add("finding bounds", mechanism, np.concatenate(counts), norm)
    by_column = np.split(noisy, np.cumsum([len(each) for each in counts])[:-1])
    return {name: _narrowed(ranges[name], own, error) for name, own in zip(columns, by_column, strict=True)}


def _narrowed(seen: _Range, counts: Array, error: float) -> _Range:
    """The range shrinks to where the tails are clear, but not past a group that these smaller cells have lost."""
    first, last = sorted([_tail_start(counts, error), len(counts) - 1 - _tail_start(counts[::-1], error)])
    edges = np.linspace(seen.low, seen.high, len(counts) - 1)
    ends = np.array([-_further(-seen.low, _width(seen)), *edges, _further(seen.high, _width(seen))])[first : last + 2]
    kept, reached = counts[first : last + 1], [ends[0], ends[-1]]
    if last == 0 or first == len(counts) - 1 or kept.sum() < LEAST_KEPT * seen.count:
        return seen
    for group in seen.outer_groups:
        if kept[(ends[1:] > group.low) & (ends[:-1] < group.high)].sum() < LEAST_OF_A_GROUP * group.count:
            reached.append(np.clip(group.reach, seen.low, seen.high))
    hidden = CLEAR * error * math.sqrt(len(counts) / 2) / seen.count  # a thin tail is spread over many cells
    return replace(seen, low=float(min(reached)), high=float(max(reached)), hidden=hidden)


def _further(high: float, width: float) -> float:
    """Where an upper end moves if values lie beyond it. It stops at 0 before it crosses."""
    return min(high + width, 0.0) if high < 0 else high + width


def _tail_start(counts: Array, error: float) -> int:
    """The first cell that is clearly filled, alone or with those before it; the first inner one if none is."""
    filled = np.maximum(counts, counts.cumsum() / np.sqrt(1 + np.arange(len(counts)))) > CLEAR * error
    return int(filled.argmax()) if filled.any() else 1


def _width(seen: _Range) -> float:
    return seen.high - seen.low


def _settled(seen: _Range | None, spikes: Array, *, has_markers: bool) -> Found:
    if seen is None:  # whatever else the column holds is too rare to see; small counts are the likeliest
        values = [*spikes.tolist(), *([0.0, 4.0] if has_markers else [])]
        return Found(min(values), max(values))
    margin = _width(seen) * float(np.clip(WIDENING * seen.hidden, LEAST_WIDENING, MOST_WIDENING))
    low, high = seen.low - margin, seen.high + margin
    low, high = max(low, 0.0) if seen.low >= 0 else low, min(high, 0.0) if seen.high <= 0 else high
    reach = FAR * max(high - low, abs(low), abs(high))
    is_marker = (spikes != 0) & ((spikes > high + reach) | (spikes < low - reach))
    if low >= 0:  # then a negative spike is a code, unless it is the low end of a scale
        is_marker = np.where(spikes < 0, not is_scale(spikes[spikes < 0].tolist(), math.floor(seen.high)), is_marker)
    is_marker &= has_markers
    kept = [low, high, *spikes[~is_marker]]
    return Found(*rounded_bounds(float(min(kept)), float(max(kept))), tuple(spikes[is_marker].tolist()))
