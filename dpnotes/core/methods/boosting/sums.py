"""What a round asks of the rows: each leaf's gradients and curvatures, with one row's or one person's part bounded."""

import math

import numpy as np
from scipy import sparse

from dpnotes.core.methods.boosting.losses import Loss
from dpnotes.core.methods.models import pieces_of
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.schema import Array

# Rows are taken a piece at a time, so that a round's arrays stay in cache.
VALUES_IN_A_PIECE, FEWEST_ROWS_IN_A_PIECE = 8000, 1000
# The rest were tuned on the tables that the chapter on one's own table names. They cannot affect the guarantee.
# A person is clipped at one of these norms, C. It may cut off MOST_CUT_OFF x (1 - C) of the sum of people's norms. With
# two classes and one row each, or copies of one, half of that sum is in norms of 1, so C stays 1.
CLIPPING_NORMS, MOST_CUT_OFF = 2.0 ** np.arange(0, -4.5, -0.5), 0.35
# The last step clips at so many times C, and takes the level to be out by about so much, in log-odds.
LEVEL_FACTOR, USUAL_BIAS = 3.0, 0.2


def contrasts(sums: Array) -> Array:
    """A number's sums less their mean, over √(1 - 1/m). The last leaf, for missing values, is left as it is.

    A row adds g to one of the m leaves, and so g (e - 1/m) / √(1 - 1/m) to these, which has the norm of g. So
    they have the sums' own sensitivity, and spend all of it on the differences between leaves.
    """
    compared = sums[:, :-1]
    centred = (compared - compared.mean(axis=1, keepdims=True)) / math.sqrt(1 - 1 / compared.shape[1])
    return np.column_stack([centred, sums[:, -1]])


class RowSums:
    """Sums that protect a row.

    A row falls in one leaf, and a blank in none, so the L2 sensitivities are the largest norms of one row's gradient
    and curvature: 1 and `LARGEST_CURVATURE`.

    Attributes:
        weight: How many rows one unit of privacy counts as. The sensitivities are √weight and weight times a row's.
    """

    weight = 1.0

    def __init__(self, loss: Loss) -> None:
        self.loss, (outputs, rows) = loss, loss.scores.shape
        self.pieces = pieces_of(rows, max(VALUES_IN_A_PIECE // outputs, FEWEST_ROWS_IN_A_PIECE))

    def by_leaf(self, bins: Array, leaf_of_bin: Array, *, is_compared: bool) -> tuple[Array, Array]:
        """The gradients, or their `contrasts`, and the curvatures. Both are outputs x leaves."""
        # As the two parts of a complex number, both are summed in one pass, which takes half the time.
        by_bin = np.zeros((len(self.loss.start), len(leaf_of_bin)), dtype=complex)
        for rows in self.pieces:
            gradients, curvatures = self.loss.derivatives(rows)
            pairs = np.empty(gradients.shape, dtype=complex)
            pairs.real, pairs.imag = gradients, curvatures
            for sums, output in zip(by_bin, pairs, strict=True):
                np.add.at(sums, bins[rows], output)
        by_leaf = np.zeros((len(by_bin), leaf_of_bin[-1] + 1), dtype=complex)
        np.add.at(by_leaf.T, leaf_of_bin, by_bin.T)
        return contrasts(by_leaf.real) if is_compared else by_leaf.real, by_leaf.imag


class PersonSums(RowSums):
    """Sums that protect a person, however many rows they have. Making one spends `mechanism`, to choose the norm C.

    A person's gradients are averaged over their rows, leaf by leaf. What is asked of them is then clipped to a norm of
    C, over all leaves and outputs together. That comes after `contrasts`, which can lengthen a vector that is spread
    over several leaves. Their curvatures are averaged too, and a mean of vectors is no longer than the longest. Both
    follow from that person's rows and from earlier noisy answers alone. So one person moves the gradients by at most C,
    and the curvatures by at most `LARGEST_CURVATURE`.

    A mean of k unrelated rows has about 1/√k of a row's norm. So a person tells as much as 1/C² rows, which is the
    `weight` that both sums are multiplied by.
    """

    def __init__(self, loss: Loss, person: Array, mechanism: Mechanism, budget: Budget) -> None:
        super().__init__(loss)
        _, self._person, self._sizes = np.unique(person, return_inverse=True, return_counts=True)
        self._shares = 1 / self._sizes[self._person]
        self.weight = self._clipping_norm(mechanism, budget) ** -2

    def _clipping_norm(self, mechanism: Mechanism, budget: Budget) -> float:
        """The least that cuts off little, by a noisy histogram of people's norms. A person adds 1 to one count.

        A rule that counted the people who are clipped would give up a rare outcome, whose few people hold the signal.
        """
        gradients, _ = self._shared_derivatives()
        in_one_leaf = np.sum(self._by_person(gradients) ** 2, axis=1)
        all_apart = np.bincount(self._person, np.sum(gradients**2, axis=0))
        norms = np.sqrt(np.maximum(in_one_leaf, all_apart))
        nearest = np.abs(norms[:, None] - CLIPPING_NORMS).argmin(axis=1)
        counts = budget.add("people's norms", mechanism, np.bincount(nearest, minlength=len(CLIPPING_NORMS)), 1)
        excess = np.maximum(CLIPPING_NORMS - CLIPPING_NORMS[:, None], 0)
        cut_off = excess @ counts + mechanism.deviation(1) * np.linalg.norm(excess, axis=1)  # one standard error high
        allowed = MOST_CUT_OFF * (1 - CLIPPING_NORMS) * (CLIPPING_NORMS @ counts)
        return CLIPPING_NORMS[cut_off <= allowed].min(initial=1.0)

    def by_leaf(self, bins: Array, leaf_of_bin: Array, *, is_compared: bool) -> tuple[Array, Array]:
        gradients, curvatures = self._shared_derivatives()
        leaf, leaves = leaf_of_bin[bins], leaf_of_bin[-1] + 1
        # People x leaves, for each output. Entries that share a place are added up.
        asked = [sparse.csr_array((output, (self._person, leaf)), (len(self._sizes), leaves)) for output in gradients]
        if is_compared:
            asked = [contrasts(output.toarray()) for output in asked]
        norms = np.sqrt(sum((output**2).sum(axis=1) for output in asked))
        factors = self.weight / np.maximum(1, norms * math.sqrt(self.weight))
        curvatures = np.array([np.bincount(leaf, output, leaves) for output in curvatures])
        return np.array([factors @ output for output in asked]), self.weight * curvatures

    def level_step(self, curvatures: Array, mechanism: Mechanism, budget: Budget) -> Array:
        """What to add to every score. Clipping cuts most from those with a rare outcome, and so predicts it too low.

        This asks for one more sum, of each person's mean gradient. That is clipped to a wider radius, its sensitivity.

        Args:
            curvatures: Each output's total, from the rounds' noisy answers.
        """
        means = self._by_person(self._shared_derivatives()[0])
        radius, curvatures = min(1, LEVEL_FACTOR / math.sqrt(self.weight)), curvatures / self.weight
        total = budget.add("the level", mechanism, mechanism.clip(means, radius).sum(axis=0), radius)
        ridge = (mechanism.deviation(radius) / USUAL_BIAS) ** 2
        return self.loss.step_unit * total * curvatures / (curvatures**2 + ridge)

    def _shared_derivatives(self) -> tuple[Array, Array]:
        """Each row's gradient and curvature over its person's number of rows, so that they add up to a mean."""
        gradients, curvatures = self.loss.derivatives(slice(None))
        return gradients * self._shares, curvatures * self._shares

    def _by_person(self, values: Array) -> Array:
        """From outputs x rows to their sums, people x outputs."""
        return np.column_stack([np.bincount(self._person, output) for output in values])
