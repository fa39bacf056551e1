"""Stage 1: each row is randomised by itself, and an ordinary model learns from the reports."""

import math
from dataclasses import replace

from dpnotes.core.methods import dense
from dpnotes.core.methods.base import Task
from dpnotes.core.methods.budgeted import BudgetedClassifier
from dpnotes.core.methods.denoising import ReportReader
from dpnotes.core.methods.models import Model
from dpnotes.core.methods.reports import cells_in_words, collect_reports, cost_of_reports, plan_for, shape_of
from dpnotes.core.methods.s3_naive_bayes import class_statistics
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.cost import Cost
from dpnotes.core.privacy.guarantee import LOCAL, Guarantee
from dpnotes.core.privacy.local import local_epsilon
from dpnotes.core.schema import Array

# Several draws of each row keep a learner from fitting the chance in any one.
DRAWN_CELLS, MOST_COPIES = 10_000_000, 10


class S1NaiveBayes(BudgetedClassifier):
    """Naive Bayes from noisy reports. `ReportPlan` derives their sensitivity."""

    audit_plan = ("lone-row", 9000)

    def plan(self, task: Task) -> Cost:
        return cost_of_reports(task)

    def learn(self, task: Task, X: Array, y: Array, budget: Budget) -> Model:
        if not task.private:
            return class_statistics(task, X, y, budget).model()
        return ReportReader(task.schema, collect_reports(task, X, y, budget)).class_statistics().model()

    def pricing(self, task: Task) -> str:
        return f"randomised response on the label at ε = {plan_for(task).label_epsilon:.3g}; {cells_in_words(task)}"

    def promise(self, task: Task) -> Guarantee:
        between_rows = local_epsilon(plan_for(task), *shape_of(task), task.delta)
        return replace(super().promise(task), trust=LOCAL, local_epsilon=between_rows)


class S1Network(S1NaiveBayes):
    """The network of `S2Network`, trained without noise on rows drawn from the reports' posterior."""

    hidden = dense.NETWORK
    audit_plan = ("lone-row", 1500)

    def learn(self, task: Task, X: Array, y: Array, budget: Budget) -> Model:
        if task.private:
            copies = min(MOST_COPIES, math.ceil(DRAWN_CELLS / (task.rows * len(task.schema.columns))))
            X, y = ReportReader(task.schema, collect_reports(task, X, y, budget)).plausible_rows(copies, budget.rng)
        return dense.fit_ordinary(task, X, y, budget.rng, self.hidden)


class S1LogisticRegression(S1Network):
    """Logistic regression, trained as `S1Network` is."""

    hidden = dense.LOGISTIC
    audit_plan = ("lone-row", 2400)
