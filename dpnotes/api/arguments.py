"""Arguments as the public functions get them, made into what the other folders take.

A list may be a single value, or the command's comma-separated text. Data may be a built-in name, a user's
`module:name`, a file, a DataFrame or a pair of arrays.
"""

import csv
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from dpnotes.core.methods.inputs import as_pandas
from dpnotes.core.schema import Dataset, Schema
from dpnotes.core.tasks import REGRESSION
from dpnotes.datasets import DATASETS, is_named, load_named
from dpnotes.messages import InputError, quote, unknown_name
from dpnotes.plugins import blaming, imported, is_import_name
from dpnotes.tables.declaration import read_schema
from dpnotes.tables.loading import load_table
from dpnotes.tables.reading import Reading
from dpnotes.tables.schema_file import SchemaFile
from dpnotes.tables.sources import ARRAYS_LABEL, ARRAYS_SUFFIX, frame_of_arrays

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


Data: TypeAlias = str | Path | pd.DataFrame | tuple[Any, Any] | Dataset
AnySchema: TypeAlias = str | Path | Schema | SchemaFile


def with_label_of(data: Data, reading: Reading, schema: AnySchema | None = None) -> Reading:
    """Arrays name their own label, unless an option or a schema does."""
    is_file = isinstance(data, str | Path) and Path(data).suffix.lower() == ARRAYS_SUFFIX and not is_named(str(data))
    if (is_file or isinstance(data, tuple)) and reading.label is None and schema is None:
        return replace(reading, label=ARRAYS_LABEL)
    return reading


def schema_file_of(schema: AnySchema) -> SchemaFile:
    if isinstance(schema, Schema):
        return SchemaFile.of(schema)
    return schema if isinstance(schema, SchemaFile) else read_schema(Path(schema))


def table_of(data: Data) -> str | Path | pd.DataFrame:
    """A table for the commands that read one as a user's own. `adult` stands for that table."""
    if isinstance(data, str) and data == "adult":
        from dpnotes.datasets.adult import adult_frame

        return adult_frame()
    if isinstance(data, Dataset) or (isinstance(data, str) and is_named(data) and not Path(data).exists()):
        raise InputError("This command takes a file, a DataFrame or `adult`, not a prepared benchmark.")
    if isinstance(data, tuple):
        if len(data) != 2:
            raise InputError(f"Arrays come as a pair, (X, y), and this tuple has {len(data)} parts.")
        return frame_of_arrays(*data)
    return as_pandas(data)


def open_data(
    data: Data, classes: Sequence[int] | None, reading: Reading, schema: AnySchema | None, rng: np.random.Generator
) -> list[Dataset]:
    """One `Dataset` for each number of classes."""
    schema_file = None if schema is None else schema_file_of(schema)
    if isinstance(data, str) and is_named(data):
        if (reading.task or (schema_file and schema_file.schema.task)) != REGRESSION:
            return _benchmark(data, classes, reading, schema_file)
        if data != "adult":
            raise InputError(f"The label of {quote(data)} is a class. For regression, give a table or `adult`.")
        data = replace(load_table(table_of(data), reading, schema_file, rng=rng)[0], name=data)
    if not isinstance(data, Dataset):
        data = _own_data(data, reading, schema_file, rng)
    if reading.task not in (None, data.schema.task):
        raise InputError(f"--task {reading.task} contradicts this data set's schema, which is for {data.schema.task}.")
    if classes is not None and list(classes) != [data.classes]:
        raise InputError(f"--classes is for built-in data. This table's label has {data.classes or 'no'} classes.")
    return [data]


def _benchmark(name: str, classes: Sequence[int] | None, reading: Reading, schema: SchemaFile | None) -> list[Dataset]:
    datasets = load_named(name, classes)
    if schema or replace(reading, task=None) not in (Reading(), Reading(label=datasets[0].schema.label)):
        raise InputError(f"{datasets[0].name} has its own schema and label, so takes no options for reading a table.")
    return datasets


def _own_data(data: Any, reading: Reading, schema: SchemaFile | None, rng: np.random.Generator) -> Dataset:
    if isinstance(data, str) and not Path(data).exists():
        if is_import_name(data):
            own = imported(data)
            with blaming(f"Cannot load {data}"):
                data = own() if callable(own) else own
        elif data.replace("-", "").replace("_", "").isalnum():
            raise unknown_name("file or data set", data, DATASETS)
    if isinstance(data, Dataset):
        return data
    if not isinstance(data := as_pandas(data), str | Path | pd.DataFrame | tuple):
        raise InputError(f"Data must be a name, a file, a DataFrame, (X, y) or a Dataset, not a {type(data).__name__}.")
    return load_table(table_of(data), with_label_of(data, reading, schema), schema, rng=rng)[0]
