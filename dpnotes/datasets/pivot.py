"""From lines of person, item and value to one labelled row a person, in bounded memory."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from dpnotes.core.schema import Array, Categorical, Column, Numeric, Schema
from dpnotes.datasets.clusters import cluster_labels
from dpnotes.datasets.entry import Prepared
from dpnotes.messages import InputError

if TYPE_CHECKING:
    import pandas as pd

# Each call reads the file afresh, as chunks with columns `person` and `item` (text) and `value`.
Lines = Callable[[], Iterable["pd.DataFrame"]]

CHUNK_LINES = 500_000
BASKET_ITEMS, BASKET_PEOPLE = 599, 200_000
RATING_ITEMS, RATING_PEOPLE = 1_000, 100_000
SOURCE = "a prepared benchmark: the choice of items and k-means saw all rows, and are treated as public"


def prepare_baskets(lines: Lines, classes: Sequence[int]) -> Prepared:
    """The paper's Purchase: a bit for each frequent item. A return, being negative, is not a purchase."""
    X, items, notices = _pivot(lines, BASKET_ITEMS, BASKET_PEOPLE)
    np.sign(X, out=X)
    return labelled(X, bit_columns(items), cluster_labels(X, classes, unit_length=True), classes, notices)


def prepare_ratings(lines: Lines, classes: Sequence[int]) -> Prepared:
    """The paper's Netflix: a rating up to 5 for each often rated item, or 0 for none."""

    def checked() -> Iterator["pd.DataFrame"]:
        for chunk in lines():
            if not chunk["value"].dropna().between(0, 5).all():
                raise InputError("Ratings must lie from 1 to 5, or be 0 for unrated. Rescale them first.")
            yield chunk

    X, items, notices = _pivot(checked, RATING_ITEMS, RATING_PEOPLE)
    columns = [Numeric(f"item {item}", 0.0, 5.0, closed=True) for item in items]
    return labelled(X, columns, cluster_labels(X, classes), classes, notices)


def bit_columns(items: Iterable[object]) -> list[Categorical]:
    return [Categorical(f"item {item}", ("no", "yes"), closed=True) for item in items]


def labelled(
    X: Array, columns: Sequence[Column], labels: Sequence[Array], classes: Sequence[int], notices: tuple[str, ...] = ()
) -> Prepared:
    schemas = [Schema(tuple(columns), tuple(range(count)), source=SOURCE) for count in classes]
    return Prepared(X, list(zip(labels, schemas, strict=True)), notices)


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
