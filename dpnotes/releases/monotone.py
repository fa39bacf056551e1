"""The option --monotone: which columns a prediction may only rise or fall with.

It is checked before anything is spent. These checks read the rows, but only to refuse: of two neighbouring tables that
both pass, both get the same answer.
"""

from collections.abc import Iterable
from typing import Any

from dpnotes.core.tasks import REGRESSION
from dpnotes.messages import InputError, quote
from dpnotes.releases.discovery.kinds import CODE, KINDS, kind_counts
from dpnotes.releases.discovery.search import MEASURES
from dpnotes.releases.summary import DIRECTIONS
from dpnotes.tables.identifiers import has_code_name
from dpnotes.tables.release_rows import ReleaseRows

# Labels that say for themselves which class is the positive one, which is the second.
NO_AND_YES = (("0", "1"), ("false", "true"), ("no", "yes"))


def checked_directions(given: Iterable[Any], rows: ReleaseRows) -> dict[str, str]:
    """Each column's direction, from entries such as "income=up" or ("income", "up")."""
    declared, directions = rows.declared, dict[str, str]()
    for entry in given:
        entry = "=".join(map(str, entry)) if isinstance(entry, tuple) else str(entry)
        column, _, direction = entry.rpartition("=")
        if (direction := direction.strip().lower()) not in DIRECTIONS or not column:
            raise InputError(f"--monotone takes COLUMN=up or COLUMN=down, not {quote(entry)}.")
        name = rows.table.only(declared.columns).find(column, "--monotone column")
        commonest = KINDS[kind_counts(name, rows.table.columns[name], declared.reading.markers(name)).argmax()]
        if declared.columns[name].get("type", CODE if has_code_name(name) else commonest) not in MEASURES:
            raise InputError(
                f"--monotone needs numbers or dates, and {quote(name)} is read as categories, which have no order. "
                'Write them as numbers, or give the column type = "number" in a --schema.'
            )
        if directions.setdefault(name, direction) != direction:
            raise InputError(f"--monotone gives {quote(name)} both directions. Leave one out.")
    return directions


def checked_positive(positive: Any, rows: ReleaseRows) -> Any:
    """The class that the directions are for. To guess it could turn every one of them round."""
    if rows.declared.task == REGRESSION:
        return positive
    labels = rows.all_rows.columns[rows.declared.label]  # one row of each person would refuse at random
    if positive is None:
        positive = next((yes for no, yes in NO_AND_YES if labels.spelt_as([no, yes]).all()), None)
    if positive is None or not labels.spelt_as([str(positive)]).any():
        raise InputError(
            f"--monotone needs --positive CLASS, a value of {quote(rows.declared.label)} that the rows have. "
            "Then COLUMN=up means that its probability never falls as the column rises. To predict a number, give "
            "--task regression. Nothing was spent."
        )
    return positive
