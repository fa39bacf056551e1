"""Membership inference from the target's own confidence, as the paper describes it."""

from typing import Any

import numpy as np

from dpnotes.core.attacks.scoring import membership_figures
from dpnotes.core.attacks.target import Target


def salem(target: Target, rng: np.random.Generator) -> dict[str, Any]:
    """A confident prediction, right or wrong, suggests a member."""
    return membership_figures(target.log_proba.max(axis=1), target.is_member)


def yeom(target: Target, rng: np.random.Generator) -> dict[str, Any]:
    """A loss below the mean training loss suggests a member."""
    return membership_figures(-target.losses, target.is_member, lambda members, _: float(members.mean()))
