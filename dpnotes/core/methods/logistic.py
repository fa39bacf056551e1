"""Stage 3 for logistic regression: noise on the fitted weights."""

import math

import numpy as np
from scipy.optimize import minimize

from dpnotes.checks import checked_epsilon
from dpnotes.core.methods.base import BudgetedClassifier, Task
from dpnotes.core.methods.models import Model, log_softmax
from dpnotes.core.methods.naive_bayes import noisy_class_counts
from dpnotes.core.methods.network_model import dense_model
from dpnotes.core.methods.networks import LOGISTIC, fit_ordinary
from dpnotes.core.methods.scaling import private_scaling
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.schema import Array

SCALING_SHARE, COUNT_SHARE, WEIGHT_SHARE = 0.08, 0.04, 0.88
INTERCEPT_INPUT = 0.3
# The optimiser may stop once the gradient is this fraction of the most that one row can add to it.
TOLERANCE = 0.005
PENALTY = 4.0


class S3LogisticRegression(BudgetedClassifier):
    """Regularised multinomial logistic regression with output perturbation.

    It minimises J(W) = the sum of the rows' losses + λ |W|² / 2, on rows clipped to length 1, with logits
    offset by the noisy class shares. A row's gradient is x (p - e)ᵀ, of norm at most L = √2, and a blank has
    none. J is λ-strongly convex, so blanking a row moves its minimum by at most L / λ. The optimiser stops
    only where |∇J| ≤ τ, within τ / λ of the minimum, on either table. So the L2 sensitivity is
    (L + 2τ) / λ, and the L1 sensitivity at most √(number of weights) times that.
    """

    audit_plan = ("crowd", 1500)

    def needed_extra(self) -> str | None:
        """Only without privacy, where it is the logistic regression that every stage shares."""
        return "tensorflow" if math.isinf(checked_epsilon(self.epsilon)) else None

    def mechanism(self, task: Task) -> Mechanism:
        return task.mechanism(_l1_over_l2(task), WEIGHT_SHARE)

    def learn(self, task: Task, X: Array, y: Array, budget: Budget) -> Model:
        if not task.private:
            return fit_ordinary(task, X, y, budget.rng, LOGISTIC)
        encoding, mechanism = task.encoding, self.mechanism(task)
        inputs = encoding(X)
        scaling = private_scaling(encoding, inputs, task.usable, mechanism.part(SCALING_SHARE), budget).resized(1)
        offsets = np.log(noisy_class_counts(task, y, mechanism.part(COUNT_SHARE), budget))
        rows = np.column_stack([scaling(inputs), np.full(len(y), INTERCEPT_INPUT)])
        rows /= np.maximum(1, np.linalg.norm(rows, axis=1, keepdims=True))

        part = mechanism.part(WEIGHT_SHARE)
        unit_sensitivity = math.sqrt(2) * (1 + 2 * TOLERANCE) * (_l1_over_l2(task) if part.norm == 1 else 1)
        # In proportion to the noise, so that the noise on a logit stays the same at every budget.
        penalty = max(PENALTY * part.deviation(unit_sensitivity), 0.02)
        weights = budget.add("weights", part, _minimum(rows, y, offsets, penalty), unit_sensitivity / penalty)
        return dense_model(encoding, scaling.folded_into([weights[:-1], offsets + INTERCEPT_INPUT * weights[-1]]))


def _l1_over_l2(task: Task) -> float:
    return math.sqrt((task.encoding.width + 1) * task.classes)


def _minimum(rows: Array, y: Array, offsets: Array, penalty: float) -> Array:
    """Weights at which the gradient is within the tolerance. That is checked, never assumed."""
    shape, own = (rows.shape[1], len(offsets)), (np.arange(len(y)), y)

    def objective(flat: Array) -> tuple[float, Array]:
        log_p = log_softmax(rows @ flat.reshape(shape) + offsets)
        errors = np.exp(log_p)
        errors[own] -= 1
        return penalty / 2 * flat @ flat - log_p[own].sum(), (rows.T @ errors).ravel() + penalty * flat

    limit, size = math.sqrt(2) * TOLERANCE, math.prod(shape)
    options = {"gtol": limit / math.sqrt(size), "ftol": 0}
    flat = minimize(objective, np.zeros(size), jac=True, method="L-BFGS-B", options=options).x
    # Should L-BFGS stall, gradient descent at 1 / smoothness is certain to finish the job.
    while np.linalg.norm(gradient := objective(flat)[1]) > limit:
        flat = flat - gradient / (len(y) / 2 + penalty)
    return flat.reshape(shape)
