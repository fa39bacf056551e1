"""Stage 1's noisy reports: how they are made, what they cost, and how they are read.

Making them is the only step of a local method that sees a private row.
"""

import math
from dataclasses import replace

import numpy as np

from dpnotes.core.methods.base import BudgetedEstimator, Task
from dpnotes.core.methods.encoding import category_codes
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.cost import Cost
from dpnotes.core.privacy.guarantee import LOCAL, Guarantee
from dpnotes.core.privacy.local import ReportPlan, local_epsilon, plan_reports, truth_rate
from dpnotes.core.schema import Array, Categorical


def shape_of(task: Task) -> tuple[int, tuple[int, ...], int]:
    """How many numbers a row has, each category's levels, and the number of classes. A number is planned as two."""
    levels = tuple(column.levels for column in task.schema.columns if isinstance(column, Categorical))
    return len(task.schema.columns) - len(levels), levels, task.classes or 2


def plan_for(task: Task) -> ReportPlan:
    return plan_reports(*shape_of(task), task.epsilon, task.delta)


class OnReports(BudgetedEstimator):
    """A local method. Its guarantee is that of one person's report.

    Attributes:
        label_noise: How the label is reported, in words.
    """

    label_noise = "randomised response"

    def plan(self, task: Task) -> Cost:
        """Gaussian noise on p numbers, each of sensitivity 1, is one query of norm √p."""
        plan, (numeric, levels, _) = plan_for(task), shape_of(task)
        if plan.numeric.norm == 1:
            return Cost(pure_epsilon=plan.label_epsilon + plan.reported * plan.cell_epsilon)
        return Cost(
            pure_epsilon=plan.label_epsilon,
            gaussian_multiplier=plan.numeric.multiplier / math.sqrt(numeric) if numeric else None,
            responses=tuple((size, plan.cell_epsilon) for size in levels),
        )

    def pricing(self, task: Task) -> str:
        plan = plan_for(task)
        noise = "Laplace noise or randomised response, plain composition"
        if plan.numeric.norm == 2:
            noise = "Gaussian noise or randomised response, priced by dp_accounting"
        return (
            f"{self.label_noise} on the label at ε = {plan.label_epsilon:.3g}; the rest on {plan.reported} of "
            f"{len(task.schema.columns)} cells a row, chosen at random: {noise}"
        )

    def between_rows(self, task: Task, plan: ReportPlan) -> float:
        """The ε between any two rows that a person may hold."""
        return local_epsilon(plan, *shape_of(task), task.delta)

    def promise(self, task: Task) -> Guarantee:
        return replace(super().promise(task), trust=LOCAL, local_epsilon=self.between_rows(task, plan_for(task)))


def noisy_cells(task: Task, X: Array, budget: Budget) -> Array:
    """Rows x columns, for `X`'s rows and then the blanks.

    A cell is a noisy number on the scale of [-1, 1], a randomised category code, or NaN if it was not chosen.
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


def collect_reports(task: Task, X: Array, y: Array, budget: Budget) -> tuple[Array, Array]:
    """The cells and classes that leave people's hands. Each row is randomised by itself, as `ReportPlan` derives."""
    plan, cells = plan_for(task), noisy_cells(task, X, budget)
    order = budget.rng.permutation(task.rows)  # so that neither a row's place, nor a blank's at the end, can matter
    labels = budget.respond("the label", y, task.classes, plan.label_epsilon, task.rows - len(y))
    return cells[order], labels[order]


class Reports:
    """`noisy_cells` as model inputs, beside the known distortion of each input, and the reported labels.

    Attributes:
        inputs: Rows x inputs, 0 where unreported.
        seen: Rows x inputs, 1 where the input's column was reported.
        truth, chance: An input that is 0 or 1, with probability p, is reported as 1 with probability
            truth x p + chance. For numbers they are 1 and 0.
        blank_mean: What a blank row reports for each input, on average.
        is_reported: Which inputs a report tells of. The flag for a missing number is not one.
        noise_variance: Of the noise on a number.
    """

    def __init__(self, task: Task, cells: Array, labels: Array) -> None:
        self.encoding, self.plan, self.cells, self.labels = task.encoding, plan_for(task), cells, labels
        width = self.encoding.width
        self.truth, self.chance, self.blank_mean = np.ones(width), np.zeros(width), np.zeros(width)
        self.inputs, self.seen = (np.zeros((len(cells), width), order="F") for _ in range(2))
        for position, column, block in self.encoding:
            rows = ~np.isnan(cells[:, position])
            self.seen[:, block] = rows[:, None]
            if isinstance(column, Categorical):
                self.inputs[rows, block] = self.encoding.column(position, cells[rows, position])
                self.truth[block] = truth_rate(self.plan.cell_epsilon, column.levels)
                self.chance[block] = (1 - self.truth[block]) / column.levels
                self.blank_mean[block] = 1 / column.levels
            else:
                self.inputs[rows, block.start] = cells[rows, position]
        self.is_reported = self.encoding.numeric | (self.blank_mean > 0)
        self.noise_variance = self.plan.numeric.deviation(1) ** 2
