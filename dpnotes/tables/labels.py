"""The label's column, for each kind of outcome: drafting it, matching its cells, and refusing one that cannot serve."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from dpnotes.core.schema import Array
from dpnotes.core.tasks import REGRESSION
from dpnotes.messages import InputError, Notices, quote, quoted, unknown_name
from dpnotes.tables.cells import Cells, cell_text, spelling_key
from dpnotes.tables.identifiers import FEW_VALUES, has_code_name
from dpnotes.tables.matrix import DISCOVERED_LOSSES, OUTSIDE, Measured, match_categories, measure
from dpnotes.tables.schema_file import SchemaFile
from dpnotes.tables.table import MAX_CLASSES, Table

UNKNOWN_CLASS = "whose label is none of the classes"
_NO_ONES = "of totals or repeated headings"
LONGEST_CLASS = 500  # characters: well past the longest answer that a form offers


def draft_classes(table: Table, originals: pd.Series | None, notices: Notices) -> tuple[Any, ...]:
    """Every class. `originals` is a DataFrame's label column, whose types are kept. A number has none."""
    if table.reading.task == REGRESSION:
        return ()
    label = str(table.reading.label)
    cells = table.columns[label]
    groups = cells.groups(codes=has_code_name(label))
    present, counts = np.unique(groups, return_counts=True)
    if len(present) < 2:
        raise InputError(f"Label {quote(label)} has only one class. Choose a column with two or more with --label.")
    values = cells.numbers_by_either_mark()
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
        return tuple(classes)
    return typed(classes)


def typed(classes: Sequence[str]) -> tuple[Any, ...]:
    """Whole numbers, if all the spellings are such."""
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", text) for text in classes):
        return tuple(sorted(map(int, classes)))
    return tuple(classes)


def _rows_without_number(table: Table) -> dict[str, Array]:
    """The rows with no number under the decimal mark that reads most, by the reason. A draft settles the mark later."""
    label = str(table.reading.label)
    cells, markers = table.columns[label], table.reading.markers(label)
    readings = (replace(table.reading, decimal=mark) for mark in table.reading.decimal or ".,")
    measured = min((measure(cells, markers, each, "number") for each in readings), key=lambda m: len(m.unreadable))
    if len(measured.unreadable) > np.count_nonzero(~np.isnan(measured.values)):
        example = cells.text_at(measured.unreadable[0])
        other = "Check --decimal, choose" if table.reading.decimal else "Choose"
        raise InputError(
            f"--task regression needs a number as the label, but most of {quote(label)} is not, as in {quote(example)}."
            f" {other} another --label, or leave out --task to predict classes."
        )
    return _unnumbered(measured)


def rows_without_label(table: Table) -> dict[str, Array]:
    """For a draft: the rows to leave out, by the reason."""
    reasons = _rows_without_number(table) if table.reading.task == REGRESSION else _rows_without_class(table)
    return reasons | {_NO_ONES: totals_and_headings(table)}


def match_labels(
    table: Table, schema_file: SchemaFile, notices: Notices, *, drop_totals: bool = False
) -> tuple[Array, dict[str, Array]]:
    """Each row's position among the classes, or its number; and the rows that have none, by the reason.

    Args:
        drop_totals: Also leave out a last row of totals. That looks at other rows, so is never for a release.
    """
    cells = table.columns[str(table.reading.label)]
    if schema_file.schema.classes:
        return _class_labels(cells, schema_file, notices)
    y, reasons = _number_labels(cells, schema_file, notices)
    # A total is a number like any other, so the schema does not rule it out.
    return y, reasons | ({_NO_ONES: totals_and_headings(table)} if drop_totals else {})


def _class_labels(cells: Cells, schema_file: SchemaFile, notices: Notices) -> tuple[Array, dict[str, Array]]:
    schema = schema_file.schema
    y, respelt = match_categories(cells, schema.classes, schema_file.reading.markers(schema.label))
    notices.add_counts("Labels matched to a class despite their case, spacing or punctuation", {schema.label: respelt})
    k = len(schema.classes)
    return y, {"with no label": y == k, UNKNOWN_CLASS: y > k}


def _number_labels(cells: Cells, schema_file: SchemaFile, notices: Notices) -> tuple[Array, dict[str, Array]]:
    """Labels beyond the bounds are kept, so that a study measures its errors against the true ones."""
    target, reading = schema_file.schema.target, schema_file.reading
    measured = measure(cells, reading.markers(target.name), reading, "number")
    y = measured.values.copy()
    outside = int(np.count_nonzero((y < target.lower) | (y > target.upper)))
    advice = "Check their units against `lower` and `upper` under [label]."
    advice = "" if 2 * outside <= len(y) else DISCOVERED_LOSSES[OUTSIDE] if schema_file.discovered else advice
    notices.add_counts("Labels outside the schema's bounds, which training clips", {target.name: outside}, advice)
    if len(measured.unreadable):
        example = quote(cells.text_at(measured.unreadable[0]))
        notices.add(f"Some labels of {quote(target.name)} are not readable numbers.", f"One is {example}.")
    return y, _unnumbered(measured)


def _unnumbered(labels: Measured) -> dict[str, Array]:
    """The rows that have no number as their label, by the reason."""
    unreadable = np.isin(np.arange(len(labels.values)), labels.unreadable)
    return {"with no label": np.isnan(labels.values) & ~unreadable, "whose label is not a number": unreadable}


def _rows_without_class(table: Table) -> dict[str, Array]:
    label = str(table.reading.label)
    cells = table.columns[label]
    too_long = f"whose label is over {LONGEST_CLASS:,} characters long, as after a stray quote"
    return {
        "with no label": cells.groups(table.reading.markers(label)) < 0,
        too_long: pc.utf8_length(cells.text).to_numpy() > LONGEST_CLASS,
    }


def totals_and_headings(table: Table) -> Array:
    """Rows that are no one's: a header that is repeated, and a last row of totals."""
    label = str(table.reading.label)
    rows = np.flatnonzero(table.columns[label].spelt_as([label]))
    for name, cells in table.columns.items():
        rows = rows[cells.take(rows).spelt_as([name])]
    found = np.isin(np.arange(len(table)), rows)
    first = next(iter(table.columns.values()))
    if len(table) and spelling_key(first.text_at(len(table) - 1)) in ("total", "totals"):
        found[-1] = first.spelt_as(["total", "totals"]).sum() == 1
    return found


def find_class(name: object, classes: Sequence[Any]) -> int | None:
    """The position of the class that `--positive` names, if any. It is matched as a label's cell would be."""
    (position,), _ = match_categories(Cells.of_objects([name]), classes, ())
    return int(position) if position < len(classes) else None


def class_position(name: object, classes: Sequence[Any]) -> int:
    if not classes:
        raise InputError("--positive names a class, and a regression has none. Leave it out.")
    position = find_class(name, classes)
    if position is None:
        raise unknown_name("--positive class", name, map(cell_text, classes))
    return position
