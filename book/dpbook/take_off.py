"""The paper's own inflection point: the ε at which a curve leaves guessing. We call it the take-off point."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from dpnotes.studies.inflection import LEAST_RISE
from dpnotes.studies.intervals import half_width, private_rows

# The paper reads its points off charts. On those, a twentieth of a curve's height is about the least that shows.
VISIBLE_SHARE = 0.05


def take_off_of(trials: pd.DataFrame, measure: str, share: float = VISIBLE_SHARE) -> float:
    """The ε from which one curve stays over `share` of the way from guessing to its value without privacy.

    It must also clear two standard errors of a single trial, so that chance is no take-off. The crossing is
    interpolated in log ε. It is NaN if the curve starts above the line, ends below it, or has no clear rise.

    Args:
        measure: "acl", whose curve is that of accuracy, or an attack's column.
    """
    trials = trials.dropna(subset=measure)
    if measure == "acl":
        guess = trials["majority_accuracy"]
        lead = trials["accuracy"] - guess
        error = np.sqrt(guess * (1 - guess) / trials["train_size"]).mean()  # the paper's grid tests on as many rows
    else:
        lead, error = trials[measure], trials[f"{measure}_se"].mean()
    curve = lead.groupby(trials["epsilon"]).mean()
    rise, curve = curve.get(math.inf, math.nan), curve[np.isfinite(curve.index)]
    line = max(share * rise, 2 * error)
    below = np.flatnonzero(curve <= line)
    if not rise > LEAST_RISE * error or len(below) == 0 or below[-1] == len(curve) - 1:
        return math.nan
    step = curve.iloc[below[-1] : below[-1] + 2]
    return float(np.exp(np.interp(line, step, np.log(step.index))))


def take_offs(table: pd.DataFrame, measure: str, by: Sequence[str], share: float = VISIBLE_SHARE) -> pd.DataFrame:
    """As `dpnotes.inflections`: each mean curve's point, with the jackknife's 95% interval over repeats."""
    found = []
    for key, trials in table.dropna(subset=measure).groupby(list(by), sort=False):
        repeats, point, factor = private_rows(trials)["repeat"].unique(), take_off_of(trials, measure, share), math.nan
        if len(repeats) > 1:
            left_out = np.log([take_off_of(trials[trials["repeat"] != one], measure, share) for one in repeats])
            factor = float(np.exp(half_width((len(repeats) - 1) * left_out.std(ddof=1), len(repeats))))
        found.append((*key, point, point / factor, point * factor, len(repeats)))
    return pd.DataFrame(found, columns=[*by, "epsilon", "low", "high", "repeats"])
