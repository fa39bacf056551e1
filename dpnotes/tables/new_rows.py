"""New rows for a released model, which may be saved differently from those that it was trained on."""

import re
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd
import pyarrow as pa

from dpnotes.core.schema import Array, Numeric
from dpnotes.messages import InputError, Notices, quote
from dpnotes.tables.drafting import guess_date_order, guess_decimal
from dpnotes.tables.layout import declared_names, last_numbered
from dpnotes.tables.matrix import encode, needed_columns
from dpnotes.tables.reading import Reading
from dpnotes.tables.row_checks import warn_of_marked_numbers
from dpnotes.tables.schema_file import SchemaFile
from dpnotes.tables.sources import Source, flattened, open_table
from dpnotes.tables.table import MIN_ROWS, Table

_GUESS_ALL = Reading()


def read_for_prediction(
    source: Source, schema_file: SchemaFile, reading: Reading = _GUESS_ALL, keep: Sequence[str] = ()
) -> tuple[Array, pd.DataFrame]:
    """One encoded row for each row of data, and the `keep` columns as they were written."""
    notices = Notices()
    schema = schema_file.schema
    table = open_table(source, reading, schema.names, notices)
    if not len(table):
        raise InputError("The table has no rows to predict.")
    if table.reading.header == schema_file.reading.header == "no":
        table = _by_position(table, schema_file, notices)
    markers = [(schema.names[schema.position(name)], marker) for name, marker in reading.missing]
    choices = replace(_formats(table, schema_file, notices), missing=(*schema_file.reading.missing, *markers))
    X = encode(replace(table, reading=choices), schema_file, notices)
    for column, values in zip(schema.columns, X.T, strict=True):
        if isinstance(column, Numeric) and len(X) >= MIN_ROWS and schema_file.kind(column.name) == "number":
            warn_of_marked_numbers(column, values, notices)
    names = [table.find(str(name), "--keep column") for name in keep]
    if isinstance(source, pd.DataFrame):
        positions = [list(table.columns).index(name) for name in names]
        kept = flattened(source).iloc[:, positions].set_axis(source.index)
    else:
        written = {name: table.columns[name].written.cast(pa.string()).fill_null("") for name in names}
        kept = pd.DataFrame({name: text.to_pandas() for name, text in written.items()}, pd.RangeIndex(len(X)))
        if table.reading.separator:  # the space after a separator is not part of the cell
            kept = kept.apply(lambda column: column.str.removeprefix(" "))
    notices.show()
    return X, kept


def _by_position(table: Table, schema_file: SchemaFile, notices: Notices) -> Table:
    """Without a header, only the number of columns tells whether the label is there."""
    schema, recorded = schema_file.schema, schema_file.reading
    width = last_numbered(declared_names(recorded, [*schema.names, schema.label]))
    if len(table.columns) > width:
        notices.add(f"The file has {len(table.columns)} columns and no header; the first {width} were used.")
    if len(table.columns) != width - 1 or not re.fullmatch(r"c[0-9]+", schema.label):
        return table
    names = [name for position in range(width) if (name := f"c{position + 1}") != schema.label]
    notices.add(f"The file has one column fewer than the training file, taken to be the label {quote(schema.label)}.")
    return replace(table, columns=dict(zip(names, table.columns.values(), strict=False)))


def _formats(table: Table, schema_file: SchemaFile, notices: Notices) -> Reading:
    """The schema's number and date formats, unless an option or this file's cells say otherwise."""
    given, recorded = table.reading, schema_file.reading
    names = [column.name for column in schema_file.schema.columns if isinstance(column, Numeric)]
    samples = {name: cells.sample() for name, cells in zip(names, needed_columns(table, names), strict=True)}
    usual = recorded.decimal if given.separator == recorded.separator else None
    decimal = given.decimal or guess_decimal(samples, given.separator, usual)
    dates = {name: samples[name] for name in schema_file.dates}
    try:
        order = given.date_order or guess_date_order(dates, recorded.date_order)
    except InputError as doubt:
        if not schema_file.discovered:
            raise
        # Noise can hide such dates from discovery, so the training file may have had them too.
        order = None
        notices.add("WARNING: dates that can be read in two ways count as missing, as in training.", str(doubt))
    if not given.date_order and recorded.date_order not in (None, order):
        notices.add(f"Dates were read {order}, unlike the training file's. --date-order changes that.")
    return replace(given, decimal=decimal, date_order=order)
