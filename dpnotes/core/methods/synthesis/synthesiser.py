"""A fitted synthesiser, which is made of noisy answers alone. Drawing rows from it costs no privacy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from dpnotes.core.methods.models import ArrayModel
from dpnotes.core.methods.trees import TreeModel
from dpnotes.core.schema import Array


class Marginal(NamedTuple):
    """One column's distribution. Its values are taken to be multiples of 1 / `scale`, as cents are of 1 / 100.

    Attributes:
        ends: Cell i holds the multiples from `ends[i]` up to `ends[i + 1]`, which it leaves out. The last end is NaN,
            and so the last cell is for a missing number.
        shares: Of the rows, in each cell.
        groups: Each cell's group, in increasing order.
    """

    scale: Array
    ends: Array
    shares: Array
    groups: Array

    @property
    def group_shares(self) -> Array:
        return np.bincount(self.groups, self.shares)

    def quantiles(self, levels: Array) -> Array:
        """The values below which these shares of the rows lie. Within a cell, they are spread evenly."""
        reached = self.shares.cumsum()
        cells = np.searchsorted(reached, levels * reached[-1], side="right").clip(max=self.shares.nonzero()[0][-1])
        left = ((reached[cells] - levels * reached[-1]) / self.shares[cells]).clip(1e-9, 1)
        return (self.ends[cells + 1] - np.ceil(left * np.diff(self.ends)[cells])) / self.scale

    def drawn_within(self, groups: Array, rng: np.random.Generator) -> Array:
        shares = self.group_shares
        return self.quantiles(shares.cumsum()[groups] - rng.random(len(groups)) * shares[groups])


Weights = dict[int, Array]  # by a parent's position: its groups x the column's groups


def chances_of(marginal: Marginal, weights: Weights, groups: Array) -> Array:
    """Rows x a column's groups: each group's share, times a weight for each parent's group in that row."""
    chances = np.tile(marginal.group_shares, (len(groups), 1))
    for parent, table in weights.items():
        chances *= table[groups[:, parent]]
    return chances / chances.sum(axis=1, keepdims=True)


def draw_from(chances: Array, rng: np.random.Generator) -> Array:
    """A position in each row of `chances`."""
    return (rng.random((len(chances), 1)) >= chances.cumsum(axis=1)[:, :-1]).sum(axis=1)


@dataclass(frozen=True, eq=False)
class Synthesiser:
    """Draws the columns one after another, each given its parents, and then the label from a model.

    Attributes:
        marginals: The columns', and last the label's. The label ties columns together like any other column, and is
            then drawn again.
        weights: By column, in the order of drawing.
        predictions: For a number, quantiles of what the labeller predicts for the drawn rows.
        correlation: For a number, that between the normal scores of the label and of its prediction.
    """

    marginals: Sequence[Marginal]
    weights: dict[int, Weights]
    labeller: ArrayModel
    predictions: Array
    correlation: Array

    def features(self, rows: int, rng: np.random.Generator) -> Array:
        groups = np.empty((rows, len(self.marginals)), np.uint8, order="F")
        for column, weights in self.weights.items():
            groups[:, column] = draw_from(chances_of(self.marginals[column], weights, groups), rng)
        return np.column_stack([own.drawn_within(groups[:, at], rng) for at, own in enumerate(self.marginals[:-1])])

    def labels(self, X: Array, rng: np.random.Generator) -> Array:
        """A class is drawn by its predicted chance. A number takes its rank from the prediction and from chance.

        So a number keeps the label's own distribution, which adding noise to a prediction would not.
        """
        from scipy.special import ndtr, ndtri  # `predict` loads this file, and is quicker without SciPy

        if self.labeller.schema.classes:
            return draw_from(np.exp(self.labeller.log_proba(X)), rng)
        predicted = self.labeller.unclipped(X)
        below, through = (np.searchsorted(self.predictions, predicted, side) for side in ("left", "right"))
        ranks = rng.uniform(below, through + 1) / (len(self.predictions) + 1)
        scores = rng.normal(self.correlation * ndtri(ranks), np.sqrt(1 - self.correlation**2))
        return self.marginals[-1].quantiles(ndtr(scores))

    def rows(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """X and y, as a `Dataset` holds them."""
        X = self.features(count, rng)
        return X, self.labels(X, rng)

    def arrays(self) -> dict[str, Array]:
        """All of it, by names that `TreesAndRows` reads back."""
        arrays = {"order": np.array([*self.weights]), "predictions": self.predictions, "correlation": self.correlation}
        arrays |= {f"labeller_{name}": array for name, array in self.labeller.arrays.items()}
        for column, weights in self.weights.items():
            arrays |= {f"column_{column}_{name}": array for name, array in self.marginals[column]._asdict().items()}
            arrays |= {f"weights_{column}_{parent}": table for parent, table in weights.items()}
        return arrays


class TreesAndRows(TreeModel):
    """Trees that were trained on synthetic rows, and the synthesiser that drew those."""

    kind = "trees-and-rows"

    def _arrays_under(self, prefix: str) -> dict[str, Array]:
        return {name.removeprefix(prefix): array for name, array in self.arrays.items() if name.startswith(prefix)}

    @property
    def synthesiser(self) -> Synthesiser:
        order = self.arrays["order"].tolist()
        return Synthesiser(
            [Marginal(**self._arrays_under(f"column_{at}_")) for at in sorted(order)],
            {at: {int(name): table for name, table in self._arrays_under(f"weights_{at}_").items()} for at in order},
            TreeModel(self.encoding, self._arrays_under("labeller_")),
            self.arrays["predictions"],
            self.arrays["correlation"],
        )

    def audit_signals(self, canaries: Array, labels: Array) -> list[Array]:
        """The synthesiser is published too, so an attacker reads the labeller and the first column's shares."""
        logits, first = self.synthesiser.labeller.logits(canaries), self.synthesiser.marginals[0]
        margins = (logits - logits.mean(axis=0))[np.arange(len(labels)), labels]
        return [margins, first.shares[cells_of(first.scale, first.ends, canaries[:, 0])]]


def cells_of(scale: Array, ends: Array, values: Array) -> Array:
    """Each value's cell, in a `Marginal` with this scale and these ends. One beyond the ends goes to the nearest."""
    multiples = np.round(values * scale)
    multiples = np.where(multiples == 0, np.sign(values), multiples)  # or a coarse scale could erase a column
    return np.where(np.isnan(values), len(ends) - 2, np.searchsorted(ends[1:-2], multiples, "right"))
