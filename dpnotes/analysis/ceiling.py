"""The most that a guarantee allows any membership attack."""

import math
from dataclasses import replace
from functools import lru_cache

import numpy as np
import pandas as pd

from dpnotes.data.schema import Array
from dpnotes.privacy.guarantee import Guarantee

_RATES = np.concatenate([[0], np.geomspace(1e-12, 1e-3, 400), np.linspace(1e-3, 1, 4000)])


def highest_tpr(guarantee: Guarantee, fpr: Array | float, *, replaced: bool = True) -> Array:
    """The ceiling on the true-positive rate, at each false-positive rate.

    Every (ε, δ) on the privacy curve gives TPR ≤ e^ε FPR + δ and 1 - FPR ≤ e^ε (1 - TPR) + δ. That is for a
    row against a blank. A study's splits have a fixed size, so a member replaces another row: two steps,
    and the bound applies twice.
    """
    rate = np.asarray(fpr, dtype=float)
    if math.isinf(guarantee.epsilon):
        return np.ones_like(rate)
    epsilon, delta = np.array([(guarantee.epsilon, guarantee.delta), *guarantee.curve]).T
    factor = np.exp(np.minimum(epsilon, 300))
    for _ in range(2 if replaced else 1):
        rate = rate[..., None]
        rate = np.minimum(factor * rate + delta, 1 - (1 - delta - rate) / factor).min(axis=-1).clip(0, 1)
    return rate


@lru_cache(maxsize=4096)  # every chart asks, and a study's guarantees repeat from task to task
def highest_advantage(guarantee: Guarantee, *, replaced: bool = True) -> float:
    """The ceiling on TPR - FPR. Each TPR is set against the grid's previous FPR, so the grid errs upwards."""
    return float((highest_tpr(guarantee, _RATES[1:], replaced=replaced) - _RATES[:-1]).max())


def cap_in_words(advantage: float) -> str:
    if advantage >= 0.95:
        return (
            "The guarantee is weak at this ε: it does not rule out an attacker who can tell almost surely who is in the"
            " data."
        )
    return (
        "Whatever else an attacker knows, the guarantee caps their advantage at telling who is in the data at "
        f"{math.ceil(1000 * advantage) / 1000:.3f}, on a scale from 0 (guessing) to 1 (certainty)."
    )


def as_stated(guarantee: Guarantee) -> Guarantee:
    """For a method with no guarantee, the one that it claims, so that a chart can show what it should allow."""
    return replace(guarantee, epsilon=guarantee.stated_epsilon) if math.isinf(guarantee.epsilon) else guarantee


def ceilings(guarantees: dict[tuple[int, str, float], Guarantee]) -> pd.DataFrame:
    """Both ceilings, for each number of classes, method and finite ε. `nominal` marks those only claimed."""
    rows = [
        (
            *place,
            highest_advantage(as_stated(real)),
            float(highest_tpr(as_stated(real), 0.01)),
            math.isinf(real.epsilon),
        )
        for place, real in guarantees.items()
        if math.isfinite(place[2])
    ]
    return pd.DataFrame(rows, columns=["classes", "method", "epsilon", "advantage", "tpr_at_1pct", "nominal"])
