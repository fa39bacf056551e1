"""Reading a first schema off the rows: types, rounded bounds and common categories."""

import math
from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from dpnotes.data.reading import Reading
from dpnotes.data.schema import Array, Categorical, Column, Numeric, Schema
from dpnotes.data.tables.cells import Cells
from dpnotes.data.tables.dates import EPOCH
from dpnotes.data.tables.encoding import measure
from dpnotes.data.tables.formats import guess_date_order, guess_decimal
from dpnotes.data.tables.identifiers import FEW_VALUES, has_units, is_identifier
from dpnotes.data.tables.limits import MAX_CATEGORIES
from dpnotes.data.tables.notices import Notices, quoted
from dpnotes.data.tables.schema_file import SchemaFile, parts_of
from dpnotes.data.tables.table import Table
from dpnotes.messages import InputError

_UNUSABLE = {
    "identifier": "it looks like an identifier",
    "text": "most of its values are rare, as in free text or identifiers",
    "units": "its numbers have units beside them; remove those to use it",
    "empty": "it is empty",
}


def draft(table: Table, classes: tuple[Any, ...], notices: Notices) -> SchemaFile:
    reading = table.reading
    names = [name for name in table.columns if name not in (reading.label, reading.person, *reading.drop)]
    samples = {name: table.columns[name].sample() for name in names}
    decimal = reading.decimal or guess_decimal(samples, reading.separator)
    reading = replace(reading, decimal=decimal, date_order=reading.date_order or guess_date_order(samples))
    if reading.decimal != table.reading.decimal and decimal == ",":
        notices.add("Numbers were read with a decimal comma. --decimal changes that.")
    people = table.columns[reading.person].groups() if reading.person else np.arange(len(table))
    columns, dates, left_out = [], [], []
    rare: dict[str, int] = {}
    for name in names:
        cells = table.columns[name]
        kind = _kind(name, cells, samples[name], reading)
        column: Column | str
        if kind in _UNUSABLE:
            column = _UNUSABLE[kind]
        elif kind == "category":
            column, rare[name] = _categorical(name, cells, reading, people)
        else:
            column = _numeric(name, cells, reading, dates=kind == "date")
        if isinstance(column, str):
            notices.add(f"Left out column {name!r}: {column}.")
            left_out.append(name)
            continue
        columns.append(column)
        if kind == "date":
            notices.add(f"Column {name!r} holds dates, read as days since {EPOCH}.")
            dates.append(name)
        elif kind == "number" and pc.match_substring_regex(samples[name].text, r"^0\d\d+$").true_count:
            advice = "If they are codes, make it a category in the schema."
            notices.add(f"Column {name!r} has values with leading zeros, read as numbers.", advice)
    holders = f"{_common(len(table))} {'people' if reading.person else 'rows'}"
    notices.add_counts(f"Categories that the draft omits, as fewer than {holders} have them", rare)
    if not columns:
        unusable = f" ({quoted(left_out)}: identifiers, free text or empty)" if left_out else ""
        raise InputError(f"No usable column is left besides the label{unusable}. Check --separator and --drop.")
    schema = Schema(tuple(columns), classes, str(reading.label), public=False)
    reading = replace(reading, drop=(*reading.drop, *left_out))
    return SchemaFile.build(schema, reading, dates=frozenset(dates), drafted=frozenset(parts_of(schema)))


def _kind(name: str, cells: Cells, sample: Cells, reading: Reading) -> str:
    if is_identifier(name, cells, reading.decimal or "."):
        return "identifier"
    for kind in ("number", "date"):
        unreadable = measure(sample, reading.markers(name), reading, dates=kind == "date").unreadable
        if 2 * len(unreadable) < len(sample):
            # A few values such as 1, 2 and "3 or more" are categories. Rare words are slips.
            words = np.bincount(sample.take(unreadable).groups() + 1, minlength=1)
            few = len(set(sample.distinct[1])) <= FEW_VALUES
            return "category" if few and words.max() >= _common(len(sample)) else kind
    if has_units(sample):
        return "units"
    # No list within the limit could cover half of such a column, and counting it all would be slow.
    return "text" if len(set(sample.distinct[1])) > max(0.9 * len(sample), 1.8 * MAX_CATEGORIES) else "category"


def _numeric(name: str, cells: Cells, reading: Reading, *, dates: bool) -> Column | str:
    values = measure(cells, reading.markers(name), reading, dates=dates).values
    if np.isnan(values).all():
        return _UNUSABLE["empty"]
    least, most = float(np.nanmin(values)), float(np.nanmax(values))
    if not dates:
        return Numeric(name, *rounded_bounds(least, most))
    first, last = (date.min - EPOCH).days, (date.max - EPOCH).days
    start, end = (EPOCH + timedelta(min(max(days, first), last)) for days in (least, most))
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


def _categorical(name: str, cells: Cells, reading: Reading, people: Array) -> tuple[Column | str, int]:
    """The column or the reason to leave it out, and the number of rare categories that it omits."""
    groups = cells.groups(reading.markers(name))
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
