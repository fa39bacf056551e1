"""Reading a schema file that its owner may have edited."""

from dataclasses import fields
from datetime import date
from pathlib import Path
from typing import Any

import tomlkit
import tomlkit.exceptions

from dpnotes.checks import check_version
from dpnotes.core.schema import Categorical, Column, Numeric, Outcome, Schema
from dpnotes.core.tasks import CLASSIFICATION, REGRESSION, TASKS
from dpnotes.messages import InputError, quote, unknown_name
from dpnotes.tables.cells import cell_text
from dpnotes.tables.parsing import marked_encoding
from dpnotes.tables.reading import Reading
from dpnotes.tables.schema_file import FORMAT_VERSION, Discovery, Part, SchemaFile, is_marked, values_of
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
_COLUMN_KEYS: dict[str, tuple[str, ...]] = dict.fromkeys(("number", "date", "duration"), ("lower", "upper")) | {
    "category": ("categories",)
}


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

    def marks(self, name: str, values: dict[str, Any]) -> set[Part]:
        """The values that still have the checksum with which they were drafted."""
        marks = _Section(self.get("from_data", dict, default={}), f"in `from_data` {self.place}")
        marks.allow("lower", "upper", "categories", "classes")
        return {(name, key) for key, value in values.items() if is_marked(value, marks.get(key, str, default=""))}

    def _checked(self, what: str, value: Any, types: tuple[type, ...]) -> Any:
        if type(value) not in types:
            raise InputError(
                f"{what} {self.place} must be {' or '.join(map(_WORDS.__getitem__, types))}, not {quote(value)}."
            )
        return value


def read_schema(path: str | Path) -> SchemaFile:
    try:
        data = Path(path).expanduser().read_bytes()
        # Windows PowerShell redirects output as UTF-16.
        text = data.decode(marked_encoding(data) or "utf-8").removeprefix("\ufeff")
        return _schema_file(_Section(tomlkit.parse(text).unwrap(), "at the top"))
    except OSError as error:
        raise InputError(f"Cannot read schema {str(path)!r}: {error.strerror}.") from None
    except UnicodeError:
        raise InputError(f"Schema {str(path)!r} is not UTF-8 text. Save it as UTF-8.") from None
    except tomlkit.exceptions.TOMLKitError as error:
        raise InputError(f"Schema {str(path)!r} is not valid TOML: {' '.join(str(error).split())}.") from None
    except (InputError, OverflowError) as error:
        raise InputError(f"Schema {str(path)!r}: {error}") from None


def _schema_file(top: _Section) -> SchemaFile:
    check_version("It", top.get("format_version", int), FORMAT_VERSION)
    top.allow("format_version", "public", "discovered", "source", "also_from_data", "reading", "label", "columns")
    label = _Section(top.get("label", dict), "under [label]")
    outcome, name = _outcome(label), label.get("name", str)
    drafted = label.marks(name, values_of(outcome))
    columns, kinds = [], {}
    for number, values in enumerate(top.items("columns", dict), start=1):
        section = _Section(values, f"in column {quote(values.get('name', number))}")
        column = _column(section)
        columns.append(column)
        drafted |= section.marks(column.name, values_of(column))
        kinds[column.name] = values["type"]
    check_shape(0, len(columns))
    others = top.items("also_from_data", str, default=())
    schema = Schema(tuple(columns), label=name, public=top.get("public", bool), from_data=others, outcome=outcome)
    choices = _Section(top.get("reading", dict, default={}), "under [reading]")
    unit = choices.get("unit", str, default=None)
    if unit not in (None, "row", "person"):
        raise unknown_name("unit", unit, ("row", "person"))
    source = top.get("source", str, default=None)
    return SchemaFile.build(
        schema,
        _reading(choices, name),
        dates=frozenset(name for name in kinds if kinds[name] == "date"),
        durations=frozenset(name for name in kinds if kinds[name] == "duration"),
        drafted=frozenset(drafted),
        stated_unit=unit,
        source=source,
        discovered=_discovered(top),
    )


def _discovered(top: _Section) -> Discovery | None:
    if "discovered" not in top.values:
        return None
    cost = _Section(top.get("discovered", dict), "in `discovered`")
    cost.allow("epsilon", "delta", "unit")
    return float(cost.get("epsilon", int, float)), float(cost.get("delta", int, float)), cost.get("unit", str)


def _outcome(label: _Section) -> Outcome:
    task = label.get("task", str, default=CLASSIFICATION).lower()
    if task not in TASKS:
        raise unknown_name("task under [label]:", task, TASKS)
    if task == REGRESSION:
        label.allow("name", "task", "lower", "upper", "from_data")
        lower, upper = (float(label.get(key, int, float)) for key in ("lower", "upper"))
        return Numeric(label.get("name", str), lower, upper)
    if label.values.keys() & {"lower", "upper"}:
        raise InputError('A label with `lower` and `upper` needs task = "regression" under [label], and no `classes`.')
    label.allow("name", "task", "classes", "from_data")
    classes = label.items("classes", *_PLAIN, most=MAX_CLASSES)
    if len({cell_text(value) for value in classes}) < len(classes):
        raise InputError(f"Label {quote(label.get('name', str))} lists a class twice.")
    return classes


def _reading(section: _Section, label: str) -> Reading:
    options = [option.name for option in fields(Reading) if option.name not in ("label", "task", "drop", "missing")]
    section.allow(*options, "drop", "missing", "unit")
    markers = _Section(section.get("missing", dict, default={}), "under [reading.missing]")
    missing = [(name, cell_text(marker)) for name in markers.values for marker in markers.items(name, *_PLAIN)]
    choices = {option: section.get(option, str, default=None) for option in options}
    return Reading(label, section.items("drop", str, default=()), tuple(missing), **choices)


def _column(section: _Section) -> Column:
    name, kind = section.get("name", str), section.get("type", str)
    if kind not in _COLUMN_KEYS:
        raise unknown_name(f"type {section.place}:", kind, _COLUMN_KEYS)
    section.allow("name", "type", *_COLUMN_KEYS[kind], "closed", "from_data")
    closed = section.get("closed", bool, default=False)
    if kind == "category":
        categories = section.items("categories", *_PLAIN, most=MAX_CATEGORIES)
        return Categorical(name, tuple(map(cell_text, categories)), closed)
    lower, upper = (
        float((section.get(key, date) - EPOCH).days if kind == "date" else section.get(key, int, float))
        for key in ("lower", "upper")
    )
    return Numeric(name, lower, upper, closed)
