"""The files that `dpbook.encoders` writes, as data for a study; and the control that trains on none of their rows."""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.preprocessing import normalize

from dpnotes import Dataset, Numeric, Schema
from dpnotes.files import write_text
from dpnotes.tables.csv_text import csv_text

# For each data set, the array that holds its labels, by number of classes.
LABELS = {"cifar100-dinov2": {20: "coarse", 100: "fine"}, "banking77": {77: "intent"}}
# An entry of a unit vector of 384 is typically 0.05 in size. This is five times that, and needs no look at the rows.
BOUND = 0.25
ZERO_SHOT_FILE = "zero-shot.csv"


def encoded_dataset(name: str, path: str, classes: int) -> Dataset:
    """Each row's features, scaled to unit length, inside public bounds."""
    with np.load(path, allow_pickle=False) as arrays:
        X, y = normalize(arrays["features"].astype(np.float32)), arrays[LABELS[name][classes]]
    columns = tuple(Numeric(f"x{position + 1}", -BOUND, BOUND) for position in range(X.shape[1]))
    return Dataset(name, X, y, Schema(columns, classes=tuple(range(classes))), benchmark=True)


def remake_zero_shot(out: Path, banking77: str) -> None:
    """How often a message lies nearest to the name of its own class."""
    with np.load(banking77, allow_pickle=False) as arrays:
        nearest = (arrays["features"] @ normalize(arrays["name_features"]).T).argmax(axis=1)
        is_right = nearest == arrays["intent"]
    figures = pd.DataFrame([{"data": "banking77", "right": is_right.sum(), "rows": len(is_right)}])
    write_text(out / ZERO_SHOT_FILE, csv_text(figures))
