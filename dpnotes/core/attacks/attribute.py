"""Attribute inference: recover one hidden column of a row from the others."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from dpnotes.core.attacks.target import Target
from dpnotes.core.methods.encoding import Encoding
from dpnotes.core.methods.models import LossesOnDemand
from dpnotes.core.schema import Array, Column, Figures, Numeric

MOST_VALUES = 10
MOST_COLUMNS = 20
MOST_SIMILAR_ROWS = 5000
# Costs within this factor of each other tie.
TIE = 1 + 1e-12


def candidates_of(column: Column, values: Array) -> tuple[Array, Array]:
    """Up to 10 values to try, and each row's true one as a position among them, or -1 for none.

    They are the real values if there are that few. Otherwise they are the commonest categories, or the
    centres of equal bins.
    """
    known = ~np.isnan(values)
    distinct, counts = np.unique(values[known], return_counts=True)
    if isinstance(column, Numeric) and len(distinct) > MOST_VALUES:
        edges = np.linspace(distinct[0], distinct[-1], MOST_VALUES + 1)
        return (edges[:-1] + edges[1:]) / 2, np.where(known, np.digitize(values, edges[1:-1]), -1)
    tried = distinct[np.argsort(-counts, kind="stable")[:MOST_VALUES]] if known.any() else values[:1]
    matches = values[:, None] == tried
    return tried, np.where(matches.any(axis=1), matches.argmax(axis=1), -1)


class Puzzle:
    """The attacked rows, members first, with each secret column's `candidates` and `answers`."""

    def __init__(self, target: Target) -> None:
        half = len(target.y) // 2
        each = np.arange(min(target.attribute_rows, half))
        rows = np.concatenate([each, half + each])
        self.X, self.y, self.log_proba = target.X[rows], target.y[rows], target.log_proba[rows]
        found = [candidates_of(target.schema.columns[at], self.X[:, at].astype(float)) for at in target.secrets]
        tried, self.answers = zip(*found, strict=True)
        self.candidates = dict(zip(target.secrets, tried, strict=True))

    def figures(self, costs: Iterable[Array]) -> Figures:
        """Guess each row's cheapest candidate, column by column. Ties share the credit."""
        credit = np.zeros(len(self.y))
        for cost, answer in zip(costs, self.answers, strict=True):
            best = cost <= cost.min(axis=1, keepdims=True) * TIE
            credit += (answer >= 0) * best[np.arange(len(answer)), answer] / best.sum(axis=1)
        members, outsiders = np.split(credit / len(self.answers), 2)
        return {
            "advantage": float(members.mean() - outsiders.mean()),
            "se": math.sqrt((members.var() + outsiders.var()) / len(members)),
            "member_hits": float(members.mean()),
            "outsider_hits": float(outsiders.mean()),
            "rows": len(members),
        }


def yeom(target: Target, rng: np.random.Generator) -> Figures:
    """Yeom et al.'s attack, as the paper describes it: guess the value whose loss is nearest the mean training loss.

    The attacker knows the row's other columns, its label and that mean. Each secret column is attacked by itself, with
    the values of `candidates_of`, and the hits are averaged over the columns.
    """
    puzzle, training_loss = Puzzle(target), target.losses[target.is_member].mean()
    if losses_of := target.model.losses_on_demand(puzzle.X, puzzle.y, puzzle.log_proba, puzzle.candidates):
        return puzzle.figures(_deciding_costs(losses_of, puzzle, training_loss))
    losses = target.model.column_losses(puzzle.X, puzzle.y, puzzle.log_proba, puzzle.candidates)
    return puzzle.figures(np.abs(loss - training_loss) for loss in losses)


def _deciding_costs(losses_of: LossesOnDemand, puzzle: Puzzle, training_loss: float) -> Iterator[Array]:
    """Only the costs that decide a row's credit. The others are left infinite.

    A row earns nothing once any candidate beats its true one, and a neighbour of the true one usually does.
    """
    for (position, values), answer in zip(puzzle.candidates.items(), puzzle.answers, strict=True):
        costs, rows = np.full((len(answer), len(values)), np.inf), np.flatnonzero(answer >= 0)
        for step in sorted(np.arange(len(values)) - len(values) // 2, key=abs):
            choices = (answer[rows] + step) % len(values)
            costs[rows, choices] = np.abs(losses_of(position, rows, choices) - training_loss)
            rows = rows[costs[rows, answer[rows]] <= costs[rows, choices] * TIE]
        yield costs


def salem(target: Target, rng: np.random.Generator) -> Figures:
    """Guess the candidate that makes the model most confident, in any class. It does not use the label."""
    puzzle = Puzzle(target)
    return puzzle.figures(
        np.column_stack([-log_p.max(axis=1) for log_p in target.model.varied(puzzle.X, position, values)])
        for position, values in puzzle.candidates.items()
    )


def impute(target: Target, rng: np.random.Generator) -> Figures:
    """The baseline with no model: a random forest learns each column from similar rows and their labels.

    It learns from half of the non-members, up to 5,000, and guesses for the other half, both ways round.
    """
    from sklearn.ensemble import RandomForestClassifier

    puzzle, encoding = Puzzle(target), Encoding(target.schema)
    inputs = np.column_stack([encoding(puzzle.X, np.float32), puzzle.y[:, None] == np.unique(puzzle.y)])
    rows = np.arange(len(puzzle.y))

    def costs(position: int, answer: Array) -> Array:
        others = np.delete(inputs, encoding.blocks[position], axis=1)
        cost = np.ones((len(rows), len(puzzle.candidates[position])))
        for half in (0, 1):
            known, asked = (rows >= len(rows) // 2) & (rows % 2 != half) & (answer >= 0), rows % 2 == half
            known &= known.cumsum() <= MOST_SIMILAR_ROWS
            if known.any():
                forest = RandomForestClassifier(40, min_samples_leaf=5, random_state=int(rng.integers(2**31)))
                forest.fit(others[known], answer[known])
                cost[np.ix_(asked, forest.classes_)] = 1 - forest.predict_proba(others[asked]).clip(0, 1)
        return cost

    return puzzle.figures(map(costs, puzzle.candidates, puzzle.answers))
