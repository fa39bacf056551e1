"""Rows in the form that every method and attack reads."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dpnotes.data.schema import Array, Numeric, Schema


@dataclass(frozen=True, eq=False)
class Dataset:
    """A table, encoded by its schema.

    Attributes:
        name: A built-in name or a file's stem, never a path.
        X: A float matrix with one column for each of the schema's: a number in its own units (NaN when
            missing), or a category's code.
        y: Each row's position in `schema.classes`.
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
        digest = hashlib.sha256(f"{self.features_fingerprint} {self.classes}".encode())
        digest.update(self.y.astype("<i8").tobytes())
        return digest.hexdigest()

    @property
    def classes(self) -> int:
        return len(self.schema.classes)
