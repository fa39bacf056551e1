"""Stage 1's noisy reports: the only step of an S1 method that sees a private row."""

from dataclasses import dataclass

import numpy as np

from dpnotes.data.schema import Array, Categorical
from dpnotes.methods.base import Task
from dpnotes.methods.encoding import Encoding, category_codes
from dpnotes.privacy.local import ReportPlan, plan_reports, randomised_response, truth_rate
from dpnotes.privacy.noise import Noise


@dataclass(frozen=True, eq=False)
class Reports:
    """What leaves each person's hands.

    Attributes:
        cells: Rows x columns: a noisy number on the scale of [-1, 1], a randomised category code, or NaN
            where the cell was not chosen for reporting.
    """

    plan: ReportPlan
    cells: Array
    labels: Array


def plan_for(task: Task) -> ReportPlan:
    levels = tuple(column.levels for column in task.schema.columns if isinstance(column, Categorical))
    return plan_reports(len(task.schema.columns) - len(levels), levels, task.classes, task.epsilon, task.delta)


def collect_reports(task: Task, X: Array, y: Array, noise: Noise) -> Reports:
    """Randomise each row by itself, as `ReportPlan` derives.

    A blank reports midpoints and uniform categories, with the same noise. So does a missing number.
    """
    plan, encoding, rng = plan_for(task), Encoding(task.schema), noise.rng
    columns, blanks = len(task.schema.columns), task.rows - len(y)
    chosen = rng.permuted(np.tile(np.arange(columns) < plan.reported, (task.rows, 1)), axis=1)

    def respond(codes: Array, levels: int, epsilon: float) -> Array:
        answers = randomised_response(codes, levels, truth_rate(epsilon, levels), rng)
        return np.concatenate([answers, rng.integers(levels, size=blanks)])

    cells = np.full((task.rows, columns), np.nan, order="F")
    for position, column, _ in encoding:
        rows = chosen[:, position]
        if isinstance(column, Categorical):
            answers = respond(category_codes(column, X[:, position]), column.levels, plan.cell_epsilon)
            cells[rows, position] = answers[rows]
        else:
            scaled = np.concatenate([encoding.column(position, X[:, position])[:, 0], np.zeros(blanks)])
            cells[rows, position] = plan.numeric.add(scaled[rows], 1, noise)
    order = rng.permutation(task.rows)  # so that a blank's place at the end cannot matter
    return Reports(plan, cells[order], respond(y, task.classes, plan.label_epsilon)[order])
