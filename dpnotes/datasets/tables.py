"""Any table of person, item and value, prepared as the paper prepares Purchase or Netflix."""

from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from dpnotes.datasets import pivot
from dpnotes.datasets.archives import unpacked
from dpnotes.datasets.clusters import PAPER_CLASSES
from dpnotes.datasets.entry import NamedData
from dpnotes.messages import InputError, unknown_name
from dpnotes.tables.reading import ROW_NAMES, Reading

if TYPE_CHECKING:
    import pandas as pd

ROLES = ("person", "item", "value")
OBTAIN = "Give a table of person, item and value: its first three columns, or PATH#PERSON,ITEM,VALUE."


def table_lines(path: Path, names: Sequence[str] = ()) -> pivot.Lines:
    """A delimited text file's three named columns, or its first three."""
    passes = count()
    return lambda: _chunks(path, names, quiet=next(passes) > 0)


def _chunks(path: Path, names: Sequence[str], *, quiet: bool) -> Iterator["pd.DataFrame"]:
    import pandas as pd

    from dpnotes.tables.cells import Cells
    from dpnotes.tables.delimited import open_delimited
    from dpnotes.tables.notices import Notices
    from dpnotes.tables.text import streamed_lines

    reading, notices = Reading(header="yes" if names else None), Notices()
    with unpacked(path) as stream:
        try:
            layout, _, batches = open_delimited(streamed_lines(stream), reading, names, notices, allow_ragged=True)
        except InputError as error:
            raise ValueError(error) from None  # so that the message also says where to get the right file
        header, first = [name.strip() for name in layout.headings], int(layout.layout == ROW_NAMES)
        if len(header) < first + len(ROLES):
            raise ValueError("it has fewer than three columns")
        for name in names:
            if name not in header:
                raise unknown_name("column", name, header)
        places = dict(zip(ROLES, map(header.index, names) if names else count(first), strict=False))
        for batch in batches:
            # Kept as text, so that "007" and "7" are the same two people in every chunk.
            cells = {role: Cells.of_arrow(batch[place]).text.to_pandas() for role, place in places.items()}
            chunk = pd.DataFrame({role: text.mask(text == "") for role, text in cells.items()})
            yield chunk.assign(value=chunk["value"].str.replace(",", ".").astype(float))
    if not quiet:
        notices.show()


def _lines_at(location: str) -> pivot.Lines:
    path = Path(location).expanduser()
    if "#" not in location or path.exists():
        return table_lines(path)
    file, _, listed = location.rpartition("#")
    names = [name.strip() for name in listed.split(",")]
    if not len(names) == len(set(names)) == len(ROLES):
        raise InputError(f"Name three different columns after '#', as PERSON,ITEM,VALUE, not {listed!r}.")
    return table_lines(Path(file).expanduser(), names)


BASKETS = NamedData(
    lambda location, classes: pivot.prepare_baskets(_lines_at(location), classes),
    default_classes=(10,),
    valid_classes=PAPER_CLASSES,
    obtain=OBTAIN,
)
RATINGS = NamedData(
    lambda location, classes: pivot.prepare_ratings(_lines_at(location), classes),
    default_classes=(10,),
    valid_classes=PAPER_CLASSES,
    obtain=OBTAIN,
)
