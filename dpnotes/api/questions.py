"""Questions about the methods, which read no private table."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from dpnotes.checks import checked_epsilon, whole_number
from dpnotes.core.methods.base import Task
from dpnotes.core.methods.registry import METHODS, Method, find_method
from dpnotes.core.privacy.guarantee import Guarantee, default_delta
from dpnotes.core.privacy.noise import SecureNoise
from dpnotes.core.schema import Numeric, unit_cube
from dpnotes.core.tasks import CLASSIFICATION, REGRESSION
from dpnotes.studies.estimate import Estimate, estimate_for

if TYPE_CHECKING:
    from dpnotes.studies.auditing import AuditResult


def audit(
    method: Any, epsilon: float, *, delta: float | None = None, runs: int | None = None, design: str | None = None,
    secure: bool = False, seed: int = 0, jobs: int | None = None,
) -> "AuditResult":  # fmt: skip
    """A 95% lower bound on a method's ε, from training it many times on neighbouring tables.

    Args:
        method: A name, `module:name`, or your own estimator or factory.
        runs: How many times to train. More runs can prove more.
        design: Which neighbouring tables to use. By default, those that suit the method.
        secure: Use a release's noise source in place of a study's.
    """
    from dpnotes.studies.auditing import run_audit

    return run_audit(
        find_method(method), epsilon, delta=delta, runs=runs, design=design, secure=secure, seed=seed, jobs=jobs
    )


def estimate(*, rows: int, features: int, classes: int) -> Estimate:
    """The ε at which each sound method should start to work, from a table's shape alone. It reads no data."""
    return estimate_for(
        whole_number("rows", rows, 1), whole_number("features", features, 1), whole_number("classes", classes, 2)
    )


def list_methods(epsilon: float = 1.0) -> pd.DataFrame:
    """Each method, with the guarantee that it gives at `epsilon` on 10,000 rows of 50 numbers in 10 classes.

    `tasks` lists those of "classification" and "regression" that it can do.
    """
    epsilon, noise, cube = checked_epsilon(epsilon), SecureNoise(), unit_cube(50, 10, "public")
    schemas = {CLASSIFICATION: cube, REGRESSION: replace(cube, classes=(), outcome=Numeric("label", 0, 1))}

    def guarantee(method: Method) -> Guarantee:
        task = Task(schemas[method.tasks[0]], 10_000, epsilon, default_delta(10_000))
        return method.make(task.epsilon, task.delta, task.schema, noise).guarantee(task, noise)

    return pd.DataFrame(
        {"method": name, "group": method.group, "stage": method.stage, "summary": method.summary}
        | {"guarantee": guarantee(method), "tasks": method.tasks}
        for name, method in METHODS.items()
    )
