"""Fitted models: named NumPy arrays that predict without TensorFlow."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from dpnotes.core.methods.encoding import Encoding
from dpnotes.core.methods.graph import Graph
from dpnotes.core.schema import Array, Categorical, Schema
from dpnotes.messages import InputError

Candidates = Mapping[int, Array]  # the values to try, by a column's position
# From a column's position, some rows, and which candidate to try in each, to those rows' losses.
LossesOnDemand = Callable[[int, Array, Array], Array]


def pieces_of(rows: int, size: int = 4096) -> list[slice]:
    """Slices that cover so many rows, `size` at a time. Even for no rows there is one."""
    return [slice(start, start + size) for start in range(0, rows or 1, size)]


def log_softmax(logits: Array) -> Array:
    """Float64 log-probabilities in which 1 - 1e-30 and 1 - 1e-40 still differ."""
    shifted = np.array(logits, dtype=float)
    top = np.arange(len(shifted)), shifted.argmax(axis=1)
    shifted -= shifted[top][:, None]
    others = _exp(shifted.copy(), -700)
    others[top] = 0
    shifted -= np.log1p(others.sum(axis=1, keepdims=True))
    return shifted


def _exp(values: Array, floor: float) -> Array:
    """`exp` in place. It is many times slower where it underflows, so stop short of that."""
    return np.exp(np.maximum(values, floor, out=values), out=values)


def label_losses(logits: Array, labels: Array) -> Array:
    """Cross-entropy alone, from classes x rows of logits, which it overwrites."""
    own = labels, np.arange(len(labels))
    own_logits = logits[own].astype(float)
    logits[own] = -np.inf
    rival = logits.max(axis=0)
    logits -= rival
    rivals = rival + np.log(_exp(logits, -80).sum(axis=0), dtype=float)
    return np.logaddexp(0, rivals - own_logits)


@dataclass(frozen=True)
class Term:
    """What one column adds to the logits, in a model that is a sum over its columns.

    Attributes:
        levels: Levels x outputs. A category has a level for each code. A number has one, for a missing value.
        starts: Where each range of a number begins, in increasing order from -inf. A category has none.
        coefficients: Powers x ranges x outputs. In a range, the term is a polynomial in the distance from its start.
    """

    levels: Array
    starts: Array
    coefficients: Array

    @classmethod
    def of_category(cls, levels: Array) -> "Term":
        return cls(levels, np.empty(0), np.empty((1, 0, levels.shape[1])))

    def at(self, numbers: Array) -> Array:
        """Numbers x outputs."""
        ranges = np.searchsorted(self.starts, numbers, side="right") - 1
        distances = np.where(ranges > 0, numbers - self.starts[ranges], 0)
        return np.polynomial.polynomial.polyval(distances[:, None], self.coefficients[:, ranges], tensor=False)


class Model:
    """What predicts, once an estimator is fitted."""

    encoding: Encoding

    @cached_property
    def schema(self) -> Schema:
        return self.encoding.schema

    def log_proba(self, X: Array) -> Array:
        """Rows x classes, where the outcome is a class."""
        raise NotImplementedError

    def numbers(self, X: Array) -> Array:
        """One for each row, where the outcome is a number."""
        raise NotImplementedError

    def column_losses(self, X: Array, y: Array, log_proba: Array, candidates: Candidates) -> Iterator[Array]:
        """For each column, every row's loss with that column set to each candidate: rows x candidates.

        `log_proba` is for `X` as it is. This plain way predicts once a candidate.
        A model may override it with a quicker one.
        """
        for position, values in candidates.items():
            yield np.column_stack([-log_p[np.arange(len(y)), y] for log_p in self.varied(X, position, values)])

    def losses_on_demand(self, X: Array, y: Array, log_proba: Array, candidates: Candidates) -> LossesOnDemand | None:
        """Offered by a model whose losses are dear, so that an attack can ask only for those that it needs.

        `log_proba` can serve it as the logits, since a loss ignores what a row's logits have in common.
        """
        return None

    def varied(self, X: Array, position: int, values: Array) -> Iterator[Array]:
        """Log-probabilities with one column set to each of `values`."""
        changed = X.astype(float)
        for value in values:
            changed[:, position] = value
            yield self.log_proba(changed)

    def audit_signals(self, canaries: Array, labels: Array) -> list[Array]:
        """Numbers about each canary row that an audit can read off the parameters. They make it stronger."""
        return []

    def unclipped(self, X: Array) -> Array:
        """`numbers` before they are clipped to the label's bounds, where the model shows that."""
        return self.numbers(X)


@dataclass(frozen=True, eq=False)
class ArrayModel(Model):
    """A model that is nothing but arrays, and so can be saved without pickle.

    A subclass names its `kind`, which a model's folder records and by which `kinds` finds the class again.
    """

    kinds: ClassVar[dict[str, type["ArrayModel"]]] = {}
    kind: ClassVar[str]
    summed: ClassVar[tuple[str, ...]]  # for `rescaled`: the arrays in which the logits are linear
    encoding: Encoding
    arrays: dict[str, Array]

    def __init_subclass__(cls) -> None:
        if "kind" in vars(cls):
            ArrayModel.kinds[cls.kind] = cls

    def log_proba(self, X: Array) -> Array:
        return np.concatenate([log_softmax(self.logits(X[rows])) for rows in pieces_of(len(X))])

    def numbers(self, X: Array) -> Array:
        return self.schema.target.clip(np.concatenate([self.unclipped(X[rows]) for rows in pieces_of(len(X))]))

    def logits(self, X: Array) -> Array:
        """Rows x classes. For a number there is one column: the prediction, before it is clipped to its bounds."""
        raise NotImplementedError

    def unclipped(self, X: Array) -> Array:
        return self.logits(X)[:, 0]

    def rescaled(self, factor: float, shift: float | Array) -> Self:
        """The model whose logits are `factor` times these, plus `shift`. It exports as any other does."""
        arrays = self.arrays | {name: factor * self.arrays[name] for name in self.summed}
        return type(self)(self.encoding, arrays | {"bias": arrays["bias"] + shift})

    def cuts(self, position: int) -> Array | None:
        """The values of a number at which the logits can jump. None if they change smoothly."""
        return None

    def export(self, graph: Graph, X: str) -> str:
        """Write `logits` into `graph`. In `X`, every category has a valid code, and no number is infinite."""
        raise InputError(
            f"A model of kind {self.kind!r} cannot be exported to ONNX, since {type(self).__name__} has no `export` "
            "method. dpnotes.load and `dpnotes predict` can still use it."
        )

    def terms(self) -> list[Term] | None:
        """One for each column, if the logits are just their sum and `bias`."""
        return None


class AdditiveModel(ArrayModel):
    """Logits that are a sum of one term a column: Naive Bayes, or logistic or linear regression.

    Its arrays are `bias` (classes), and `linear` and `quadratic` (inputs x classes).
    """

    kind = "additive"
    summed = ("linear", "quadratic", "bias")

    def _terms(self, inputs: Array, block: slice = slice(None)) -> Array:
        both = np.concatenate([self.arrays["linear"][block], self.arrays["quadratic"][block]])
        return np.concatenate([inputs, inputs * inputs], axis=1, dtype=float) @ both

    def logits(self, X: Array) -> Array:
        return self._terms(self.encoding(X)) + self.arrays["bias"]

    def export(self, graph: Graph, X: str) -> str:
        inputs = self.encoding.export(graph, X)
        logits = graph("Add", graph("MatMul", inputs, self.arrays["linear"]), self.arrays["bias"])
        if not self.arrays["quadratic"].any():
            return logits
        return graph("Add", logits, graph("MatMul", graph("Mul", inputs, inputs), self.arrays["quadratic"]))

    def terms(self) -> list[Term]:
        return [self._term(position) for position in range(len(self.encoding.blocks))]

    def _term(self, position: int) -> Term:
        """A number's term is a line or a parabola between its bounds, and is flat beyond them."""
        column, block = self.schema.columns[position], self.encoding.blocks[position]
        if isinstance(column, Categorical):
            return Term.of_category(self._terms(self.encoding.column(position, np.arange(column.levels)), block))
        inputs = self.encoding.column(position, np.array([column.lower, column.upper, np.nan]))
        lowest, highest, missing = self._terms(inputs, block)
        linear, quadratic = self.arrays["linear"][block.start], self.arrays["quadratic"][block.start]
        first, per_unit = inputs[0, 0], (inputs[1, 0] - inputs[0, 0]) / column.width
        coefficients = np.zeros((3, 3, len(linear)))
        coefficients[0] = lowest, lowest, highest
        coefficients[1:, 1] = (linear + 2 * quadratic * first) * per_unit, quadratic * per_unit * per_unit
        return Term(missing[None], np.array([-np.inf, column.lower, column.upper]), coefficients)

    def column_losses(self, X: Array, y: Array, log_proba: Array, candidates: Candidates) -> Iterator[Array]:
        """Changing a column changes one term, so the sum over classes is a matrix product.

        Log-probabilities serve as the logits, since a loss ignores what a row's logits have in common.
        """
        for position, values in candidates.items():
            block, own = self.encoding.blocks[position], self.encoding.column(position, X[:, position])
            tried = self._terms(self.encoding.column(position, values), block)
            yield _losses_of_sums(log_proba - self._terms(own, block), tried, y)

    def audit_signals(self, canaries: Array, labels: Array) -> list[Array]:
        """For Naive Bayes, these undo the logits to give back each class's noisy prior, mean and variance."""
        inputs = self.encoding(canaries).argmax(axis=1)
        linear, quadratic, bias = (self.arrays[name] for name in ("linear", "quadratic", "bias"))
        tables = [linear, np.broadcast_to(bias, linear.shape)]
        if quadratic.all():
            variances = -0.5 / quadratic
            means = linear * variances
            tables = [means, variances, bias + (means * linear + np.log(np.abs(variances))) / 2]
        return [read for table in tables for read in (table[inputs, labels], table[inputs].mean(axis=1))]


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
