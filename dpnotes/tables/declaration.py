"""What an owner has declared of a table, in a schema file or in options. It may be nothing, some of it, or all.

An *item* is the label's classes or bounds, or a column's type, categories or bounds. One that is left out is a *gap*.
A study needs a schema with no gap. A release discovers its gaps, and takes each drafted value for one.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

import tomlkit
import tomlkit.exceptions

from dpnotes.checks import check_version
from dpnotes.core.schema import Categorical, Numeric, Schema
from dpnotes.core.tasks import CLASSIFICATION, REGRESSION, TASKS
from dpnotes.messages import InputError, quote, unknown_name
from dpnotes.tables.cells import cell_text
from dpnotes.tables.delimited import marked_encoding
from dpnotes.tables.reading import Reading
from dpnotes.tables.schema_file import FORMAT_VERSION, Discovery, Part, SchemaFile, is_marked
from dpnotes.tables.table import MAX_CATEGORIES, MAX_CLASSES, check_shape
from dpnotes.tables.times import EPOCH

_REQUIRED = object()
_PLAIN = (str, int, float, bool)
_WORDS = {
    str: "text in quotes",
    int: "a whole number",
    float: "a decimal number",
    bool: "true or false",
    date: "a date such as 2020-01-31",
    list: "a list in brackets",
    dict: "a table",
}


Items = dict[str, Any]  # by their keys in the file
_BOUNDS = ("lower", "upper")
_KEYS = {"number": _BOUNDS, "date": _BOUNDS, "duration": _BOUNDS, "category": ("categories",)}
UNITS = ("row", "person")


@dataclass(frozen=True)
class Declaration:
    """A schema that may have gaps.

    Attributes:
        reading: With the label's name, and the task if that was stated.
        outcome: The label's items.
        columns: Each column's items. With none listed, a release takes every column of the header.
        drafted: The items that still match their `from_data` marks.
        also_from_data: Other parts that were read off the rows, in words.
        categorical: The columns that --categorical names.
    """

    reading: Reading = field(default_factory=Reading)
    outcome: Items = field(default_factory=dict)
    columns: dict[str, Items] = field(default_factory=dict)
    drafted: frozenset[Part] = frozenset()
    unit: str | None = None
    public: bool = True
    source: str | None = None
    also_from_data: tuple[str, ...] = ()
    discovered: Discovery | None = None
    categorical: frozenset[str] = frozenset()

    @property
    def label(self) -> str:
        return str(self.reading.label)

    @property
    def task(self) -> str:
        return self.reading.task or CLASSIFICATION

    @cached_property
    def gaps(self) -> dict[str, str]:
        """The label and the columns that have a gap, each with the key of its first."""
        wanted: dict[str, tuple[Sequence[str], Items]] = {
            self.label: (_BOUNDS if self.task == REGRESSION else ("classes",), self.outcome)
        }
        wanted |= {name: (_KEYS.get(items.get("type", ""), ("type",)), items) for name, items in self.columns.items()}
        return {name: key for name, (keys, items) in wanted.items() for key in keys[::-1] if key not in items}

    def is_declared_category(self, name: str) -> bool:
        """Whether the owner has listed its values, or given it to --categorical. A `type` alone may be a draft's."""
        return name in self.categorical or "categories" in self.columns.get(name, {})

    def without_drafted(self) -> "Declaration":
        """With a gap in place of each value that was read off the rows. A column with a gap cannot stay closed."""

        def vouched(name: str, items: Items) -> Items:
            return {key: value for key, value in items.items() if (name, key) not in self.drafted}

        columns = {name: vouched(name, items) for name, items in self.columns.items()}
        gaps = replace(self, columns=columns).gaps
        columns |= {name: items | {"closed": False} for name, items in columns.items() if name in gaps}
        return replace(self, outcome=vouched(self.label, self.outcome), columns=columns, drafted=frozenset())

    def schema_file(self) -> SchemaFile:
        """A gap holds a stand-in, so that what is declared can be checked before anything is discovered."""
        columns = tuple(
            Categorical(name, items.get("categories", ()), items.get("closed", False))
            if items.get("type") == "category"
            else _numeric(name, items)
            for name, items in self.columns.items()
        )
        outcome = _numeric(self.label, self.outcome) if self.task == REGRESSION else self.outcome.get("classes", (0, 1))
        schema = Schema(columns, label=self.label, public=self.public, from_data=self.also_from_data, outcome=outcome)
        kinds = {name: items.get("type", "") for name, items in self.columns.items()}
        return SchemaFile.build(schema, self.reading, kinds, self.drafted, self.unit, self.source, self.discovered)


def _numeric(name: str, items: Items) -> Numeric:
    known: float = items.get("lower") or items.get("upper") or 0.0
    step = max(1, math.ulp(known))
    return Numeric(name, items.get("lower", known - step), items.get("upper", known + step), items.get("closed", False))


def checked_classes(label: str, classes: Sequence[Any]) -> tuple[Any, ...]:
    if len(classes) > MAX_CLASSES:
        raise InputError(f"Label {quote(label)} is over the limit of {MAX_CLASSES:,} classes. Merge or remove some.")
    if len(set(map(cell_text, classes))) < len(classes):
        raise InputError(f"Label {quote(label)} lists a class twice.")
    return tuple(classes)


def read_schema(path: str | Path) -> SchemaFile:
    """A schema file that must have no gap."""
    declared = read_declaration(path)
    for name, key in declared.gaps.items():
        place = "under [label]" if name == declared.label else f"in column {quote(name)}"
        raise InputError(f"Schema {str(path)!r}: Add `{key}` {place}. Only a release can discover what is left out.")
    if not declared.columns:
        raise InputError(f"Schema {str(path)!r}: Add `columns`. Only a release can discover what is left out.")
    return declared.schema_file()


def read_declaration(path: str | Path) -> Declaration:
    try:
        data = Path(path).expanduser().read_bytes()
        # Windows PowerShell redirects output as UTF-16.
        return declaration_of(data.decode(marked_encoding(data) or "utf-8").removeprefix("\ufeff"))
    except OSError as error:
        raise InputError(f"Cannot read schema {str(path)!r}: {error.strerror}.") from None
    except UnicodeError:
        raise InputError(f"Schema {str(path)!r} is not UTF-8 text. Save it as UTF-8.") from None
    except tomlkit.exceptions.TOMLKitError as error:
        raise InputError(f"Schema {str(path)!r} is not valid TOML: {' '.join(str(error).split())}.") from None
    except (InputError, OverflowError) as error:
        raise InputError(f"Schema {str(path)!r}: {error}") from None


def declaration_of(toml: str) -> Declaration:
    top = _Section(tomlkit.parse(toml).unwrap(), "at the top")
    check_version("It", top.get("format_version", int, default=FORMAT_VERSION), FORMAT_VERSION)
    top.allow("format_version", "public", "discovered", "source", "also_from_data", "reading", "label", "columns")
    label, choices = (
        _Section(top.get("label", dict), "under [label]"),
        _Section(top.get("reading", dict, default={}), "under [reading]"),
    )
    name, (task, outcome) = label.get("name", str), _outcome(label)
    drafted, columns = label.marks(name, outcome), {}
    for number, values in enumerate(top.items("columns", dict, default=()), start=1):
        section = _Section(values, f"in column {quote(values.get('name', number))}")
        if (own := section.get("name", str)) in columns:
            raise InputError(f"Column {quote(own)} is listed twice, and columns need distinct names.")
        columns[own] = _column(section)
        drafted |= section.marks(own, columns[own])
    check_shape(0, len(columns))
    declared = Declaration(
        _reading(choices, name, task), outcome, columns, frozenset(drafted),
        checked_unit(choices.get("unit", str, default=None)), top.get("public", bool, default=not drafted),
        top.get("source", str, default=None), top.items("also_from_data", str, default=()), _discovered(top),
    )  # fmt: skip
    if columns:
        declared.schema_file()  # refuses items that cannot stand together
    return declared


def checked_unit(unit: str | None) -> str | None:
    if unit is not None and str(unit).lower() not in UNITS:
        raise unknown_name("unit", unit, UNITS)
    return unit and unit.lower()


class _Section:
    """One TOML table, whose errors say where in the file they are."""

    def __init__(self, values: dict[str, Any], place: str) -> None:
        self.values, self.place = values, place

    def allow(self, *keys: str) -> None:
        for key in self.values:
            if key not in keys:
                raise unknown_name(f"key {self.place}:", key, keys)

    def get(self, key: str, *types: type, default: Any = _REQUIRED) -> Any:
        if key not in self.values:
            if default is _REQUIRED:
                raise InputError(f"Add `{key}` {self.place}.")
            return default
        return self._checked(f"`{key}`", self.values[key], types)

    def items(self, key: str, *types: type, default: Any = _REQUIRED, most: int | None = None) -> tuple[Any, ...]:
        values = self.get(key, list, default=default)
        if most and len(values) > most:
            raise InputError(f"The list {self.place} is over the limit of {most:,} {key}. Merge or remove some.")
        return tuple(self._checked(f"Each of `{key}`", value, types) for value in values)

    def _checked(self, what: str, value: Any, types: tuple[type, ...]) -> Any:
        if type(value) not in types:
            raise InputError(
                f"{what} {self.place} must be {' or '.join(map(_WORDS.__getitem__, types))}, not {quote(value)}."
            )
        return value

    def marks(self, name: str, items: Items) -> set[Part]:
        """The items that still have the checksum with which they were drafted."""
        marks = _Section(self.get("from_data", dict, default={}), f"in `from_data` {self.place}")
        marks.allow(*_BOUNDS, "categories", "classes")
        return {(name, key) for key in marks.values if key in items and is_marked(items[key], marks.get(key, str))}

    def bounds(self, kind: str) -> Items:
        return {
            key: float((self.get(key, date) - EPOCH).days if kind == "date" else self.get(key, int, float))
            for key in _BOUNDS
            if key in self.values
        }


def _discovered(top: _Section) -> Discovery | None:
    if "discovered" not in top.values:
        return None
    cost = _Section(top.get("discovered", dict), "in `discovered`")
    cost.allow(*Discovery._fields)
    epsilon, delta = (float(cost.get(key, int, float)) for key in ("epsilon", "delta"))
    return Discovery(epsilon, delta, cost.get("unit", str), cost.get("receipt", str, default=""))


def _outcome(label: _Section) -> tuple[str | None, Items]:
    """The task, if the file settles it, and the label's items."""
    task = label.get("task", str, default=CLASSIFICATION if "classes" in label.values else "").lower() or None
    if task not in (None, *TASKS):
        raise unknown_name("task under [label]:", task, TASKS)
    if task == REGRESSION:
        label.allow("name", "task", *_BOUNDS, "from_data")
        return task, label.bounds("number")
    if label.values.keys() & _BOUNDS:
        raise InputError('A label with `lower` and `upper` needs task = "regression" under [label], and no `classes`.')
    label.allow("name", "task", "classes", "from_data")
    if "classes" not in label.values:
        return task, {}
    return task, {"classes": checked_classes(label.get("name", str), label.items("classes", *_PLAIN))}


def _reading(section: _Section, label: str, task: str | None) -> Reading:
    options = [option.name for option in fields(Reading) if option.name not in ("label", "task", "drop", "missing")]
    section.allow(*options, "drop", "missing", "unit")
    markers = _Section(section.get("missing", dict, default={}), "under [reading.missing]")
    missing = [(name, cell_text(marker)) for name in markers.values for marker in markers.items(name, *_PLAIN)]
    choices = {option: section.get(option, str, default=None) for option in options}
    return Reading(label, section.items("drop", str, default=()), tuple(missing), task=task, **choices)


def _column(section: _Section) -> Items:
    if len(section.values) == 1:  # its name alone
        return {}
    kind = section.get("type", str)
    if kind not in _KEYS:
        raise unknown_name(f"type {section.place}:", kind, _KEYS)
    section.allow("name", "type", *_KEYS[kind], "closed", "from_data")
    items = {"type": kind, "closed": section.get("closed", bool, default=False), **section.bounds(kind)}
    if "categories" in section.values:
        items["categories"] = tuple(map(cell_text, section.items("categories", *_PLAIN, most=MAX_CATEGORIES)))
    return items
