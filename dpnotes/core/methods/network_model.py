"""A fitted network, and its losses with one column changed, computed only where they are asked for."""

import math

import numpy as np

from dpnotes.core.methods.encoding import Encoding
from dpnotes.core.methods.graph import Graph
from dpnotes.core.methods.models import AdditiveModel, ArrayModel, Candidates, LossesOnDemand, label_losses
from dpnotes.core.schema import Array
from dpnotes.core.tasks import CLASSIFICATION, REGRESSION

# Every piece of rows is padded to this size, so that all round the same way and equal losses stay equal.
PIECE = 512
# Singles are quicker, and enough for probabilities. A number such as a price has more digits than they hold.
NETWORK_PRECISION = {CLASSIFICATION: np.float32, REGRESSION: np.float64}


class NetworkModel(ArrayModel):
    """Dense ReLU layers. Its arrays are `weights0`, `bias0`, `weights1`, `bias1`, ..."""

    kind = "network"

    @classmethod
    def of(cls, encoding: Encoding, parameters: list[Array]) -> "NetworkModel":
        names = (f"{part}{layer}" for layer in range(len(parameters) // 2) for part in ("weights", "bias"))
        return cls(encoding, {name: array.astype(np.float32) for name, array in zip(names, parameters, strict=True)})

    @property
    def layers(self) -> list[tuple[Array, Array]]:
        return [(self.arrays[f"weights{at}"], self.arrays[f"bias{at}"]) for at in range(len(self.arrays) // 2)]

    def logits(self, X: Array) -> Array:
        (weights, bias), *later = self.layers
        signal = self.encoding(X, NETWORK_PRECISION[self.schema.task]) @ weights + bias
        for weights, bias in later:
            signal = np.maximum(signal, 0) @ weights + bias
        return signal

    def losses_on_demand(self, X: Array, y: Array, log_proba: Array, candidates: Candidates) -> LossesOnDemand:
        return VariedNetwork(self, X, y, candidates).losses

    def export(self, graph: Graph, X: str) -> str:
        signal = self.encoding.export(graph, X)
        for depth, (weights, bias) in enumerate(self.layers):
            signal = graph("Add", graph("MatMul", graph("Max", signal, 0.0) if depth else signal, weights), bias)
        return signal


def dense_model(encoding: Encoding, parameters: list[Array]) -> ArrayModel:
    """From weights and biases, layer by layer. One layer alone is logistic regression."""
    if len(parameters) > 2:
        return NetworkModel.of(encoding, parameters)
    weights, bias = (array.astype(float) for array in parameters)
    return AdditiveModel(encoding, {"bias": bias, "linear": weights, "quadratic": np.zeros_like(weights)})


class VariedNetwork:
    """Changing a column only shifts the first layer, and units that no shift can turn on are left out."""

    def __init__(self, model: NetworkModel, X: Array, y: Array, candidates: Candidates) -> None:
        (first, first_bias), (second, second_bias), *later = model.layers
        self.inputs, self.blocks, self.y = model.encoding(X, np.float32), model.encoding.blocks, y
        self.tried = {at: model.encoding.column(at, values).astype(np.float32) for at, values in candidates.items()}
        whole = self.inputs @ first + first_bias
        largest_shifts = [
            np.ptp(np.vstack([self.inputs[:, self.blocks[at]], tried]), axis=0) @ abs(first[self.blocks[at]])
            for at, tried in self.tried.items()
        ]
        on = whole.max(axis=0) + np.max(largest_shifts, axis=0) > 0
        self.whole, self.first = whole.compress(on, axis=1), first.compress(on, axis=1)
        self.later = [(second[on], second_bias), *later]
        self.unchanged = self._shifted_losses(np.arange(len(X)), slice(0), self.inputs[:, :0])
        self.silent = self._silent_rows() if later else {}

    def losses(self, position: int, rows: Array, choices: Array) -> Array:
        """The loss of each of `rows`, with the column set to the candidate that `choices` picks for that row."""
        block, losses = self.blocks[position], self.unchanged[rows]
        changes = self.tried[position][choices] - self.inputs[rows, block]
        changed = changes.any(axis=1) & ~np.isin(rows, self.silent.get(position, ()))
        losses[changed] = self._shifted_losses(rows[changed], block, changes[changed])
        return losses

    def _silent_rows(self) -> dict[int, Array]:
        """For each column, rows whose second layer stays off under every candidate, so that their loss cannot move.

        Heavy input noise leaves the paper's network like that on most rows. The bound costs two candidates' work.
        """
        weights, bias = self.later[0]
        raising, lowering = np.maximum(weights, 0), np.minimum(weights, 0)
        off = np.flatnonzero((np.maximum(self.whole, 0) @ weights + bias).max(axis=1) < 0)

        def stay_off(rows: Array, block: slice, tried: Array) -> Array:
            rest = self.whole[rows] - np.dot(self.inputs[rows, block], self.first[block])
            shifts = tried @ self.first[block]
            most = (
                np.maximum(rest + shifts.max(axis=0), 0) @ raising + np.maximum(rest + shifts.min(axis=0), 0) @ lowering
            )
            return rows[(most < -bias).all(axis=1)]

        pieces = np.array_split(off, 1 + len(off) // PIECE)
        return {
            at: np.concatenate([stay_off(rows, self.blocks[at], tried) for rows in pieces])
            for at, tried in self.tried.items()
            if len(tried) > 3
        }

    def _shifted_losses(self, rows: Array, block: slice, changes: Array) -> Array:
        *hidden, (last, last_bias) = self.later
        losses = np.empty(len(rows))
        for piece in np.resize(np.arange(len(rows)), (math.ceil(len(rows) / PIECE), PIECE)):
            signal = self.whole.take(rows[piece], axis=0)
            signal += np.dot(changes[piece], self.first[block])
            for weights, bias in hidden:
                signal = np.maximum(signal, 0) @ weights
                signal += bias
            logits = last.T @ np.maximum(signal, 0).T
            logits += last_bias[:, None]
            losses[piece] = label_losses(logits, self.y[rows[piece]])
        return losses
