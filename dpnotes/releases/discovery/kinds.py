"""Each column's type, the decimal mark and the order of dates, from noisy counts of what the cells look like."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.schema import Array
from dpnotes.tables.cells import MISSING_NUMBER, Cells
from dpnotes.tables.identifiers import shaped_as_identifiers, written_as_codes
from dpnotes.tables.reading import DATE_ORDERS
from dpnotes.tables.times import parse_dates, parse_durations

IDENTIFIER, CODE, DATE, NUMBER, DURATION, TEXT = KINDS = ("identifier", "code", "date", "number", "duration", "text")
# A count is believed when it stands this many deviations above the noise.
CLEAR = 3.0
# A count of 0 passes this once in a million draws. It is asked wherever a false count would spoil good columns.
CERTAIN = 4.75
# Numbers are taken for codes or identifiers if so many cells beside them are written as such, for each of them.
CODES_A_NUMBER = 0.1
PACKED_DATES = (19000101, 20991231)


def kind_counts(name: str, cells: Cells, markers: Sequence[str]) -> Array:
    """How many cells are of each of `KINDS`. A cell's kind follows from it and its column's name alone.

    A missing cell has no kind, and any other has the first that fits.
    """
    numbers = cells.numbers_by_either_mark()
    is_packed = (numbers >= PACKED_DATES[0]) & (numbers <= PACKED_DATES[1])
    is_code = written_as_codes(cells)
    is_plain = ~np.isnan(numbers) & ~(is_packed | is_code)
    rows = np.flatnonzero(~is_plain)
    _, firsts, repeats = np.unique(cells.take(rows).distinct[2], return_index=True, return_counts=True)
    spelt = cells.take(rows[firsts])  # each spelling is parsed once
    fitting = [
        spelt.spelt_as([*MISSING_NUMBER, *markers]),
        shaped_as_identifiers(name, spelt),
        written_as_codes(spelt),
        ~np.isnan(np.fmin(*(parse_dates(spelt.text, order) for order in DATE_ORDERS))),
        ~np.isnan(Cells(spelt.text).numbers_by_either_mark()),
        ~np.isnan(parse_durations(spelt.text)),
        np.ones(len(spelt), dtype=bool),
    ]
    counts = np.bincount(np.argmax(fitting, axis=0), repeats, 1 + len(KINDS))[1:]
    counts[KINDS.index(NUMBER)] += is_plain.sum()
    return counts


def column_kinds(counts: Array, mechanism: Mechanism, budget: Budget) -> list[str]:
    """Each column's kind, from its `kind_counts`. A row adds 1 to at most one count a column, so its norm is √p.

    Where no kind stands out, the column is taken for text, which has a threshold of its own to pass.
    """
    norm = math.sqrt(len(counts))
    error, kinds = mechanism.deviation(norm), []
    for noisy in budget.add("finding the columns' types", mechanism, counts, norm):
        count = dict(zip(KINDS, noisy, strict=True))
        kind = KINDS[noisy.argmax()] if noisy.max() > CLEAR * error else TEXT
        # Among codes or identifiers such as 0999 and 1000, only some look it.
        rival = max(CODE, IDENTIFIER, key=count.__getitem__)
        has_rival = count[rival] > max(CERTAIN * error, CODES_A_NUMBER * count[NUMBER])
        kinds.append(rival if kind == NUMBER and has_rival else kind)
    return kinds


def votes(readings: Iterable[tuple[Array, Array]], rows: int, *, by_column: bool = False) -> Array:
    """How many rows speak for the first of two ways to read cells, for the second, and for neither.

    Each of `readings` is a column read both ways. A row speaks for the way that reads more of its cells, or for
    neither if both read as many but read them differently. `by_column` gives that last count for each column: a row
    adds 1/√m to each of the m columns where its readings differ, so its norm is still 1.
    """
    lead, differing = np.zeros(rows, dtype=int), []
    for first, second in readings:
        lead += np.isnan(second).astype(int) - np.isnan(first)
        differing.append(np.abs(first - second) > 0)
    doubts = np.array(differing, dtype=bool).reshape(len(differing), rows)[:, lead == 0]
    neither = (doubts / np.sqrt(doubts.sum(axis=0).clip(1))).sum(axis=1) if by_column else [doubts.any(axis=0).sum()]
    return np.array([np.sum(lead > 0), np.sum(lead < 0), *neither])


def winner(
    counts: Array, options: Sequence[str], mechanism: Mechanism, budget: Budget, likely: str | None = None
) -> tuple[str | None, Array]:
    """The option that leads in `votes`, if any, and the noisy counts for neither, in deviations. A row's norm is 1.

    A wrong winner misreads the whole table, so only the option that public facts make `likely` can win by `CLEAR`.
    """
    noisy = budget.add("finding the decimal mark and the order of dates", mechanism, counts, 1) / mechanism.deviation(1)
    leader = options[int(noisy[:2].argmax())]
    if noisy[:2].max() > (CLEAR if leader == likely else CERTAIN):
        return leader, np.zeros_like(noisy[2:])
    return None, noisy[2:]
