"""The parts of dpnotes that chapters borrow, beyond its public names. They may change with the book."""

from typing import Any

from dpbook.trials import non_private_rows
from dpnotes.api.arguments import listed
from dpnotes.core.attacks.audit import clopper_pearson_bound
from dpnotes.core.attacks.registry import column_of, find_attacks
from dpnotes.core.attacks.target import Attack
from dpnotes.core.methods.base import Task
from dpnotes.core.methods.encoding import Encoding
from dpnotes.core.methods.networks import S2Network
from dpnotes.core.methods.paper import STATED_DELTA, PaperS2Network, noisy_parameters
from dpnotes.core.privacy.accounting import gaussian_epsilon
from dpnotes.core.privacy.noise import Noise
from dpnotes.core.schema import Array, Dataset, Schema
from dpnotes.datasets.adult import adult_frame
from dpnotes.releases.planning import STRENGTH_FOR_TREES
from dpnotes.studies.comparisons import strongest_attack
from dpnotes.studies.description import seed_of
from dpnotes.studies.estimate import error_in_words, held_out_errors, measured_shapes
from dpnotes.studies.inflection import two_digits
from dpnotes.studies.intervals import TASK, budget_names, figure, interval, private_rows, with_interval
from dpnotes.studies.report.study_charts import nearest_epsilon

__all__ = [
    "STRENGTH_FOR_TREES", "TASK", "Noise",
    "adult_frame", "budget_names", "clopper_pearson_bound", "column_of", "error_in_words",
    "figure", "held_out_errors", "interval", "measured_shapes", "nearest_epsilon", "noisy_parameters",
    "non_private_rows", "private_rows", "strongest_attack", "two_digits", "with_interval",
]  # fmt: skip


def named_attacks(attacks: Any) -> dict[str, Attack]:
    """Those that a notebook's `attacks` parameter names."""
    return find_attacks(listed(attacks))


def paper_inputs(data: Dataset) -> Array:
    """The rows as the paper's methods get them: numbers scaled to [0, 1], and categories one-hot."""
    return Encoding(data.schema, plain=True)(data.X)


def seeded_noise(*parts: int) -> Noise:
    return Noise(seed_of(*parts))


def paper_network_epsilon(stated: float) -> float:
    """The ε that `paper-s2-nn` really has at its code's δ."""
    network = PaperS2Network()
    return gaussian_epsilon(network.noise_multiplier(stated) / network.epochs**0.5, STATED_DELTA)


def network_noise_multiplier(schema: Schema, rows: int, epsilon: float, delta: float, accountant: str) -> float:
    """That of `s2-nn`, which also pays for scaling its inputs."""
    return S2Network(accountant=accountant).run(Task(schema, rows, epsilon, delta)).noise_multiplier
