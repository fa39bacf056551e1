"""A table's public domain (`Schema`), and its rows in the form that every method and attack reads (`Dataset`)."""

import hashlib
import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dpnotes.core.tasks import CLASSIFICATION, REGRESSION
from dpnotes.messages import InputError, quote, unknown_name

Array = NDArray[Any]
Figures = dict[str, Any]  # what an attack or a measure found, by name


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
        if not (math.isfinite(self.width) and self.lower < self.upper):
            raise InputError(
                f"Column {quote(self.name)} needs finite bounds with lower < upper, not {self.lower} and {self.upper}."
            )

    @property
    def width(self) -> float:
        return self.upper - self.lower

    def clip(self, values: Array) -> Array:
        return np.clip(values, self.lower, self.upper)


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
            raise InputError(f"Column {quote(self.name)} lists a category twice.")
        if self.levels < 2:
            raise InputError(f"Closed column {quote(self.name)} needs at least two categories.")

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
Outcome = tuple[Any, ...] | Numeric


@dataclass(frozen=True)
class Schema:
    """What may be known about a table without reading it.

    Attributes:
        columns: The features, in the order of the matrix that methods receive.
        classes: Every value that the label may take. Empty when the label is a number.
        label: The label's name.
        source: Where the schema came from, as a phrase that guarantees print.
        public: False for a draft, which was read off the private rows.
        from_data: The parts that were read off the private rows and not replaced since, such as
            "bounds of 'age'". No guarantee covers them.
        unit: What one row stands for: "row", or "person" when no two are the same person's.
        outcome: What is predicted: the classes, or a bounded number. For regression, leave out `classes` and give
            `outcome=Numeric("price", 0, 1e6)`, which also names the label. Labels are clipped to its bounds.
    """

    columns: tuple[Column, ...]
    classes: tuple[Any, ...] = ()
    label: str = "label"
    source: str = "given by the caller; not checked to be independent of the private rows"
    public: bool = True
    from_data: tuple[str, ...] = ()
    unit: str = "row"
    outcome: Outcome = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "columns", tuple(self.columns))
        object.__setattr__(self, "classes", tuple(self.classes))
        if isinstance(self.outcome, Numeric):
            if self.classes:
                raise InputError("A schema takes `classes`, or a number as its `outcome`, but not both.")
            object.__setattr__(self, "label", self.outcome.name)
        else:
            object.__setattr__(self, "classes", self.classes or tuple(self.outcome))
            object.__setattr__(self, "outcome", self.classes)
        if not self.columns:
            raise InputError("A schema needs at least one column besides the label.")
        if len({*self.names, self.label}) <= len(self.columns):
            raise InputError("A schema's columns and its label need distinct names.")
        if self.task == CLASSIFICATION and len(self.classes) < 2:
            raise InputError(f"Label {quote(self.label)} has one class or none; a classifier needs two or more.")
        if len(set(self.classes)) < len(self.classes):
            raise InputError(f"Label {quote(self.label)} lists a class twice.")

    @property
    def task(self) -> str:
        """The key by which a loss, the measures and the attacks' signal are looked up."""
        return REGRESSION if isinstance(self.outcome, Numeric) else CLASSIFICATION

    @property
    def target(self) -> Numeric:
        """The outcome, for code that only regression reaches."""
        assert isinstance(self.outcome, Numeric)
        return self.outcome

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


def range_of(name: str, values: Array) -> Numeric:
    lower, upper = float(np.nanmin(values)), float(np.nanmax(values))
    return Numeric(name, lower, upper if upper > lower else lower + max(1.0, abs(lower)))


def bounds_of(X: Array, outcome: Outcome) -> Schema:
    """A schema read off a numeric matrix, and marked as such."""
    columns = tuple(range_of(f"x{position + 1}", values) for position, values in enumerate(X.T))
    parts = ("bounds of every column", "bounds of the label" if isinstance(outcome, Numeric) else "the list of classes")
    return Schema(columns, outcome=outcome, source="read off the private rows", public=False, from_data=parts)


@dataclass(frozen=True, eq=False)
class AllRows:
    """Every row of the people of whom a `Dataset` holds one row each. `X` and `y` are encoded as its own are.

    Attributes:
        person: For each row, the position in the `Dataset` of its person's one row.
    """

    X: Array
    y: Array
    person: Array

    def of(self, people: Array) -> "AllRows":
        """Those of the people at these positions. A person is kept whole, or not at all."""
        is_kept = np.isin(self.person, people)
        return AllRows(self.X[is_kept], self.y[is_kept], self.person[is_kept])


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
    # Not public. If a column named each row's person, `X` has one row of each, and this has them all.
    all_rows: AllRows | None = None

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
    def all_rows_fingerprint(self) -> str:
        """A checksum of `all_rows`, and of whose each is. Empty if there are none."""
        if not (rows := self.all_rows):
            return ""
        encoded = Dataset(self.name, rows.X, rows.y, self.schema).fingerprint
        return hashlib.sha256(encoded.encode() + rows.person.astype("<i8").tobytes()).hexdigest()

    @property
    def classes(self) -> int:
        """How many there are: 0 for regression."""
        return len(self.schema.classes)
