"""The method for a release that names none. It follows from the table's public shape, so costs no privacy."""

import math

from dpnotes.core.methods.registry import METHODS, Method
from dpnotes.core.privacy.accounting import gaussian_multiplier
from dpnotes.core.tasks import CLASSIFICATION, REGRESSION

# Both add only Gaussian noise, and plan it from ε and δ alone, so their cost is known before a schema is.
ADDITIVE, TREES = GAUSSIAN_METHODS = ("s2-gam", "s2-gbt")
WITHOUT_DELTA = {CLASSIFICATION: "s3-nb", REGRESSION: "s3-lr"}
# From this strength on, trees do better on average. The chapter on discovery derives it.
STRENGTH_FOR_TREES = 100


def strength(rows: int, columns: int, epsilon: float, delta: float) -> float:
    """The number of rows, in deviations of the noise that one count for each column would get from the whole budget."""
    return rows / (gaussian_multiplier(epsilon, delta) * math.sqrt(columns))


def choose_method(rows: int, columns: int, task: str, epsilon: float, delta: float) -> tuple[Method, str]:
    """The method, and why, in a sentence."""
    if delta == 0:
        return METHODS[WITHOUT_DELTA[task]], "dpnotes chose it because δ is 0, and boosting needs a δ."
    own = strength(rows, columns, epsilon, delta)
    name, verdict = (
        (TREES, f"From {STRENGTH_FOR_TREES} on, there is room to learn how columns interact")
        if own >= STRENGTH_FOR_TREES
        else (ADDITIVE, f"Below {STRENGTH_FOR_TREES}, noise would hide how columns interact, so each gets one curve")
    )
    return METHODS[name], (
        f"dpnotes chose it from the table's public shape alone: {rows:,} rows and {columns:,} columns at "
        f"ε = {epsilon:g} give a strength (rows over the noise on each column's count) of {math.floor(own):,}. "
        f"{verdict}."
    )
