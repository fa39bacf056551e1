"""Local privacy: how one row's cells and label are randomised inside one budget."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from dp_accounting.rdp import compute_epsilon

from dpnotes.core.privacy.accounting import RDP_ORDERS, gaussian_epsilon, gaussian_multiplier, least_noise
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.privacy.noise import Array

# Past this, the chance of a random answer would vanish in floating point.
LARGEST_RESPONSE_EPSILON = 20.0
# A guess at a numeric column's variance on [-1, 1]. It steers the plan, and cannot affect the guarantee.
TYPICAL_VARIANCE = 0.15


def truth_rate(epsilon: float, levels: int) -> float:
    """How often randomised response may keep the true value; otherwise it draws one uniformly.

    A blank answers uniformly. Against that, keeping the truth at rate t makes the true answer
    1 + t (levels - 1) times as likely, and each other answer 1 - t times. Both must lie within e^±ε.
    """
    epsilon = min(epsilon, LARGEST_RESPONSE_EPSILON)
    return min(math.expm1(epsilon) / (levels - 1), -math.expm1(-epsilon))


def randomised_response(codes: Array, levels: int, truth: float, rng: np.random.Generator) -> Array:
    """Each code is kept with probability `truth`, and otherwise drawn uniformly from all `levels`, its own included."""
    return np.where(rng.random(len(codes)) < truth, codes, rng.integers(levels, size=len(codes)))


def response_rdp(truth: float, levels: int) -> Array:
    """The Rényi divergence of a true answer from a blank's, or the reverse if larger, at each order."""
    up, down = math.log1p(truth * (levels - 1)), math.log1p(-truth)
    moments = [
        np.logaddexp(power * up - math.log(levels), power * down + math.log1p(-1 / levels))
        for power in (RDP_ORDERS, 1 - RDP_ORDERS)
    ]
    return np.maximum(0, np.maximum(*moments)) / (RDP_ORDERS - 1)


def mixed_epsilon(mu_squared: float, responses: Iterable[tuple[int, float]], delta: float) -> float:
    """Of Gaussian noise together with randomised responses, each given by its levels and ε, by Rényi DP."""
    divergences = mu_squared * RDP_ORDERS / 2
    for (levels, epsilon), count in Counter(responses).items():
        divergences += count * response_rdp(truth_rate(epsilon, levels), levels)
    return float(compute_epsilon(RDP_ORDERS, divergences, delta)[0])


@dataclass(frozen=True)
class ReportPlan:
    """What each person reports: their label, and `reported` cells chosen without looking at the row.

    A numeric cell is scaled to [-1, 1] and a blank reports 0, so its sensitivity is 1: half its range.
    The label costs `label_epsilon`. With Laplace noise each reported cell costs `cell_epsilon`, and the
    costs add up to ε. With Gaussian noise every cell is reported, and they share the rest of ε and all of δ.
    """

    reported: int
    label_epsilon: float
    cell_epsilon: float
    numeric: Mechanism


@lru_cache(maxsize=1024)
def plan_reports(numeric: int, levels: tuple[int, ...], classes: int, epsilon: float, delta: float) -> ReportPlan:
    """The plan under which class means are estimated best, judged by the table's shape alone.

    A small budget goes further on a few cells than spread over all: halving a cell's ε quadruples its
    noise's variance, but only doubles the number of reports.
    """
    columns = numeric + len(levels)
    distinct_levels = sorted(Counter(levels).items())

    def information(plan: ReportPlan) -> float:
        kept = numeric * TYPICAL_VARIANCE / (TYPICAL_VARIANCE + plan.numeric.deviation(1) ** 2)
        kept += sum(count * truth_rate(plan.cell_epsilon, size) ** 2 for size, count in distinct_levels)
        return truth_rate(plan.label_epsilon, classes) ** 2 * kept * plan.reported

    def gaussian_plan(label_epsilon: float) -> ReportPlan:
        budget = epsilon - label_epsilon

        def is_enough(deviation: float) -> bool:
            return mixed_epsilon(numeric / deviation**2, [(size, 1 / deviation) for size in levels], delta) <= budget

        deviation = gaussian_multiplier(budget, delta) * math.sqrt(columns)
        if numeric and levels:
            deviation = least_noise(is_enough, deviation)
        elif levels:  # answers alone saturate, so there is a least deviation worth trying
            deviation = least_noise(lambda tried: tried >= 1 / LARGEST_RESPONSE_EPSILON and is_enough(tried))
        return ReportPlan(columns, label_epsilon, 1 / deviation, Mechanism(2, deviation))

    plans = []
    for label_epsilon in np.geomspace(0.05, 1, 14) * min(0.8 * epsilon, LARGEST_RESPONSE_EPSILON):
        for reported in np.unique(np.geomspace(1, columns, 30).round().astype(int)).tolist():
            each = float(epsilon - label_epsilon) / reported
            plans.append(ReportPlan(reported, float(label_epsilon), each, Mechanism(1, 1 / each)))
        if delta > 0:
            plans.append(gaussian_plan(float(label_epsilon)))
    return max(plans, key=information)


@lru_cache(maxsize=1024)
def local_epsilon(plan: ReportPlan, numeric: int, levels: tuple[int, ...], classes: int, delta: float) -> float:
    """The plan's ε as local privacy usually counts it: between any two rows, not a row and a blank.

    Two numbers lie up to 2 apart, twice as far as a number and a blank. An answer is at most
    (1 + t (levels - 1)) / (1 - t) times as likely under one true value as under another. Everyone sees which
    cells were reported, so the dearest choice of them counts. Only a plan with Gaussian noise uses `delta`.
    """

    def log_chances(epsilon: float, size: int) -> tuple[float, float]:
        """Of giving the true answer, and of giving each other one."""
        truth = truth_rate(epsilon, size)
        return math.log(truth + (1 - truth) / size), math.log((1 - truth) / size)

    label = float(np.subtract(*log_chances(plan.label_epsilon, classes)))
    answers = [float(np.subtract(*log_chances(plan.cell_epsilon, size))) for size in levels]
    if plan.numeric.norm == 1:
        return label + sum(sorted([*answers, *[2 / plan.numeric.multiplier] * numeric])[-plan.reported :])
    numbers = gaussian_epsilon(plan.numeric.multiplier / (2 * math.sqrt(numeric)), delta) if numeric else 0.0
    orders = RDP_ORDERS
    divergences = numeric * orders * 2 / plan.numeric.multiplier**2
    for size, count in Counter(levels).items():
        true, other = log_chances(plan.cell_epsilon, size)
        moment = np.logaddexp(orders * true + (1 - orders) * other, orders * other + (1 - orders) * true)
        moment = np.logaddexp(moment, other + math.log(size - 2)) if size > 2 else moment
        divergences += count * np.maximum(moment, 0) / (orders - 1)
    return label + min(numbers + sum(answers), float(compute_epsilon(RDP_ORDERS, divergences, delta)[0]))
