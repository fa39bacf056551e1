"""A whole schema, with its reading choices and the origin of each value, and how it is written as TOML."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields, replace
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np
import tomlkit

from dpnotes.core.schema import Categorical, Column, Numeric, Outcome, Schema
from dpnotes.messages import InputError, quote, unknown_name
from dpnotes.tables.cells import cell_text
from dpnotes.tables.reading import Reading
from dpnotes.tables.times import EPOCH

FORMAT_VERSION = 3  # 2 adds regression and `discovered`; 3 adds `receipt`, and lets items be left out
Part = tuple[str, str]  # a column or the label, and "lower", "upper", "categories" or "classes"

_DRAFT = "a draft, read off the private rows"
_REVIEWED = "a schema file whose columns, types and values its owner reviewed and declared public"
_INTRODUCTION = """\
# A dpnotes schema: what anyone may know about the table without reading it.
# It is published with a released model, and no privacy guarantee covers what you declare in it.
#
# A `from_data` line names the values above it that were read off the private rows. Replace each of them
# with a value that you could have given without looking at the rows; it then counts as public. If a value
# is already common knowledge, delete its entry in `from_data`. A release ignores any that you leave, and
# spends some of its ε to discover them instead.
"""
_DISCOVERED_INTRODUCTION = """\
# A dpnotes schema, discovered with noise by a release, which paid for it. What it found is covered by that
# release's guarantee. The columns' names, the options and whatever its owner declared were taken as public.
#
# Give it to a later release as --schema, and that one need not pay again. Do not correct it by looking at
# the rows: no guarantee would cover what you add.
"""
_UNIT_ADVICE = """\
# A release must know what to protect. Give it one of these, here or as an option:
#   person = "COLUMN"  (that column names each row's person)
#   unit = "person"    (each row is a different person)
#   unit = "row"       (single rows, so a person with several is less protected)"""


class Discovery(NamedTuple):
    """The most that discovering a schema cost, and for what unit. A ledger that paid has the same `receipt`."""

    epsilon: float
    delta: float
    unit: str
    receipt: str = ""


@dataclass(frozen=True)
class SchemaFile:
    """Make one with `of`, `draft_schema` or `read_schema`.

    Attributes:
        reading: The reading choices, except the task, which is the schema's.
        dates: The numeric columns that hold days since 1970-01-01.
        drafted: The values that were read off the private rows and not replaced since.
        stated_unit: "row" or "person", where the owner has said what one row stands for.
        durations: The numeric columns that hold seconds, written as 01:23:45.
        discovered: What it cost, if a release discovered any of it.
    """

    schema: Schema
    reading: Reading
    dates: frozenset[str] = frozenset()
    drafted: frozenset[Part] = frozenset()
    stated_unit: str | None = None
    durations: frozenset[str] = frozenset()
    discovered: Discovery | None = None

    @classmethod
    def of(cls, schema: Schema) -> "SchemaFile":
        """Wrap a schema that was made in Python."""
        return cls(schema, Reading(label=schema.label), stated_unit="person" if schema.unit == "person" else None)

    @classmethod
    def build(
        cls, schema: Schema, reading: Reading, kinds: Mapping[str, str], drafted: frozenset[Part],
        stated_unit: str | None = None, source: str | None = None, discovered: Discovery | None = None,
    ) -> "SchemaFile":  # fmt: skip
        """Fill in the schema's account of itself: its source, its unit and its values from the data.

        Args:
            kinds: Each numeric column's `type`.
        """
        dates, durations = (frozenset(n for n in schema.names if kinds.get(n) == kind) for kind in ("date", "duration"))
        source = source or _usual_source(schema, discovered)
        schema = replace(schema, source=source, from_data=(*_phrases(schema, drafted), *schema.from_data))
        return cls(schema, reading, dates, drafted, stated_unit, durations, discovered).with_reading(reading)

    def kind(self, name: str) -> str:
        """A numeric column's `type` in the file."""
        return "date" if name in self.dates else "duration" if name in self.durations else "number"

    def with_reading(self, reading: Reading) -> "SchemaFile":
        used = [*self.schema.names, self.schema.label]
        for name in (reading.person, *reading.drop):
            if name in used:
                raise InputError(f"Column {quote(name)} is in use, so it cannot also be under `person` or `drop`.")
        for name, _ in reading.missing:
            if name not in (*used, reading.person, *reading.drop):
                raise unknown_name("--missing column", name, used)
        if reading.person and self.stated_unit == "row":
            raise InputError(
                f'--person {quote(reading.person)} contradicts --unit row, or unit = "row" in the schema. Remove one.'
            )
        unit = "person" if reading.person else self.stated_unit or "row"
        if reading.person and self.discovered and self.discovered.unit != unit:
            raise InputError(
                "This schema was discovered row by row, so may show what one person's many rows share, and cannot be "
                "published under a guarantee for a person. Release with --person and no --schema."
            )
        return replace(self, schema=replace(self.schema, unit=unit), reading=replace(reading, task=None))

    def to_toml(self) -> str:
        """Written afresh from the values in force, so that nothing of a replaced value is published."""
        schema = self.schema
        introduction = _DISCOVERED_INTRODUCTION if self.discovered else _INTRODUCTION
        lines = [introduction, _line("format_version", FORMAT_VERSION), ""]
        if self.discovered:
            lines += [
                'discovered = {{ epsilon = {!r}, delta = {!r}, unit = "{}", receipt = "{}" }}'.format(*self.discovered)
            ]
        else:
            lines += ["# A release needs this to be true. Change it once you have reviewed the whole file."]
        lines += [_line("public", schema.public)]
        if schema.source not in (_DRAFT, _REVIEWED, _usual_source(schema, self.discovered)):
            lines += [_line("source", schema.source)]
        marked = set(_phrases(schema, self.drafted))
        if others := [phrase for phrase in schema.from_data if phrase not in marked]:
            lines += [_line("also_from_data", others)]
        lines += ["", "# How the table is read. These choices override every guess.", "[reading]", *self._choices()]
        lines += ["", *self._label()]
        lines += ["", "# Numbers and dates are clipped to their bounds, and tighter bounds need less noise."]
        lines += ["# Values outside a list of categories count as one unknown category."]
        for column in schema.columns:
            lines += ["[[columns]]", *self._column(column), ""]
        return "\n".join(lines)

    def _label(self) -> Iterator[str]:
        schema = self.schema
        if isinstance(schema.outcome, Numeric):
            yield "# Training clips labels to these bounds. Rows whose label is not a number add nothing to a model."
            values = {"task": schema.task, **self._bounds(schema.outcome)}
        else:
            yield "# Rows whose label is none of these classes add nothing to a model."
            values = {"classes": plain_classes(schema)}
        yield "[label]"
        yield from (_line(key, value) for key, value in {"name": schema.label, **values}.items())
        yield from self._marks(schema.label, values_of(schema.outcome))

    def _choices(self) -> Iterator[str]:
        for option in fields(Reading):
            value = getattr(self.reading, option.name)
            if option.name not in ("label", "missing") and value is not None:
                yield _line(option.name, value)
        if self.stated_unit:
            yield _line("unit", self.stated_unit)
        elif not self.reading.person:
            yield _UNIT_ADVICE
        yield '\n# Values that mean "missing", besides blanks, ? and NA. For example: age = ["999"]'
        yield "[reading.missing]"
        for name in dict(self.reading.missing):
            yield _line(name, self.reading.markers(name))

    def _column(self, column: Column) -> Iterator[str]:
        yield _line("name", column.name)
        if isinstance(column, Categorical):
            yield _line("type", "category")
            yield _line("categories", [cell_text(category) for category in column.categories])
        else:
            yield _line("type", self.kind(column.name))
            yield from (_line(key, bound) for key, bound in self._bounds(column).items())
        if column.closed:
            yield _line("closed", True)
        yield from self._marks(column.name, values_of(column))

    def _bounds(self, column: Numeric) -> dict[str, Any]:
        def written(bound: float) -> Any:
            if column.name in self.dates:
                return EPOCH + timedelta(bound)
            return int(bound) if bound == int(bound) and abs(bound) < 1e15 else float(bound)

        return {key: written(bound) for key, bound in values_of(column).items()}

    def _marks(self, name: str, values: dict[str, Any]) -> list[str]:
        marks = [f'{key} = "{checksum(value)}"' for key, value in values.items() if (name, key) in self.drafted]
        return [f"from_data = {{ {', '.join(marks)} }}"] if marks else []


def _usual_source(schema: Schema, discovered: Discovery | None) -> str:
    if discovered:
        return (
            "discovered privately by an earlier release, at ε = {:g}, δ = {:g} for one {}. For people in both "
            "tables, this guarantee is in addition to that one".format(*discovered)
        )
    return _REVIEWED if schema.public else _DRAFT


def values_of(column: Column | Outcome) -> dict[str, Any]:
    if isinstance(column, tuple):
        return {"classes": column}
    if isinstance(column, Categorical):
        return {"categories": column.categories}
    return {"lower": column.lower, "upper": column.upper}


def parts_of(schema: Schema) -> list[Part]:
    named = zip((*schema.names, schema.label), (*schema.columns, schema.outcome), strict=True)
    return [(name, key) for name, column in named for key in values_of(column)]


def checksum(value: Any) -> str:
    """A bound's checksum, or one for each value in a list. Writing 10 as 10.0, or reordering, changes none."""
    texts = map(cell_text, value) if isinstance(value, tuple) else [json.dumps(float(value) + 0.0)]
    return " ".join(sorted(hashlib.sha256(text.encode()).hexdigest()[:8] for text in texts))


def is_marked(value: Any, mark: str) -> bool:
    """A list stays marked while any of its drafted values is left in it."""
    return not set(mark.split()).isdisjoint(checksum(value).split())


def _phrases(schema: Schema, drafted: frozenset[Part]) -> Iterator[str]:
    for name, key in parts_of(schema):
        if {(name, "lower"), (name, "upper")} <= drafted:
            if key == "lower":
                yield f"bounds of {name!r}"
        elif (name, key) in drafted:
            yield f"{key}{' bound' if key in ('lower', 'upper') else ''} of {name!r}"


def plain_classes(schema: Schema) -> list[Any]:
    """The classes as TOML and JSON can hold them."""
    plain = [value.item() if isinstance(value, np.generic) else value for value in schema.classes]
    return [value if isinstance(value, str | int | float) else str(value) for value in plain]


def _line(key: str, value: Any) -> str:
    item = tomlkit.item(value)
    if isinstance(item, tomlkit.items.Array) and len(item.as_string()) > 80:
        item.multiline(True)
    return f"{tomlkit.key(key).as_string()} = {item.as_string()}"
