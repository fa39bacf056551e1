"""What each named data set declares about itself, and labels by k-means for data that has none."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from dpnotes.core.schema import Array, Schema
from dpnotes.files import cached
from dpnotes.messages import InputError

REVISION = 1  # raise it when the same rows would get other labels
MAX_ITERATIONS = 100
PAPER_CLASSES = (2, 10, 20, 50, 100)


@dataclass(frozen=True, eq=False)
class Prepared:
    """A named data set's rows, whatever the number of classes.

    Attributes:
        schema: For two classes. With more, they are numbered from 0.
        notices: What was left out.
        labels: The data's own, by number of classes. For any other number, the labels are clusters.
        unit_length: As for `cluster_labels`.
    """

    X: Array
    schema: Schema
    notices: tuple[str, ...] = ()
    labels: dict[int, Array] = field(default_factory=dict)
    unit_length: bool = False


@dataclass(frozen=True)
class NamedData:
    """A line of `DATASETS`.

    Attributes:
        loader: Takes the text after `NAME=` (empty if there is none).
        default_classes: The class counts used when none are asked for.
        valid_classes: Every valid class count: the paper's, for its data and their stand-ins.
        obtain: A sentence on where to get the file. Empty for data that needs none.
    """

    loader: Callable[[str], Prepared]
    default_classes: tuple[int, ...] = (10,)
    valid_classes: tuple[int, ...] = PAPER_CLASSES
    obtain: str = ""


def cluster_labels(X: Array, counts: Sequence[int], *, unit_length: bool = False) -> list[Array]:
    """Each row's cluster, for each number of clusters. Cached by the rows' checksum.

    With `unit_length`, rows are clustered by their direction, so that a basket's size does not matter.
    """
    digest = hashlib.sha256(repr((REVISION, X.shape, X.dtype.str, unit_length)).encode())
    digest.update(np.ascontiguousarray(X).data)
    name = f"k-means-{digest.hexdigest()[:24]}"
    return [cached(f"{name}-{k}", partial(_k_means, X, k, unit_length)).astype(np.int64) for k in counts]


def _k_means(X: Array, count: int, unit_length: bool) -> Array:
    from sklearn.cluster import KMeans
    from sklearn.preprocessing import normalize
    from threadpoolctl import threadpool_limits

    # Published results are keyed by the labels, so nothing here may vary between machines.
    random = np.random.RandomState(0)  # NumPy promises never to change this generator's stream
    starts: dict[bytes, int] = {}
    for position in random.permutation(len(X)):
        starts.setdefault(X[position].tobytes(), position)
        if len(starts) == count:
            break
    else:
        raise InputError(f"{count} classes need {count} different rows, and the data has {len(starts)}.")
    rows = normalize(X.astype(np.float64), copy=False) if unit_length else X.astype(np.float64)
    # Discrete rows are often equally far from two starts; without the jitter, rounding would choose.
    centres = rows[list(starts.values())] + random.uniform(-1e-6, 1e-6, (count, X.shape[1]))
    model = KMeans(count, init=centres, n_init=1, max_iter=MAX_ITERATIONS, tol=0, copy_x=False)
    with threadpool_limits(1):
        return model.fit(rows).labels_.astype("<u2")
