"""The public domain of a table: bounds, categories and classes."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dpnotes.messages import InputError, unknown_name

Array = NDArray[Any]


@dataclass(frozen=True)
class Numeric:
    """A number that is clipped to `[lower, upper]`. NaN stands for a missing value.

    A `closed` column, such as a prepared benchmark's, is never missing, so models keep no place for that.
    """

    name: str
    lower: float
    upper: float
    closed: bool = False

    def __post_init__(self) -> None:
        if not (math.isfinite(self.upper - self.lower) and self.lower < self.upper):
            raise InputError(
                f"Column {self.name!r} needs finite bounds with lower < upper, not {self.lower} and {self.upper}."
            )


@dataclass(frozen=True)
class Categorical:
    """One of `categories`, held as its position among them.

    Two more codes follow the categories, for a missing value and for an unknown one. A `closed`
    column, such as a prepared benchmark's bit, has neither.
    """

    name: str
    categories: tuple[str, ...]
    closed: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "categories", tuple(self.categories))
        if len(set(self.categories)) < len(self.categories):
            raise InputError(f"Column {self.name!r} lists a category twice.")
        if self.levels < 2:
            raise InputError(f"Closed column {self.name!r} needs at least two categories.")

    @property
    def levels(self) -> int:
        return len(self.categories) + (0 if self.closed else 2)

    @property
    def missing_code(self) -> int:
        return len(self.categories)

    @property
    def unknown_code(self) -> int:
        return len(self.categories) + 1


Column = Numeric | Categorical


@dataclass(frozen=True)
class Schema:
    """What may be known about a table without reading it.

    Attributes:
        columns: The features, in the order of the matrix that methods receive.
        classes: Every value that the label may take.
        label: The label's name.
        source: Where the schema came from, as a phrase that guarantees print.
        public: False for a draft, which was read off the private rows.
        from_data: The parts that were read off the private rows and not replaced since, such as
            "bounds of 'age'". No guarantee covers them.
        unit: What one row stands for: "row", or "person" when one row a person is kept.
    """

    columns: tuple[Column, ...]
    classes: tuple[Any, ...]
    label: str = "label"
    source: str = "given by the caller; not checked to be independent of the private rows"
    public: bool = True
    from_data: tuple[str, ...] = ()
    unit: str = "row"

    def __post_init__(self) -> None:
        object.__setattr__(self, "columns", tuple(self.columns))
        object.__setattr__(self, "classes", tuple(self.classes))
        if not self.columns:
            raise InputError("A schema needs at least one column besides the label.")
        if len({*self.names, self.label}) <= len(self.columns):
            raise InputError("A schema's columns and its label need distinct names.")
        if len(self.classes) < 2:
            raise InputError(f"Label {self.label!r} has one class or none; a classifier needs two or more.")
        if len(set(self.classes)) < len(self.classes):
            raise InputError(f"Label {self.label!r} lists a class twice.")

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def position(self, name: str) -> int:
        if name not in self.names:
            raise unknown_name("column", name, self.names)
        return self.names.index(name)

    def coded(self) -> "Schema":
        """The same schema with classes 0 to k - 1, as a `Dataset` holds its labels."""
        return replace(self, classes=tuple(range(len(self.classes))))


def unit_cube(features: int, classes: int, source: str) -> Schema:
    """The schema of `features` numbers in [0, 1], named x1, x2, ..., with classes 0 to k - 1."""
    columns = tuple(Numeric(f"x{position + 1}", 0.0, 1.0, closed=True) for position in range(features))
    return Schema(columns, tuple(range(classes)), source=source)


def bounds_of(X: Array, classes: tuple[Any, ...]) -> Schema:
    """A schema read off a numeric matrix, and marked as such."""
    lowers, uppers = np.nanmin(X, axis=0).astype(float), np.nanmax(X, axis=0).astype(float)
    columns = tuple(
        Numeric(f"x{position + 1}", lower, upper if upper > lower else lower + max(1.0, abs(lower)))
        for position, (lower, upper) in enumerate(zip(lowers.tolist(), uppers.tolist(), strict=True))
    )
    parts = ("bounds of every column", "the list of classes")
    return Schema(columns, classes, source="read off the private rows", public=False, from_data=parts)
