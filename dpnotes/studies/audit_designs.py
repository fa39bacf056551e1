"""An audit's neighbouring tables, and what its attacker reads off a model that was fitted to one.

The tables are small, and one row matters in them as much as it can. One column each keeps the budget in one place.
The attacker sees the model, and never the noise.
"""

from dataclasses import dataclass, replace

import numpy as np

from dpnotes.core.methods.models import Model
from dpnotes.core.schema import Array, Categorical, Numeric, Schema, unit_cube

SOURCE = "made up for an audit"

_WHOLE_RANGE = np.linspace(0, 1, 20)

LARGEST = 1e9


@dataclass(frozen=True, eq=False)
class Design:
    """A table whose first rows are canaries, each present or blank on the toss of a coin.

    Attributes:
        padding: How many more rows are always blank. They steady whatever is divided by the number of rows.
        stand_in: If given, an absent canary keeps its label and takes this value, instead of being blank.
    """

    summary: str
    schema: Schema
    values: Array
    labels: Array
    canaries: int = 1
    padding: int = 0
    stand_in: float | None = None

    def table(self, present: Array) -> tuple[Array, Array, Array]:
        """Features, labels and the mask of blank rows."""
        values, labels = (
            np.concatenate([part, np.zeros(self.padding, part.dtype)]) for part in (self.values, self.labels)
        )
        blank, absent = np.arange(len(labels)) >= len(self.labels), np.flatnonzero(~present)
        if self.stand_in is None:
            blank[absent] = True
        else:
            values[absent] = self.stand_in
        return values[:, None], labels, blank


def _among(summary: str, label: int, *classes: Array) -> Design:
    """A canary at the upper bound, then the values of each class."""
    labels = np.repeat(np.arange(len(classes)), [len(values) for values in classes])
    return Design(
        summary, unit_cube(1, len(classes), SOURCE), np.concatenate([[1.0], *classes]), np.append(label, labels)
    )


def _crowd(canaries: int, classes: int, rows: int, copies: int = 0) -> Design:
    """Each canary has a category to itself, so their gradients and counts hardly overlap.

    Args:
        copies: How many copies of each canary are always present. They lift its count clear of the floor
            below which a model rounds a noisy count up, and so hides it.
    """
    column = Categorical("x1", tuple(map(str, range(canaries + 1))), closed=True)
    codes = np.tile(np.arange(canaries), 1 + copies)
    return Design(
        f"{canaries} rows a fit, each with its own category and each against a blank, among {rows:,}",
        Schema((column,), tuple(range(classes)), source=SOURCE),
        # One more row of each class, so that no class ever vanishes.
        np.append(codes, np.full(classes, canaries)).astype(float),
        np.append(codes % classes, np.arange(classes)),
        canaries,
        rows - len(codes) - classes,
    )


def _as_regression(design: Design) -> Design:
    """The same rows with a number as their label: at its upper bound for a canary, and at its lower for the rest."""
    schema = Schema(design.schema.columns, outcome=Numeric("label", 0, 1), source=SOURCE)
    labels = 1.0 * (np.arange(len(design.labels)) < design.canaries)
    return replace(design, summary=f"{design.summary}; the label is a number", schema=schema, labels=labels)


DESIGNS = {
    "lone-row": _among("a table of one row, against a blank", 1, np.empty(0), np.empty(0)),
    "outlier": _among(
        "a row far from 200 others, against a blank", 1, np.linspace(0, 0.02, 100), np.linspace(0.08, 0.1, 100)
    ),
    "rare-label": _among(
        "the only row of its class, against a blank; ranges held equal", 2, _WHOLE_RANGE, _WHOLE_RANGE, np.empty(0)
    ),
    "equal-counts": replace(
        _among(
            "a row replaced by another of its class, which doubles the claim; 10 classes of 20 rows, "
            "with counts and ranges held equal",
            0,
            np.linspace(0, 1, 19),
            *[_WHOLE_RANGE] * 9,
        ),
        stand_in=0.0,
    ),
    "small-crowd": _crowd(184, 16, rows=200),  # for networks whose training time grows with the table
    "crowd": _crowd(128, 16, rows=5000),
    "copied-crowd": _crowd(64, 8, rows=10_000, copies=12),
    "large-crowd": _crowd(512, 64, rows=10_000),
}
DESIGNS |= {
    "lone-number": _as_regression(DESIGNS["lone-row"]),
    "number-crowd": _as_regression(_crowd(24, 2000, rows=3000)),
}


def signals_of(model: Model, design: Design) -> Array:
    """Canaries x signals: from any model's probabilities, and whatever else the model offers."""
    canaries, labels = design.values[: design.canaries, None], design.labels[: design.canaries]
    # A lone canary is compared with the middle and the far end of its column, and many with each other.
    asked = canaries if len(labels) > 1 else np.array([canaries[0], [0.5], [0.0]])
    found = _from_classes(model, asked, labels) if design.schema.classes else _from_numbers(model, asked, len(labels))
    return np.clip(np.nan_to_num(np.column_stack(found)), -LARGEST, LARGEST)


def _from_classes(model: Model, asked: Array, labels: Array) -> list[Array]:
    log_p = model.log_proba(asked)
    own, margins = (np.arange(len(labels)), labels), log_p - log_p.mean(axis=1, keepdims=True)
    usual = margins.mean(axis=0)[labels]
    return [log_p[own], margins[own], usual, margins[own] - usual, *model.audit_signals(asked[: len(labels)], labels)]


def _from_numbers(model: Model, asked: Array, canaries: int) -> list[Array]:
    numbers, offered = model.unclipped(asked), model.audit_signals(asked[:canaries], np.zeros(canaries, int))
    return [numbers[:canaries], numbers[:canaries] - numbers.mean(), *offered]
