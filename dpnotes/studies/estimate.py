"""Where a method's accuracy will turn, foretold from a table's shape alone.

log ε is fitted as a linear function of log rows, log features and log classes, to the inflection points in
`shapes.csv`. Each method has its own constant. A dozen shapes are too few for slopes of its own, so the local
methods share theirs, as do the boosted ones, and the other central ones.
Points marked `held_out` take no part, and measure the error.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from dpnotes.checks import whole_number
from dpnotes.core.methods.registry import find_methods
from dpnotes.core.schema import Array
from dpnotes.studies.inflection import two_digits

SHAPE = ["rows", "features", "classes"]
COVERAGE = 0.8


def measured_shapes() -> pd.DataFrame:
    return pd.read_csv(Path(__file__).with_name("shapes.csv"))


def families(shapes: pd.DataFrame) -> Iterator[tuple[str, pd.DataFrame, list[str]]]:
    """Each kind of trust, with the points that are fitted and the methods that have any."""
    usable = shapes[~shapes["held_out"]].dropna(subset="epsilon")
    for trust, points in usable.groupby("trust"):
        methods = points["method"].unique().tolist()
        if len(points) > len(SHAPE) + len(methods):
            yield str(trust), points, methods


def design_matrix(shapes: pd.DataFrame, methods: list[str]) -> Array:
    return np.column_stack([np.log10(shapes[SHAPE].to_numpy(float)), *(shapes["method"] == name for name in methods)])


def foretold(shapes: pd.DataFrame, asked: pd.DataFrame) -> pd.DataFrame:
    """`asked`, which has a method and a shape in each row, with `expected` and its prediction interval."""
    parts = [asked.iloc[:0].assign(expected=np.nan, low=np.nan, high=np.nan)]
    for _, points, methods in families(shapes):
        rows = asked[asked["method"].isin(methods)]
        known, new = design_matrix(points, methods), design_matrix(rows, methods)
        logs = np.log10(points["epsilon"].to_numpy())
        solver, freedom = np.linalg.pinv(known), len(points) - known.shape[1]
        scatter = np.sqrt(((logs - known @ solver @ logs) ** 2).sum() / freedom)
        half = stats.t.ppf((1 + COVERAGE) / 2, freedom) * scatter * np.sqrt(1 + ((new @ solver) ** 2).sum(axis=1))
        middle = new @ solver @ logs
        parts.append(rows.assign(expected=10**middle, low=10 ** (middle - half), high=10 ** (middle + half)))
    return pd.concat(parts)


def held_out_errors(shapes: pd.DataFrame) -> pd.DataFrame:
    """The held-out points, with the `factor` by which each was missed and whether its range `covered` it."""
    tried = foretold(shapes, shapes[shapes["held_out"]].dropna(subset="epsilon"))
    ratio = tried["expected"] / tried["epsilon"]
    return tried.assign(
        factor=np.maximum(ratio, 1 / ratio), covered=tried["epsilon"].between(tried["low"], tried["high"])
    )


def error_in_words(errors: pd.DataFrame) -> str:
    return (
        f"On {len(errors)} curves from {errors['dataset'].nunique()} real data sets that were left out of the fit, the "
        f"median error was a factor of {errors['factor'].median():.1f} and the worst {errors['factor'].max():.0f}. "
        f"{(errors['factor'] <= 3).mean():.0%} were within a factor of 3. The {COVERAGE:.0%} range held "
        f"{errors['covered'].mean():.0%}; its top is typically {(errors['high'] / errors['low']).median():.0f} times"
        f" its bottom. The estimate was too low for {(errors['expected'] < errors['epsilon']).mean():.0%} of them."
    )


@dataclass(frozen=True, eq=False, repr=False)
class Estimate:
    """For each sound method, the ε at which it should be half way from guessing to its non-private accuracy.

    Attributes:
        table: `method`, `epsilon`, `low` and `high`, from the smallest ε up.
        extrapolated: The parts of the shape that lie outside those measured.
    """

    table: pd.DataFrame
    errors: pd.DataFrame
    extrapolated: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        return {
            "methods": self.table.to_dict("records"),
            "coverage": COVERAGE,
            "median_error_factor": float(self.errors["factor"].median()),
            "extrapolated": list(self.extrapolated),
        }

    def __repr__(self) -> str:
        lines = [
            "The ε at which each method should get half way from guessing to its own non-private accuracy, with"
            f" {COVERAGE:.0%} ranges:",
            *(
                f"  {row.method:16}ε ≈ {two_digits(row.epsilon):8}({two_digits(row.low)} to {two_digits(row.high)})"
                for row in self.table.itertuples()
            ),
            "Expect to need several times that ε for most of the accuracy. No private data was read.",
            "This assumes a public schema, and classes of even size. A release that must discover its schema, or "
            "that has a rare class, needs a much larger ε: `dpnotes release ... --dry-run` shows the rows that it "
            "needs.",
            error_in_words(self.errors),
        ]
        if self.extrapolated:
            lines.append(f"This extrapolates in {' and '.join(self.extrapolated)}, so trust it less.")
        if unmeasured := [each.name for each in find_methods(["sound"]) if each.name not in set(self.table["method"])]:
            lines.append(f"Not measured, so not estimated: {', '.join(unmeasured)}.")
        return "\n".join(lines)


def estimate(*, rows: int, features: int, classes: int) -> Estimate:
    """The ε at which each sound method should start to work, from a table's shape alone. It reads no data."""
    shapes = measured_shapes()
    shape = {
        "rows": whole_number("rows", rows, 1),
        "features": whole_number("features", features, 1),
        "classes": whole_number("classes", classes, 2),
    }
    table = foretold(shapes, pd.DataFrame({"method": shapes["method"].unique(), **shape}))
    table = table.rename(columns={"expected": "epsilon"}).drop(columns=SHAPE).sort_values("epsilon", ignore_index=True)
    fitted = shapes[~shapes["held_out"]]
    beyond = tuple(name for name, size in shape.items() if not fitted[name].min() <= size <= fitted[name].max())
    return Estimate(table, held_out_errors(shapes), beyond)
