"""What each named data set declares about itself."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from dpnotes.core.schema import Array, Schema


class Prepared(NamedTuple):
    """Features, labels with their schema for each class count, and what was left out."""

    X: Array
    labellings: list[tuple[Array, Schema]]
    notices: tuple[str, ...] = ()


@dataclass(frozen=True)
class NamedData:
    """A line of `DATASETS`.

    Attributes:
        loader: Takes the text after `NAME=` (empty if there is none) and valid class counts.
        default_classes: The class counts used when none are asked for.
        valid_classes: Every valid class count: the paper's, for its data and their stand-ins.
        obtain: A sentence on where to get the file. Empty for data that needs none.
    """

    loader: Callable[[str, Sequence[int]], Prepared]
    default_classes: tuple[int, ...]
    valid_classes: tuple[int, ...]
    obtain: str = ""
