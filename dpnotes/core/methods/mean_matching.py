"""A regression's last step, which makes its predictions right on average.

Training clips residuals, or labels, so that little noise is needed. Where the label has a long tail on one side, as a
cost does, that cuts more from one side than from the other, and every prediction comes out too low or too high. The
shape of the model can live with that, but a total cannot. So one more query measures the mean residual, with a cap
that reaches far into the tail, and the model is stretched to remove it.
"""

from collections.abc import Callable

import numpy as np

from dpnotes.core.methods.base import Task
from dpnotes.core.methods.models import ArrayModel
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.schema import Array

# These were tuned on made-up labels that are skewed or mostly 0. None can affect the guarantee.
# The step's share of the budget grows with the rows over the whole budget's noise, up to FULL_STRENGTH. It is left
# out if the rows do not outnumber its own noise LEAST_STRENGTH times.
MOST_SHARE, FULL_STRENGTH, LEAST_STRENGTH = 0.3, 1500.0, 100.0
# Of that share, the mean residual takes this, and the mean prediction the rest. Of each, finding a cap takes CAP_PART.
RESIDUAL_PART, CAP_PART = 0.85, 0.2
SIZES = 2.0 ** np.arange(0, -16, -0.5)  # in widths of the label's bounds
# A cap is this many times the largest size that rows are clearly seen to reach.
HEADROOM = 2.0
MOST_STRETCH = 3.0
# A bias of this many radii is taken to be plausible. A larger one has to stand out from its noise by CLEAR deviations.
USUAL_BIAS, CLEAR = 0.25, 3.0


def with_mean_matched(
    train: Callable[[Mechanism], tuple[ArrayModel, float]], task: Task, X: Array, y: Array, whole: Mechanism,
    budget: Budget,
) -> ArrayModel:  # fmt: skip
    """A trained model, stretched so that its mean prediction is that of the label as clipped to its bounds.

    It is stretched away from one of the bounds, so that raising a cost leaves a prediction of 0 where it was. The
    model follows from earlier noisy answers, so a row changes only its own residual and its own prediction.

    Args:
        train: Spends a part of `whole`. It returns the model, and the radius at which it clipped.
    """
    share = MOST_SHARE * task.usable / max(task.usable, FULL_STRENGTH * whole.deviation(1))
    matching = whole.part(share)
    if task.usable < LEAST_STRENGTH * matching.deviation(1):
        return train(whole)[0]
    model, radius = train(whole.part(1 - share))
    target, predictions = task.schema.target, model.numbers(X)
    width = target.width

    def noisy_mean(values: Array, part: float) -> Array:
        return _noisy_sum(values / width, radius / width, matching.part(part), budget) * width / task.usable

    bias, error = noisy_mean(target.clip(y) - predictions, RESIDUAL_PART)
    # Under loose bounds, noise can fake a far group and so raise the cap. The sum is then noise, and is discounted.
    plausible = max(USUAL_BIAS * radius, abs(bias) if abs(bias) > CLEAR * error else 0)
    bias *= plausible**2 / (plausible**2 + error**2)
    anchor = target.lower if bias > 0 else target.upper
    distance, _ = noisy_mean(predictions - anchor, 1 - RESIDUAL_PART)
    stretch = float(np.clip(bias / distance, 0, MOST_STRETCH - 1)) if distance else 0.0
    return model.rescaled(1 + stretch, bias - stretch * (anchor + distance))  # a shift does what is left


def _noisy_sum(values: Array, least_size: float, mechanism: Mechanism, budget: Budget) -> Array:
    """A sum and its noise's deviation. The values are in [-1, 1], and far smaller if the bounds are loose.

    The first query counts the values by size, and a row adds 1 to one count. That gives a cap. The second sums the
    values as clipped to the cap, which is then its sensitivity.
    """
    part = mechanism.part(CAP_PART)
    counts = np.bincount(np.digitize(np.abs(values), SIZES[1:]), minlength=len(SIZES))
    counts = budget.add("the mean", part, counts, 1)
    with_larger = np.convolve(counts, np.ones(3))[: len(SIZES)] / np.sqrt(3)  # a group may straddle several sizes
    evidence = np.maximum(counts, with_larger)
    cap = min(1.0, HEADROOM * SIZES[evidence > part.clear_count].max(initial=least_size))
    total, rest = np.clip(values, -cap, cap).sum(keepdims=True), mechanism.part(1 - CAP_PART)
    return np.append(budget.add("the mean", rest, total, cap), rest.deviation(cap))
