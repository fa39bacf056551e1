"""The unit of privacy: one row a person, and identifiers that suggest that rows are not people."""

import shlex
from collections.abc import Iterator

import numpy as np

from dpnotes.core.schema import Array
from dpnotes.messages import InputError, Notices, counted, quote, quoted, shortened
from dpnotes.tables.identifiers import first_repeat, has_code_name, is_identifier, repeated_rows
from dpnotes.tables.table import Table

_ROWS_SEARCHED = 20_000  # at the top of the table: enough to show a pattern, and quick
_FEWEST_PEOPLE = 15
_ROWS_EACH = (1.2, 50)  # on average; fewer can agree by chance, and more are likelier places or products


def one_row_each(people: Array, rng: np.random.Generator) -> Array:
    """One row of each person, uniformly chosen, in the table's order."""
    shuffled = rng.permutation(len(people))
    _, first = np.unique(people[shuffled], return_index=True)
    return np.sort(shuffled[first])


def best_row_each(people: Array, blank: Array, rng: np.random.Generator) -> Array:
    """One row of each person, uniformly chosen among those that are not blank, if they have any.

    People come in the order of their first rows, so that neither a person's place nor their chosen row
    depends on another's cells. A row with no identifier is nobody's.
    """
    ranked = np.argsort(blank + rng.random(len(people)))
    numbers, best = np.unique(people[ranked], return_index=True)
    order = np.argsort(np.unique(people, return_index=True)[1])
    return ranked[best][order][numbers[order] >= 0]


def warn_of_repeats(table: Table, stated_unit: str | None, notices: Notices) -> None:
    for name, problem in _repeats(table, stated_unit):
        notices.add(problem, f"If it names a person, give --person {shlex.quote(shortened(name))}.")


def warn_of_unnamed_people(table: Table, stated_unit: str | None, notices: Notices) -> None:
    """Find an identifier by what it does: rows that share it agree in other columns too, as in age and sex."""
    if table.reading.person or stated_unit == "row":
        return
    head = table.take(np.arange(min(len(table), _ROWS_SEARCHED)))
    codes = {name: cells.text.dictionary_encode().indices.to_numpy() for name, cells in head.columns.items()}
    # A column that is nearly all one value agrees anyway.
    varied = {name: own for name, own in codes.items() if np.bincount(own).max() < 0.9 * len(head)}
    for name, own in varied.items():
        count = own.max() + 1
        if (
            count < _FEWEST_PEOPLE
            or not _ROWS_EACH[0] <= len(head) / count <= _ROWS_EACH[1]
            or name == table.reading.label
        ):
            continue
        cells, decimal = head.columns[name], table.reading.decimal or "."
        if np.nan_to_num(cells.numbers(decimal) % 1).any() or has_code_name(name):
            continue
        first = np.unique(own, return_index=True)[1][own]
        repeat = np.argmax(first != np.arange(len(head)))  # one pair rules out most columns of a wide table
        alike = [other for other, its in varied.items() if its[repeat] == its[first[repeat]]]
        fixed = [
            other
            for other in alike
            if varied[other].max() < own.max() and (varied[other] == varied[other][first]).all()
        ]
        if len(fixed) >= 2 and not is_identifier(name, table.columns[name], decimal):
            notices.add(
                f"Rows that share a value of {quote(name)} also agree in {quoted(fixed, 3)}, as one person's "
                "rows would. A guarantee for a row does not protect a person who has several.",
                f"If it names a person, give --person {shlex.quote(shortened(name))}.",
            )
            return


def refuse_repeats(table: Table, rows: Array, stated_unit: str | None, *, has_schema: bool) -> None:
    """Refuse an identifier that repeats among `rows`, unless the owner says what is protected."""
    table = table.take(rows)
    for name, problem in _repeats(table, stated_unit):
        earlier, later = (rows[position] + 1 for position in first_repeat(table.columns[name]))
        remedy = (
            f'Under [reading] in the schema, set person = "{shortened(name)}", or state unit = "row"'
            if has_schema
            else f"Give --person {shlex.quote(shortened(name))}, or --unit row"
        )
        raise InputError(
            f"{problem} Data row {later} is the first, and repeats row {earlier}. {remedy} if rows are what you mean "
            "to protect."
        )


def _repeats(table: Table, stated_unit: str | None) -> Iterator[tuple[str, str]]:
    """Each identifier that repeats, and the problem in words."""
    if table.reading.person or stated_unit == "row":
        return
    for name, cells in table.columns.items():
        if name == table.reading.label or not is_identifier(name, cells, table.reading.decimal or "."):
            continue
        if repeats := repeated_rows(cells):
            problem = f"Identifier {quote(name)} repeats in {counted(repeats, 'row')}"
            yield name, f"{problem}, and a guarantee for a row does not protect a person who has several."
