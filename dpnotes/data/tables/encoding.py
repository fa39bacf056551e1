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
import pyarrow as pa

from dpnotes.data.reading import Reading
from dpnotes.data.schema import Array, Categorical, Numeric, Schema
from dpnotes.data.tables.cells import MISSING, MISSING_NUMBER, Cells, cell_text, spelling_key
from dpnotes.data.tables.dates import parse_dates
from dpnotes.data.tables.notices import Notices, quoted
from dpnotes.data.tables.numbers import parse_numbers
from dpnotes.data.tables.schema_file import SchemaFile
from dpnotes.data.tables.sources import frame_table
from dpnotes.data.tables.table import Table
from dpnotes.messages import InputError

_UNREADABLE = "Values that are not readable numbers or dates, and count as missing"
_OUTSIDE = "Values outside the schema's bounds, which are clipped"
_UNKNOWN = "Values outside the schema's categories, which count as one unknown category"
_RESPELT = "Values matched to a category despite their case, spacing or punctuation"
_MISSING = "Missing values"


@dataclass(frozen=True)
class Measured:
    """A column's numbers, and the rows that held something else than a number or a blank."""

    values: Array
    unreadable: Array


def measure(cells: Cells, markers: Sequence[str], reading: Reading, *, dates: bool = False) -> Measured:
    decimal = reading.decimal or "."
    values = parse_dates(cells.text, reading.date_order) if dates else cells.numbers(decimal)
    gaps = np.flatnonzero(np.isnan(values))
    unreadable = gaps[~cells.take(gaps).spelt_as([*MISSING_NUMBER, *markers])]
    if markers:
        text = pa.array([marker.strip() for marker in markers])
        marked = parse_dates(text, reading.date_order) if dates else parse_numbers(text, decimal)
        if not dates:  # a marker may be typed with a point, whatever the file uses
            marked = np.where(np.isnan(marked), parse_numbers(text, "."), marked)
        values = np.where(np.isin(values, marked), np.nan, values)
    return Measured(values, unreadable)


def match_categories(cells: Cells, categories: Sequence[Any], markers: Sequence[str]) -> tuple[Array, int]:
    """Each row's position in `categories`, then k for missing and k + 1 for unknown; and how many rows
    matched only by a looser spelling.
    """
    spellings, keys, positions = cells.distinct
    exact = {cell_text(category): code for code, category in enumerate(categories)}
    loose = dict.fromkeys(MISSING, len(categories))
    loose |= {spelling_key(text): code for text, code in reversed(exact.items())}
    marked = {spelling_key(marker) for marker in markers}
    codes = np.array(
        [
            len(categories) if key in marked else exact.get(text, loose.get(key, len(categories) + 1))
            for text, key in zip(spellings, keys, strict=True)
        ],
        dtype=np.int64,
    )
    respelt = (codes < len(categories)) & np.array([text not in exact for text in spellings], dtype=bool)
    return codes[positions], int(respelt[positions].sum())


def needed_columns(table: Table, names: Sequence[str]) -> list[Cells]:
    matches = [table.match(name) for name in names]
    absent = [name for name, match in zip(names, matches, strict=True) if match is None or matches.count(match) > 1]
    if absent:
        raise InputError(
            f"The schema needs {quoted(absent, 10)}, which the table lacks. "
            f"Its columns are {quoted(list(table.columns))}.{table.header_hint}"
        )
    return [table.columns[match] for match in matches if match is not None]


def encode(table: Table, schema_file: SchemaFile, notices: Notices) -> Array:
    schema, reading = schema_file.schema, table.reading
    X = np.empty((len(table), len(schema.columns)))
    counts: dict[str, dict[str, int]] = defaultdict(dict)
    example = ""
    for position, cells in enumerate(needed_columns(table, schema.names)):
        column = schema.columns[position]
        name, markers = column.name, reading.markers(column.name)
        if isinstance(column, Categorical):
            values, counts[_RESPELT][name] = match_categories(cells, column.categories, markers)
            counts[_MISSING][name] = np.count_nonzero(values == column.missing_code)
            counts[_UNKNOWN][name] = np.count_nonzero(values == column.unknown_code)
            if column.closed and (values >= column.missing_code).any():
                raise InputError(f"Closed column {name!r} takes only {quoted(column.categories)}.")
        else:
            measured = measure(cells, markers, reading, dates=name in schema_file.dates)
            values, unreadable = _with_flags_and_dates(cells, measured, column)
            counts[_UNREADABLE][name] = len(unreadable)
            counts[_MISSING][name] = np.count_nonzero(np.isnan(values)) - len(unreadable)
            counts[_OUTSIDE][name] = np.count_nonzero((values < column.lower) | (values > column.upper))
            if column.closed and np.isnan(values).any():
                raise InputError(f"Closed column {name!r} needs a number in every row.")
            if len(unreadable):
                example = f"One is {cells.take(unreadable[:1]).text[0].as_py()[:40]!r}."
        X[:, position] = values
    for what in (_MISSING, _UNREADABLE, _OUTSIDE, _UNKNOWN, _RESPELT):
        notices.add_counts(what, counts[what], example if what == _UNREADABLE else "")
    return X


def _with_flags_and_dates(cells: Cells, measured: Measured, column: Numeric) -> tuple[Array, Array]:
    """True and false are numbers too. So is a date within the bounds: a plain `Schema` has no such type."""
    rows = measured.unreadable
    if not len(rows):
        return measured.values, rows
    others, values = cells.take(rows), measured.values.copy()
    days = parse_dates(others.text, None)
    days[(days < column.lower) | (days > column.upper)] = np.nan
    values[rows] = np.select([others.spelt_as(["true"]), others.spelt_as(["false"])], [1.0, 0.0], days)
    return values, rows[np.isnan(values[rows])]


def encode_frame(frame: pd.DataFrame, schema: Schema | SchemaFile) -> Array:
    """Encode a DataFrame's columns by name, without notices.

    Only a `SchemaFile` knows markers of missing values, a decimal comma and the order of dates.
    """
    schema_file = schema if isinstance(schema, SchemaFile) else SchemaFile.of(schema)
    unshown = Notices()
    return encode(frame_table(frame, schema_file.reading, unshown), schema_file, unshown)
