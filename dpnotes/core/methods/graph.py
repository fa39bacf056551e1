"""A model's arithmetic as ONNX operators. Writing it down needs no ONNX library."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dpnotes.core.schema import Array

_ONNX_TYPES = {float: 11, int: 7}  # TensorProto.DOUBLE and INT64
# The most values that `sum_of_rows` holds at once for a row. Without a limit, it would be trees x classes.
VALUES_AT_ONCE = 512


class Graph:
    """`graph("Add", a, 1.0)` notes one operator, and returns its result's name.

    An operand is an earlier result's name, or a constant. All numbers are doubles or 64-bit integers: with singles,
    a value could fall on the wrong side of a split, and Naive Bayes' large logits would lose their differences.
    """

    def __init__(self, taken: Sequence[str]) -> None:
        """No name that it makes will be one of `taken`."""
        self.nodes: list[tuple[str, list[str], str, dict[str, Any]]] = []
        self.constants: dict[str, Array] = {}
        self._prefix = "_" * (1 + max(len(name) - len(name.lstrip("_")) for name in taken))

    def __call__(self, operator: str, *operands: Any, **attributes: Any) -> str:
        inputs = [operand if isinstance(operand, str) else self._constant(operand) for operand in operands]
        result = f"{self._prefix}{operator}{len(self.nodes)}"
        self.nodes.append((operator, inputs, result, attributes))
        return result

    def _constant(self, value: Any) -> str:
        name, array = f"{self._prefix}constant{len(self.constants)}", np.asarray(value)
        self.constants[name] = array.astype({"f": np.float64, "b": np.bool_}.get(array.dtype.kind, np.int64))
        return name

    def cast(self, value: str, to: type) -> str:
        return self("Cast", value, to=_ONNX_TYPES[to])

    def columns(self, matrix: str, positions: Any) -> str:
        return self("Gather", matrix, positions, axis=1)

    def look_up(self, tables: Array, positions: str) -> str:
        """`tables[j, positions[i, j]]`, for every i and j."""
        return self("Gather", tables.ravel(), self("Add", positions, np.arange(len(tables)) * tables.shape[1]))

    def sum_of_rows(self, total: Any, tables: Sequence[Array] | Array, positions: str) -> str:
        """`total`, plus the sum over j of row `positions[i, j]` of `tables[j]`, for every i."""
        step = max(1, VALUES_AT_ONCE // tables[0].shape[1])
        for first in range(0, len(tables), step):
            some = tables[first : first + step]
            offsets = np.cumsum([0, *map(len, some)])[:-1]
            rows = self("Add", self.columns(positions, first + np.arange(len(some))), offsets)
            total = self("Add", total, self("ReduceSum", self("Gather", np.concatenate(some), rows), [1], keepdims=0))
        return total
