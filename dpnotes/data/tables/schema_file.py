"""A schema with its reading choices and the origin of each value, and the TOML that holds them."""

import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass, fields, replace
from datetime import timedelta
from typing import Any

import numpy as np
import tomlkit

from dpnotes.data.reading import Reading
from dpnotes.data.schema import Categorical, Column, Schema
from dpnotes.data.tables.cells import cell_text
from dpnotes.data.tables.dates import EPOCH
from dpnotes.messages import InputError, unknown_name

FORMAT_VERSION = 1
Part = tuple[str, str]  # a column or the label, and "lower", "upper", "categories" or "classes"

_DRAFT = "a draft, read off the private rows"
_REVIEWED = "a schema file whose columns, types and values its owner reviewed and declared public"
_INTRODUCTION = """\
# A dpnotes schema: what anyone may know about the table without reading it.
# It is published with a released model, and no privacy guarantee covers it.
#
# A `from_data` line marks values that were read off the private rows. Replace each value with one
# that you could have given without looking at them, and its mark lapses. If a value is already
# common knowledge, delete its mark. The privacy statement lists those that stay as not covered.
"""
_UNIT_ADVICE = """\
# If one person can have several rows, name their identifier to keep one row of each:
#   person = "COLUMN"
# If an identifier repeats but rows are what you mean to protect, say so:
#   unit = "row\""""


@dataclass(frozen=True)
class SchemaFile:
    """Make one with `of`, `draft_schema` or `read_schema`.

    Attributes:
        dates: The numeric columns that hold days since 1970-01-01.
        drafted: The values that were read off the private rows and not replaced since.
        stated_unit: "row" or "person", where the owner has said what one row stands for.
    """

    schema: Schema
    reading: Reading
    dates: frozenset[str] = frozenset()
    drafted: frozenset[Part] = frozenset()
    stated_unit: str | None = None

    @classmethod
    def of(cls, schema: Schema) -> "SchemaFile":
        """Wrap a schema that was made in Python."""
        return cls(schema, Reading(label=schema.label), stated_unit="person" if schema.unit == "person" else None)

    @classmethod
    def build(
        cls,
        schema: Schema,
        reading: Reading,
        *,
        dates: frozenset[str],
        drafted: frozenset[Part],
        stated_unit: str | None = None,
        source: str | None = None,
    ) -> "SchemaFile":
        """Fill in the schema's account of itself: its source, its unit and its values from the data."""
        source = source or (_REVIEWED if schema.public else _DRAFT)
        schema = replace(schema, source=source, from_data=(*_phrases(schema, drafted), *schema.from_data))
        return cls(schema, reading, dates, drafted, stated_unit).with_reading(reading)

    def with_reading(self, reading: Reading) -> "SchemaFile":
        used = [*self.schema.names, self.schema.label]
        for name in (reading.person, *reading.drop):
            if name in used:
                raise InputError(f"Column {name!r} is in use, so it cannot also be under `person` or `drop`.")
        for name, _ in reading.missing:
            if name not in (*used, reading.person, *reading.drop):
                raise unknown_name("--missing column", name, used)
        if reading.person and self.stated_unit == "row":
            raise InputError(f'Person column {reading.person!r} contradicts unit = "row" in the schema. Remove one.')
        unit = "person" if reading.person else self.stated_unit or "row"
        return replace(self, schema=replace(self.schema, unit=unit), reading=reading)

    def to_toml(self) -> str:
        """Written afresh from the values in force, so that nothing of a replaced value is published."""
        schema = self.schema
        lines = [_INTRODUCTION, _line("format_version", FORMAT_VERSION), ""]
        lines += ["# A release needs this to be true. Change it once you have reviewed the whole file."]
        lines += [_line("public", schema.public)]
        if schema.source not in (_DRAFT, _REVIEWED):
            lines += [_line("source", schema.source)]
        marked = set(_phrases(schema, self.drafted))
        if others := [phrase for phrase in schema.from_data if phrase not in marked]:
            lines += [_line("also_from_data", others)]
        lines += ["", "# How the table is read. These choices override every guess.", "[reading]", *self._choices()]
        lines += ["", "# Rows whose label is none of these classes are left out.", "[label]"]
        lines += [_line("name", schema.label), _line("classes", _classes(schema))]
        lines += self._marks(schema.label, {"classes": schema.classes})
        lines += ["", "# Numbers and dates are clipped to their bounds, and tighter bounds need less noise."]
        lines += ["# Values outside a list of categories count as one unknown category."]
        for column in schema.columns:
            lines += ["[[columns]]", *self._column(column), ""]
        return "\n".join(lines)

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
            dated = column.name in self.dates
            yield _line("type", "date" if dated else "number")
            for key, bound in values_of(column).items():
                whole = bound == int(bound) and abs(bound) < 1e15
                yield _line(key, EPOCH + timedelta(bound) if dated else int(bound) if whole else float(bound))
        if column.closed:
            yield _line("closed", True)
        yield from self._marks(column.name, values_of(column))

    def _marks(self, name: str, values: dict[str, Any]) -> list[str]:
        marks = [f'{key} = "{checksum(value)}"' for key, value in values.items() if (name, key) in self.drafted]
        return [f"from_data = {{ {', '.join(marks)} }}"] if marks else []


def values_of(column: Column) -> dict[str, Any]:
    if isinstance(column, Categorical):
        return {"categories": column.categories}
    return {"lower": column.lower, "upper": column.upper}


def parts_of(schema: Schema) -> list[Part]:
    return [*((column.name, key) for column in schema.columns for key in values_of(column)), (schema.label, "classes")]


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


def _classes(schema: Schema) -> list[Any]:
    plain = [value.item() if isinstance(value, np.generic) else value for value in schema.classes]
    return [value if isinstance(value, str | int | float) else str(value) for value in plain]


def _line(key: str, value: Any) -> str:
    item = tomlkit.item(value)
    if isinstance(item, tomlkit.items.Array) and len(item.as_string()) > 80:
        item.multiline(True)
    return f"{tomlkit.key(key).as_string()} = {item.as_string()}"
