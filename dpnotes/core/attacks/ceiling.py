"""The most that a guarantee allows any membership attack."""

import math
from functools import lru_cache

import numpy as np
import pandas as pd

from dpnotes.core.privacy.guarantee import DECLARED, Guarantee
from dpnotes.core.schema import Array

WEAK_ADVANTAGE = 0.95  # a guarantee that allows this much is called weak
_RATES = np.concatenate([[0], np.geomspace(1e-12, 1e-3, 400), np.linspace(1e-3, 1, 4000)])


def highest_tpr(guarantee: Guarantee, fpr: Array | float) -> Array:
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
    for _ in range(2):
        rate = rate[..., None]
        rate = np.minimum(factor * rate + delta, 1 - (1 - delta - rate) / factor).min(axis=-1).clip(0, 1)
    return rate


@lru_cache(maxsize=4096)  # every chart asks, and a study's guarantees repeat from task to task
def highest_advantage(guarantee: Guarantee) -> float:
    """The ceiling on TPR - FPR. Each TPR is set against the grid's previous FPR, so the grid errs upwards."""
    return float((highest_tpr(guarantee, _RATES[1:]) - _RATES[:-1]).max())


def advantage_ceiling(epsilon: float, delta: float) -> float:
    """The ceiling from (ε, δ) alone, whatever the noise. Every output's risk follows from it."""
    return highest_advantage(Guarantee(epsilon=epsilon, delta=delta, stated_epsilon=epsilon, accountant=""))


def best_guess_rate(advantage: float) -> str:
    """How often an attacker with this advantage is right, when a row is as likely to be in as out. It rounds up."""
    return f"{math.ceil(50 * (1 + advantage))}%"


def plain_risk(epsilon: float, delta: float, unit: str) -> str:
    """The one sentence on risk that a study's report, a release and its card all open with."""
    advantage = advantage_ceiling(epsilon, delta)
    attacker = f"attacker who knows the rest of the data, and must guess at even odds whether one {unit} was used,"
    if advantage < WEAK_ADVANTAGE:
        return f"An {attacker} can be right at most {best_guess_rate(advantage)} of the time, where a coin gets 50%."
    return f"At this ε the promise is weak: an {attacker} may be right almost every time."


def cap_in_words(advantage: float, unit: str = "person") -> str:
    """A figure from `advantage_ceiling`, and what it means."""
    weak = " That rules out very little, so the guarantee is weak at this ε." if advantage >= WEAK_ADVANTAGE else ""
    secret = "who is in the data" if unit == "person" else "whether a row is in the table"
    return (
        f"From ε and δ alone, an attacker's advantage at telling {secret} is at most {_shown(advantage)}, on "
        f"a scale from 0 (guessing) to 1 (certainty).{weak} The attacker is assumed to know everything but the noise "
        "and the answer: the method, every other row, the target's row, and the row that would take its place."
    )


def risk_in_words(guarantee: Guarantee) -> str:
    """The ceiling from (ε, δ), then that from the fitted privacy curve, where it is lower."""
    general, own = advantage_ceiling(guarantee.epsilon, guarantee.delta), highest_advantage(guarantee)
    if _shown(own) == _shown(general):
        return cap_in_words(general, guarantee.unit)
    return (
        f"{cap_in_words(general, guarantee.unit)} The particular noise that this model used gives a tighter figure for "
        f"the same attacker, {_shown(own)}; another model with this ε and δ might not."
    )


def _shown(advantage: float) -> str:
    return f"{math.ceil(1000 * advantage) / 1000:.3f}"


def with_ceilings(table: pd.DataFrame, guarantees: dict[tuple[int, str, float], Guarantee]) -> pd.DataFrame:
    """`table` with the `ceiling` on advantage, from (ε, δ) alone, for each private row's classes, method and ε.

    `ceiling_is_claimed` is true where the ceiling is only that of a stated ε: the method has no guarantee, or declares
    one.
    """

    rows = []
    for place, guarantee in guarantees.items():
        has_none = math.isinf(guarantee.epsilon)
        if math.isfinite(place[-1]):
            ceiling = advantage_ceiling(guarantee.stated_epsilon if has_none else guarantee.epsilon, guarantee.delta)
            rows.append((*place, ceiling, has_none or guarantee.standing == DECLARED))
    keys = ["classes", "method", "epsilon"]
    ceilings = pd.DataFrame(rows, columns=[*keys, "ceiling", "ceiling_is_claimed"])
    return table.merge(ceilings.astype(table.dtypes[keys].to_dict()), how="left")
