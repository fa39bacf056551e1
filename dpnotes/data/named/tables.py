"""Any table of person, item and value, prepared as the paper prepares Purchase or Netflix."""

import csv
import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from dpnotes.data.named import pivot
from dpnotes.data.named.archives import first_line, unpacked
from dpnotes.data.named.clusters import PAPER_CLASSES
from dpnotes.data.named.entry import NamedData
from dpnotes.messages import InputError, unknown_name

if TYPE_CHECKING:
    import pandas as pd

ROLES = ("person", "item", "value")
OBTAIN = "Give a table of person, item and value: its first three columns, or PATH#PERSON,ITEM,VALUE."


def table_lines(path: Path, names: Sequence[str] = ()) -> Iterator["pd.DataFrame"]:
    """Chunks of a delimited text file's three named columns, or of its first three."""
    import pandas as pd

    line = first_line(path)
    separator = max(",;\t|", key=line.count)
    header = [name.strip() for name in next(csv.reader(line.splitlines()[:1], delimiter=separator), [])]
    if len(header) < len(ROLES):
        raise ValueError("its first line has fewer than three columns")
    for name in names:
        if name not in header:
            raise unknown_name("column", name, header)
    positions = [header.index(name) for name in names] or [0, 1, 2]
    has_header = bool(names) or not re.fullmatch(r"[-+.,\d]*", header[2])

    with unpacked(path) as stream:
        for chunk in pd.read_csv(
            stream,
            sep=separator,
            header=0 if has_header else None,
            names=range(len(header)),
            index_col=False,
            usecols=positions,
            dtype=str,  # so that "007" and "7" are the same two people in every chunk
            keep_default_na=False,
            na_values=[""],
            skipinitialspace=True,
            encoding_errors="backslashreplace",
            chunksize=pivot.CHUNK_LINES,
        ):
            chunk = chunk.rename(columns=dict(zip(positions, ROLES, strict=True)))
            yield chunk.assign(value=chunk["value"].str.replace(",", ".").astype(float))


def _lines_at(location: str) -> pivot.Lines:
    path = Path(location).expanduser()
    if "#" not in location or path.exists():
        return partial(table_lines, path)
    file, _, listed = location.rpartition("#")
    names = [name.strip() for name in listed.split(",")]
    if not len(names) == len(set(names)) == len(ROLES):
        raise InputError(f"Name three different columns after '#', as PERSON,ITEM,VALUE, not {listed!r}.")
    return partial(table_lines, Path(file).expanduser(), names)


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
