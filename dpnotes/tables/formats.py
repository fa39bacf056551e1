"""Guessing a table's decimal mark and date order, and asking where its cells allow both."""

from collections.abc import Callable

import numpy as np

from dpnotes.core.schema import Array
from dpnotes.messages import InputError, quote
from dpnotes.tables.cells import Cells
from dpnotes.tables.dates import parse_dates
from dpnotes.tables.reading import DATE_ORDERS

Example = tuple[str, str]  # a column, and one of its cells


def guess_decimal(samples: dict[str, Cells], separator: str | None, usual: str | None = None) -> str:
    """`usual` settles an ambiguous case instead of an error."""
    votes, ambiguous = _evidence(samples, (".", ","), Cells.numbers)
    if len(votes) == 1:
        return next(iter(votes))
    if usual or not (votes or ambiguous):
        return usual or "."
    # 1.234 is a thousand and more only where semicolons separate; 1,234 is that where commas do.
    if not votes and ambiguous and (separator == "," or ("." in ambiguous[1] and separator != ";")):
        return "."
    raise _unsettled("decimal mark", votes, ambiguous, "--decimal point or --decimal comma")


def guess_date_order(samples: dict[str, Cells], usual: str | None = None) -> str | None:
    votes, ambiguous = _evidence(samples, DATE_ORDERS, lambda cells, order: parse_dates(cells.text, order))
    if len(votes) == 1:
        return next(iter(votes))
    if usual or not (votes or ambiguous):
        return usual
    raise _unsettled("date order", votes, ambiguous, "--date-order day-first or --date-order month-first")


def _evidence(
    samples: dict[str, Cells], options: tuple[str, str], parse: Callable[[Cells, str], Array]
) -> tuple[dict[str, Example], Example | None]:
    """A cell for each option that some column needs, and a cell that the options read differently."""
    votes: dict[str, Example] = {}
    ambiguous = None
    for name, cells in samples.items():
        first, second = (parse(cells, option) for option in options)
        read = ~np.isnan([first, second])
        counts = read.sum(axis=1)
        if 2 * counts.max() <= len(cells):
            continue
        best = counts.argmax()
        if counts[0] != counts[1]:
            telling = np.argmax(read[best] & ~read[1 - best])
            votes.setdefault(options[best], (name, cells.text[telling].as_py()))
        elif (differing := read.any(axis=0) & (first != second)).any():
            ambiguous = name, cells.text[differing.argmax()].as_py()
    return votes, ambiguous


def _unsettled(what: str, votes: dict[str, Example], ambiguous: Example | None, flags: str) -> InputError:
    examples = [example for example in (votes.values() or [ambiguous]) if example]
    cells = " but ".join(f"column {quote(name)} has {quote(text)}" for name, text in examples)
    return InputError(f"Cannot tell the {what}: {cells}. Give {flags}.")
