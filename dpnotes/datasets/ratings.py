"""Ratings: the Netflix Prize's, and Jester's jokes (Goldberg, Roeder, Gupta and Perkins 2001), which stand in for it.

Netflix is read as `combined_data_*.txt`, or as one `mv_*.txt` a film.
"""

import io
import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from dpnotes.datasets.person_item import CHUNK_LINES, first_line, prepare_ratings, unpacked
from dpnotes.datasets.preparation import NamedData, Prepared

if TYPE_CHECKING:
    import pandas as pd

JOKES, UNRATED = 100, 99
EXCEL_SIGNATURES = (b"\xd0\xcf\x11\xe0", b"PK\x03\x04")


def load_netflix(location: str) -> Prepared:
    path = Path(location).expanduser()
    paths = [path]
    if path.is_dir():
        paths = sorted(path.rglob("combined_data_*.txt")) or sorted(path.rglob("mv_*.txt"))
    elif path.name.lower().endswith((".tar", ".tgz", ".tar.gz")):
        raise ValueError("unpack it, and name the folder")  # its first file alone would be one film
    if not paths:
        raise ValueError("the folder has no combined_data_*.txt or mv_*.txt")
    return prepare_ratings(partial(_lines, paths))


def _lines(paths: Sequence[Path]) -> Iterator["pd.DataFrame"]:
    import pandas as pd

    for path in paths:
        film = first_line(path)
        if not re.fullmatch(r"\d+:", film):
            raise ValueError(f"{path.name} does not begin with a film's number and a colon")
        with unpacked(path) as stream:
            names = ["person", "value", "date"]
            for chunk in pd.read_csv(stream, names=names, dtype=str, chunksize=CHUNK_LINES):
                is_heading = chunk["person"].str.endswith(":")
                films = chunk["person"].where(is_heading).ffill().fillna(film)
                film = films.iloc[-1]  # its ratings may run on into the next chunk
                chunk = chunk.assign(item=films.str.removesuffix(":"), value=chunk["value"].astype(float))
                yield chunk.loc[~is_heading, ["person", "item", "value"]]


NETFLIX = NamedData(
    load_netflix, obtain="Get the Netflix Prize data from Kaggle (it needs a login), unpack it, and name the folder."
)


def load_jester(location: str) -> Prepared:
    import pandas as pd

    with unpacked(Path(location).expanduser()) as stream:
        content = stream.read()
    if content.startswith(EXCEL_SIGNATURES):
        from python_calamine import CalamineError

        try:
            table = pd.read_excel(io.BytesIO(content), header=None, engine="calamine")
        except CalamineError as error:
            raise ValueError(str(error)) from error
    else:
        table = pd.read_csv(io.BytesIO(content), header=None)
    ratings = table.to_numpy(float)[:, 1:]
    if ratings.shape[1] != JOKES or not ((np.abs(ratings) <= 10) | (ratings == UNRATED)).all():
        raise ValueError("each line must be a count, then 100 ratings from -10 to 10, with 99 for unrated")

    people, jokes = np.nonzero(ratings != UNRATED)
    lines = pd.DataFrame({"person": people, "item": jokes + 1}).astype(str)
    lines["value"] = 3 + ratings[people, jokes] / 5
    return prepare_ratings(lambda: [lines])


JESTER = NamedData(
    load_jester, obtain="Get jester-data-1.zip from the Jester project at the University of California, Berkeley."
)
