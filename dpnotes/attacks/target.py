"""What an attack is, and what it is shown."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from dpnotes.data.schema import Array, Schema
from dpnotes.methods.models import Model


@dataclass(frozen=True, eq=False)
class References:
    """Models trained like the target, each on a known half of the attacked rows.

    Attributes:
        inside: Models x rows: whether the model trained on the row.
        signals: Models x rows x signals, as `dpnotes.attacks.reference.signals` gives them.
    """

    inside: Array
    signals: Array


@dataclass(frozen=True, eq=False)
class Target:
    """A fitted model, with as many of its clean training rows (members) as rows that it never saw.

    Attributes:
        X: The members, then the non-members, each in random order.
        log_proba: The model's float64 log-probabilities for `X`, which all attacks share.
        secrets: The positions of the columns that attribute inference tries to recover.
        attribute_rows: How many members, and how many non-members, attribute inference uses.
    """

    model: Model
    schema: Schema
    X: Array
    y: Array
    log_proba: Array
    secrets: tuple[int, ...] = ()
    attribute_rows: int = 2500
    references: References | None = None

    @cached_property
    def is_member(self) -> Array:
        return np.arange(len(self.y)) < len(self.y) // 2

    @cached_property
    def losses(self) -> Array:
        return -self.log_proba[np.arange(len(self.y)), self.y]


@dataclass(frozen=True)
class Attack:
    """A line of `ATTACKS`, or a user's own attack.

    Attributes:
        run: Takes a `Target` and a NumPy `Generator`. Returns numbers by name, "advantage" among them.
        needs_references: Whether the runner must train reference models for it.
        infers_attributes: Whether its result depends on `Target.secrets` and `Target.attribute_rows`.
        uses_model: False for a baseline, which a study runs beside non-private models only.
        revision: Raise it when the attack's results change, and only this attack reruns.
    """

    run: Callable[[Target, np.random.Generator], dict[str, Any]]
    needs_references: bool = False
    infers_attributes: bool = False
    uses_model: bool = True
    revision: int | str = 1
