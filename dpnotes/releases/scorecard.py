"""An additive model as a table of points, which a person can add up."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dpnotes.core.methods.models import ArrayModel, Term
from dpnotes.core.schema import Array, Categorical, Column, Numeric
from dpnotes.messages import InputError, quote
from dpnotes.releases.prediction import positive_position
from dpnotes.releases.released import Release
from dpnotes.releases.sampling import OTHER
from dpnotes.tables.cells import cell_text
from dpnotes.tables.csv_text import csv_text
from dpnotes.tables.schema_file import SchemaFile
from dpnotes.tables.times import date_of

FIRST_HEADINGS = ("column", "range_or_category", "points", "kind")
SLOPES = ("points_per_unit", "points_per_unit_squared")
MISSING = "(missing)"


def points_of(model: ArrayModel) -> tuple[Array, list[Term]] | None:
    """The base points and each column's, if the model is additive. A number's lowest range is moved to 0 points."""
    if (terms := model.terms()) is None:
        return None
    base, moved = np.array(model.arrays["bias"], dtype=float), []
    for term in terms:
        lowest = term.coefficients[0, 0] if len(term.starts) else 0
        coefficients = np.concatenate([term.coefficients[:1] - lowest, term.coefficients[1:]])
        moved.append(Term(term.levels - lowest, term.starts, coefficients))
        base += lowest
    return base, moved


def content(release: Release) -> bytes:
    additive, schema = points_of(release.model), release.schema
    if additive is None:
        raise InputError(
            f"A scorecard needs a model that adds up one term for each column, and in this {release.method} model "
            "the columns interact. Export it to FILE.onnx, or release an additive model, such as s2-gam."
        )
    base, terms = additive
    lines = [({"column": "(base)", "range_or_category": "every row", "kind": "base"}, base[None])]
    for column, term in zip(schema.columns, terms, strict=True):
        lines += [
            ({"column": column.name} | line, points) for line, points in _lines(column, term, release.schema_file)
        ]
    table = pd.DataFrame([line for line, _ in lines], columns=[*FIRST_HEADINGS, "from", "below"])
    powers = np.zeros((1 + len(SLOPES), len(lines), len(schema.classes) or 1))
    for at, (_, points) in enumerate(lines):
        powers[: len(points), at] = points
    headings = ["points", *SLOPES][: 1 + max(np.flatnonzero(powers.any(axis=(1, 2))), default=0)]
    cards = [
        table.assign(**dict(zip(headings, points, strict=False)), **named) for named, points in _scores(release, powers)
    ]
    return csv_text(pd.concat(cards)).encode()


def is_export(path: Path) -> bool:
    with path.open("rb") as stream:
        return stream.readline(100).startswith(",".join(FIRST_HEADINGS).encode())


def _scores(release: Release, logits: Array) -> Iterator[tuple[dict[str, str], Array]]:
    """Each score's class, and its share of `logits`. Two classes need only one: the positive one's log-odds."""
    classes, positive = release.schema.classes, positive_position(release)
    if not classes:
        yield {}, logits[..., 0]
    elif len(classes) == 2 and positive is not None:
        yield {"class": cell_text(classes[positive])}, logits[..., positive] - logits[..., 1 - positive]
    else:
        yield from (({"class": cell_text(name)}, logits[..., at]) for at, name in enumerate(classes))


def _lines(column: Column, term: Term, schema_file: SchemaFile) -> Iterator[tuple[dict[str, Any], Array]]:
    """What each line applies to, and its coefficients: powers x outputs."""
    markers = schema_file.reading.markers(column.name)
    missing = "missing", f"(missing, or {' or '.join(markers)})" if markers else MISSING
    levels = [] if column.closed else [missing]
    if isinstance(column, Categorical):
        listed = [("category", cell_text(category)) for category in column.categories]
        levels = listed if column.closed else [*listed, missing, ("other", OTHER)]
    for at, (start, end) in enumerate(zip(term.starts, [*term.starts[1:], math.inf], strict=False)):
        ends = {name: bound for name, bound in {"from": start, "below": end}.items() if math.isfinite(bound)}
        words = ", ".join(f"{name} {value_text(bound, schema_file.kind(column.name))}" for name, bound in ends.items())
        yield {"kind": "range", "range_or_category": words or "any value", **ends}, term.coefficients[:, at]
    for (kind, text), points in zip(levels, term.levels, strict=False):
        yield {"kind": kind, "range_or_category": text}, points[None]


def value_text(value: float, kind: str) -> str:
    """A number, a date or a duration, for a person to read."""
    if kind == "date":
        days, minutes = divmod(round(value * 24 * 60), 24 * 60)
        return f"{date_of(days)}" + (f" {minutes // 60:02}:{minutes % 60:02}" if minutes else "")
    return f"{value:.12g}{' s' if kind == 'duration' else ''}"


def instructions(release: Release) -> Iterator[str]:
    schema, positive = release.schema, positive_position(release)
    yield (
        "To score a row, add the base points and, for each column, the points of the one line that the row's value "
        "falls in. A range includes `from`, and stops short of `below`."
    )
    if any(term.coefficients[1:].any() for term in release.model.terms() or ()):
        yield (
            f"Within a range, also add `{SLOPES[0]}` times (value - `from`) and, if the file has it, `{SLOPES[1]}` "
            "times the square of that."
        )
    if release.schema_file.dates or release.schema_file.durations:
        yield "In `from` and `below`, dates are days since 1970-01-01 UTC, and durations are seconds."
    if isinstance(schema.outcome, Numeric):
        bounds = f"{schema.outcome.lower:.12g} to {schema.outcome.upper:.12g}"
        yield f"The score, clipped to the range {bounds}, is the predicted {quote(schema.label)}."
    elif len(schema.classes) == 2 and positive is not None:
        name = quote(schema.classes[positive])
        yield f"The score is the log-odds of {name}, whose probability is 1 / (1 + exp(-score))."
    else:
        yield "Each class has its own lines and score. Its probability is exp(score), over the sum of all the classes'."
