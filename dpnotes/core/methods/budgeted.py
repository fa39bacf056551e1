"""What every sound method shares: it plans its noise from public facts, and draws it only through a budget."""

from dpnotes.core.methods.base import PrivateClassifier, PrivateEstimator, PrivateRegressor, Task
from dpnotes.core.methods.models import Model
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.cost import Cost
from dpnotes.core.privacy.guarantee import Guarantee
from dpnotes.core.privacy.noise import Noise
from dpnotes.core.schema import Array


class BudgetedEstimator(PrivateEstimator):
    """A subclass gives `plan` and `learn`. Its guarantee follows from the first, and the second is held to it."""

    def plan(self, task: Task) -> Cost:
        """The most that `learn` will spend, for a finite ε. A release asks before it knows `task.blanks`."""
        raise NotImplementedError

    def learn(self, task: Task, X: Array, y: Array, budget: Budget) -> Model:
        """Fit on the rows that are not blank. Divide by `task.usable`, never by their exact number."""
        raise NotImplementedError

    def pricing(self, task: Task) -> str:
        """How the plan is priced, in words."""
        if self.plan(task).is_pure:
            return "Laplace noise, plain composition"
        return "Gaussian noise, composed and priced exactly (dp_accounting)"

    def train(self, task: Task, X: Array, y: Array, noise: Noise) -> Model:
        budget = Budget(self.plan(task) if task.private else Cost(), task.epsilon, task.delta, noise)
        model = self.learn(task, X, y, budget)
        budget.settle()
        return model

    def promise(self, task: Task) -> Guarantee:
        plan = self.plan(task)
        delta = 0.0 if plan.is_pure else task.delta
        return task.guarantee(delta=delta, accountant=self.pricing(task), curve=plan.curve(task.epsilon))


class BudgetedClassifier(PrivateClassifier, BudgetedEstimator):
    """A sound method that predicts classes."""


class BudgetedRegressor(PrivateRegressor, BudgetedEstimator):
    """A sound method that predicts a number."""
