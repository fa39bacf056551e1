"""A table's rows as a release takes them: first as they were written, and then encoded, once the schema is whole.

Given what is declared, whether a row is usable, and how it is read, depend on that row alone, and not on its place.
A row that is not usable is simply absent. The layout follows from the header and the options.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from dpnotes.core.schema import AllRows, Array, Dataset
from dpnotes.core.tasks import REGRESSION
from dpnotes.messages import InputError, Notices, quote, quoted
from dpnotes.tables.cells import MISSING, MISSING_NUMBER, Cells, cell_text
from dpnotes.tables.declaration import Declaration, checked_classes, checked_unit
from dpnotes.tables.header import HEADER_RULE
from dpnotes.tables.identifiers import has_code_name, has_identifier_name
from dpnotes.tables.labels import UNKNOWN_CLASS, match_labels, totals_and_headings
from dpnotes.tables.layout import declared_names, last_numbered
from dpnotes.tables.loading import leave_out, open_by_schema, with_flags, with_named_columns
from dpnotes.tables.matrix import encode_rows, measure
from dpnotes.tables.people import one_row_a_person, people_of, person_option, repeated_identifiers
from dpnotes.tables.reading import Reading
from dpnotes.tables.row_checks import check_training_rows
from dpnotes.tables.schema_file import SchemaFile
from dpnotes.tables.sources import Source, open_table, source_name
from dpnotes.tables.table import MAX_CLASSES, MIN_ROWS, Table

# A header in which this share of the names are numbers is likelier a row of data.
NUMBERED_SHARE = 0.25
# A column of which this share are numbers has no word among its values.
NUMERIC_SHARE = 0.9
UNIT_CHOICE = (
    "Say what to protect: --person COLUMN if a column names each row's person, or --unit person if each row is a "
    "different person.\nOr give --unit row to protect single rows, which protects a person with several rows less."
)


@dataclass(frozen=True, eq=False)
class ReleaseRows:
    """The usable rows of a table, or one for each person who has any.

    Attributes:
        name: The file's stem.
        all_rows: Every usable row. Its columns have the names that `declared` gives them.
        chosen: The position of each person's one row among those or, if no column names people, of every row.
        person: If a column names people: for each row, the position of its person in `chosen`.
        declared: With the options added, and with every column that the model may use.
        size: How many rows, or people, the file has, usable or not. It is exact, so is only for refusals and dry runs.
    """

    name: str
    all_rows: Table
    chosen: Array
    person: Array | None
    declared: Declaration
    size: int

    @cached_property
    def table(self) -> Table:
        """The chosen rows, which are all that most steps read."""
        return self.all_rows.take(self.chosen)

    @property
    def unit(self) -> str:
        return "person" if self.declared.reading.person else str(self.declared.unit)

    @property
    def usable(self) -> int:
        """How many may be trained on, as far as the declared classes show. It is exact."""
        reasons = _unusable(self.table, self.declared) if self.declared.discovered else {}
        return len(self.table) - int(np.count_nonzero(reasons.get(UNKNOWN_CLASS, [])))

    @property
    def units(self) -> str:
        return "people" if self.unit == "person" else "rows"


def read_for_release(
    source: Source, declared: Declaration, flags: Reading, rng: np.random.Generator, *, unit: str | None = None,
    classes: Sequence[Any] = (), categorical: Sequence[str] = (), columns: int | None = None,
) -> ReleaseRows:  # fmt: skip
    """The options add to what is `declared`. `rng` chooses the one row of each person that most steps read.

    Args:
        columns: How many a file with no header has.
    """
    notices = Notices()
    if drafted := sorted({name for name, _ in declared.drafted}):
        notices.add(f"Ignored the schema's values for {quoted(drafted)}, which were read off the rows.")
    table, declared = _opened(source, _with_options(declared, flags, unit), columns, notices)
    declared = _with_items(declared, table, classes, categorical)
    size, reasons = len(table), _unusable(table, declared)
    if declared.discovered:  # as in the release that found the classes, rarer ones are kept to measure the model on
        reasons.pop(UNKNOWN_CLASS, None)
    if person := table.reading.person:
        people = people_of(table)
        size, reasons[f"with no {quote(person)}"] = len(np.unique(people[people >= 0])), people < 0
    if size < MIN_ROWS:
        raise InputError(f"Too few {'people' if person else 'rows'}: the table has {size}, and {MIN_ROWS} are needed.")
    table = table.take(leave_out(reasons, notices, with_places=True)[0])
    if declared.gaps.get(declared.label) == "classes":
        _check_class_count(table)
    chosen, person_of_row = one_row_a_person(table, rng, notices)
    if not person and declared.unit == "person":
        others = table.only(name for name in table.columns if not declared.is_declared_category(name))
        for name, problem in repeated_identifiers(others):
            raise InputError(f"{problem} {person_option(name)} To protect single rows, give --unit row.")
    notices.show()
    return ReleaseRows(source_name(source), table, chosen, person_of_row, declared, size)


def encode_for_release(rows: ReleaseRows, schema_file: SchemaFile) -> tuple[Dataset, Array]:
    """The rows that the whole schema has a place for, and the columns of those whose class it lacks."""
    notices, checks, table = Notices(), Notices(), replace(rows.all_rows, reading=schema_file.reading)
    y, reasons = match_labels(table, schema_file, notices)
    X, _ = encode_rows(table, schema_file, notices)
    labelled, _ = leave_out(reasons, notices)
    kept = np.intersect1d(rows.chosen, labelled)
    data = Dataset(rows.name, X[kept], y[kept], schema_file.schema)
    if rows.person is not None:  # a person whose chosen row has no place is left out whole
        own_row = rows.chosen[rows.person]
        theirs = labelled[np.isin(own_row[labelled], kept)]
        data = replace(data, all_rows=AllRows(X[theirs], y[theirs], np.searchsorted(kept, own_row[theirs])))
    check_training_rows(data.X, data.y, schema_file, checks)
    for notice in checks.without_details():  # those would advise a bound or a marker from the rows, which is published
        notices.add(notice)
    notices.show()
    return data, X[np.intersect1d(rows.chosen, np.flatnonzero(reasons.get(UNKNOWN_CLASS, [])))]


def _with_options(declared: Declaration, flags: Reading, unit: str | None) -> Declaration:
    """Only what its owner vouches for, and a stated unit."""
    if not declared.public:
        raise InputError(
            "A release needs a reviewed schema, and this one is a draft read off the private rows. Review its columns "
            "and their types, then set public = true in it. Or leave --schema out, and one is discovered privately."
        )
    if declared.also_from_data:
        raise InputError(
            f"This schema has values that came from the private rows ({', '.join(declared.also_from_data)}), and a "
            "release would publish them. Replace them with public ones, or leave --schema out."
        )
    declared, unit = declared.without_drafted(), checked_unit(unit)
    if declared.discovered and (declared.gaps or not declared.columns):
        raise InputError("A discovered schema must be used whole. Restore what was removed, or leave --schema out.")
    if unit and declared.unit not in (None, unit):
        raise InputError(f"--unit {unit} contradicts the schema, which says {declared.unit}. Leave one out.")
    reading = with_flags(declared.reading, flags, list(declared.columns))
    if not (unit or declared.unit or reading.person):
        raise InputError(UNIT_CHOICE)
    return replace(declared, reading=reading, unit=unit or declared.unit)


def _opened(source: Source, declared: Declaration, columns: int | None, notices: Notices) -> tuple[Table, Declaration]:
    reading = declared.reading
    if columns is not None and (declared.columns or reading.header != "no"):
        raise InputError("--columns is for a file with --header no, whose columns no schema lists.")
    if declared.columns:
        table, _ = open_by_schema(source, Reading(), declared.schema_file(), notices, guess=False)
        names = {table.match(name): name for name in (declared.label, *declared.columns)}
        renamed = {names.get(name, name): cells for name, cells in table.columns.items()}
        return replace(table, columns=renamed, reading=replace(table.reading, label=declared.label)), declared
    settled = replace(reading, encoding=reading.encoding or "utf-8")
    table = open_table(source, settled, _expected(reading, columns), notices, guess=False)
    table = with_named_columns(table, reading, notices)
    if table.reading.header and not reading.header:
        _check_header(table)
    reading = table.reading
    features = [name for name in table.columns if name not in (reading.label, reading.person, *reading.drop)]
    if not features:
        raise InputError(
            f"No column is left besides the label {quote(reading.label)}. Check --separator, --drop and --columns."
        )
    return table, replace(declared, reading=reading, columns={name: {} for name in features})


def _with_items(declared: Declaration, table: Table, classes: Sequence[Any], categorical: Sequence[str]) -> Declaration:
    """With what --classes and --categorical declare."""
    outcome, columns = declared.outcome, dict(declared.columns)
    if classes:
        listed, given = (set(map(cell_text, each)) for each in (outcome.get("classes", classes), classes))
        if declared.task == REGRESSION or listed != given:
            raise InputError("--classes contradicts the schema's classes, or --task regression. Leave one out.")
        outcome = {"classes": checked_classes(declared.label, classes)} | outcome
    named = frozenset(table.only(columns).find(str(name), "--categorical column") for name in categorical)
    for name in named:
        if columns[name].keys() & {"lower", "upper"}:
            raise InputError(f"--categorical {quote(name)} contradicts the schema, which bounds it. Leave one out.")
        columns[name] = columns[name] | {"type": "category"}
    if all(name in declared.gaps and name not in named and has_identifier_name(name) for name in columns):
        raise InputError(f"Every column has an identifier's name ({quoted(list(columns))}), so none would be used.")
    return replace(declared, outcome=outcome, columns=columns, categorical=named)


def _unusable(table: Table, declared: Declaration) -> dict[str, Array]:
    """The rows that nothing which is yet to be discovered could make usable, by the reason."""
    schema_file = declared.schema_file()
    cells, markers = table.columns[declared.label], declared.reading.markers(declared.label)
    reasons = {} if table.ragged is None else {"with too few or too many cells": table.ragged}
    if declared.task == REGRESSION and declared.gaps:  # the decimal mark may be yet to be found
        readings = (Reading(decimal=mark) for mark in declared.reading.decimal or ".,")
        numbers = [measure(cells, markers, each, "number").values for each in readings]
        reasons["whose label is not a number"] = np.isnan(numbers).all(axis=0)
    elif declared.label in declared.gaps:
        reasons["with no label"] = cells.spelt_as([*MISSING, *markers])
    else:
        reasons |= match_labels(table, schema_file, Notices())[1]
    if any(column.closed for column in schema_file.schema.columns):
        for column, rows in encode_rows(table, schema_file, Notices())[1]:
            reasons[f"with a missing or unknown value in closed column {quote(column.name)}"] = rows
    return reasons


def _check_class_count(table: Table) -> None:
    """Refuse before anything is spent. A value that one row has is a slip, which discovery leaves out."""
    label = str(table.reading.label)
    groups = table.columns[label].groups(codes=has_code_name(label))
    if np.count_nonzero(np.bincount(groups[groups >= 0]) > 1) > MAX_CLASSES:
        raise InputError(
            f"Label {quote(label)} is over the limit of {MAX_CLASSES:,} classes. Nothing was spent. Merge some, or "
            "name those to predict with --classes. To predict a number, give --task regression."
        )


def _expected(reading: Reading, columns: int | None) -> list[str]:
    """With no header, the last column. Counting a row's cells would let that row decide how the others are read."""
    if reading.header != "no":
        return []
    named = last_numbered(declared_names(reading, [str(reading.label)]))
    if columns is not None and not (isinstance(columns, int) and columns >= max(2, named)):
        raise InputError(f"--columns takes the number of columns, at least {max(2, named)}, not {quote(columns)}.")
    if not last_numbered([str(reading.label)]):
        raise InputError("With --header no, the columns are c1, c2, ... Give one of those to --label.")
    return [f"c{columns or named}"]


def _check_header(table: Table) -> None:
    """The header is published, so refuse one that may be somebody's row.

    A label may be named as one of its classes, as `spam` is. But so is the first row's, in a file with no header. Then,
    as when a heading is a number, most columns of numbers must be headed by a word that is none of their cells. Other
    columns show nothing: a rare word among words could be anyone's.
    """
    names, label = list(table.columns), str(table.reading.label)
    headings = Cells(pa.array(names, pa.string()))
    is_number = np.isfinite(headings.numbers_by_either_mark())
    # A label such as c6 is the name of an empty cell, which in a file with no header is somebody's missing label.
    may_be_row = is_number.mean() >= NUMBERED_SHARE or is_number[names.index(label)] or last_numbered([label])
    if is_number.any() or table.columns[label].spelt_as([label]).any():
        rows = table.take(np.flatnonzero(~totals_and_headings(table)))
        is_word = ~is_number & ~headings.spelt_as(MISSING_NUMBER)
        over_numbers = [
            own_is_word and not last_numbered([name]) and not cells.spelt_as([name]).any()
            for own_is_word, (name, cells) in zip(is_word, rows.columns.items(), strict=True)
            if np.isfinite((sample := cells.sample()).numbers_by_either_mark()).sum() > NUMERIC_SHARE * len(sample)
        ]
        may_be_row = may_be_row or 2 * sum(over_numbers) <= len(over_numbers)
    if may_be_row:
        raise InputError(
            f"The header would be published, and it looks like a row of data: {quoted(names, 6)}. Nothing was spent. "
            f"{HEADER_RULE} Only if it does name the columns, give --header yes."
        )
