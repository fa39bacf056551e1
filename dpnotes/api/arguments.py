"""The Python functions take lists, single values or the command's comma-separated text. This makes them alike."""

import csv
from collections.abc import Iterable, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from dpnotes.messages import InputError, quote, unknown_name
from dpnotes.tables.reading import Reading

Folder = str | Path


def listed(given: Any) -> list[Any]:
    if isinstance(given, str):
        parts = next(csv.reader([given], skipinitialspace=True), [])  # so that quotes can protect a comma
        return [part.strip() for part in parts if part.strip()]
    if isinstance(given, Mapping):
        return list(given.items())
    is_many = isinstance(given, Iterable) and not hasattr(given, "get_params")
    return list(given) if is_many else [] if given is None else [given]


def as_integer(value: Any) -> Any:
    return int(value) if isinstance(value, str) and value.isdecimal() else value


def reading_of(options: dict[str, Any]) -> Reading:
    for name in options.keys() - {option.name for option in fields(Reading)}:
        raise unknown_name("option", name, (option.name for option in fields(Reading)))
    given, markers = options.get("missing") or (), []
    for entry in [given] if isinstance(given, str) else listed(given):
        if isinstance(entry, str) and "=" not in entry:
            raise InputError(f"--missing takes COLUMN=VALUE, such as pdays=999, not {quote(entry)}.")
        column, values = entry.split("=", 1) if isinstance(entry, str) else entry
        markers += [(column, value) for value in (values if isinstance(values, list | tuple) else [values])]
    tidied: dict[str, Any] = {"drop": tuple(listed(options.get("drop"))), "missing": tuple(markers)}
    return Reading(**options | tidied)
