"""Rows in the form that every method and attack reads."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dpnotes.core.schema import Array, Categorical, Numeric, Schema
from dpnotes.messages import InputError, quote


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table, encoded by its schema.

    Attributes:
        name: A built-in name or a file's stem, never a path.
        X: A float matrix with one column for each of the schema's: a number in its own units (NaN when
            missing), or a category's code, as `Categorical` describes.
        y: Each row's position in `schema.classes` or, for regression, its number.
        benchmark: True for built-in data, which a study splits into equal halves as the paper does.
        notices: What reading changed or left out. They name columns and counts, never a cell's value,
            because reports print them.
    """

    name: str
    X: Array
    y: Array
    schema: Schema
    benchmark: bool = False
    notices: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        X, y, columns = np.asarray(self.X), np.asarray(self.y), self.schema.columns
        if X.dtype.kind not in "biuf":
            raise InputError("X must hold numbers and category codes. For text, give a DataFrame instead.")
        if X.shape[1:] != (len(columns),) or y.shape != X.shape[:1]:
            raise InputError(
                f"X needs the schema's {len(columns)} columns and y a label for each row, "
                f"but their shapes are {X.shape} and {y.shape}."
            )
        is_number = isinstance(self.schema.outcome, Numeric)
        if is_number and (y.dtype.kind not in "biuf" or not np.isfinite(y).all()):
            raise InputError("y must hold a finite number for each row.")
        if not is_number and (y.dtype.kind not in "biuf" or not np.isin(y, range(self.classes)).all()):
            raise InputError(f"y must hold each label's position in the schema's classes, 0 to {self.classes - 1}.")
        for column, values in zip(columns, X.T, strict=True):
            if isinstance(column, Categorical) and not np.isin(np.unique(values), range(column.levels)).all():
                spare = "" if column.closed else f", with {column.missing_code} for a missing value"
                raise InputError(f"Column {quote(column.name)} must hold codes from 0 to {column.levels - 1}{spare}.")
        object.__setattr__(self, "X", X)
        object.__setattr__(self, "y", y.astype(np.float64 if is_number else np.int64, copy=False))

    @cached_property
    def features_fingerprint(self) -> str:
        """A checksum of the encoded rows, in order, and of their domain."""
        domain = [
            (float(column.lower), float(column.upper), column.closed) if isinstance(column, Numeric) else column.levels
            for column in self.schema.columns
        ]
        digest = hashlib.sha256(repr(domain).encode())
        for start in range(0, len(self.X), 4096):
            rows = self.X[start : start + 4096].astype("<f8", order="C")
            rows[np.isnan(rows)] = np.nan  # NaN has many bit patterns
            digest.update(rows.tobytes())
        return digest.hexdigest()

    @cached_property
    def fingerprint(self) -> str:
        """A checksum of the features and the labels."""
        outcome = self.schema.outcome
        domain = (float(outcome.lower), float(outcome.upper)) if isinstance(outcome, Numeric) else self.classes
        digest = hashlib.sha256(f"{self.features_fingerprint} {domain}".encode())
        digest.update(self.y.astype(self.y.dtype.newbyteorder("<")).tobytes())
        return digest.hexdigest()

    @property
    def classes(self) -> int:
        """How many there are: 0 for regression."""
        return len(self.schema.classes)
