"""The model card: one offline page, made only from what a model's folder holds, so it may be published.

Its charts of how each column moves the score are computed from the model and the schema, and no row.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from dpnotes.core.methods.models import ArrayModel, Term
from dpnotes.core.methods.registry import METHODS, in_plain_words
from dpnotes.core.privacy.guarantee import rounded_up
from dpnotes.core.schema import Array, Categorical, Column, Numeric
from dpnotes.messages import shortened
from dpnotes.pages import render_page
from dpnotes.releases.prediction import positive_position
from dpnotes.releases.released import Release, privacy_statement
from dpnotes.releases.sampling import OTHER
from dpnotes.releases.scorecard import MISSING, points_of, value_text
from dpnotes.releases.summary import summary_of
from dpnotes.tables.cells import cell_text
from dpnotes.tables.schema_file import SchemaFile

# These keep the page small for any table. It says what it leaves out, and which file has it.
MOST_CHARTS, MOST_COLUMNS_LISTED, MOST_VALUES_SHOWN, MOST_THRESHOLDS = 100, 200, 16, 12

CURVE_POINTS = 33  # for a smooth curve
# A model whose columns interact is tried on made-up rows, at up to so many of a number's cuts, or of its categories.
MOST_MADE_UP_ROWS, CUTS_TRIED, CATEGORIES_TRIED = 32, 32, 50
# Predicting a row is taken to cost its inputs, and this much an output. The total keeps a card to about a second.
COST_OF_AN_OUTPUT, MOST_COST = 100, 5e7


def card_page(release: Release) -> str:
    schema_file, schema = release.schema_file, release.schema
    effects, made_up_rows = effects_of(release)
    thresholds, scale = release.quality.thresholds if release.quality else (), _ticks(effects[:MOST_CHARTS])
    return render_page(
        "releases/card.html",
        short=lambda value: shortened(cell_text(value)),
        rounded_up=rounded_up,
        release=release,
        schema=schema,
        method=_method_in_words(release.method),
        promise=release.guarantee.lines(),
        summary=summary_of(release),
        statement=privacy_statement(release),
        thresholds=thresholds[:: 1 + (len(thresholds) - 1) // MOST_THRESHOLDS or 1],
        outcome=_domain(schema.outcome, schema_file),
        domains=[(column, _domain(column, schema_file)) for column in schema.columns[:MOST_COLUMNS_LISTED]],
        effects=effects,
        charts=[_chart(effect, scale, schema_file) for effect in effects[:MOST_CHARTS]],
        scale=[_points_text(tick) for tick in scale],
        made_up_rows=made_up_rows,
    )


def _method_in_words(name: str) -> str:
    return "It uses {}. {}".format(*in_plain_words(name)) if name in METHODS else name


def _domain(values: Column | tuple[Any, ...], schema_file: SchemaFile) -> str:
    if isinstance(values, Numeric):
        kind = schema_file.kind(values.name)
        return f"a {kind} from {value_text(values.lower, kind)} to {value_text(values.upper, kind)}"
    names = values.categories if isinstance(values, Categorical) else values
    more = f", and {len(names) - MOST_VALUES_SHOWN:,} more" if len(names) > MOST_VALUES_SHOWN else ""
    shown = ", ".join(f"“{shortened(cell_text(name))}”" for name in names[:MOST_VALUES_SHOWN])
    return f"one of {shown}{more}" if names else "no listed category"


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


def effects_of(release: Release) -> tuple[list[Effect], int]:
    """The largest first, and the number of made-up rows that they are averages over: none for an additive model."""
    model, additive = release.model, points_of(release.model)
    columns, positive = model.schema.columns, positive_position(release)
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


def _grid(column: Numeric, cuts: Array, *, is_smooth: bool) -> Array:
    """Values from bound to bound, with one on each side of every cut, so that a step is drawn as a step."""
    cuts = cuts[(cuts > column.lower) & (cuts <= column.upper)]
    even = np.linspace(column.lower, column.upper, CURVE_POINTS if is_smooth else 2)
    return np.unique([*even, *cuts, *np.nextafter(cuts, -np.inf)])


def _exact_curve(column: Column, term: Term) -> tuple[Array, Array]:
    if isinstance(column, Categorical):
        return np.arange(column.levels), term.levels
    values = _grid(column, term.starts, is_smooth=bool(term.coefficients[1:].any()))
    if column.closed:
        return values, term.at(values)
    return np.append(values, np.nan), np.concatenate([term.at(values), term.levels])


def _values_to_try(column: Column, cuts: Array | None) -> Array:
    if isinstance(column, Categorical):
        return np.arange(min(column.levels, CATEGORIES_TRIED))
    some = np.empty(0) if cuts is None else np.sort(cuts)[:: 1 + len(cuts) // CUTS_TRIED]
    return np.append(_grid(column, some, is_smooth=cuts is None), [] if column.closed else np.nan)


def _tried_values(model: ArrayModel) -> tuple[list[Array], int]:
    """The values to try in as many of the first columns as there is time for, and on how many rows."""
    schema = model.schema
    tried = [_values_to_try(column, model.cuts(at)) for at, column in enumerate(schema.columns)]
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
            for column in model.schema.columns
        ]
    )
    values, lengths = np.concatenate(tried), [len(each) for each in tried]
    X = np.tile(made_up.astype(float), (len(values), 1, 1))
    X[np.arange(len(values)), :, np.repeat(np.arange(len(tried)), lengths)] = values[:, None]
    logits = model.logits(X.reshape(-1, X.shape[2])).reshape(len(values), rows, -1).mean(axis=1, dtype=float)
    for own_values, own in zip(tried, np.split(logits, np.cumsum(lengths)[:-1]), strict=True):
        yield own_values, own - own.mean(axis=0)


def _ticks(effects: list[Effect]) -> Array:
    """Round, even marks for the one scale that all the charts share. They include 0."""
    points = np.concatenate([[0], *(effect.points[~np.isnan(effect.values)] for effect in effects)])
    span = np.ptp(points) or 1
    steps = np.array([2, 5, 10, 20]) * 10 ** np.floor(np.log10(span / 4))
    step = steps[steps >= span / 4][0]
    return step * np.arange(np.floor(points.min() / step), np.ceil((points.min() + span) / step) + 1)


def _chart(effect: Effect, scale: Array, schema_file: SchemaFile) -> dict[str, Any]:
    """Bars for a category, or a line for a number. Places are percentages of the way along the scale."""
    column = effect.column
    drawn = ~np.isnan(effect.values)
    values, points = effect.values[drawn], effect.points[drawn]
    zero, *places = np.interp([0, *points], scale[[0, -1]], (0, 100))
    chart = {"effect": effect, "zero": round(zero, 1)}
    if isinstance(column, Categorical):
        names, order = [*column.categories, MISSING, OTHER], np.argsort(-points, kind="stable")
        if len(order) > MOST_VALUES_SHOWN:
            order = np.concatenate([order[: MOST_VALUES_SHOWN // 2], order[-MOST_VALUES_SHOWN // 2 :]])
        bars = [(names[at], _points_text(points[at]), min(zero, places[at]), abs(places[at] - zero)) for at in order]
        return chart | {"bars": bars}
    across, kind = 100 * ((values - column.lower) / column.width), schema_file.kind(column.name)
    return chart | {
        "line": " ".join(f"{x:.1f},{100 - y:.1f}" for x, y in zip(across, places, strict=True)),
        "ticks": [value_text(value, kind) for value in np.linspace(column.lower, column.upper, 3)],
        "lowest_at": value_text(float(f"{values[points.argmin()]:.6g}"), kind),
        "highest_at": value_text(float(f"{values[points.argmax()]:.6g}"), kind),
        "missing": None if drawn.all() else _points_text(effect.points[-1]),
    }


def _points_text(points: float) -> str:
    return "0" if not points else f"{points:+,.0f}" if 100 <= abs(points) < 1e12 else f"{points:+.3g}"
