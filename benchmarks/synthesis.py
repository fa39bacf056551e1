"""The synthesiser's speed and growth. With `--aim PYTHON`, it is set against AIM on Adult, and `aim.csv` is rewritten.

AIM has an environment of its own, which the manual's page on speed sets up. Its fits are slow, so each is kept in
`runs/aim-fits`, and a second run goes on from there.
"""

import argparse
import subprocess
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

from timing import interleaved, machine

# isort: split
import numpy as np
import pandas as pd

from dpbook.fidelity import downstream_score, pair_distances, shuffled
from dpbook.notebook import PUBLISHED
from dpbook.plans import ADULT_TRAINING_ROWS
from dpnotes import dataset, make_method
from dpnotes.core.schema import Array, Categorical, Schema, unit_cube
from dpnotes.tables.csv_text import csv_text

EPSILON, DELTA, REPEATS = 1.0, 1e-5, 1
FITS = Path("runs/aim-fits")
# AIM takes only categories. These bins were set by hand, and cost it nothing, while ours are bought from the budget.
CUTS = {
    "age": range(19, 90, 4),
    "education-num": range(2, 17),
    "capital-gain": [1, *range(2000, 8001, 1000), 10_000, 15_000, 20_000, 50_000],
    "capital-loss": [1, 1000, *range(1400, 2601, 200)],
    "hours-per-week": [*range(10, 41, 5), 41, *range(45, 71, 5)],
}


def in_aims_bins(schema: Schema, X: Array, y: Array) -> Array:
    """The codes, with the label last."""
    columns = zip(schema.names, X.T, strict=True)
    return np.column_stack([*(np.digitize(x, CUTS[name]) if name in CUTS else x for name, x in columns), y]).astype(int)


def aim_fit(python: str, repeat: int, codes: Array, levels: list[int]) -> tuple[Array, float]:
    """Its synthetic rows, and its CPU seconds."""
    FITS.mkdir(parents=True, exist_ok=True)
    given, made = FITS / "given.npz", FITS / f"{repeat}.npz"
    if not made.exists():
        np.savez(given, codes=codes, levels=levels, epsilon=EPSILON, delta=DELTA)
        subprocess.run([python, Path(__file__).with_name("aim.py"), given, made], check=True)
    return np.load(made)["codes"], float(np.load(made)["seconds"])


def against_aim(python: str) -> Iterator[dict[str, Any]]:
    """Both make as many rows as they were given. Pairs are compared in AIM's bins, the label's included."""
    adult = dataset("adult")
    schema, codes = adult.schema.coded(), in_aims_bins(adult.schema, adult.X, adult.y)
    # A category's last code is for unknown values, of which Adult has none.
    levels = [len(CUTS[each.name]) + 1 if each.name in CUTS else each.levels - 1 for each in schema.columns] + [2]
    names = [*schema.names, schema.label]
    columns = [
        Categorical(name, tuple(map(str, range(count))), True) for name, count in zip(names, levels, strict=True)
    ]
    binned = Schema(tuple(columns), (0, 1))
    for repeat in range(REPEATS):
        rng = np.random.default_rng(repeat)
        train, test = np.split(rng.permutation(len(codes)), [ADULT_TRAINING_ROWS])
        theirs, their_seconds = aim_fit(python, repeat, codes[train], levels)
        started = time.process_time()
        model = make_method("s1-gbt", epsilon=EPSILON, delta=DELTA, schema=schema, random_state=repeat)
        X, y = model.fit(adult.X[train], adult.y[train]).model_.synthesiser.rows(len(train), rng)
        measures = {
            "s1-gbt": {
                "seconds": time.process_time() - started,
                "roc_auc": downstream_score(schema, (X, y), (adult.X[test], adult.y[test])),
            },
            "AIM": {
                "seconds": their_seconds,
                "roc_auc": downstream_score(schema, *((rows[:, :-1], rows[:, -1]) for rows in (theirs, codes[test]))),
            },
            "shuffled columns": {},
        }
        tables = in_aims_bins(schema, X, y), theirs, shuffled(codes[train], rng)
        for (method, own), table in zip(measures.items(), tables, strict=True):
            own |= pair_distances(binned, codes[train], table).to_dict()
            yield from ({"method": method, "repeat": repeat, "measure": key, "value": own[key]} for key in own)


def fit_on_random_rows(rows: int, columns: int) -> partial:
    """Each column follows the one before it."""
    X = np.random.default_rng(0).random((rows, columns + 1))
    X = (X[:, 1:] + X[:, :-1]) / 2
    model = make_method("s1-gbt", schema=unit_cube(columns, 2, "random"), random_state=0)
    return partial(model.fit, X, 1 * (X[:, 0] > 0.5))


def growth() -> None:
    shapes = [(10_000, 20), (100_000, 20), (1_000_000, 20), (10_000, 600)]
    seconds = interleaved({f"{rows:,} x {columns}": fit_on_random_rows(rows, columns) for rows, columns in shapes}, 1)
    print("\nA fit of s1-gbt, by rows and columns")
    for shape, taken in seconds.items():
        print(f"  {shape:16}{taken:6.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--aim", metavar="PYTHON")
    print(machine())
    if python := parser.parse_args().aim:
        table = pd.DataFrame(against_aim(python)).round(5)
        (PUBLISHED / "aim.csv").write_text(csv_text(table))
        print(table[table["measure"].isin(["seconds", "roc_auc"])].groupby(["measure", "method"])["value"].mean())
    else:
        growth()
