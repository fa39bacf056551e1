"""Columns to model inputs, by the schema alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np

from dpnotes.core.methods.graph import Graph
from dpnotes.core.schema import Array, Categorical, Column, Numeric, Schema


@dataclass(frozen=True)
class Encoding:
    """Each column becomes a block of inputs whose L1 norm, and so L2 norm, is at most 1.

    A number is clipped to its bounds and scaled to [-1, 1]. A missing one is 0, with a flag in a second
    input. A category is one-hot, or a single bit when it has two levels.

    Attributes:
        plain: Scale numbers to [0, 1] and keep no flags, as the paper's methods and most libraries expect.
    """

    schema: Schema
    plain: bool = False

    def _width(self, column: Column) -> int:
        if isinstance(column, Numeric):
            return 1 if column.closed or self.plain else 2
        return 1 if column.levels == 2 else column.levels

    @cached_property
    def blocks(self) -> list[slice]:
        ends = accumulate(map(self._width, self.schema.columns), initial=0)
        return [slice(*pair) for pair in pairwise(ends)]

    @property
    def width(self) -> int:
        return self.blocks[-1].stop

    @cached_property
    def numeric(self) -> Array:
        """Which inputs are numbers. The others are 0 or 1."""
        return np.isin(range(self.width), [block.start for _, column, block in self if isinstance(column, Numeric)])

    @cached_property
    def bits(self) -> Array:
        """Which inputs are a yes or no by themselves, rather than one level of several."""
        last = [block.stop - 1 for _, column, block in self if self._width(column) <= 2]
        return np.isin(range(self.width), last) & ~self.numeric

    @cached_property
    def categorical(self) -> Array:
        """Which columns are categories."""
        return np.array([isinstance(column, Categorical) for column in self.schema.columns])

    @cached_property
    def bounds(self) -> Array:
        """Every column's lower bound, and every column's upper. A category's are 0 and 1, and mean nothing."""
        pairs = [(each.lower, each.upper) if isinstance(each, Numeric) else (0, 1) for each in self.schema.columns]
        return np.array(pairs, dtype=float).T

    def __iter__(self) -> Iterator[tuple[int, Column, slice]]:
        return zip(range(len(self.blocks)), self.schema.columns, self.blocks, strict=True)

    def column(self, position: int, values: Array) -> Array:
        """One column's block, for each of `values`."""
        column = self.schema.columns[position]
        width = self._width(column)
        values = np.asarray(values, dtype=float)
        if isinstance(column, Categorical):
            return category_codes(column, values)[:, None] == np.arange(column.levels)[-width:]
        missing = np.isnan(values)
        unit = (column.clip(values) - column.lower) / column.width
        unit[missing] = 0.5
        scaled = unit if self.plain else 2 * unit - 1
        return scaled[:, None] if width == 1 else np.column_stack([scaled, missing])

    def __call__(self, X: Array, dtype: type = np.float64) -> Array:
        inputs: Array = np.empty((len(X), self.width), dtype=dtype)
        for position, _, block in self:
            inputs[:, block] = self.column(position, X[:, position])
        return inputs

    def export_scaled(self, graph: Graph, X: str) -> str:
        """Rows x columns: each number's first input. What it holds for a category means nothing."""
        lower, upper = self.bounds
        unit = graph("Div", graph("Sub", graph("Min", graph("Max", X, lower), upper), lower), upper - lower)
        unit = graph("Where", graph("IsNaN", X), 0.5, unit)
        return unit if self.plain else graph("Sub", graph("Mul", unit, 2.0), 1.0)

    def export(self, graph: Graph, X: str) -> str:
        """Rows x inputs, as a call gives. An input that is no number tests one column for one code."""
        owners, tested = np.empty(self.width, int), np.ones(self.width)
        for position, column, block in self:
            owners[block] = position
            if isinstance(column, Categorical):
                tested[block] = np.arange(column.levels)[-self._width(column) :]
        codes = graph("Where", self.categorical, X, graph.cast(graph("IsNaN", X), float))
        flags = graph.cast(graph("Equal", graph.columns(codes, owners), tested), float)
        return graph("Where", self.numeric, graph.columns(self.export_scaled(graph, X), owners), flags)


def category_codes(column: Categorical, values: Array) -> Array:
    """Valid codes, whatever came in. A closed column has no spare code, so takes its first."""
    known = (values >= 0) & (values < column.levels) & (values == np.floor(values))
    spare = 0 if column.closed else np.where(np.isnan(values), column.missing_code, column.unknown_code)
    return np.where(known, values, spare).astype(np.intp)
