"""What a user hands to an estimator, checked against its schema."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from dpnotes.core.methods.encoding import category_codes
from dpnotes.core.schema import Array, Numeric, Schema
from dpnotes.core.tasks import TASKS
from dpnotes.messages import InputError, quote, unknown_name

if TYPE_CHECKING:
    from dpnotes.tables.schema_file import SchemaFile

FROM_DATA = "from-data"
# Enough rows to tell whether most of a column is amiss, and few enough to cost no time.
ROWS_CHECKED = 500


class SchemaMismatchWarning(UserWarning):
    """Most of a column does not fit the schema, so the model can make no use of it."""


def given_schema(given: Any) -> "tuple[Schema | None, SchemaFile | None]":
    """The schema, unless it is to be read off the rows, and its file, if it has one."""
    if isinstance(given, Schema):
        return given, None
    if isinstance(given, str) and given == FROM_DATA:
        return None, None
    from dpnotes.tables.declaration import read_schema
    from dpnotes.tables.schema_file import SchemaFile

    file = read_schema(given) if isinstance(given, str | Path) else given
    if not isinstance(file, SchemaFile):
        raise InputError(
            "Give a `schema` of public bounds, categories and classes: a Schema, a draft from dpnotes.schema, or a "
            "file's path. Or give schema='from-data' to read them off the private rows, outside the guarantee."
        )
    # An estimator trains on every row that it is given, so cannot keep a file's promise of one row a person.
    return replace(file.schema, unit="row") if file.reading.person else file.schema, file


def as_pandas(data: Any) -> Any:
    """Another library's frame, such as polars', as a pandas one, so that its columns are found by name.

    Whatever is no frame is left as it is.
    """
    if isinstance(data, pd.DataFrame) or not hasattr(type(data), "columns"):
        return data
    try:
        table = pa.RecordBatchReader.from_stream(data).read_all()
    except (TypeError, pa.ArrowException) as error:
        raise InputError(
            f"Arrow cannot read this {type(data).__name__} ({error}). Make it a pandas DataFrame."
        ) from None
    # pandas cannot take the unsigned codes that polars gives its categories.
    signed = pa.dictionary(pa.int32(), pa.string())
    fields = [each.with_type(signed) if pa.types.is_dictionary(each.type) else each for each in table.schema]
    # Integers must stay so beside a missing value: as floats, two people's long identifiers could become one.
    return table.cast(pa.schema(fields)).to_pandas(integer_object_nulls=True)


def frame_as_matrix(frame: pd.DataFrame, schema: "Schema | SchemaFile") -> Array:
    from dpnotes.tables.matrix import encode_frame

    return encode_frame(frame, schema)


def task_of(schema: Any, asked: str | None) -> str | None:
    """The task that was asked for, or else the schema's. A schema that cannot be read is left for `fit` to refuse."""
    if asked is not None:
        if asked not in TASKS:
            raise unknown_name("task", asked, TASKS)
        return asked
    try:
        return getattr(given_schema(schema)[0], "task", None)
    except InputError:
        return None


def blank_mask(blank: Any) -> Array:
    mask = np.asarray(blank.tolist() if isinstance(blank, pd.Series) else blank)
    if mask.ndim == 1 and mask.dtype == bool:
        return mask
    raise InputError(
        "fit takes no weights, since a heavier row would leak more than ε allows. Its third argument is `blank`, "
        "a mask of booleans."
    )


def encoded_labels(y: Array, schema: Schema) -> Array:
    """As a `Dataset` holds them, and `train` takes them."""
    return class_positions(y, schema) if schema.classes else label_numbers(y)


def class_positions(y: Array, schema: Schema) -> Array:
    if pd.isna(y).any():
        raise InputError(f"{pd.isna(y).sum():,} labels are missing. Leave those rows out, or mark them as `blank`.")
    positions = pd.Index(classes_like(y, schema)).get_indexer(y)
    if (positions < 0).any():  # a schema's file holds a date, or any other object, as its text
        positions = pd.Index(map(str, schema.classes)).get_indexer(list(map(str, y.tolist())))
    if strays := y[positions < 0].tolist():
        advice = " `cross_val_predict` recodes labels so: there, use `schema.coded()`." if y.dtype.kind == "i" else ""
        raise InputError(f"Label {repr(strays[0])[:60]} is not among the classes {schema.classes}.{advice}")
    return positions


def accuracy_of(y: Any, predicted: Array, schema: Schema, weights: Any) -> float:
    """A label need not have its class's type or exact spelling. One that is no class counts as wrong."""
    from dpnotes.tables.cells import Cells
    from dpnotes.tables.matrix import match_categories

    def positions(labels: Array) -> Array:
        return match_categories(Cells.of_objects(labels.tolist()), classes_like(labels, schema).tolist(), ())[0]

    if len(y) != len(predicted):
        raise InputError(f"There are {len(predicted):,} rows and {len(y):,} labels.")
    return float(np.average(positions(np.ravel(y)) == positions(predicted), weights=weights))


def classes_like(y: Array, schema: Schema) -> Array:
    """The schema's classes as text, numbers or booleans, as `y` is, if each has such a value of its own.

    A schema's file may hold as text what a DataFrame holds as a number. No label's spelling is used: it is private.
    """
    texts, y = pd.Series(schema.classes).astype(str), pd.Series(y).infer_objects()
    if y.dtype == "str":
        return np.array(texts.tolist())
    numbers = pd.to_numeric(texts.str.lower().replace({"false": "0", "true": "1"}), errors="coerce")
    if y.dtype.kind in "biuf" and np.isfinite(numbers).all():
        converted = numbers.astype(y.dtype)
        if converted.is_unique and (converted == numbers).all():
            return converted.to_numpy()
    return np.asarray(schema.classes)


def label_numbers(y: Array) -> Array:
    try:
        numbers = np.where(pd.isna(y), np.nan, y).astype(float)
    except (TypeError, ValueError):
        raise InputError("Regression needs numbers as labels, and some of these are not.") from None
    if count := np.count_nonzero(~np.isfinite(numbers)):
        raise InputError(f"{count:,} labels are NaN or infinite. Leave those rows out, or mark them as `blank`.")
    return numbers


def warn_of_mismatches(X: Array, schema: Schema) -> None:
    rows = X[np.random.default_rng(0).integers(len(X), size=ROWS_CHECKED)] if len(X) > ROWS_CHECKED else X
    problems = []
    for column, values in zip(schema.columns, rows.T, strict=True):
        if isinstance(column, Numeric):
            missing, misfit = np.isnan(values), (values < column.lower) | (values > column.upper)
            cause = (
                f"outside its bounds, {column.lower:g} to {column.upper:g}, and are clipped. Give them in the schema's"
                " units, with no scaler before the model"
            )
        else:
            codes = category_codes(column, values)
            missing, misfit = codes == column.missing_code, codes == column.unknown_code
            cause = "not among its categories. A DataFrame holds names, not codes"
        if 2 * np.count_nonzero(misfit) > max(1, np.count_nonzero(~missing)):
            problems.append(f"Most values of {quote(column.name)} are {cause}.")
        elif 2 * np.count_nonzero(missing) > len(values) > 1:
            problems.append(f"Most values of {quote(column.name)} are missing, or could not be read.")
    if problems:
        others = [f"So it is with {len(problems) - 10} more columns."] if len(problems) > 10 else []
        warnings.warn(" ".join([*problems[:10], *others]), SchemaMismatchWarning, stacklevel=3)
