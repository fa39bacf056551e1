"""The unit of privacy: one row a person, and identifiers that suggest that rows are not people."""

import shlex
from collections.abc import Iterator

import numpy as np

from dpnotes.core.methods.registry import ADDITIVE, TREES
from dpnotes.core.schema import Array
from dpnotes.messages import Notices, counted, quote, shortened
from dpnotes.tables.identifiers import holds_identifiers, is_identifier, is_thing, repeated_rows
from dpnotes.tables.table import Table


def one_row_a_person(table: Table, rng: np.random.Generator, notices: Notices) -> tuple[Array, Array | None]:
    """One row of each person, uniformly chosen, in the table's order; and each row's person, as a position among those.

    If a column names people, every row must name its person. If none does, every row is chosen.
    """
    if not table.reading.person:
        return np.arange(len(table)), None
    name, shuffled = table.reading.person, rng.permutation(len(table))
    people = table.columns[name].groups()
    distinct, first = np.unique(people[shuffled], return_index=True)
    notices.add(
        f"{quote(name)} names {len(first):,} people in {len(table):,} rows. {TREES} and {ADDITIVE} learn from all of "
        "a person's rows. Other methods and steps use one row of each, chosen at random."
    )
    chosen = np.sort(shuffled[first])
    return chosen, np.searchsorted(chosen, shuffled[first])[np.searchsorted(distinct, people)]


def people_of(table: Table) -> Array:
    """A number for each row's person, or -1. Such rows could all be one person's, so are left out."""
    person = str(table.reading.person)
    return table.columns[person].groups(table.reading.markers(person))


def repeated_identifiers(table: Table) -> Iterator[tuple[str, str]]:
    """Each column that seems to name people and that repeats, and the problem in words."""
    for name, cells in table.columns.items():
        if name == table.reading.label or is_thing(name):
            continue
        names_people = holds_identifiers(name, cells) or is_identifier(name, cells, table.reading.decimal or ".")
        if names_people and (repeats := repeated_rows(cells)):
            problem = f"Identifier {quote(name)} repeats in {counted(repeats, 'row')}"
            yield name, f"{problem}, and a guarantee for a row does not protect a person who has several."


def person_option(name: str) -> str:
    return f"If it names a person, give --person {shlex.quote(shortened(name))}."
