"""Which membership attack did best."""

import pandas as pd

from dpnotes.core.attacks.registry import column_of
from dpnotes.studies.manifest import Manifest


def attacks_run(manifest: Manifest, *, attributes: bool) -> list[str]:
    """The study's attribute attacks, or its membership attacks."""
    return [name for name, attack in manifest.attacks.items() if attack["infers_attributes"] == attributes]


def strongest_attack(trials: pd.DataFrame, attacks: list[str]) -> str | None:
    """The attack with the highest mean advantage on these trials, of those that were run on most of them.

    Pass a method's whole curve, with its non-private model. Choosing at each ε by itself would pick out noise.
    """
    advantages = (
        trials.reindex(columns=[column_of(name) for name in attacks])
        .set_axis(attacks, axis=1)
        .dropna(axis=1, how="all")
    )
    if advantages.empty:
        return None
    shared = advantages.dropna()
    return str((advantages if shared.empty else shared).mean().idxmax())
