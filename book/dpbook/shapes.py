"""Inflection points as rows, features and classes vary: what `dpnotes estimate` is fitted to."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import dpnotes
from dpbook.notebook import PUBLISHED
from dpbook.plans import BOOSTED, EVERY_SOUND
from dpnotes.core.methods.registry import METHODS
from dpnotes.datasets import load_named
from dpnotes.studies.estimate import SHAPE, design_matrix, families
from dpnotes.studies.inflection import inflections
from dpnotes.studies.record import Record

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
# Of these, only the boosted methods' curves count.
HELD_OUT_FOR_BOOSTING = ("boosting-bank", "boosting-lending-club", "boosting-diamond-cut")


def shapes_path(results: Path) -> Path:
    """Where a folder of results has its shapes. The published ones are in the package, for `dpnotes estimate`."""
    if results.resolve() == PUBLISHED.resolve():
        return PUBLISHED.parents[1] / "dpnotes" / "studies" / "shapes.csv"
    return results / "shapes.csv"


def measure_shapes(
    work: Path, files: Mapping[str, str], shapes: Iterable[tuple[str, int, int, int]] = SHAPES,
    methods: Sequence[str] = EVERY_SOUND, **options: Any,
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
        grid: dict[str, Any] = {"epsilons": EPSILONS, "repeats": 1, "train_size": rows, "attacks": "none"}
        results = dpnotes.study(part, out=folder, methods=methods, **grid | options)
        found.append(_points(results.record, held_out=False))
    return pd.concat(found, ignore_index=True)


def held_out_shapes(results: Path) -> list[pd.DataFrame]:
    """From those of the held-out studies that `results` has."""
    found = []
    for folder in (*HELD_OUT_FOLDERS, *HELD_OUT_FOR_BOOSTING):
        if (results / folder).is_dir():
            points = _points(Record.read(results / folder), held_out=True)
            found.append(points[points["method"].isin(BOOSTED)] if folder in HELD_OUT_FOR_BOOSTING else points)
    return [pd.concat(found).drop_duplicates(["dataset", "classes", "method"])] if found else []


def _points(record: Record, *, held_out: bool) -> pd.DataFrame:
    """The sound methods' inflection points in a finished study."""
    trust = {
        method: guarantee.trust.partition(":")[0]
        for (_, method, epsilon), guarantee in record.guarantees.items()
        if math.isfinite(epsilon)
    }
    # Boosting sizes its rounds by the rows, and picks among the columns, so gets powers of its own.
    trust |= dict.fromkeys((*BOOSTED, "s1-gbt"), "boosted")
    points = inflections(record.table[record.table["family"] == "sound"]).round({"epsilon": 5})
    points = points.assign(
        rows=record.manifest.settings.train_size,
        features=len(record.manifest.data["columns"]),
        trust=points["method"].map(trust),
        held_out=held_out,
        revision=[METHODS[name].revision for name in points["method"]],
    )
    return points[["dataset", "rows", "features", "classes", "method", "trust", "epsilon", "held_out", "revision"]]


def exponents(shapes: pd.DataFrame) -> pd.DataFrame:
    """The powers of rows, features and classes to which an inflection point is proportional."""
    fits = [
        (
            trust,
            *np.linalg.lstsq(design_matrix(points, methods), np.log10(points["epsilon"]), rcond=None)[0][: len(SHAPE)],
            len(points),
        )
        for trust, points, methods in families(shapes)
    ]
    return pd.DataFrame(fits, columns=["group", *SHAPE, "points"])
