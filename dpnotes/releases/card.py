"""The model card: one offline page, made only from what a model's folder holds, so it may be published."""

import re
from typing import TYPE_CHECKING, Any

import jinja2
import numpy as np

from dpnotes.core.methods.plain import plain_name, plain_sentence
from dpnotes.core.methods.registry import METHODS
from dpnotes.core.privacy.guarantee import rounded_up
from dpnotes.core.schema import Categorical, Column, Numeric
from dpnotes.messages import shortened
from dpnotes.releases.effects import Effect, effects_of
from dpnotes.releases.scorecard import MISSING, OTHER, value_text
from dpnotes.tables import SchemaFile
from dpnotes.tables.cells import cell_text

if TYPE_CHECKING:
    from dpnotes.releases.folder import Release

# These keep the page small for any table. It says what it leaves out, and which file has it.
MOST_CHARTS, MOST_COLUMNS_LISTED, MOST_VALUES_SHOWN, MOST_THRESHOLDS = 100, 200, 16, 12

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("dpnotes.releases", "."),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)
_TEMPLATES.filters |= {"short": lambda value: shortened(cell_text(value)), "rounded_up": rounded_up}


def card_page(release: "Release") -> str:
    schema_file = release.schema_file
    schema = schema_file.schema
    effects, made_up_rows = effects_of(release)
    thresholds = release.quality.thresholds if release.quality else ()
    return _TEMPLATES.get_template("card.html").render(
        release=release,
        schema=schema,
        method=_method_in_words(release.method),
        promise=release.guarantee.lines(),
        **_statement_parts(release),
        thresholds=thresholds[:: 1 + (len(thresholds) - 1) // MOST_THRESHOLDS or 1],
        outcome=_domain(schema.outcome, schema_file),
        domains=[(column, _domain(column, schema_file)) for column in schema.columns[:MOST_COLUMNS_LISTED]],
        effects=effects,
        charts=[_chart(effect, schema_file) for effect in effects[:MOST_CHARTS]],
        made_up_rows=made_up_rows,
    )


def _method_in_words(name: str) -> str:
    return f"It uses {plain_name(name)}. {plain_sentence(name)}" if name in METHODS else name


def _statement_parts(release: "Release") -> dict[str, list[str]]:
    """The privacy statement's own sentences, so that the card can never promise anything else."""
    body, _, limits = repr(release).rpartition("\n\nLIMITS\n\n")
    paragraphs = [_unwrapped(block) for block in body.split("\n\n")[1:] if not block.startswith("Guarantee:")]
    return {"paragraphs": paragraphs, "limits": [_unwrapped(each) for each in re.split(r"(?m)^- ", limits)[1:]]}


def _unwrapped(text: str) -> str:
    return " ".join(re.sub(r"(?<=\w-)\n *", "", text).split())


def _domain(values: Column | tuple[Any, ...], schema_file: SchemaFile) -> str:
    if isinstance(values, Numeric):
        kind = schema_file.kind(values.name)
        return f"a {kind} from {value_text(values.lower, kind)} to {value_text(values.upper, kind)}"
    names = values.categories if isinstance(values, Categorical) else values
    more = f", and {len(names) - MOST_VALUES_SHOWN:,} more" if len(names) > MOST_VALUES_SHOWN else ""
    shown = ", ".join(f"“{shortened(cell_text(name))}”" for name in names[:MOST_VALUES_SHOWN])
    return f"one of {shown}{more}" if names else "no listed category"


def _chart(effect: Effect, schema_file: SchemaFile) -> dict[str, Any]:
    """Bars for a category, or a line for a number. Places are percentages of the way from the lowest points."""
    column = effect.column
    drawn = ~np.isnan(effect.values)
    values, points = effect.values[drawn], effect.points[drawn]
    low, high = min(0.0, points.min()), max(0.0, points.max())
    places, zero = 100 * (points - low) / (high - low or 1), 100 * -low / (high - low or 1)
    chart = {"effect": effect, "low": _points_text(low), "high": _points_text(high), "zero": round(zero, 1)}
    if isinstance(column, Categorical):
        names, order = [*column.categories, MISSING, OTHER], np.argsort(-points, kind="stable")
        if len(order) > MOST_VALUES_SHOWN:
            order = np.concatenate([order[: MOST_VALUES_SHOWN // 2], order[-MOST_VALUES_SHOWN // 2 :]])
        bars = [(names[at], _points_text(points[at]), min(zero, places[at]), abs(places[at] - zero)) for at in order]
        return chart | {"bars": bars}
    across, kind = 100 * ((values - column.lower) / (column.upper - column.lower)), schema_file.kind(column.name)
    return chart | {
        "line": " ".join(f"{x:.1f},{100 - y:.1f}" for x, y in zip(across, places, strict=True)),
        "ticks": [value_text(value, kind) for value in np.linspace(column.lower, column.upper, 3)],
        "lowest_at": value_text(float(f"{values[points.argmin()]:.6g}"), kind),
        "highest_at": value_text(float(f"{values[points.argmax()]:.6g}"), kind),
        "missing": None if drawn.all() else _points_text(effect.points[-1]),
    }


def _points_text(points: float) -> str:
    return "0" if not points else f"{points:+,.0f}" if 100 <= abs(points) < 1e12 else f"{points:+.3g}"
