"""The Netflix Prize ratings, as `combined_data_*.txt` or as one `mv_*.txt` a film."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from dpnotes.datasets import pivot
from dpnotes.datasets.archives import first_line, unpacked
from dpnotes.datasets.clusters import PAPER_CLASSES
from dpnotes.datasets.entry import NamedData, Prepared

if TYPE_CHECKING:
    import pandas as pd


def load(location: str, classes: Sequence[int]) -> Prepared:
    path = Path(location).expanduser()
    paths = [path]
    if path.is_dir():
        paths = sorted(path.rglob("combined_data_*.txt")) or sorted(path.rglob("mv_*.txt"))
    elif path.name.lower().endswith((".tar", ".tgz", ".tar.gz")):
        raise ValueError("unpack it, and name the folder")  # its first file alone would be one film
    if not paths:
        raise ValueError("the folder has no combined_data_*.txt or mv_*.txt")
    return pivot.prepare_ratings(partial(_lines, paths), classes)


def _lines(paths: Sequence[Path]) -> Iterator["pd.DataFrame"]:
    import pandas as pd

    for path in paths:
        film = first_line(path)
        if not re.fullmatch(r"\d+:", film):
            raise ValueError(f"{path.name} does not begin with a film's number and a colon")
        with unpacked(path) as stream:
            names = ["person", "value", "date"]
            for chunk in pd.read_csv(stream, names=names, dtype=str, chunksize=pivot.CHUNK_LINES):
                is_heading = chunk["person"].str.endswith(":")
                films = chunk["person"].where(is_heading).ffill().fillna(film)
                film = films.iloc[-1]  # its ratings may run on into the next chunk
                chunk = chunk.assign(item=films.str.removesuffix(":"), value=chunk["value"].astype(float))
                yield chunk.loc[~is_heading, ["person", "item", "value"]]


ENTRY = NamedData(
    load,
    default_classes=(10,),
    valid_classes=PAPER_CLASSES,
    obtain="Get the Netflix Prize data from Kaggle (it needs a login), unpack it, and name the folder.",
)
