"""Stage 1's noisy reports: the only step of an S1 method that sees a private row."""

import math
from dataclasses import dataclass

import numpy as np

from dpnotes.core.methods.base import Task
from dpnotes.core.methods.encoding import category_codes
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.cost import Cost
from dpnotes.core.privacy.local import ReportPlan, plan_reports
from dpnotes.core.schema import Array, Categorical


@dataclass(frozen=True, eq=False)
class Reports:
    """What leaves each person's hands.

    Attributes:
        cells: Rows x columns: a noisy number on the scale of [-1, 1], a randomised category code, or NaN
            where the cell was not chosen for reporting.
        blanks: How many of the reports are taken to be a blank's.
    """

    plan: ReportPlan
    cells: Array
    labels: Array
    blanks: float = 0


def shape_of(task: Task) -> tuple[int, tuple[int, ...], int]:
    """How many numbers a row has, each category's levels, and the number of classes. A number is planned as two."""
    levels = tuple(column.levels for column in task.schema.columns if isinstance(column, Categorical))
    return len(task.schema.columns) - len(levels), levels, task.classes or 2


def plan_for(task: Task) -> ReportPlan:
    return plan_reports(*shape_of(task), task.epsilon, task.delta)


def cost_of_reports(task: Task) -> Cost:
    """What one person's report costs. Gaussian noise on p numbers, each of sensitivity 1, is one query of norm √p."""
    plan, (numeric, levels, _) = plan_for(task), shape_of(task)
    if plan.numeric.norm == 1:
        return Cost(pure_epsilon=plan.label_epsilon + plan.reported * plan.cell_epsilon)
    return Cost(
        pure_epsilon=plan.label_epsilon,
        gaussian_multiplier=plan.numeric.multiplier / math.sqrt(numeric) if numeric else None,
        responses=tuple((size, plan.cell_epsilon) for size in levels),
    )


def cells_in_words(task: Task) -> str:
    plan = plan_for(task)
    noise = "Laplace noise or randomised response, plain composition"
    if plan.numeric.norm == 2:
        noise = "Gaussian noise or randomised response, priced by dp_accounting"
    return f"the rest on {plan.reported} of {len(task.schema.columns)} cells a row, chosen at random: {noise}"


def noisy_cells(task: Task, X: Array, budget: Budget) -> Array:
    """As `Reports.cells`: those of `X`'s rows, then the blanks'.

    A blank reports midpoints and uniform categories, with the same noise. So does a missing number.
    """
    plan, encoding, rng = plan_for(task), task.encoding, budget.rng
    columns, blanks = len(task.schema.columns), task.rows - len(X)
    chosen = rng.permuted(np.tile(np.arange(columns) < plan.reported, (task.rows, 1)), axis=1)

    cells = np.full((task.rows, columns), np.nan, order="F")
    for position, column, _ in encoding:
        rows = chosen[:, position]
        if isinstance(column, Categorical):
            codes = category_codes(column, X[:, position])
            cells[rows, position] = budget.respond("a category", codes, column.levels, plan.cell_epsilon, blanks, rows)
        else:
            scaled = np.concatenate([encoding.column(position, X[:, position])[:, 0], np.zeros(blanks)])
            cells[rows, position] = budget.add("a number", plan.numeric, scaled[rows], 1, rows)
    return cells


def collect_reports(task: Task, X: Array, y: Array, budget: Budget) -> Reports:
    """Randomise each row by itself, as `ReportPlan` derives."""
    plan, cells = plan_for(task), noisy_cells(task, X, budget)
    order = budget.rng.permutation(task.rows)  # so that neither a row's place, nor a blank's at the end, can matter
    labels = budget.respond("the label", y, task.classes, plan.label_epsilon, task.rows - len(y))
    return Reports(plan, cells[order], labels[order], task.blanks)
