"""The unit of privacy: one row a person, and identifiers that suggest that rows are not people."""

import shlex

import numpy as np

from dpnotes.data.schema import Array
from dpnotes.data.tables.identifiers import is_identifier, repeated_rows
from dpnotes.data.tables.notices import Notices, counted
from dpnotes.data.tables.schema_file import SchemaFile
from dpnotes.data.tables.table import Table
from dpnotes.messages import InputError


def one_row_each(people: Array, rng: np.random.Generator) -> Array:
    """One row of each person, uniformly chosen, in the table's order."""
    shuffled = rng.permutation(len(people))
    _, first = np.unique(people[shuffled], return_index=True)
    return np.sort(shuffled[first])


def check_repeats(table: Table, schema_file: SchemaFile, notices: Notices, *, refuse: bool) -> None:
    if schema_file.reading.person or schema_file.stated_unit == "row":
        return
    for name, cells in table.columns.items():
        if name == table.reading.label or not is_identifier(name, cells, table.reading.decimal or "."):
            continue
        if repeats := repeated_rows(cells):
            problem = (
                f"Identifier {name!r} repeats in {counted(repeats, 'row')}, "
                "and a guarantee for a row does not protect a person who has several."
            )
            if refuse:
                raise InputError(
                    f'{problem} Under [reading] in the schema, set person = "{name}", '
                    'or state unit = "row" if rows are what you mean to protect.'
                )
            notices.add(problem, f"If it names a person, give --person {shlex.quote(name)}.")
