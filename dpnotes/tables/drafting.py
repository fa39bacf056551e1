"""Reading a first schema off the rows: the decimal mark and date order, types, rounded bounds and common categories."""

import math
from collections.abc import Callable, Sequence, Set
from dataclasses import replace
from datetime import date
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from dpnotes.core.schema import Array, Categorical, Column, Numeric, Schema
from dpnotes.messages import InputError, Notices, after, quote, quoted
from dpnotes.tables.cells import Cells
from dpnotes.tables.identifiers import (
    FEW_VALUES,
    LETTERS,
    has_leading_zeros,
    has_units,
    is_identifier,
    lists_choices,
    sign_of_codes,
)
from dpnotes.tables.matrix import measure
from dpnotes.tables.reading import DATE_ORDERS, Reading
from dpnotes.tables.schema_file import SchemaFile, parts_of
from dpnotes.tables.table import MAX_CATEGORIES, Table
from dpnotes.tables.times import EPOCH, date_of, parse_dates

_UNUSABLE = {
    "identifier": "it looks like an identifier",
    "text": "most of its values are rare, as in free text or identifiers",
    "units": "its numbers have units beside them; remove those to use it",
    "clocks": "it mixes times of two and three parts, so two could be hours or minutes; write each with three",
    "empty": "it is empty",
}
_EXPLAINED = {
    "date": f"dates, read as days since {EPOCH}.",
    "duration": "durations or times of day, read as seconds. Two parts are hours and minutes.",
    "list": "lists of choices, each read as a category. For numbers with a decimal comma, give --decimal comma.",
}
_CATEGORICAL = "its type is categorical"


def draft(
    table: Table, classes: tuple[Any, ...], declared: Set[str], steps: Sequence[str], notices: Notices
) -> SchemaFile:
    """A schema for the rows that `steps` left.

    The `declared` columns have a DataFrame's categorical type. A regression has no `classes`.
    """
    reading, label = table.reading, str(table.reading.label)
    names = [name for name in table.columns if name not in (reading.label, reading.person, *reading.drop)]
    samples = {name: table.columns[name].sample() for name in names}
    lists = {name for name in names if lists_choices(samples[name], reading.decimal)}
    telling = {name: sample for name, sample in samples.items() if name not in lists}
    target = {} if classes else {label: table.columns[label].sample()}
    decimal = reading.decimal or guess_decimal(telling | target, reading.separator)
    reading = replace(reading, decimal=decimal, date_order=reading.date_order or guess_date_order(telling))
    if reading.decimal != table.reading.decimal and decimal == ",":
        notices.add("Numbers were read with a decimal comma. --decimal changes that.")
    people = table.columns[reading.person].groups() if reading.person else np.arange(len(table))
    columns, left_out = [], []
    kinds: dict[str, str] = {}
    rare: dict[str, int] = {}
    for name in names:
        cells, sample = table.columns[name], samples[name]
        kind = "list" if name in lists else _kind(name, cells, sample, reading)
        column: Column | str
        if kind in _UNUSABLE:
            column = _UNUSABLE[kind]
        elif kind in ("category", "list"):
            column, rare[name] = _categorical(name, cells, reading, people, codes=bool(sign_of_codes(name, sample)))
        elif kind == "number" and (sign := _CATEGORICAL if name in declared else sign_of_codes(name, sample)):
            column, rare[name] = _coded(name, cells, reading, people, sign, notices)
        else:
            column, kinds[name] = _numeric(name, cells, reading, kind), kind
        if isinstance(column, str):
            when = after(steps) if column == _UNUSABLE["empty"] else ""
            notices.add(f"Left out column {quote(name)}: {column}{when}.")
            left_out.append(name)
            continue
        columns.append(column)
        if kind in _EXPLAINED:
            notices.add(f"Column {quote(name)} holds {_EXPLAINED[kind]}")
        elif kinds.get(name) == "number" and has_leading_zeros(sample):
            advice = "If they are codes, make it a category in the schema."
            notices.add(f"Column {quote(name)} has values with leading zeros, read as numbers.", advice)
    holders = f"{_common(len(table))} {'people' if reading.person else 'rows'}"
    notices.add_counts(f"Categories that the draft omits, as fewer than {holders} have them", rare)
    if not columns:
        unusable = (
            f"{after(steps)} ({quoted(left_out)}: identifiers, free text, rare codes or empty)" if left_out else ""
        )
        raise InputError(f"No usable column is left besides the label{unusable}. Check --separator and --drop.")
    outcome = _numeric(label, table.columns[label], reading, "number") if target else classes
    if isinstance(outcome, str):
        raise InputError(f"Label {quote(label)} has no number that the table's decimal mark reads. Give --decimal.")
    schema = Schema(tuple(columns), label=label, public=False, outcome=outcome)
    reading = replace(reading, drop=(*reading.drop, *left_out))
    return SchemaFile.build(schema, reading, kinds, frozenset(parts_of(schema)))


def _coded(
    name: str, cells: Cells, reading: Reading, people: Array, sign: str, notices: Notices
) -> tuple[Column | str, int]:
    """Like `_categorical`, for a column that also reads as numbers. `sign` is why it may hold codes."""
    column, rare = _categorical(name, cells, reading, people, codes=True)
    subject = f"Column {quote(name)} was read as"
    if isinstance(column, Categorical):
        if sign != _CATEGORICAL:
            advice = 'If they are amounts, give it type = "number" in the schema.'
            notices.add(f"{subject} codes and not as numbers, since {sign}.", advice)
        return column, rare
    if sign == LETTERS:
        return "it holds codes, too many or too rare to be categories; group them to use it", 0
    advice = "If they are codes, group them, or leave the column out."
    notices.add(f"{subject} numbers, too many or too rare to be categories. They may be codes, since {sign}.", advice)
    return _numeric(name, cells, reading, "number"), 0


def _kind(name: str, cells: Cells, sample: Cells, reading: Reading) -> str:
    if is_identifier(name, cells, reading.decimal or "."):
        return "identifier"
    few = len(set(sample.distinct[1])) <= FEW_VALUES
    for kind in ("number", "date", "duration"):
        unreadable = measure(sample, reading.markers(name), reading, kind).unreadable
        if 2 * len(unreadable) >= len(sample):
            continue
        if kind == "number" and _are_packed_dates(sample, reading.markers(name), reading):
            return "date"
        if kind == "duration" and not few and _mixes_clocks(sample):
            return "clocks"
        # A few values such as 1, 2 and "3 or more" are categories, as are a few times. Rare words are slips.
        words = np.bincount(sample.take(unreadable).groups() + 1, minlength=1)
        return "category" if few and (kind == "duration" or words.max() >= _common(len(sample))) else kind
    if has_units(sample):
        return "units"
    # No list within the limit could cover half of such a column, and counting it all would be slow.
    return "text" if len(set(sample.distinct[1])) > max(0.9 * len(sample), 1.8 * MAX_CATEGORIES) else "category"


def _are_packed_dates(sample: Cells, markers: Sequence[str], reading: Reading) -> bool:
    """True for dates such as 20240131, among which a few may be slips."""
    if 2 * len(sample.matching(r"^\d{8}$")) < len(sample):  # quick to rule out
        return False
    dates = measure(sample, markers, reading, "date")
    return np.count_nonzero(~np.isnan(dates.values)) > 20 * len(dates.unreadable)


def _mixes_clocks(sample: Cells) -> bool:
    return all(sample.matching(form) for form in (r"^\d+:\d\d$", r"^\d+:\d\d:\d\d"))


def _numeric(name: str, cells: Cells, reading: Reading, kind: str) -> Numeric | str:
    values = measure(cells, reading.markers(name), reading, kind).values
    if np.isnan(values).all():
        return _UNUSABLE["empty"]
    least, most = float(np.nanmin(values)), float(np.nanmax(values))
    if kind != "date":
        return Numeric(name, *rounded_bounds(least, most))
    start, end = date_of(least), date_of(most)
    upper = date(end.year + 1, 1, 1) if end.year < date.max.year else date.max
    return Numeric(name, float((date(start.year, 1, 1) - EPOCH).days), float((upper - EPOCH).days))


def rounded_bounds(least: float, most: float) -> tuple[float, float]:
    """Round outwards, in steps of 1, 2 or 5 times a power of ten that cut the range in four or more."""
    low, high = Decimal(repr(least)), Decimal(repr(most))
    quarter = ((high - low) or max(abs(low), Decimal(4))) / 4
    step = max(size for digit in (1, 2, 5) if (size := Decimal(digit).scaleb(quarter.adjusted())) <= quarter)
    lower, upper = math.floor(low / step) * step, math.ceil(high / step) * step
    return float(lower), float(upper if upper > lower else lower + step)


def _common(rows: int) -> int:
    """How many people must share a category before a draft names it."""
    return 10 if rows >= 1000 else 5


def _categorical(name: str, cells: Cells, reading: Reading, people: Array, *, codes: bool) -> tuple[Column | str, int]:
    """The column or the reason to leave it out, and the number of rare categories that it omits."""
    groups = cells.groups(reading.markers(name), codes=codes)
    present = groups >= 0
    if not present.any():
        return _UNUSABLE["empty"], 0
    # A person counts once for a category, however many of their rows have it.
    counts = np.bincount(pd.unique(groups[present].astype(np.int64) << 32 | people[present]) >> 32)
    common = np.flatnonzero(counts >= _common(len(cells)))
    if 2 * counts[common].sum() < counts.sum():
        return _UNUSABLE["text"], 0
    if len(common) > MAX_CATEGORIES:
        return f"it is over the limit of {MAX_CATEGORIES:,} categories", 0
    categories = cells.take(cells.typical_rows(groups, common)).text.to_pylist()
    return Categorical(name, tuple(categories)), int(np.count_nonzero(counts)) - len(common)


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
            votes.setdefault(options[best], (name, cells.text_at(telling)))
        elif (differing := read.any(axis=0) & (first != second)).any():
            ambiguous = name, cells.text_at(differing.argmax())
    return votes, ambiguous


def _unsettled(what: str, votes: dict[str, Example], ambiguous: Example | None, flags: str) -> InputError:
    examples = [example for example in (votes.values() or [ambiguous]) if example]
    cells = " but ".join(f"column {quote(name)} has {quote(text)}" for name, text in examples)
    return InputError(f"Cannot tell the {what}: {cells}. Give {flags}.")
