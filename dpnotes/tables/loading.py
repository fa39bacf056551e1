"""A user's table as a study's data, under a given schema or a drafted one."""

from collections.abc import Sequence
from dataclasses import fields, replace

import numpy as np
import pandas as pd

from dpnotes.core.schema import AllRows, Array, Dataset
from dpnotes.messages import InputError, Notices, after, counted, quote, quoted
from dpnotes.tables.cells import STATA_AND_SAS, spelling_key
from dpnotes.tables.drafting import draft
from dpnotes.tables.labels import draft_classes, match_labels, rows_without_label
from dpnotes.tables.matrix import CODED, encode, needed_columns
from dpnotes.tables.people import one_row_a_person, people_of, person_option, repeated_identifiers
from dpnotes.tables.reading import Reading
from dpnotes.tables.row_checks import check_training_rows
from dpnotes.tables.schema_file import SchemaFile
from dpnotes.tables.sources import Source, flattened, open_table, source_name
from dpnotes.tables.table import MIN_ROWS, Table


def draft_schema(source: Source, reading: Reading) -> SchemaFile:
    """A schema read off the rows, and marked as such. It is the one that `load_table` would draft."""
    return load_table(source, reading, rng=np.random.default_rng(0))[1]


def load_table(
    source: Source, reading: Reading, schema_file: SchemaFile | None = None, *, rng: np.random.Generator
) -> tuple[Dataset, SchemaFile]:
    """Read and encode a table. The schema file that comes back records the choices in force.

    Args:
        schema_file: Overrides every guess. Without one, a schema is drafted.
        rng: Chooses the one row of each person that most methods use.
    """
    notices = Notices()
    steps: list[str] = []
    if schema_file is None:
        table, schema_file, steps = _open_and_draft(source, reading, notices)
    else:
        table, schema_file = open_by_schema(source, reading, schema_file, notices)
    schema, reading = schema_file.schema, table.reading
    y, unlabelled = match_labels(table, schema_file, notices, drop_totals=True)
    rows, later_steps = _usable(table, unlabelled, notices)
    steps += later_steps
    table, y = table.take(rows), y[rows]
    rows, person = one_row_a_person(table, rng, notices)
    if len(rows) < MIN_ROWS:
        raise InputError(f"Too few people: {quote(reading.person)} names {len(rows)}, and {MIN_ROWS} are needed.")
    if person is None and schema_file.stated_unit != "row":
        for name, problem in repeated_identifiers(table):
            notices.add(problem, person_option(name))
    X, all_rows = encode(table, schema_file, notices, steps), None
    if person is not None:
        X, y, all_rows = X[rows], y[rows], AllRows(X, y, person)
    if y.min() == y.max():
        raise InputError(f"The rows hold only one value of {quote(schema.label)}; a study needs two or more.")
    check_training_rows(X, y, schema_file, notices)
    return Dataset(source_name(source), X, y, schema, notices=notices.show(), all_rows=all_rows), schema_file


def with_named_columns(table: Table, reading: Reading, notices: Notices) -> Table:
    """`table`, with each column that an option names spelt as in its header."""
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
        raise InputError(f"Column {quote(label)} is the label, so it cannot also be given to --person or --drop.")
    if reading.drop:
        notices.add(f"Left out, as asked: {quoted(reading.drop)}.")
    notices.add_counts(CODED, {label: int(table.columns[label].spelt_as(STATA_AND_SAS).sum())})
    return replace(table, reading=reading)


def _open_and_draft(source: Source, reading: Reading, notices: Notices) -> tuple[Table, SchemaFile, list[str]]:
    table = open_table(source, reading, [reading.label] if reading.label else [], notices)
    table = with_named_columns(table, reading, notices)
    reading, label = table.reading, str(table.reading.label)
    rows, steps = _usable(table, rows_without_label(table), notices)
    originals, declared = None, set()
    if isinstance(source, pd.DataFrame):
        frame = flattened(source).set_axis(list(table.columns), axis=1)
        originals = frame[label].iloc[rows]
        declared = {str(name) for name, dtype in frame.dtypes.items() if isinstance(dtype, pd.CategoricalDtype)}
    table = table.take(rows)
    classes = draft_classes(table, originals, notices)
    schema_file = draft(table, classes, declared, steps, notices)
    return replace(table, reading=schema_file.reading), schema_file, steps


def open_by_schema(
    source: Source, flags: Reading, schema_file: SchemaFile, notices: Notices, *, guess: bool = True
) -> tuple[Table, SchemaFile]:
    schema = schema_file.schema
    recorded = replace(schema_file.reading, task=schema.task)
    schema_file = schema_file.with_reading(with_flags(recorded, flags, [*schema.names, schema.label]))
    reading = schema_file.reading
    # What the schema leaves open takes a default: a guess would let one row change how others are read.
    settled = replace(reading, decimal=reading.decimal or ".", encoding=reading.encoding or "utf-8")
    table = open_table(source, settled, [*schema.names, schema.label], notices, guess=guess)
    needed_columns(table, [*schema.names, schema.label])
    person = reading.person and table.find(reading.person, "person column")
    table = replace(table, reading=replace(table.reading, label=table.match(schema.label), person=person))
    used = {person, table.reading.label, *map(table.match, schema.names)}
    if unused := [name for name in table.columns if name not in used]:
        notices.add(f"Left out, since the schema does not use them: {quoted(unused)}.")
    return table, schema_file


def with_flags(recorded: Reading, flags: Reading, used: Sequence[str]) -> Reading:
    """Flags may add to a schema's reading choices, but never change one, or take away a column that it has `used`."""
    added = {}
    for option in fields(Reading):
        given, stated = getattr(flags, option.name), getattr(recorded, option.name)
        if isinstance(given, tuple):
            added[option.name] = stated + given
        elif given is not None and stated is None:
            added[option.name] = given
        elif given is not None and given.casefold() != stated.casefold():
            raise InputError(
                f"--{option.name.replace('_', '-')} {quote(given)} contradicts the schema, which says {quote(stated)}. "
                "Leave the option out, or edit the schema."
            )
    for flag, given in [("--person", flags.person), *(("--drop", name) for name in flags.drop)]:
        if given and spelling_key(given) in map(spelling_key, used):
            raise InputError(
                f"{flag} {quote(given)} contradicts the schema, which uses that column. "
                "Leave the option out, or remove the column from the schema."
            )
    return replace(recorded, **added)


def leave_out(reasons: dict[str, Array], notices: Notices, *, with_places: bool = False) -> tuple[Array, list[str]]:
    """The rows that no reason excludes, and the steps that leave them, in words.

    The owner is told of the others, each under its first reason.
    """
    excluded, steps = np.zeros_like(next(iter(reasons.values()))), []
    for reason, rows in reasons.items():
        if len(lost := np.flatnonzero(rows & ~excluded) + 1):
            loss = f"{counted(len(lost), 'row')} {reason}"
            places = f" (data row {quoted(lost[:4].tolist(), 3)})" if with_places else ""
            notices.add(f"Left out {loss}{places}.")
            steps.append(f"leaving out {loss}")
        excluded |= rows
    return np.flatnonzero(~excluded), steps


def _usable(table: Table, reasons: dict[str, Array], notices: Notices) -> tuple[Array, list[str]]:
    """As `leave_out`, for a study, which needs enough rows to be left."""
    if person := table.reading.person:
        reasons = reasons | {f"with no {quote(person)}": people_of(table) < 0}
    rows, steps = leave_out(reasons, notices)
    if len(rows) < MIN_ROWS:
        raise InputError(f"Too few rows: the table has {len(rows)}{after(steps)}, and {MIN_ROWS} are needed.")
    if 2 * len(rows) < len(table):
        notices.add(
            f"Only {len(rows):,} of {len(table):,} rows are left{after(steps)}.",
            f"If a blank in {quote(table.reading.label)} stands for a value, such as no or 0, fill it in.",
        )
    return rows, steps
