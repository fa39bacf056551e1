"""How each column moves a released model's score. It is computed from the model and the schema, and no row."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from dpnotes.core.methods.models import ArrayModel, Term
from dpnotes.core.schema import Array, Categorical, Column
from dpnotes.releases.prediction import positive_position
from dpnotes.releases.scorecard import points_of

if TYPE_CHECKING:
    from dpnotes.releases.folder import Release

CURVE_POINTS = 33
# A model whose columns interact is tried on made-up rows, at this many values of a number, or of its categories.
MOST_MADE_UP_ROWS, NUMBERS_TRIED, CATEGORIES_TRIED = 32, 9, 50
# Predicting a row is taken to cost its inputs, and this much an output. The total keeps a card to about a second.
COST_OF_AN_OUTPUT, MOST_COST = 100, 5e7


@dataclass(frozen=True)
class Effect:
    """One column's points, at each of `values`: numbers in increasing order and then NaN, or codes.

    Attributes:
        output: The position of the class that the points are for.
    """

    column: Column
    values: Array
    points: Array
    output: int

    @property
    def spread(self) -> float:
        return float(np.ptp(self.points[_ordinary(self.column, self.values)]))


def effects_of(release: "Release") -> tuple[list[Effect], int]:
    """The largest first, and the number of made-up rows that they are averages over: none for an additive model."""
    model, additive = release.model, points_of(release.model)
    columns, positive = model.encoding.schema.columns, positive_position(release)
    if additive is None:
        tried, made_up_rows = _tried_values(model)
        curves = _partial_dependence(model, tried, made_up_rows)
    else:
        curves, made_up_rows = map(_exact_curve, columns, additive[1]), 0
    effects = [_effect(column, *curve, positive) for column, curve in zip(columns, curves, strict=False)]
    return sorted(effects, key=lambda effect: -effect.spread), made_up_rows


def _ordinary(column: Column, values: Array) -> Array:
    """Which are neither missing nor unknown. Few rows hold the others, so their points are mostly noise."""
    if isinstance(column, Categorical):
        return values < max(len(column.categories), 2)
    return ~np.isnan(values)


def _effect(column: Column, values: Array, logits: Array, positive: int | None) -> Effect:
    """With many classes and no positive one, it is for the class that the column moves most."""
    outputs = logits.shape[1]
    if outputs > 1:  # each class against the mean of the others, which for two is the log-odds
        logits = (logits - logits.mean(axis=1, keepdims=True)) * outputs / (outputs - 1)
    output = int(np.ptp(logits[_ordinary(column, values)], axis=0).argmax()) if positive is None else positive
    return Effect(column, values, logits[:, output].copy(), output)


def _exact_curve(column: Column, term: Term) -> tuple[Array, Array]:
    if isinstance(column, Categorical):
        return np.arange(column.levels), term.levels
    steps = term.starts[(term.starts > column.lower) & (term.starts <= column.upper)]
    grid = np.linspace(column.lower, column.upper, CURVE_POINTS if term.coefficients[1:].any() else 2)
    values = np.unique([*grid, *steps, *np.nextafter(steps, -np.inf)])
    if column.closed:
        return values, term.at(values)
    return np.append(values, np.nan), np.concatenate([term.at(values), term.levels])


def _tried_values(model: ArrayModel) -> tuple[list[Array], int]:
    """The values to try in as many of the first columns as there is time for, and on how many rows."""
    schema = model.encoding.schema
    tried = [
        np.arange(min(column.levels, CATEGORIES_TRIED))
        if isinstance(column, Categorical)
        else np.append(np.linspace(column.lower, column.upper, NUMBERS_TRIED), [] if column.closed else np.nan)
        for column in schema.columns
    ]
    affordable = MOST_COST / (model.encoding.width + COST_OF_AN_OUTPUT * max(1, len(schema.classes)))
    needed = np.cumsum([len(values) for values in tried])
    rows = int(np.clip(affordable / needed[-1], 1, MOST_MADE_UP_ROWS))
    return tried[: max(1, np.count_nonzero(needed <= affordable))], rows


def _partial_dependence(model: ArrayModel, tried: list[Array], rows: int) -> Iterator[tuple[Array, Array]]:
    """The mean logits of rows drawn evenly from the schema, with one column set to each value, less their mean."""
    rng = np.random.default_rng(0)
    made_up = np.column_stack(
        [
            rng.integers(max(1, len(column.categories)), size=rows)
            if isinstance(column, Categorical)
            else rng.uniform(column.lower, column.upper, rows)
            for column in model.encoding.schema.columns
        ]
    )
    values, lengths = np.concatenate(tried), [len(each) for each in tried]
    X = np.tile(made_up.astype(float), (len(values), 1, 1))
    X[np.arange(len(values)), :, np.repeat(np.arange(len(tried)), lengths)] = values[:, None]
    logits = model.logits(X.reshape(-1, X.shape[2])).reshape(len(values), rows, -1).mean(axis=1, dtype=float)
    for own_values, own in zip(tried, np.split(logits, np.cumsum(lengths)[:-1]), strict=True):
        yield own_values, own - own.mean(axis=0)
