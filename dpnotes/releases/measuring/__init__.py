"""A released model's quality, measured with noise on rows that it was not trained on.

Start at `measure`, below. Rows are read only through the noisy histograms of `counts.py`; `classes.py` and `errors.py`
work the figures out from those. A *draw* is one plausible version of the noisy counts, and intervals come from many.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dpnotes.core.methods.models import ArrayModel
from dpnotes.core.schema import Array
from dpnotes.core.tasks import REGRESSION
from dpnotes.releases.measuring.classes import measure_many_classes, measure_two_classes
from dpnotes.releases.measuring.counts import NoisyRows
from dpnotes.releases.measuring.errors import measure_errors
from dpnotes.releases.quality import Quality

LABEL_SHARES = {1: 0.12, 2: 0.05}  # by norm


def held_out(rows: int, share: float, rng: np.random.Generator) -> Array:
    """A mask of the rows to measure on. Each has a coin of its own, so one row's presence moves no other."""
    return rng.random(rows) < share


def shared_part(task: str, norm: int) -> float:
    """The part of its mechanism that `measure` spends on all the rows, so that training cannot have it."""
    return LABEL_SHARES[norm] if task == REGRESSION else 0.0


def measure(
    model: ArrayModel, everyone: NoisyRows, is_held_out: Array, share: float, classes: Sequence[Any],
    positive: int | None = None,
) -> Quality:  # fmt: skip
    """A held-out row spends all of `everyone`'s mechanism, and any other row its `shared_part`.

    Args:
        share: Each row's chance of being held out.
        classes: The schema file's, since a release's model knows only their positions. Empty for regression.
        positive: With two classes, the position of the one that matters. By default, the rarer by the noisy counts.
    """
    X, y, whole, names = everyone.X, everyone.y, everyone.mechanism, [str(name) for name in classes]
    shared = shared_part(model.schema.task, whole.norm)
    held = NoisyRows(
        X[is_held_out], y[is_held_out], round(share * everyone.rows), whole.part(1 - shared), everyone.budget
    )
    if shared:
        return measure_errors(model, held, replace(everyone, mechanism=whole.part(shared)))
    if len(names) == 2:
        return measure_two_classes(model, held, names, positive)
    return measure_many_classes(model, held, names)
