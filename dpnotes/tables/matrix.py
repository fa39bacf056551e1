"""Cells to the matrix that methods read.

A cell's code depends on that cell and the schema alone. Were it to depend on another row, changing one
row could change many, and no guarantee would hold.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dpnotes.core.schema import Array, Categorical, Column, Numeric, Schema
from dpnotes.messages import InputError, Notices, after, counted, quote, quoted
from dpnotes.tables.cells import MISSING, MISSING_NUMBER, STATA_AND_SAS, Cells, cell_text, spelling_key, value_key
from dpnotes.tables.reading import Reading
from dpnotes.tables.schema_file import SchemaFile
from dpnotes.tables.sources import frame_table
from dpnotes.tables.table import Table
from dpnotes.tables.times import parse_dates, parse_durations

UNREADABLE = "Values that are not readable numbers or dates, and count as missing"
OUTSIDE = "Values outside the schema's bounds, which are clipped"
UNKNOWN = "Values outside the schema's categories, which count as one unknown category"
_RESPELT = "Values matched to a category despite their case, spacing or punctuation"
_MISSING = "Missing values"
# These could also be files' extensions, for example, so are not taken for missing in silence.
CODED = "Stata's and SAS's codes such as .a, which count as missing unless a schema lists them as categories"
# What most of a column's values can turn out to be, and what to check then.
_LOSSES = {
    _MISSING: ("missing", "Check the file and the markers of missing values, or leave the column out."),
    UNREADABLE: ("unreadable", "Check its type, and `date_order` or `decimal` under [reading]."),
    OUTSIDE: ("clipped", "Check its units against `lower` and `upper` in the schema."),
    UNKNOWN: ("unknown", "Check its spelling or coding against `categories` in the schema."),
}
# A discovered schema must not be corrected from the rows, and its own noise is the likelier cause.
DISCOVERED_LOSSES = {
    UNREADABLE: "Check --decimal and --date-order.",
    OUTSIDE: "Its bounds were discovered with noise. If its units are unchanged, use more rows or a larger ε.",
    UNKNOWN: "Discovery keeps only categories that pass its threshold. More rows or a larger ε would find more.",
}
_FEWEST_TO_JUDGE = 5  # rows; in fewer, a mostly empty column is ordinary
_SERIAL_DAYS = (10_000, 73_050)  # a spreadsheet's numbers for 1927 to 2099; smaller ones are likelier years or markers


@dataclass(frozen=True)
class Measured:
    """A column's numbers, and the rows that held something else than a number or a blank."""

    values: Array
    unreadable: Array


def measure(cells: Cells, markers: Sequence[str], reading: Reading, kind: str) -> Measured:
    """`kind` is "number", "date" or "duration"."""
    values = _parsed(cells, reading, kind)
    gaps = np.flatnonzero(np.isnan(values))
    unreadable = gaps[~cells.take(gaps).spelt_as([*MISSING_NUMBER, *markers])]
    if markers:
        values = np.where(np.isin(values, marked_numbers(markers, reading, kind)), np.nan, values)
    return Measured(values, unreadable)


def marked_numbers(markers: Sequence[str], reading: Reading, kind: str) -> Array:
    """The numbers that stand for "missing". A marker may be typed with a point, whatever the file uses."""
    cells = Cells.of_objects([marker.strip() for marker in markers])
    marked = _parsed(cells, reading, kind)
    if kind == "number":
        marked = np.where(np.isnan(marked), cells.numbers("."), marked)
    return marked[~np.isnan(marked)]


def _parsed(cells: Cells, reading: Reading, kind: str) -> Array:
    if kind == "number":
        return cells.numbers(reading.decimal or ".")
    return parse_dates(cells.text, reading.date_order) if kind == "date" else parse_durations(cells.text)


def match_categories(cells: Cells, categories: Sequence[Any], markers: Sequence[str]) -> tuple[Array, int]:
    """Each row's position in `categories`, then k for missing and k + 1 for unknown; and how many rows
    matched only by a looser spelling.
    """
    spellings, keys, positions = cells.distinct
    exact = {cell_text(category): code for code, category in enumerate(categories)}
    loose = dict.fromkeys(MISSING, len(categories))
    for guard in ("'", ""):  # `csv_text` writes an apostrophe before text that looks like a formula
        loose |= {value_key(spelling_key(guard + text)): code for text, code in reversed(exact.items())}
    marked = {value_key(spelling_key(marker)) for marker in markers}
    codes = np.array(
        [
            len(categories) if key in marked else exact.get(text, loose.get(key, len(categories) + 1))
            for text, key in zip(spellings, map(value_key, keys), strict=True)
        ],
        dtype=np.int64,
    )
    differs = np.array([text not in exact and value_key(text) not in exact for text in spellings], dtype=bool)
    return codes[positions], int((differs & (codes < len(categories)))[positions].sum())


def needed_columns(table: Table, names: Sequence[str]) -> list[Cells]:
    matches = [table.match(name) for name in names]
    absent = [name for name, match in zip(names, matches, strict=True) if match is None or matches.count(match) > 1]
    if absent:
        raise InputError(
            f"The schema needs {quoted(absent, 10)}, which the table lacks. "
            f"Its columns are {quoted(list(table.columns))}.{table.header_hint}"
        )
    return [table.columns[match] for match in matches if match is not None]


def encode(table: Table, schema_file: SchemaFile, notices: Notices, steps: Sequence[str] = ()) -> Array:
    X, refused = encode_rows(table, schema_file, notices, steps)
    for column, _ in refused:
        if isinstance(column, Categorical):
            raise InputError(f"Closed column {quote(column.name)} takes only {quoted(column.categories)}.")
        raise InputError(f"Closed column {quote(column.name)} needs a number in every row.")
    return X


def encode_rows(
    table: Table, schema_file: SchemaFile, notices: Notices, steps: Sequence[str] = ()
) -> tuple[Array, list[tuple[Column, Array]]]:
    """The matrix, and each closed column that has no place for some rows' values, with those rows.

    Args:
        steps: What has been done to the table, for notices, such as "leaving out 9 rows with no label".
    """
    schema, reading, refused = schema_file.schema, table.reading, []
    X = np.empty((len(table), len(schema.columns)))
    counts: dict[str, dict[str, int]] = defaultdict(dict)
    example = ""
    for position, cells in enumerate(needed_columns(table, schema.names)):
        column = schema.columns[position]
        name, markers = column.name, reading.markers(column.name)
        if isinstance(column, Categorical):
            values, counts[_RESPELT][name] = match_categories(cells, column.categories, markers)
            counts[_MISSING][name] = np.count_nonzero(values == column.missing_code)
            counts[CODED][name] = np.count_nonzero(cells.spelt_as(STATA_AND_SAS) & (values == column.missing_code))
            counts[UNKNOWN][name] = np.count_nonzero(values == column.unknown_code)
            unplaced = values >= column.missing_code
        else:
            measured = measure(cells, markers, reading, schema_file.kind(name))
            values, unreadable = measured.values, measured.unreadable
            if len(unreadable) and name not in schema_file.durations:
                values, unreadable = _with_flags_and_dates(cells, measured, column)
            counts[UNREADABLE][name] = len(unreadable)
            counts[_MISSING][name] = np.count_nonzero(np.isnan(values)) - len(unreadable)
            counts[OUTSIDE][name] = np.count_nonzero((values < column.lower) | (values > column.upper))
            unplaced = np.isnan(values)
            if len(unreadable):
                example = f"One is {quote(cells.text_at(unreadable[0]))}."
                if name in schema_file.dates:
                    _warn_of_serial_dates(name, cells.take(unreadable), notices)
        X[:, position] = values
        if column.closed and unplaced.any():
            refused.append((column, unplaced))
    for what in (_MISSING, CODED, UNREADABLE, OUTSIDE, UNKNOWN, _RESPELT):
        notices.add_counts(what, counts[what], example if what == UNREADABLE else "")
    for name in schema.names:
        losses = {what: counts[what].get(name, 0) for what in _LOSSES}
        _warn_if_mostly_lost(name, losses, len(table), steps, notices, discovered=bool(schema_file.discovered))
    return X, refused


def _warn_if_mostly_lost(
    name: str, losses: dict[str, int], rows: int, steps: Sequence[str], notices: Notices, *, discovered: bool
) -> None:
    if rows >= _FEWEST_TO_JUDGE and 2 * sum(losses.values()) > rows:
        cause = max(losses, key=losses.__getitem__)
        fates = " or ".join(_LOSSES[what][0] for what, count in losses.items() if count)
        notices.add(
            f"Most of {quote(name)} is {fates}{after(steps)}: {sum(losses.values()):,} of {rows:,} values. "
            "A model gets little from it.",
            DISCOVERED_LOSSES[cause] if discovered and cause in DISCOVERED_LOSSES else _LOSSES[cause][1],
        )


def _warn_of_serial_dates(name: str, unreadable: Cells, notices: Notices) -> None:
    days = unreadable.numbers_by_either_mark()
    if count := np.count_nonzero((days >= _SERIAL_DAYS[0]) & (days <= _SERIAL_DAYS[1])):
        notices.add(
            f"Column {quote(name)} has plain numbers for dates in {counted(int(count), 'row')}. They look like "
            "a spreadsheet's serial numbers, and count as missing.",
            "Format the column as dates in the spreadsheet, and save it again.",
        )


def _with_flags_and_dates(cells: Cells, measured: Measured, column: Numeric) -> tuple[Array, Array]:
    """True and false are numbers too. So is a date within the bounds: a plain `Schema` has no such type."""
    rows = measured.unreadable
    others, values = cells.take(rows), measured.values.copy()
    days = parse_dates(others.text, None)
    days[(days < column.lower) | (days > column.upper)] = np.nan
    values[rows] = np.select([others.spelt_as(["true"]), others.spelt_as(["false"])], [1.0, 0.0], days)
    return values, rows[np.isnan(values[rows])]


def encode_frame(frame: pd.DataFrame, schema: Schema | SchemaFile, notices: Notices | None = None) -> Array:
    """Encode a DataFrame's columns by name. Nothing is shown, but `notices` collects what would be.

    Only a `SchemaFile` knows markers of missing values, a decimal comma and the order of dates.
    """
    schema_file = schema if isinstance(schema, SchemaFile) else SchemaFile.of(schema)
    unshown = notices or Notices()
    return encode(frame_table(frame, schema_file.reading, unshown), schema_file, unshown)
