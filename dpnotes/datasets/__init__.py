"""Data sets that have a name. A new one is a `NamedData` entry and a line in `DATASETS`.

Start at `synthetic.py`, the shortest. A *benchmark* is such a data set: it has its own public schema, and a study
splits it into equal halves, as the paper does. Most have no labels of their own, so `preparation.py` makes *clusters*
by k-means, for each number of classes. `person_item.py` turns lines of person, item and value into one row a person,
for `baskets.py` and `ratings.py`.
"""

from collections.abc import Sequence
from dataclasses import replace

from dpnotes.core.schema import Dataset
from dpnotes.datasets import adult, cifar100, synthetic
from dpnotes.datasets.baskets import PURCHASE, TA_FENG
from dpnotes.datasets.person_item import BASKETS, RATINGS, UNREADABLE
from dpnotes.datasets.preparation import NamedData, cluster_labels
from dpnotes.datasets.ratings import JESTER, NETFLIX
from dpnotes.messages import InputError, unknown_name

DATASETS: dict[str, NamedData] = {
    "adult": adult.ENTRY,
    "synthetic": synthetic.ENTRY,
    "cifar100": cifar100.ENTRY,
    "purchase": PURCHASE,
    "netflix": NETFLIX,
    "ta-feng": TA_FENG,
    "jester": JESTER,
    "baskets": BASKETS,
    "ratings": RATINGS,
}


def is_named(spec: str) -> bool:
    """Whether `spec` is `NAME` or `NAME=PATH` for a name in `DATASETS`."""
    return spec.partition("=")[0] in DATASETS


def load_named(spec: str, classes: Sequence[int] | None = None) -> list[Dataset]:
    """One `Dataset` for each class count, all holding the same `X`.

    Args:
        spec: `NAME`, or `NAME=PATH` for data that does not come with the package.
        classes: Some of the entry's `valid_classes`. By default, its `default_classes`.
    """
    name, _, location = spec.partition("=")
    if name not in DATASETS:
        raise unknown_name("data set", name, DATASETS)
    entry = DATASETS[name]
    counts = entry.default_classes if classes is None else tuple(dict.fromkeys(classes))
    if not counts or any(count not in entry.valid_classes for count in counts):
        asked, valid = (", ".join(map(str, numbers)) for numbers in (counts, entry.valid_classes))
        raise InputError(f"{name} cannot have {asked or 'no'} classes. Choose from: {valid}.")
    if location and not entry.obtain:
        raise InputError(f"{name} comes with the package and takes no file: write just {name!r}.")
    if entry.obtain and not location:
        raise InputError(f"{name} needs a file: write {name}=PATH. {entry.obtain}")

    try:
        data = entry.loader(location)
    except FileNotFoundError as error:
        raise InputError(f"There is no file {error.filename}. {entry.obtain}") from error
    except InputError:
        raise
    except UNREADABLE as error:
        if not location:
            raise
        reason = " ".join(str(error).split()).rstrip(".")
        raise InputError(f"Cannot read {location} as {name}: {reason}. {entry.obtain}") from error
    unlabelled = [int(count) for count in counts if count not in data.labels]
    clusters = cluster_labels(data.X, unlabelled, unit_length=data.unit_length)
    labels = data.labels | dict(zip(unlabelled, clusters, strict=True))
    datasets = []
    for count in counts:
        schema = data.schema if count == 2 else replace(data.schema, classes=tuple(range(count)))
        datasets.append(Dataset(name, data.X, labels[count], schema, benchmark=True, notices=data.notices))
    return datasets
