"""Jester's joke ratings (Goldberg, Roeder, Gupta and Perkins 2001), a stand-in for Netflix."""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from dpnotes.datasets.archives import unpacked
from dpnotes.datasets.clusters import PAPER_CLASSES
from dpnotes.datasets.entry import NamedData, Prepared
from dpnotes.datasets.pivot import prepare_ratings

JOKES, UNRATED = 100, 99
EXCEL_SIGNATURES = (b"\xd0\xcf\x11\xe0", b"PK\x03\x04")


def load(location: str, classes: Sequence[int]) -> Prepared:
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
    return prepare_ratings(lambda: [lines], classes)


ENTRY = NamedData(
    load,
    default_classes=(10,),
    valid_classes=PAPER_CLASSES,
    obtain="Get jester-data-1.zip from the Jester project at the University of California, Berkeley.",
)
