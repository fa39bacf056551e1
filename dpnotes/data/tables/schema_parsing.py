"""Reading a schema file that its owner has edited, and naming any slip in it."""

from dataclasses import fields
from datetime import date
from pathlib import Path
from typing import Any

import tomlkit
import tomlkit.exceptions

from dpnotes.data.reading import Reading
from dpnotes.data.schema import Categorical, Column, Numeric, Schema
from dpnotes.data.tables.cells import cell_text
from dpnotes.data.tables.dates import EPOCH
from dpnotes.data.tables.limits import MAX_CATEGORIES, MAX_CLASSES, check_shape
from dpnotes.data.tables.schema_file import FORMAT_VERSION, Part, SchemaFile, is_marked, values_of
from dpnotes.messages import InputError, unknown_name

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
_COLUMN_KEYS = {"number": ("lower", "upper"), "date": ("lower", "upper"), "category": ("categories",)}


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
                f"{what} {self.place} must be {' or '.join(map(_WORDS.__getitem__, types))}, not {value!r}."
            )
        return value


def read_schema(path: str | Path) -> SchemaFile:
    try:
        data = Path(path).expanduser().read_bytes()
        # Windows PowerShell redirects output as UTF-16.
        text = data.decode("utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig")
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
    version = top.get("format_version", int)
    if version != FORMAT_VERSION:
        advice = "Upgrade dpnotes" if version > FORMAT_VERSION else "Draft it again"
        raise InputError(f"It has format version {version}, and this dpnotes reads {FORMAT_VERSION}. {advice}.")
    top.allow("format_version", "public", "source", "also_from_data", "reading", "label", "columns")
    label = _Section(top.get("label", dict), "under [label]")
    label.allow("name", "classes", "from_data")
    name, classes = label.get("name", str), label.items("classes", *_PLAIN, most=MAX_CLASSES)
    if len({cell_text(value) for value in classes}) < len(classes):
        raise InputError(f"Label {name!r} lists a class twice.")
    drafted = label.marks(name, {"classes": classes})
    columns, dates = [], set()
    for number, values in enumerate(top.items("columns", dict), start=1):
        section = _Section(values, f"in column {values.get('name', number)!r}")
        column = _column(section)
        columns.append(column)
        drafted |= section.marks(column.name, values_of(column))
        if values["type"] == "date":
            dates.add(column.name)
    check_shape(0, len(columns))
    others = top.items("also_from_data", str, default=())
    schema = Schema(tuple(columns), classes, name, public=top.get("public", bool), from_data=others)
    choices = _Section(top.get("reading", dict, default={}), "under [reading]")
    unit = choices.get("unit", str, default=None)
    if unit not in (None, "row", "person"):
        raise unknown_name("unit", unit, ("row", "person"))
    source = top.get("source", str, default=None)
    return SchemaFile.build(
        schema,
        _reading(choices, name),
        dates=frozenset(dates),
        drafted=frozenset(drafted),
        stated_unit=unit,
        source=source,
    )


def _reading(section: _Section, label: str) -> Reading:
    options = [option.name for option in fields(Reading) if option.name not in ("label", "drop", "missing")]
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
