"""The label's column, for each kind of outcome: drafting it, matching its cells, and refusing one that cannot serve."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from dpnotes.core.schema import Array
from dpnotes.messages import InputError, Notices, quote, quoted
from dpnotes.tables.identifiers import FEW_VALUES, has_code_name
from dpnotes.tables.matrix import measure, unnumbered
from dpnotes.tables.table import MAX_CLASSES, Table

LONGEST_CLASS = 500  # characters: well past the longest answer that a form offers


def draft_classes(table: Table, originals: pd.Series | None, notices: Notices) -> tuple[Any, ...]:
    """Every class. `originals` is a DataFrame's label column, whose types are kept."""
    label = str(table.reading.label)
    cells = table.columns[label]
    groups = cells.groups(codes=has_code_name(label))
    present, counts = np.unique(groups, return_counts=True)
    if len(present) < 2:
        raise InputError(f"Label {quote(label)} has only one class. Choose a column with two or more with --label.")
    values = np.fmin(cells.numbers("."), cells.numbers(","))
    numeric = np.isnan(values).mean() < 0.1
    many = len(present) > min(MAX_CLASSES, len(cells) / 2)
    fractional = (np.nan_to_num(values) % 1).any()
    sparse = len(present) > 100 or np.median(counts) < 5
    if numeric and (many or (len(present) > FEW_VALUES and (fractional or sparse))):
        raise InputError(
            f"Label {quote(label)} looks continuous ({len(present):,} different numbers). To predict a number, give "
            "--task regression. Otherwise group it into ranges, or choose another column with --label."
        )
    if many:
        raise InputError(
            f"Label {quote(label)} has {len(present):,} classes in {len(cells):,} rows; the limit is "
            f"{MAX_CLASSES:,}, with two rows a class on average. Merge some, or choose another --label."
        )
    if numeric and len(present) > FEW_VALUES:
        notices.add(
            f"Label {quote(label)} holds {len(present)} different numbers. Each is a class of its own.",
            "To predict it as a number, give --task regression.",
        )
    rows = cells.typical_rows(groups, present)
    classes: list[Any] = cells.take(rows).text.to_pylist()
    if rare := [name for name, count in zip(classes, counts, strict=True) if count < 5]:
        advice = f"Check for slips, and that they may be named in public: {quoted(rare, 10)}."
        notices.add(f"Classes of {quote(label)} with fewer than 5 rows: {len(rare)}.", advice)
    if originals is not None:
        own = [value.item() if isinstance(value, np.generic) else value for value in originals.iloc[rows]]
        if {type(value) for value in own} in ({int}, {bool}, {float}):
            return tuple(sorted(own))
    elif all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text) for text in classes):
        return tuple(sorted(map(int, classes)))
    return tuple(classes)


def rows_without_number(table: Table) -> dict[str, Array]:
    """The rows with no number under the decimal mark that reads most, by the reason. A draft settles the mark later."""
    label = str(table.reading.label)
    cells, markers = table.columns[label], table.reading.markers(label)
    readings = (replace(table.reading, decimal=mark) for mark in table.reading.decimal or ".,")
    measured = min((measure(cells, markers, each, "number") for each in readings), key=lambda m: len(m.unreadable))
    if len(measured.unreadable) > np.count_nonzero(~np.isnan(measured.values)):
        example = cells.take(measured.unreadable[:1]).text[0].as_py()
        other = "Check --decimal, choose" if table.reading.decimal else "Choose"
        raise InputError(
            f"--task regression needs a number as the label, but most of {quote(label)} is not, as in {quote(example)}."
            f" {other} another --label, or leave out --task to predict classes."
        )
    return unnumbered(measured)
