"""How much of the budget discovery takes, and what for. All of it follows from the table's public shape."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dpnotes.core.privacy.accounting import gaussian_epsilon, gaussian_multiplier
from dpnotes.core.privacy.cost import Cost
from dpnotes.core.privacy.guarantee import rounded_up
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.privacy.thresholding import threshold
from dpnotes.core.tasks import CLASSIFICATION, REGRESSION
from dpnotes.messages import InputError

# Tuned for accuracy, on Adult, Bank, Churn, Lending Club, Ames, CPS 1988 and Dry Bean.
# Shares are of μ², which adds up over Gaussian queries.
LEAST_SHARE, MOST_SHARE = 0.10, 0.35
# Discovery's share is this over the square root of the table's strength.
SHARE_FACTOR = 1.4
# The label's share never falls below this, so that a class of some hundreds is found in a table of any size.
LEAST_LABEL_SHARE, LABEL_PART = 0.04, 0.2
# Of what the label leaves.
KIND_PART, FORMAT_PART = 0.12, 0.04
# The thresholds take a fifth of δ, but so little of a ledger's that many releases leave most of it.
THRESHOLD_PART, LEDGER_PART = 0.2, 0.01
# A table is too small unless it has rows for this many thresholds of a class, and deviations of a type's count.
THRESHOLDS_NEEDED, DEVIATIONS_NEEDED = {CLASSIFICATION: 2.5, REGRESSION: 0.0}, 4.0


@dataclass(frozen=True)
class DiscoveryPlan:
    """Discovery's part of a release at (ε, δ).

    Attributes:
        rows: Those that discovery reads, blanks included.
        columns: Besides the label.
        ledger_delta: That of the ledger that is charged, if any.
    """

    rows: int
    columns: int
    epsilon: float
    delta: float
    ledger_delta: float = math.inf

    @property
    def failure_delta(self) -> float:
        """For both thresholds, which take half each."""
        return min(THRESHOLD_PART * self.delta, LEDGER_PART * self.ledger_delta)

    @property
    def whole(self) -> Mechanism:
        """All of the release's Gaussian budget."""
        return Mechanism(2, gaussian_multiplier(self.epsilon, self.delta - self.failure_delta))

    @cached_property
    def shares(self) -> dict[str, float]:
        """Of the whole, for the `label`, the `kinds`, the `formats`, and the columns' `values`."""
        share = SHARE_FACTOR / math.sqrt(strength(self.rows, self.columns, self.epsilon, self.delta))
        share = float(np.clip(share, LEAST_SHARE, MOST_SHARE))
        label = max(LEAST_LABEL_SHARE, LABEL_PART * share)
        parts = {"kinds": KIND_PART, "formats": FORMAT_PART, "values": 1 - KIND_PART - FORMAT_PART}
        return {"label": label} | {step: part * (share - label) for step, part in parts.items()}

    @property
    def share(self) -> float:
        return sum(self.shares.values())

    def mechanism(self, step: str) -> Mechanism:
        return self.whole.part(self.shares[step])

    @property
    def cost(self) -> Cost:
        return Cost(gaussian_multiplier=self.whole.part(self.share).multiplier, failure_delta=self.failure_delta)

    @property
    def alone(self) -> tuple[float, float]:
        """The ε and δ of the schema by itself."""
        epsilon = gaussian_epsilon(self.whole.part(self.share).multiplier, self.delta - self.failure_delta)
        return float(rounded_up(epsilon)) if epsilon else 0.0, float(rounded_up(self.delta))

    @property
    def class_threshold(self) -> float:
        return threshold(self.mechanism("label"), self.failure_delta / 2, 1)

    def rows_needed(self, task: str) -> float:
        for_classes = THRESHOLDS_NEEDED[task] * self.class_threshold
        return max(for_classes, DEVIATIONS_NEEDED * self.mechanism("kinds").deviation(math.sqrt(self.columns)))

    def check(self, task: str, all_rows: int) -> None:
        """Refuse, before anything is spent, what could not work."""
        if not self.failure_delta > 0:
            cause = "--delta" if self.ledger_delta else "this ledger's δ"
            raise InputError(
                f"Discovering a schema needs δ above 0, since any category might be one person's, and {cause} is 0. "
                "Allow a δ, or give a reviewed --schema."
            )
        if (needed := self.rows_needed(task)) > self.rows:
            raise InputError(
                f"The table is too small to discover its schema at ε = {self.epsilon:g}: with {self.columns:,} "
                f"columns, that takes at least {math.ceil(needed * all_rows / self.rows):,} rows, and it has "
                f"{all_rows:,}. Nothing was spent. Use more rows, a larger --epsilon, fewer columns (--drop), or a "
                "reviewed --schema."
            )


def strength(rows: int, columns: int, epsilon: float, delta: float) -> float:
    """The number of rows, in deviations of the noise that one count for each column would get from the whole budget."""
    return rows / (gaussian_multiplier(epsilon, delta) * math.sqrt(columns))
