"""Inflection points as rows, features and classes vary: what `dpnotes estimate` is fitted to."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dpnotes import api
from dpnotes.analysis.inflection import inflections
from dpnotes.book.plans import ALL_SOUND
from dpnotes.data.named import load_named
from dpnotes.experiment.record import Record
from dpnotes.methods.table import METHODS

EPSILONS = (0.003, 0.02, 0.1, 0.5, 3, 20, 100, 1000)
# Data, training rows, features and classes: the data that the methods' rules were chosen on, cut down.
SHAPES = (
    ("adult", 1000, 13, 2), ("adult", 4000, 7, 2), ("adult", 16_000, 13, 2),
    ("synthetic", 1000, 50, 2), ("synthetic", 4000, 15, 5), ("synthetic", 2000, 50, 10),
    ("synthetic", 16_000, 25, 20), ("synthetic", 8000, 50, 50),
    ("jester", 1000, 10, 10), ("jester", 2000, 100, 2), ("jester", 4000, 100, 20),
    ("jester", 12_000, 30, 10), ("jester", 8000, 15, 50),
)  # fmt: skip
TEST_ROWS = 5000
HELD_OUT_FOLDERS = ("stages-cifar100", "stages-dry-bean", "stages-bank", "cifar100", "ta-feng")


def measure_shapes(
    work: Path, files: Mapping[str, str], shapes: Iterable[tuple[str, int, int, int]] = SHAPES,
    methods: Sequence[str] = ALL_SOUND, **options: Any,
) -> pd.DataFrame:  # fmt: skip
    """One study a shape, kept in `work` so that it resumes. A shape whose file is not given is left out."""
    found = []
    for name, rows, features, classes in shapes:
        if name == "jester" and not files.get(name):
            continue
        whole = load_named(f"{name}={files[name]}" if name == "jester" else name, [classes])[0]
        rng = np.random.default_rng(0)
        kept = rng.permutation(len(whole.y))[: rows + TEST_ROWS]
        columns = rng.permutation(whole.X.shape[1])[:features]
        schema = replace(whole.schema, columns=tuple(whole.schema.columns[at] for at in columns))
        part = replace(whole, X=whole.X[np.ix_(kept, columns)], y=whole.y[kept], schema=schema, benchmark=False)
        folder = work / f"{name}-{rows}-{features}-{classes}"
        results = api.study(
            part, out=folder, methods=methods, epsilons=EPSILONS, repeats=1, train_size=rows, attacks="none", **options
        )
        found.append(_points(results.record, held_out=False))
    return pd.concat(found, ignore_index=True)


def held_out_shapes(records: Iterable[Record]) -> pd.DataFrame:
    points = pd.concat(_points(record, held_out=True) for record in records)
    return points.drop_duplicates(["dataset", "classes", "method"])


def _points(record: Record, *, held_out: bool) -> pd.DataFrame:
    """The sound methods' inflection points in a finished study."""
    trust = {
        method: guarantee.trust.partition(":")[0]
        for (_, method, epsilon), guarantee in record.guarantees.items()
        if math.isfinite(epsilon)
    }
    points = inflections(record.table[record.table["family"] == "sound"]).round({"epsilon": 5})
    points = points.assign(
        rows=record.manifest.settings.train_size,
        features=len(record.manifest.data["columns"]),
        trust=points["method"].map(trust),
        held_out=held_out,
        revision=[METHODS[name].revision for name in points["method"]],
    )
    return points[["dataset", "rows", "features", "classes", "method", "trust", "epsilon", "held_out", "revision"]]
