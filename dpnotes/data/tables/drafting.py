"""Reading a first schema off the rows: types, rounded bounds, common categories and every class."""

import math
import re
from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from dpnotes.data.schema import Array, Categorical, Column, Numeric, Schema
from dpnotes.data.tables.cells import Cells
from dpnotes.data.tables.dates import EPOCH
from dpnotes.data.tables.encoding import measure
from dpnotes.data.tables.formats import guess_date_order, guess_decimal
from dpnotes.data.tables.identifiers import FEW_VALUES, is_identifier
from dpnotes.data.tables.limits import MAX_CATEGORIES, MAX_CLASSES
from dpnotes.data.tables.notices import Notices, counted, listed
from dpnotes.data.tables.reading import Reading
from dpnotes.data.tables.schema_file import SchemaFile, parts_of
from dpnotes.data.tables.table import Table
from dpnotes.messages import InputError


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
    for name in names:
        cells = table.columns[name]
        kind = _kind(name, cells, samples[name], reading)
        column: Column | str
        if kind == "identifier":
            column = "it looks like an identifier"
        elif kind == "category":
            column = _categorical(name, cells, reading, people, notices)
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
    if not columns:
        unusable = f" ({listed(left_out)}: identifiers, free text or empty)" if left_out else ""
        raise InputError(
            f"No usable column is left besides the label{unusable}. Check --separator and --drop."
        )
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
    return "category"


def _numeric(name: str, cells: Cells, reading: Reading, *, dates: bool) -> Column | str:
    values = measure(cells, reading.markers(name), reading, dates=dates).values
    if np.isnan(values).all():
        return "it is empty"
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


def _categorical(name: str, cells: Cells, reading: Reading, people: Array, notices: Notices) -> Column | str:
    groups = cells.groups(reading.markers(name))
    present = groups >= 0
    if not present.any():
        return "it is empty"
    holders = pd.unique(groups[present].astype(np.int64) << 32 | people[present]) >> 32
    counts, least = np.bincount(holders), _common(len(cells))
    common = np.flatnonzero(counts >= least)
    if 2 * counts[common].sum() < counts.sum():
        return "most of its values are rare, as in free text or identifiers"
    if len(common) > MAX_CATEGORIES:
        return f"it is over the limit of {MAX_CATEGORIES:,} categories"
    if rare := np.count_nonzero(counts) - len(common):
        holder = "people" if reading.person else "rows"
        notices.add(f"The draft omits {counted(rare, 'value')} of {name!r} with fewer than {least} {holder}.")
    return Categorical(name, tuple(cells.take(_typical_rows(cells, groups, common)).text.to_pylist()))


def _typical_rows(cells: Cells, groups: Array, wanted: Array) -> Array:
    """For each wanted group, a row that has its most usual spelling."""
    spellings, _, positions = cells.distinct
    _, rows, counts = np.unique(positions, return_index=True, return_counts=True)
    candidates = np.flatnonzero(np.isin(groups[rows], wanted))
    ranked = sorted(candidates, key=lambda position: (-counts[position], spellings[position]), reverse=True)
    best = {groups[rows[position]]: rows[position] for position in ranked}
    return np.array([best[group] for group in wanted], dtype=int)


def draft_classes(table: Table, originals: pd.Series | None, notices: Notices) -> tuple[Any, ...]:
    """Every class. `originals` is a DataFrame's label column, whose types are kept."""
    label = str(table.reading.label)
    cells = table.columns[label]
    groups = cells.groups()
    present, counts = np.unique(groups, return_counts=True)
    if len(present) < 2:
        raise InputError(
            f"Label {label!r} has only one class. Choose a column with two or more with --label."
        )
    values = np.fmin(cells.numbers("."), cells.numbers(","))
    numeric = np.isnan(values).mean() < 0.1
    many = len(present) > min(MAX_CLASSES, len(cells) / 2)
    fractional = (np.nan_to_num(values) % 1).any()
    sparse = len(present) > 100 or np.median(counts) < 5
    if numeric and (many or (len(present) > FEW_VALUES and (fractional or sparse))):
        raise InputError(
            f"Label {label!r} looks continuous ({len(present):,} different numbers), and only classes can be "
            "predicted. Group it into ranges, or choose another column with --label."
        )
    if many:
        raise InputError(
            f"Label {label!r} has {len(present):,} classes in {len(cells):,} rows; the limit is "
            f"{MAX_CLASSES:,}, with two rows a class on average. Merge some, or choose another --label."
        )
    if numeric and len(present) > FEW_VALUES:
        notices.add(f"Label {label!r} holds {len(present)} different numbers. Each is a class of its own.")
    rows = _typical_rows(cells, groups, present)
    classes: list[Any] = cells.take(rows).text.to_pylist()
    if rare := [name for name, count in zip(classes, counts, strict=True) if count < 5]:
        advice = f"Check for slips, and that they may be named in public: {listed(rare, 10)}."
        notices.add(f"Classes of {label!r} with fewer than 5 rows: {len(rare)}.", advice)
    if originals is not None:
        own = [getattr(value, "item", lambda value=value: value)() for value in originals.iloc[rows].tolist()]
        if {type(value) for value in own} in ({int}, {bool}, {float}):
            return tuple(sorted(own))
    elif all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text) for text in classes):
        return tuple(sorted(map(int, classes)))
    return tuple(classes)
