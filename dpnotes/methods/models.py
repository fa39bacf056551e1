"""Fitted models: named NumPy arrays that predict without TensorFlow."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from dpnotes.data.schema import Array
from dpnotes.methods.encoding import Encoding

Candidates = Mapping[int, Array]


def log_softmax(logits: Array) -> Array:
    """Float64 log-probabilities in which 1 - 1e-30 and 1 - 1e-40 still differ."""
    shifted = np.array(logits, dtype=float)
    top = np.arange(len(shifted)), shifted.argmax(axis=1)
    shifted -= shifted[top][:, None]
    others = _exp(shifted.copy(), -700)
    others[top] = 0
    shifted -= np.log1p(others.sum(axis=1, keepdims=True))
    return shifted


def floored(values: Array, floor: float) -> Array:
    """`maximum` in place. NumPy vectorises it against an array, but not against a scalar."""
    return np.maximum(values, np.full(values.shape[-1], floor, values.dtype), out=values)


def _exp(values: Array, floor: float) -> Array:
    """`exp` in place. It is many times slower where it underflows, so stop short of that."""
    return np.exp(floored(values, floor), out=values)


def label_losses(logits: Array, labels: Array) -> Array:
    """Cross-entropy alone, from classes x rows of logits, which it overwrites."""
    own = labels, np.arange(len(labels))
    own_logits = logits[own].astype(float)
    logits[own] = -np.inf
    rival = logits.max(axis=0)
    logits -= rival
    rivals = rival + np.log(_exp(logits, -80).sum(axis=0), dtype=float)
    return np.logaddexp(0, rivals - own_logits)


class Model:
    """What predicts, once an estimator is fitted."""

    encoding: Encoding

    def log_proba(self, X: Array) -> Array:
        raise NotImplementedError

    def column_losses(self, X: Array, y: Array, candidates: Candidates) -> Iterator[Array]:
        """For each column, every row's loss with that column set to each candidate: rows x candidates.

        This plain way predicts once a candidate. A model may override it with a quicker one.
        """
        for position, values in candidates.items():
            yield np.column_stack([-log_p[np.arange(len(y)), y] for log_p in self.varied(X, position, values)])

    def varied(self, X: Array, position: int, values: Array) -> Iterator[Array]:
        """Log-probabilities with one column set to each of `values`."""
        changed = X.astype(float)
        for value in values:
            changed[:, position] = value
            yield self.log_proba(changed)


@dataclass(frozen=True, eq=False)
class ArrayModel(Model):
    """A model that is nothing but arrays, and so can be saved without pickle."""

    kind: ClassVar[str]
    encoding: Encoding
    arrays: dict[str, Array]

    def log_proba(self, X: Array) -> Array:
        pieces = [log_softmax(self.logits(X[start : start + 4096])) for start in range(0, len(X), 4096)]
        return np.concatenate(pieces) if pieces else np.empty((0, len(self.encoding.schema.classes)))

    def logits(self, X: Array) -> Array:
        raise NotImplementedError


class AdditiveModel(ArrayModel):
    """Logits that are a sum of one term a column: Naive Bayes, or logistic regression.

    Its arrays are `bias` (classes), and `linear` and `quadratic` (inputs x classes).
    """

    kind = "additive"

    def _terms(self, inputs: Array, block: slice = slice(None)) -> Array:
        both = np.concatenate([self.arrays["linear"][block], self.arrays["quadratic"][block]])
        return np.concatenate([inputs, inputs * inputs], axis=1, dtype=float) @ both

    def logits(self, X: Array) -> Array:
        return self._terms(self.encoding(X)) + self.arrays["bias"]

    def column_losses(self, X: Array, y: Array, candidates: Candidates) -> Iterator[Array]:
        """Changing a column changes one term, so the sum over classes is a matrix product."""
        pieces = [slice(start, start + 1024) for start in range(0, len(X), 1024)]
        logits = [self.logits(X[rows]) for rows in pieces]
        for position, values in candidates.items():
            block, own = self.encoding.blocks[position], self.encoding.column(position, X[:, position])
            tried = self._terms(self.encoding.column(position, values), block)
            yield np.concatenate(
                [
                    _losses_of_sums(whole - self._terms(own[rows], block), tried, y[rows])
                    for rows, whole in zip(pieces, logits, strict=True)
                ]
            )


def _losses_of_sums(rest: Array, tried: Array, labels: Array) -> Array:
    """The loss of logits `rest[row] + tried[candidate]`, for every row and candidate."""
    own = np.arange(len(rest)), labels
    own_rest = rest[own]
    rest[own] = -np.inf
    rest_top, tried_top = rest.max(axis=1, keepdims=True), tried.max(axis=1, keepdims=True)
    weights = _exp(rest - rest_top, -340)
    weights[own] = 0
    sums = weights @ _exp(tried - tried_top, -340).T
    losses = np.logaddexp(0, np.log(sums) + rest_top + tried_top.T - own_rest[:, None] - tried.T[labels])
    rest[own] = own_rest
    # Where the two factors peak at different classes, the product is lost to the floor: add logits instead.
    rows, columns = np.nonzero(sums < 1e-130)
    losses[rows, columns] = label_losses((rest[rows] + tried[columns]).T, labels[rows])
    return losses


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
        signal = self.encoding(X, np.float32) @ weights + bias
        for weights, bias in later:
            signal = floored(signal, 0) @ weights + bias
        return signal


def dense_model(encoding: Encoding, parameters: list[Array]) -> ArrayModel:
    """From weights and biases, layer by layer. One layer alone is logistic regression."""
    if len(parameters) > 2:
        return NetworkModel.of(encoding, parameters)
    weights, bias = (array.astype(float) for array in parameters)
    return AdditiveModel(encoding, {"bias": bias, "linear": weights, "quadratic": np.zeros_like(weights)})
