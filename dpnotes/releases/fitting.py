"""Spending a release's plan: count, discover, hold out, train and measure.

Neighbouring tables differ in whether one row is there at all. Every step reads the rows only through noise whose
sensitivity covers that, and takes its settings from the plan and from earlier noisy answers, never from the exact
count.
"""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import ndtri

from dpnotes.core.methods.base import Task
from dpnotes.core.methods.models import ArrayModel
from dpnotes.core.methods.registry import ADDITIVE, Method
from dpnotes.core.privacy.accounting import gaussian_epsilon
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.cost import LARGEST_PLD_EPSILON, Cost, is_dominated
from dpnotes.core.privacy.guarantee import ADD_OR_REMOVE, CENTRAL, DISCOVERED_INSIDE, Guarantee, rounded_up
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.privacy.noise import Noise
from dpnotes.core.privacy.release_shares import MODEL_DELTA_PART
from dpnotes.core.schema import Dataset, Numeric, Schema
from dpnotes.core.tasks import REGRESSION
from dpnotes.messages import InputError, notify, quote, quoted
from dpnotes.releases import measuring
from dpnotes.releases.discovery.search import COUNTING, SPENT, Search
from dpnotes.releases.measuring.counts import NoisyRows
from dpnotes.releases.planning import ReleasePlan, budgeted, shares_of
from dpnotes.releases.released import Release
from dpnotes.tables.labels import find_class
from dpnotes.tables.release_rows import ReleaseRows, encode_for_release
from dpnotes.tables.schema_file import Discovery, SchemaFile
from dpnotes.tables.table import MIN_ROWS

# A count is taken for none if it is within the first so many deviations of 0, and over the second below the size.
NONE_WITHIN, CLEARLY_SHORT = 4, 6
# Calibration is exact only to 0.1%, so a method is asked for a little more noise than its share needs. If DP-SGD's
# curve is still too high somewhere, its ε is lowered by this factor, then by its square, and so on.
MARGIN, STEP_DOWN = 1.0015, 0.98


def run_release(
    plan: ReleasePlan, rows: ReleaseRows, noise: Noise, positive: Any = None, receipt: str = ""
) -> tuple[Release, Dataset]:
    """The release, and the private rows as they were encoded for it.

    Args:
        receipt: The mark by which a ledger will know a schema that it has paid for.
    """
    budget, declared = Budget(plan.cost, plan.epsilon, plan.delta, noise), plan.declared
    count = _noisy_count(plan, rows, budget)
    usable = float(count), plan.count.deviation(1)
    if declared.gaps:
        found, recount = Search(rows, discovery := plan.discovery(count), budget).run()
        alone = gaussian_epsilon(discovery.most.multiplier, plan.delta - plan.cost.failure_delta)
        paid = Discovery(float(rounded_up(alone)), plan.delta, rows.unit, receipt)
        declared, usable = replace(found, discovered=paid), recount or usable
    budget.settle()
    data, of_unknown_class = encode_for_release(rows, schema_file := declared.schema_file())
    left = budget.left  # for the training rows, and again for the held-out ones

    share, (method, reason) = plan.held_out_share(count), plan.method_for(count)
    is_held_out = measuring.held_out(len(data.y) + len(of_unknown_class), share, noise.rng)
    task = _task(plan, method, data.schema.coded(), count, *usable, left.part(1 - plan.shared_part))
    classes, quality = data.schema.classes, None
    position = None if positive is None else find_class(positive, classes)
    if positive is not None and position is None:  # that must not cost a model whose budget is spent
        notify(f"WARNING: --positive {quote(positive)} is not among the classes found, so was not used.")
    if method.name == ADDITIVE:
        task = _as_scorecard(task, plan.monotone, position)
    estimator = budgeted(method, task)
    # Only a local method has a size that the rows could pass, and that chance is in δ.
    trained_on = np.flatnonzero(~is_held_out[: len(data.y)])[: task.rows if method.is_local else None]
    if data.all_rows and method.uses_all_rows:
        estimator.all_rows = data.all_rows.of(trained_on)
    model = estimator.train(task, data.X[trained_on], data.y[trained_on], noise)
    assert isinstance(model, ArrayModel)

    if plan.measure:
        own = Budget(Cost.of(left), plan.epsilon, plan.delta, noise)
        X, y = np.vstack([data.X, of_unknown_class]), np.append(data.y, np.full(len(of_unknown_class), len(classes)))
        quality = measuring.measure(model, NoisyRows(X, y, count, left, own), is_held_out, share, classes, position)
        own.settle()
        if classes and not (plan.declared.discovered or plan.declared.label in plan.declared.gaps):
            quality = replace(quality, outside=None)  # its owner chose the classes, so other rows were never read

    amounts: dict[str, float] = defaultdict(float)
    for note in budget.notes:
        amounts[note.purpose] += note.amount
    released = Release(
        method.name, _guarantee(plan, estimator.guarantee(task, noise), schema_file), count, model, schema_file,
        shares=shares_of(plan, amounts), method_reason=reason, quality=quality,
        positive=None if position is None else classes[position], monotone=task.monotone,
    )  # fmt: skip
    return released, data


def _noisy_count(plan: ReleasePlan, rows: ReleaseRows, budget: Budget) -> int:
    """A usable row adds 1 to it, so its sensitivity is 1. Dividing by less than its error would only magnify noise."""
    count, error = budget.add(COUNTING, plan.count, np.array([rows.usable]), 1).item(), plan.count.deviation(1)
    if count < NONE_WITHIN * error and rows.size - count > CLEARLY_SHORT * error:
        raise InputError(
            f"By a noisy count, too few {rows.units} are usable to stand out from the noise. The notes above say why: "
            f"check the label's classes, and how the file is read. {SPENT}"
        )
    return round(max(count, error, MIN_ROWS))


def _task(
    plan: ReleasePlan, method: Method, schema: Schema, count: int, usable: float, error: float, left: Mechanism
) -> Task:
    """The method's settings, with an ε and δ at which its own plan costs no more than is `left`."""
    delta, share = MODEL_DELTA_PART * plan.cost.failure_delta, plan.held_out_share(count)
    usable, error = (1 - share) * usable, math.sqrt(error**2 + count * share * (1 - share))  # the coins add to it
    task = Task(schema, round(max(usable, error, 1)), left.amount, delta, usable_error=error)
    if method.is_local:
        size = max(task.rows, count + _margin(plan.count, delta / 2))
        return replace(task, rows=size, blanks=size - task.rows, delta=delta / 2)
    if left.norm == 1:
        return task
    task = replace(task, epsilon=gaussian_epsilon(MARGIN * left.multiplier, delta), prefers_gaussian=True)
    factor = STEP_DOWN
    while not is_dominated(budgeted(method, task).plan(task), left, delta):
        task, factor = replace(task, epsilon=factor * min(task.epsilon, LARGEST_PLD_EPSILON)), factor**2
    return task


def _as_scorecard(task: Task, directions: Mapping[str, str], positive: int | None) -> Task:
    """With those of the `directions` that discovery has left a meaning. A column that it dropped moves nothing."""
    numbers = [column.name for column in task.schema.columns if isinstance(column, Numeric)]
    if task.classes and positive is None:
        numbers = []
    held = {name: direction for name, direction in directions.items() if name in numbers}
    if unheld := [name for name in task.schema.names if name in directions.keys() - held]:
        notify(f"WARNING: the model is not monotone in {quoted(unheld)}. Its type or the class was lost in the noise.")
    return replace(task, is_scorecard=True, monotone=held, positive=1 if positive is None else positive)


def _margin(count: Mechanism, delta: float) -> int:
    """So many more places than the noisy count hold every row, and one more, but for a chance of `delta`.

    A local method fills the other places with blanks, and treats all places alike. So while the rows fit, a table
    with one row more is the same as one in which a blank became that row.
    """
    return 2 + math.ceil(count.multiplier * -(math.log(2 * delta) if count.norm == 1 else ndtri(delta)))


def _guarantee(plan: ReleasePlan, own: Guarantee, schema_file: SchemaFile) -> Guarantee:
    """The whole release's, from the method's `own`."""
    cost, source = plan.cost, own.schema_source
    if not cost.pure_epsilon:
        pricing = "Gaussian noise, which composes exactly, so the shares below are of μ², the unit in which it adds up"
    elif cost.mu_squared:
        pricing = (
            f"Gaussian noise before the model, at ε = {plan.epsilon - cost.pure_epsilon:.3g}, added to the model's ε"
        )
    else:
        pricing = "Laplace noise for the count, whose ε is added to the model's"
    if cost.failure_delta:
        pricing += f". Thresholds and the model may fail with a chance of {cost.failure_delta:.3g}, which is within δ"
    pricing += f". The model: {own.accountant}"
    if plan.measure:
        pricing += (
            f". Quality was measured with {'Laplace' if cost.pure_epsilon else 'Gaussian'} noise, on held-out rows. No "
            "row is on both sides, so each side has the model's whole share"
        )
        if schema_file.schema.task == REGRESSION:
            pricing += ". The label's spread was measured on all the rows, and has a share of its own"
    if plan.declared.gaps and (found := schema_file.discovered):
        source = (
            f"{DISCOVERED_INSIDE}, except for what its owner declared public. By itself, it cost at most "
            f"ε = {found.epsilon:g}, δ = {found.delta:g}"
        )
    # Even where the method could have been local, it ran here, on collected rows.
    return replace(
        own, epsilon=plan.epsilon, stated_epsilon=plan.epsilon, delta=plan.spent_delta, adjacency=ADD_OR_REMOVE,
        curve=cost.curve(plan.epsilon), trust=CENTRAL, local_epsilon=None, accountant=pricing, schema_source=source,
    )  # fmt: skip
