"""How a release divides its budget. A release follows this, and advice checks its own commands against it.

Shares of Gaussian noise are of μ², which adds up over queries. They may follow from earlier noisy answers, such as the
count of the rows, because their total is fixed beforehand (Smith and Thakurta, arXiv 2210.17520).
"""

import math
from dataclasses import dataclass

import numpy as np

from dpnotes.core.privacy.accounting import gaussian_multiplier
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.privacy.thresholding import threshold

# A constant, since a δ that followed from the number of rows would publish that number.
RELEASE_DELTA = 1e-6
# At most this much of δ is a failure δ. Of that, the thresholds take their parts, and the model the rest.
FAILURE_PART = 0.1
CLASSES_DELTA_PART, CATEGORIES_DELTA_PART, MODEL_DELTA_PART = 0.2, 0.5, 0.1  # the classes may take theirs twice
# By norm. At ε = 1, the count is then off by about 30 rows with Laplace noise, and 35 with Gaussian.
COUNT_SHARES = {1: 0.05, 2: 0.015}

# Tuned for accuracy, on Adult, Bank, Churn, Loans, House price, Wages, Diamond cut and Dry Bean.
LEAST_SHARE, MOST_SHARE = 0.11, 0.35
# Discovery's share is this over the square root of the table's strength.
SHARE_FACTOR = 1.0
# The label's share never falls below this, so that a class of some hundreds is found in a table of any size.
LEAST_LABEL_SHARE, LABEL_PART = 0.05, 0.2
# Of what the label leaves.
KIND_PART, FORMAT_PART = 0.12, 0.04
# A missed class costs more than noise does, so a second look at the label is worth much of the model's share.
SECOND_LOOK_SHARE = 0.25
# A table is too small unless it has rows for this many classes, and this many deviations of a column's counts.
CLASSES_NEEDED, DEVIATIONS_NEEDED = 1.5, 8.0


def gaussian_budget(epsilon: float, delta: float) -> Mechanism:
    """All of a release's Gaussian noise, as one query. It leaves room for the failure δ."""
    return Mechanism(2, gaussian_multiplier(epsilon, (1 - FAILURE_PART) * delta))


def delta_for(rows: int) -> float:
    """A δ to advise for so many rows. It is a power of ten, so tells only the number of their digits."""
    return float(f"1e-{len(str(rows)) + 1}")


def strength(rows: float, columns: int, whole: Mechanism) -> float:
    """The number of rows, in deviations of the noise that one count for each column would get from the whole budget."""
    return rows / whole.deviation(math.sqrt(columns))


@dataclass(frozen=True)
class DiscoveryPlan:
    """The noise of each step that finds a part of a schema. A step that is not needed leaves its share to the model.

    Attributes:
        whole: The release's `gaussian_budget`.
        rows: About how many the table has.
        columns: Besides the label.
        undeclared: How many of those have something to discover.
        fixed_share: Discovery's, where the model's noise is not Gaussian, so the two were divided before the count.
    """

    whole: Mechanism
    failure_delta: float
    rows: float
    columns: int
    undeclared: int
    fixed_share: float | None = None

    def mechanism(self, step: str) -> Mechanism:
        """For the `label`, a `second look` at it, a `numeric label`, the `kinds`, `formats` or columns' `values`."""
        share = SHARE_FACTOR / math.sqrt(strength(self.rows, self.columns, self.whole))
        share = self.fixed_share or float(np.clip(share, LEAST_SHARE, MOST_SHARE))
        label = max(LEAST_LABEL_SHARE, LABEL_PART * share)
        rest = share - label
        by_columns = rest * max(1, self.undeclared) / self.columns
        shares = {
            "label": label,
            "numeric label": label if self.fixed_share else 2 * label,  # it takes no second look
            "second look": SECOND_LOOK_SHARE,
            "kinds": KIND_PART * by_columns,
            "formats": FORMAT_PART * rest,
            "values": (1 - KIND_PART - FORMAT_PART) * by_columns,
        }
        return self.whole.part(shares[step])

    @property
    def label_looks(self) -> list[Mechanism]:
        """The next is taken only if the last has clearly missed a class."""
        return [self.mechanism(step) for step in (("label",) if self.fixed_share else ("label", "second look"))]

    @property
    def most(self) -> Mechanism:
        """All that the count and discovery can take, whatever they find. So it bounds the schema's own cost."""
        return self.whole.part(COUNT_SHARES[2] + (self.fixed_share or MOST_SHARE + SECOND_LOOK_SHARE))

    def rows_for_class(self, look: Mechanism) -> float:
        """With so many, a class is found 99 times in 100."""
        return threshold(look, CLASSES_DELTA_PART * self.failure_delta, 1) + 2.33 * look.deviation(1)

    def category_threshold(self, mechanism: Mechanism, columns: int) -> float:
        return threshold(mechanism, CATEGORIES_DELTA_PART * self.failure_delta, columns)

    @property
    def rows_needed(self) -> float:
        """With fewer, discovery would be likely to spend the budget and find too little for a model."""
        for_columns = DEVIATIONS_NEEDED * self.mechanism("values").deviation(math.sqrt(self.undeclared))
        return max(for_columns, CLASSES_NEEDED * self.rows_for_class(self.mechanism("label")))


def can_discover(rows: int, columns: int, second_class_share: float, epsilon: float, delta: float) -> bool:
    """Whether a release with nothing declared is all but sure to give a model."""
    plan = DiscoveryPlan(gaussian_budget(epsilon, delta), FAILURE_PART * delta, rows, columns, columns)
    return rows >= plan.rows_needed and second_class_share * rows >= plan.rows_for_class(plan.label_looks[-1])
