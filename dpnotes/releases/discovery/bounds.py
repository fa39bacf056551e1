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

POWERS = 4.0 ** np.arange(-20, 33)
# Values that a column may hold in bulk, far from its others. Each has a cell of its own.
NINES = 10.0 ** np.arange(2, 10) - 1
SPIKES = np.array([0.0, *NINES, *-NINES])

# The rest is tuned for accuracy, as `release_shares.py` says. None of it can affect the guarantee.
LOOK_SHARES = (0.6, 0.25, 0.15)
# The deviations by which a count must stand out: for sizes that tables often hold, for other sizes, and for a guess
# at a column in which nothing else shows.
CLEAR, VERY_CLEAR, FAINT = 3.2, 4.5, 2.5
USUAL_SIZES = (4.0**-2, 4.0**10)
# A closer look has cells that would each hold this many deviations of its noise, within these limits.
DEVIATIONS_A_CELL, FEWEST_CELLS, MOST_CELLS = 3.0, 8, 32
# It is taken only where values number this many deviations, and repeated where it narrowed a range this many times.
WORTH_A_LOOK, WORTH_ANOTHER = 8.0, 3.0
# A narrower range is believed only if it holds this share of the values.
LEAST_KEPT = 0.7
# This share of the values may lie outside each bound, however little noise there is.
LEAST_TAIL = 0.001
# Noise hides the tails, so a range is widened at each end: by this much for each share of the values that could hide.
WIDENING, LEAST_WIDENING, MOST_WIDENING = 4.0, 0.25, 1.0
# A spike this many widths outside the other values is taken to mean "missing".
FAR = 3.0
# Values beyond a gap of two powers are left outside the bounds, if they are fewer than this share.
STRAY_SHARE = 0.3


@dataclass(frozen=True)
class Found:
    """A column's bounds, and the values that it seems to use for "missing"."""

    lower: float
    upper: float
    markers: tuple[float, ...] = ()


@dataclass(frozen=True)
class _Range:
    """Where a column's values, other than spikes, were last seen.

    Attributes:
        count: Roughly how many there are.
        hidden: The share of them that the noise could hide beyond each end.
        strays_from: Values of this size and more were set aside.
    """

    low: float
    high: float
    count: float
    hidden: float
    strays_from: float


def noisy_bounds(columns: Mapping[str, Array], mechanism: Mechanism, budget: Budget) -> dict[str, Found]:
    """For the columns whose values stand out from the noise. NaN is a missing value."""
    first, *closer = map(mechanism.part, LOOK_SHARES)
    norm = math.sqrt(len(columns))
    noisy = budget.add("finding bounds", first, np.array([power_counts(values) for values in columns.values()]), norm)
    error, spikes, ranges = first.deviation(norm), {}, {}
    for name, counts in zip(columns, noisy, strict=True):
        spikes[name] = SPIKES[counts[: len(SPIKES)] > np.where(SPIKES, VERY_CLEAR, CLEAR) * error]
        if seen := _first_range(counts[len(SPIKES) :].reshape(2, -1), error):
            ranges[name] = seen
    wanted = [name for name, seen in ranges.items() if seen.count > WORTH_A_LOOK * closer[0].deviation(norm)]
    for look in closer:
        if wanted:
            others = {name: columns[name][~np.isin(columns[name], spikes[name])] for name in wanted}
            narrowed = _look_closer(others, ranges, look, budget)
            wanted = [name for name in wanted if WORTH_ANOTHER * _width(narrowed[name]) < _width(ranges[name])]
            ranges |= narrowed
    return {name: _settled(ranges.get(name), spikes[name]) for name in columns if name in ranges or len(spikes[name])}


def power_counts(values: Array) -> Array:
    """The counts of each spike, then of the other positive values by power of 4, then of the negative ones."""
    values = values[~np.isnan(values)]
    others = values[~np.isin(values, SPIKES)]
    cells = np.searchsorted(POWERS[1:-1], np.abs(others), side="right") + (len(POWERS) - 1) * (others < 0)
    return np.append([np.sum(values == spike) for spike in SPIKES], np.bincount(cells, minlength=2 * len(POWERS) - 2))


def _first_range(counts: Array, error: float) -> _Range | None:
    """`counts` has a row for positive values and one for negative."""
    is_usual = (USUAL_SIZES[0] <= POWERS[:-1]) & (POWERS[:-1] < USUAL_SIZES[1])
    filled = counts > np.where(is_usual, CLEAR, VERY_CLEAR) * error
    if not filled.any():  # a few values may be spread over neighbouring powers
        triples = np.convolve(counts[0] * is_usual, np.ones(3), mode="same")
        if triples.max() < FAINT * math.sqrt(3) * error:
            return None
        filled[0, triples.argmax() - 1 : triples.argmax() + 1] = True
    mass, sizes = (counts * filled).sum(axis=0), np.flatnonzero(filled.any(axis=0))
    strays_from = math.inf
    for gap in sizes[1:][np.diff(sizes) > 2]:
        if mass[gap:].sum() < STRAY_SHARE * mass.sum():
            filled[:, gap:], strays_from = False, min(strays_from, POWERS[gap - 1])
    ups, downs = map(np.flatnonzero, filled)
    low = -POWERS[downs[-1] + 1] if len(downs) else POWERS[ups[0]]
    high = POWERS[ups[-1] + 1] if len(ups) else -POWERS[downs[0]]
    if min(abs(low), abs(high)) < max(abs(low), abs(high)) / 4:  # so that a closer look can see any of the other sign
        low, high = min(low, 0.0), max(high, 0.0)
    count = max(float(counts[filled].sum()), error)
    return _Range(low, high, count, CLEAR * error / count, strays_from)


def _look_closer(
    columns: Mapping[str, Array], ranges: Mapping[str, _Range], mechanism: Mechanism, budget: Budget
) -> dict[str, _Range]:
    """Even cells over each range, and one beyond each end. The range shrinks to where the tails are clear."""
    norm = math.sqrt(len(columns))
    error, narrowed = mechanism.deviation(norm), {}
    edges, counts = {}, []
    for name, values in columns.items():
        seen = ranges[name]
        cells = int(np.clip(seen.count / (DEVIATIONS_A_CELL * error), FEWEST_CELLS, MOST_CELLS))
        edges[name] = np.linspace(seen.low, seen.high, cells + 1)
        places = np.searchsorted(edges[name], values[np.abs(values) < seen.strays_from], side="right")
        counts.append(np.bincount(places, minlength=cells + 2))
    noisy = budget.add("finding bounds", mechanism, np.concatenate(counts), norm)
    for name, own in zip(columns, np.split(noisy, np.cumsum([len(each) for each in counts])[:-1]), strict=True):
        seen = ranges[name]
        first, last = sorted([_tail_start(own, error, seen), len(own) - 1 - _tail_start(own[::-1], error, seen)])
        ends = [-_further(-seen.low, _width(seen)), *edges[name], _further(seen.high, _width(seen))]
        low, high = float(ends[first]), float(ends[last + 1])
        holds_most = last > 0 and first < len(own) - 1 and own[first : last + 1].sum() > LEAST_KEPT * seen.count
        hidden = CLEAR * error * math.sqrt(len(own) / 2) / seen.count  # a thin tail is spread over many cells
        narrowed[name] = replace(seen, low=low, high=high, hidden=hidden) if holds_most else seen
    return narrowed


def _further(high: float, width: float) -> float:
    """Where an upper end moves if values lie beyond it. It stops at 0 before it crosses."""
    return min(high + width, 0.0) if high < 0 else high + width


def _tail_start(counts: Array, error: float, seen: _Range) -> int:
    """The first cell that is clearly filled, alone or with those before it; the first inner one if none is."""
    summed = np.cumsum(counts)
    alone, together = counts > CLEAR * error, summed > CLEAR * error * np.sqrt(1 + np.arange(len(counts)))
    filled = (alone | together) & (np.maximum(counts, summed) > LEAST_TAIL * seen.count)
    return int(filled.argmax()) if filled.any() else 1


def _width(seen: _Range) -> float:
    return seen.high - seen.low


def _settled(seen: _Range | None, spikes: Array) -> Found:
    if seen is None:  # whatever else the column holds is too rare to see; small counts are the likeliest
        return Found(min(0.0, *spikes.tolist()), max(4.0, *spikes.tolist()))
    margin = _width(seen) * float(np.clip(WIDENING * seen.hidden, LEAST_WIDENING, MOST_WIDENING))
    low, high = seen.low - margin, seen.high + margin
    low, high = max(low, 0.0) if seen.low >= 0 else low, min(high, 0.0) if seen.high <= 0 else high
    reach = FAR * max(high - low, abs(low), abs(high))
    is_marker = (spikes != 0) & ((spikes > high + reach) | (spikes < low - reach) | ((spikes < 0) & (low >= 0)))
    kept = [low, high, *spikes[~is_marker]]
    return Found(*rounded_bounds(float(min(kept)), float(max(kept))), tuple(spikes[is_marker].tolist()))
