"""The paper's synthetic data: uniform vectors, labelled by k-means."""

from collections.abc import Sequence

import numpy as np

from dpnotes.core.schema import unit_cube
from dpnotes.datasets.preparation import NamedData, Prepared, cluster_labels

ROWS, FEATURES = 100_000, 50
SOURCE = "built in: the unit cube; the k-means labels saw all rows, and are treated as public"


def load(_: str, classes: Sequence[int]) -> Prepared:
    X = np.random.RandomState(2020).random_sample((ROWS, FEATURES)).astype(np.float32)
    schemas = [unit_cube(FEATURES, count, SOURCE) for count in classes]
    return Prepared(X, list(zip(cluster_labels(X, classes), schemas, strict=True)))


ENTRY = NamedData(load, valid_classes=(2, 5, 10, 20, 50, 100, 200))
