"""A user's table as training data, under a given schema or a drafted one."""

from dataclasses import fields, replace

import numpy as np
import pandas as pd

from dpnotes.data.dataset import Dataset
from dpnotes.data.reading import Reading
from dpnotes.data.schema import Array
from dpnotes.data.tables.cells import spelling_key
from dpnotes.data.tables.classes import draft_classes
from dpnotes.data.tables.drafting import draft
from dpnotes.data.tables.encoding import encode, match_categories, needed_columns
from dpnotes.data.tables.limits import MIN_ROWS
from dpnotes.data.tables.markers import warn_of_markers
from dpnotes.data.tables.notices import Notices, counted, quoted
from dpnotes.data.tables.people import check_repeats, one_row_each
from dpnotes.data.tables.schema_file import SchemaFile
from dpnotes.data.tables.sources import Source, flattened, open_table, source_name
from dpnotes.data.tables.table import Table
from dpnotes.messages import InputError


def draft_schema(source: Source, reading: Reading) -> SchemaFile:
    """A schema read off the rows, and marked as such. It is the one that `load_table` would draft."""
    return load_table(source, reading, rng=np.random.default_rng(0))[1]


def load_table(
    source: Source,
    reading: Reading,
    schema_file: SchemaFile | None = None,
    *,
    rng: np.random.Generator,
    for_release: bool = False,
) -> tuple[Dataset, SchemaFile]:
    """Read and encode a table. The schema file that comes back records the choices in force.

    Args:
        schema_file: Overrides every guess. Without one, a schema is drafted.
        rng: Chooses which row of each person is kept.
        for_release: Refuse a draft, and an identifier that repeats unless the schema settles it.
    """
    if for_release and not (schema_file and schema_file.schema.public):
        raise InputError(
            "A release needs a reviewed schema, and this one is a draft read off the private rows. "
            "Review the file that `dpnotes schema` writes, then set public = true in it."
        )
    notices = Notices()
    if schema_file is None:
        table, schema_file = _open_and_draft(source, reading, notices)
    else:
        table, schema_file = _open_by_schema(source, reading, schema_file, notices)
    schema, reading = schema_file.schema, table.reading
    label = table.columns[str(reading.label)]
    y, respelt = match_categories(label, schema.classes, schema_file.reading.markers(schema.label))
    notices.add_counts("Labels matched to a class despite their case, spacing or punctuation", {schema.label: respelt})
    k = len(schema.classes)
    rows = _usable(table, {"with no label": y == k, "whose label is none of the classes": y > k}, notices)
    table, y = table.take(rows), y[rows]
    check_repeats(table, schema_file, notices, refuse=for_release)
    if reading.person:
        rows = one_row_each(table.columns[reading.person].groups(), rng)
        if len(rows) < MIN_ROWS:
            raise InputError(f"Too few people: {reading.person!r} names {len(rows)}, and {MIN_ROWS} are needed.")
        notices.add(f"Kept one row for each {reading.person!r}, at random: {len(rows):,} of {len(table):,} rows.")
        table, y = table.take(rows), y[rows]
    if not for_release and y.min() == y.max():
        raise InputError(f"The rows hold only one class of {schema.label!r}; a study needs two or more.")
    X = encode(table, schema_file, notices)
    warn_of_markers(X, schema, notices)
    return Dataset(source_name(source), X, y, schema, notices=notices.show()), schema_file


def _open_and_draft(source: Source, reading: Reading, notices: Notices) -> tuple[Table, SchemaFile]:
    table = open_table(source, reading, [reading.label] if reading.label else [], notices)
    if reading.label is None:
        columns = quoted(list(table.columns), 100)
        raise InputError(f"Name the column to predict with --label. The columns are {columns}.{table.header_hint}")
    label = table.find(reading.label, "--label")
    reading = replace(
        table.reading,
        label=label,
        person=reading.person and table.find(reading.person, "--person column"),
        drop=tuple(table.find(name, "--drop column") for name in reading.drop),
        missing=tuple((table.find(name, "--missing column"), marker) for name, marker in reading.missing),
    )
    if label in (reading.person, *reading.drop):
        raise InputError(f"Column {label!r} is the label, so it cannot also be given to --person or --drop.")
    if reading.drop:
        notices.add(f"Left out, as asked: {quoted(reading.drop)}.")
    table = replace(table, reading=reading)
    reasons = {"with no label": table.columns[label].groups(reading.markers(label)) < 0}
    reasons["of totals or repeated headings"] = _furniture(table) & ~reasons["with no label"]
    rows = _usable(table, reasons, notices)
    originals = None
    if isinstance(source, pd.DataFrame):
        originals = flattened(source).iloc[rows, list(table.columns).index(label)]
    table = table.take(rows)
    schema_file = draft(table, draft_classes(table, originals, notices), notices)
    return replace(table, reading=schema_file.reading), schema_file


def _furniture(table: Table) -> Array:
    """Rows that would otherwise add a class: a header that is repeated, and a last row of totals."""
    label = str(table.reading.label)
    rows = np.flatnonzero(table.columns[label].spelt_as([label]))
    for name, cells in table.columns.items():
        rows = rows[cells.take(rows).spelt_as([name])]
    found = np.isin(np.arange(len(table)), rows)
    first = next(iter(table.columns.values()))
    if len(table) and spelling_key(first.take(np.array([len(table) - 1])).text[0].as_py()) in ("total", "totals"):
        found[-1] = first.spelt_as(["total", "totals"]).sum() == 1
    return found


def _open_by_schema(
    source: Source, flags: Reading, schema_file: SchemaFile, notices: Notices
) -> tuple[Table, SchemaFile]:
    schema_file = _with_flags(schema_file, flags)
    schema, reading = schema_file.schema, schema_file.reading
    # What the schema leaves open takes a default: a guess would let one row change how others are read.
    settled = replace(reading, decimal=reading.decimal or ".", encoding=reading.encoding or "utf-8")
    table = open_table(source, settled, [*schema.names, schema.label], notices)
    needed_columns(table, [*schema.names, schema.label])
    person = reading.person and table.find(reading.person, "person column")
    table = replace(table, reading=replace(table.reading, label=table.match(schema.label), person=person))
    used = {person, table.reading.label, *map(table.match, schema.names)}
    if unused := [name for name in table.columns if name not in used]:
        notices.add(f"Left out, since the schema does not use them: {quoted(unused)}.")
    return table, schema_file


def _with_flags(schema_file: SchemaFile, flags: Reading) -> SchemaFile:
    """Flags may add to a schema's reading choices, but never change one."""
    recorded, names = schema_file.reading, schema_file.schema.names
    added = {}
    for option in fields(Reading):
        given, stated = getattr(flags, option.name), getattr(recorded, option.name)
        if isinstance(given, tuple):
            added[option.name] = stated + given
        elif given is not None and stated is None:
            added[option.name] = given
        elif given is not None and given.casefold() != stated.casefold():
            raise InputError(
                f"--{option.name.replace('_', '-')} {given!r} contradicts the schema, which says {stated!r}. "
                "Leave the option out, or edit the schema."
            )
    for flag, given in [("--person", flags.person), *(("--drop", name) for name in flags.drop)]:
        if given and spelling_key(given) in map(spelling_key, [*names, schema_file.schema.label]):
            raise InputError(
                f"{flag} {given!r} contradicts the schema, which uses that column. "
                "Leave the option out, or remove the column from the schema."
            )
    return schema_file.with_reading(replace(recorded, **added))


def _usable(table: Table, reasons: dict[str, Array], notices: Notices) -> Array:
    """The rows that no reason excludes."""
    excluded = np.any(list(reasons.values()), axis=0)
    if person := table.reading.person:
        # Such rows could all be one person's, or belong to someone who is already counted.
        nameless = table.columns[person].groups(table.reading.markers(person)) < 0
        reasons = {**reasons, f"with no {person!r}": nameless & ~excluded}
        excluded = excluded | nameless
    lost = [f"{counted(int(rows.sum()), 'row')} {reason}" for reason, rows in reasons.items() if rows.any()]
    rows = np.flatnonzero(~excluded)
    if len(rows) < MIN_ROWS:
        after = f" after leaving out {' and '.join(lost)}" if lost else ""
        raise InputError(f"Too few rows: the table has {len(rows)}{after}, and {MIN_ROWS} are needed.")
    for loss in lost:
        notices.add(f"Left out {loss}.")
    return rows
