"""From a downloaded file of person, item and value to one row a person, in bounded memory."""

import bz2
import gzip
import lzma
import tarfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path, PurePosixPath
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from dpnotes.core.schema import Array, Categorical, Numeric, Schema
from dpnotes.datasets.preparation import NamedData, Prepared
from dpnotes.messages import InputError, Notices, unknown_name
from dpnotes.tables.reading import ROW_NAMES, Reading

if TYPE_CHECKING:
    import pandas as pd

# What a damaged, cut or foreign file raises. Parsers' errors are all kinds of ValueError.
UNREADABLE = (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError)
_DECOMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}

CHUNK_LINES = 500_000
BASKET_ITEMS, BASKET_PEOPLE = 599, 200_000
RATING_ITEMS, RATING_PEOPLE = 1_000, 100_000
SOURCE = "a prepared benchmark: the choice of items and k-means saw all rows, and are treated as public"

ROLES = ("person", "item", "value")
OBTAIN = "Give a table of person, item and value: its first three columns, or PATH#PERSON,ITEM,VALUE."


@contextmanager
def unpacked(path: Path) -> Iterator[IO[bytes]]:
    """The bytes of a plain or compressed file, of a zip's only file, or of a tar's first."""
    name = path.name.lower()
    if name.endswith(".zip"):
        with zipfile.ZipFile(path) as zipped:
            members = [item for item in zipped.infolist() if not item.is_dir() and _visible(item.filename)]
            if len(members) != 1:
                raise InputError(f"{path} holds {len(members)} files. Unpack it, and name what to read.")
            with zipped.open(members[0]) as stream:
                yield stream
    elif name.endswith((".tar", ".tgz", ".tar.gz")):
        with tarfile.open(path) as tar:
            first = next((item for item in tar if item.isfile() and _visible(item.name)), None)
            if first is None or (content := tar.extractfile(first)) is None:
                raise InputError(f"{path} holds no file.")
            yield content
    else:
        with _DECOMPRESSORS.get(path.suffix.lower(), open)(path, "rb") as stream:
            yield stream


def first_line(path: Path) -> str:
    with unpacked(path) as stream:
        return stream.readline(100_000).decode("utf-8-sig", errors="replace").strip()


def _visible(member: str) -> bool:
    return not PurePosixPath(member).name.startswith(".")  # macOS adds a hidden twin of each file


# Each call reads the file afresh, as chunks with columns `person` and `item` (text) and `value`.
Lines = Callable[[], Iterable["pd.DataFrame"]]


def prepare_baskets(lines: Lines) -> Prepared:
    """The paper's Purchase: a bit for each frequent item. A return, being negative, is not a purchase."""
    X, items, notices = _pivot(lines, BASKET_ITEMS, BASKET_PEOPLE)
    np.sign(X, out=X)
    return Prepared(X, bit_schema(items), notices, unit_length=True)


def prepare_ratings(lines: Lines) -> Prepared:
    """The paper's Netflix: a rating up to 5 for each often rated item, or 0 for none."""

    def checked() -> Iterator["pd.DataFrame"]:
        for chunk in lines():
            if not chunk["value"].dropna().between(0, 5).all():
                raise InputError("Ratings must lie from 1 to 5, or be 0 for unrated. Rescale them first.")
            yield chunk

    X, items, notices = _pivot(checked, RATING_ITEMS, RATING_PEOPLE)
    columns = tuple(Numeric(f"item {item}", 0.0, 5.0, closed=True) for item in items)
    return Prepared(X, Schema(columns, (0, 1), source=SOURCE), notices)


def bit_schema(items: Iterable[object]) -> Schema:
    columns = tuple(Categorical(f"item {item}", ("no", "yes"), closed=True) for item in items)
    return Schema(columns, (0, 1), source=SOURCE)


def _usable(chunk: "pd.DataFrame") -> "pd.DataFrame":
    return chunk[chunk["value"] > 0].dropna()


def _pivot(lines: Lines, most_items: int, most_people: int) -> tuple[Array, list[str], tuple[str, ...]]:
    """The people-by-items matrix, its items, and notices. One pass picks the items, and another fills it."""
    counts: Counter[str] = Counter()
    total = 0
    for chunk in lines():
        total += len(chunk)
        counts += Counter(_usable(chunk)["item"].value_counts().to_dict())
    if not counts:
        raise InputError("The table has no line with a person, an item and a value above 0.")
    items = sorted(counts, key=lambda item: (-counts[item], item))[:most_items]
    X = _sample_people(lines, items, most_people)

    notices = []
    if skipped := total - counts.total():
        notices.append(f"Skipped {skipped:,} lines with an empty cell or a value of 0 or less.")
    if len(counts) > len(items):
        notices.append(f"Kept the {len(items):,} most frequent of {len(counts):,} items.")
    if len(X) == most_people:
        notices.append(f"Kept a fixed sample of {most_people:,} people.")
    return X, items, tuple(notices)


def _sample_people(lines: Lines, items: list[str], most_people: int) -> Array:
    """Rows for the people whose identifiers hash lowest: a sample that ignores the order of the lines.

    The bar only ever falls, so whoever is held at the end was held from their first line.
    """
    import pandas as pd

    X = np.zeros((most_people, len(items)), np.float32)
    held, rows = np.empty(0, np.uint64), np.empty(0, np.intp)  # sorted hashes, and their rows in X
    item_index = pd.Index(items)
    for chunk in map(_usable, lines()):
        chunk = chunk[chunk["item"].isin(items)]
        if chunk.empty:
            continue
        people = pd.util.hash_pandas_object(chunk["person"], index=False).to_numpy()
        lowest = np.union1d(held, people)[:most_people]
        staying, known = rows[held <= lowest[-1]], np.isin(lowest, held)
        free = np.setdiff1d(np.arange(len(lowest)), staying)
        X[free] = 0
        held, rows = lowest, np.empty(len(lowest), np.intp)
        rows[known], rows[~known] = staying, free

        kept = people <= held[-1]
        cells = rows[np.searchsorted(held, people[kept])], item_index.get_indexer(chunk["item"])[kept]
        np.maximum.at(X, cells, chunk["value"].to_numpy(np.float32)[kept])
    return X[rows]


def table_lines(path: Path, names: Sequence[str] = ()) -> Lines:
    """A delimited text file's three named columns, or its first three."""
    passes = count()
    return lambda: _chunks(path, names, quiet=next(passes) > 0)


def _chunks(path: Path, names: Sequence[str], *, quiet: bool) -> Iterator["pd.DataFrame"]:
    import pandas as pd

    from dpnotes.tables.cells import Cells
    from dpnotes.tables.delimited import RowReader, head_of, streamed_lines
    from dpnotes.tables.guessing import guess_text_layout

    reading, notices = Reading(header="yes" if names else None), Notices()
    with unpacked(path) as stream:
        lines = streamed_lines(stream)
        try:
            layout = guess_text_layout(head_of(lines), reading, names, notices)
        except InputError as error:
            raise ValueError(error) from None  # so that the message also says where to get the right file
        header, first = [name.strip() for name in layout.headings], int(layout.reading.layout == ROW_NAMES)
        if len(header) < first + len(ROLES):
            raise ValueError("it has fewer than three columns")
        for name in names:
            if name not in header:
                raise unknown_name("column", name, header)
        places = dict(zip(ROLES, map(header.index, names) if names else count(first), strict=False))
        lines.seek(0)
        reader = RowReader(layout, keep_ragged=True)
        for batch in reader.batches(lines):
            # Kept as text, so that "007" and "7" are the same two people in every chunk.
            cells = {role: Cells.of_arrow(batch[place]).text.to_pandas() for role, place in places.items()}
            chunk = pd.DataFrame({role: text.mask(text == "") for role, text in cells.items()})
            yield chunk.assign(value=chunk["value"].str.replace(",", ".").astype(float))
    reader.report(notices)
    if not quiet:
        notices.show()


def _lines_at(location: str) -> Lines:
    path = Path(location).expanduser()
    if "#" not in location or path.exists():
        return table_lines(path)
    file, _, listed = location.rpartition("#")
    names = [name.strip() for name in listed.split(",")]
    if not len(names) == len(set(names)) == len(ROLES):
        raise InputError(f"Name three different columns after '#', as PERSON,ITEM,VALUE, not {listed!r}.")
    return table_lines(Path(file).expanduser(), names)


BASKETS = NamedData(lambda location: prepare_baskets(_lines_at(location)), obtain=OBTAIN)
RATINGS = NamedData(lambda location: prepare_ratings(_lines_at(location)), obtain=OBTAIN)
