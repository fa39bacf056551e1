"""The paper's synthetic data: uniform vectors, labelled by k-means."""

import numpy as np

from dpnotes.core.schema import unit_cube
from dpnotes.datasets.preparation import NamedData, Prepared

ROWS, FEATURES = 100_000, 50
SOURCE = "built in: the unit cube; the k-means labels saw all rows, and are treated as public"


def load(_: str) -> Prepared:
    X = np.random.RandomState(2020).random_sample((ROWS, FEATURES)).astype(np.float32)
    return Prepared(X, unit_cube(FEATURES, 2, SOURCE))


ENTRY = NamedData(load, valid_classes=(2, 5, 10, 20, 50, 100, 200))
