"""A released model's quality, measured with noise on rows that it was not trained on.

Start at `measure`, below. Rows are read only through the noisy histograms of `counts.py`; `classes.py` and `errors.py`
work the figures out from those. A *draw* is one plausible version of the noisy counts, and intervals come from many.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from dpnotes.core.methods.models import ArrayModel
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.schema import Array
from dpnotes.core.tasks import REGRESSION
from dpnotes.releases.measuring.classes import measure_many_classes, measure_two_classes
from dpnotes.releases.measuring.counts import HeldOut
from dpnotes.releases.measuring.errors import measure_errors
from dpnotes.releases.quality import Quality


def held_out(rows: int, share: float, rng: np.random.Generator) -> Array:
    """A mask of the rows to measure on. Each has a coin of its own, so one row's presence moves no other."""
    return rng.random(rows) < share


def measure(
    model: ArrayModel, X: Array, y: Array, held_out_rows: int, mechanism: Mechanism, budget: Budget,
    positive: int | None = None, *, classes: Sequence[Any],
) -> tuple[ArrayModel, Quality]:  # fmt: skip
    """The model, calibrated if that helps, and the quality of the model that is returned.

    Args:
        X, y: The held-out rows.
        held_out_rows: About how many there are, by the release's noisy count.
        mechanism: All of it is spent, so `budget` must allow `Cost.of(mechanism)`.
        positive: With two classes, the position of the one that matters. By default, the rarer by the noisy counts.
        classes: The schema file's, since a release's model knows only their positions. Empty for regression.
    """
    rows, names = HeldOut(X, y, held_out_rows, mechanism, budget), [str(name) for name in classes]
    if model.encoding.schema.task == REGRESSION:
        return model, measure_errors(model, rows)
    if len(names) == 2:
        return measure_two_classes(model, rows, names, positive)
    return model, measure_many_classes(model, rows, names)
