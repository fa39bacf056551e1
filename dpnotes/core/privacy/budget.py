"""The one way by which a sound method draws noise. It notes each query, and refuses to overspend."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np

from dpnotes.core.privacy.cost import ROUNDING, Cost, fits
from dpnotes.core.privacy.dpsgd import DpSgd
from dpnotes.core.privacy.local import randomised_response, truth_rate
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.privacy.noise import Array, Noise
from dpnotes.core.privacy.thresholding import keys_above, threshold
from dpnotes.messages import OverspendError

PURE, GAUSSIAN, RESPONSE, STEPS = "pure", "Gaussian", "response", "steps"


@dataclass(frozen=True)
class Note:
    """A query that was answered.

    Attributes:
        amount: By `kind`: ε for a pure query or a response, 1 / multiplier² for a Gaussian one, or a number of steps.
    """

    purpose: str
    kind: str
    amount: float


class Budget:
    """Answers queries with noise, for as long as they stay within a plan that meets (ε, δ).

    The plan is public, and is priced before any noise is drawn, so a ledger can reserve it and a guarantee can
    describe it. A query's cost is worked out from the noise that it really gets. Its sensitivity is the caller's
    word: the tests measure that on neighbouring tables.

    Where a query takes `rows`, a mask drawn without looking at the table, it costs only those rows.

    Attributes:
        rng: For draws that hide nothing, such as a tree's splits or a network's first weights.
    """

    def __init__(self, plan: Cost, epsilon: float, delta: float, noise: Noise) -> None:
        self.plan, self.epsilon, self.delta, self.rng = plan, epsilon, delta, noise.rng
        self.notes: list[Note] = []
        self._noise, self._is_limited = noise, math.isfinite(epsilon)
        self._totals: dict[str, Any] = {PURE: 0.0, GAUSSIAN: 0.0}  # a number, or one for each row
        self._responses_left = Counter(plan.responses)
        self._batches = self._steps = 0
        self._failure_delta = 0.0
        self._largest_rate, self._least_multiplier = 0.0, math.inf
        if self._is_limited and not fits(plan, epsilon, delta):
            self._refuse("The planned noise is too little")

    @classmethod
    def unlimited(cls, rng: np.random.Generator) -> "Budget":
        """For work that claims no privacy, or whose rows are already private."""
        return cls(Cost(), math.inf, 0.0, Noise(rng))

    def add(
        self, purpose: str, mechanism: Mechanism, values: Array, sensitivity: float, rows: Array | None = None
    ) -> Array:
        """Charge `mechanism`'s amount, or refuse it. Only then return `values` plus its noise."""
        self._charge(Note(purpose, PURE if mechanism.norm == 1 else GAUSSIAN, mechanism.amount), rows)
        return mechanism.add(values, sensitivity, self._noise)

    def frequent_keys(
        self, purpose: str, mechanism: Mechanism, delta: float, columns: Sequence[Mapping[str, int]]
    ) -> list[dict[str, float]]:
        """Of each column's keys, those whose noisy count passes a threshold, with that count.

        A row may add 1 to one key of each column. The keys need not be public: `thresholding` says why that costs
        the Gaussian `mechanism`, and `delta` besides.
        """
        self._failure_delta += delta
        if mechanism.norm != 2 or not delta > 0 or self._failure_delta > self.plan.failure_delta * (1 + ROUNDING):
            self._refuse(f"The threshold for {purpose} needs Gaussian noise, and a δ within what is left")
        self._charge(Note(purpose, GAUSSIAN, mechanism.amount), None)
        deviation = mechanism.deviation(math.sqrt(len(columns)))
        least = threshold(mechanism, delta, len(columns))
        return [keys_above(least, counts, deviation, self._noise) for counts in columns]

    def respond(
        self, purpose: str, codes: Array, levels: int, epsilon: float, blanks: int, rows: Array | None = None
    ) -> Array:
        """Return a randomised response for each of `codes`, then a uniform one for each blank; of those, `rows`."""
        if self._responses_left[levels, epsilon]:
            self._responses_left[levels, epsilon] -= 1
            self.notes.append(Note(purpose, RESPONSE, epsilon))
        else:
            self._charge(Note(purpose, PURE, epsilon), rows)
        answers = randomised_response(codes, levels, truth_rate(epsilon, levels), self.rng)
        answers = np.concatenate([answers, self.rng.integers(levels, size=blanks)])
        return answers if rows is None else answers[rows]

    def batches(self, run: DpSgd, rows: int) -> Iterator[Array]:
        """Poisson batches, each of which must then get `step_noise`."""
        for batch in run.batches(rows, self.rng):
            self._batches, self._largest_rate = self._batches + 1, max(self._largest_rate, run.rate)
            yield batch

    def step_noise(
        self, steps: int, shapes: Sequence[tuple[int, ...]], norm: float, multiplier: float,
        count_deviation: float | None,
    ) -> tuple[list[Array], Array]:  # fmt: skip
        """As `Noise.step_noise`. A step's gradients and count, scaled by their noise, are one Gaussian query."""
        mu_squared = Mechanism(2, multiplier).amount
        if count_deviation is not None:
            mu_squared += Mechanism(2, 2 * count_deviation).amount  # the count's sensitivity is 1/2
        self._steps, self._least_multiplier = self._steps + steps, min(self._least_multiplier, mu_squared**-0.5)
        if self._is_limited:
            self._check_steps()
        self.notes.append(Note("gradients", STEPS, steps))
        return self._noise.step_noise(steps, shapes, norm, multiplier, count_deviation)

    @property
    def spent(self) -> Cost:
        """The cost of the queries that were answered."""
        plan, descent = self.plan, None
        pure, mu_squared = (float(np.max(self._totals[kind])) for kind in (PURE, GAUSSIAN))
        if plan.descent and self._steps:
            multiplier = _or_planned(self._least_multiplier, plan.descent.noise_multiplier)
            descent = replace(plan.descent, rate=self._largest_rate, steps=self._steps, noise_multiplier=multiplier)
        return Cost(
            pure_epsilon=_or_planned(pure, plan.pure_epsilon),
            gaussian_multiplier=_or_planned(mu_squared**-0.5, plan.gaussian_multiplier or 0) if mu_squared else None,
            responses=tuple((Counter(plan.responses) - self._responses_left).elements()),
            descent=descent,
            failure_delta=_or_planned(self._failure_delta, plan.failure_delta),
        )

    @property
    def left(self) -> Mechanism:
        """The rest of the plan's pure part if it has one, or else of its μ²."""
        if self.plan.pure_epsilon:
            return Mechanism(1, 1 / (self.plan.pure_epsilon - self.spent.pure_epsilon))
        return Mechanism(2, (self.plan.mu_squared - self.spent.mu_squared) ** -0.5)

    def settle(self) -> None:
        """End a fit, by pricing what was really asked. Nothing that it made may be used unless this returns."""
        if not self._is_limited:
            return
        if not self.notes or self._batches != self._steps:
            self._refuse("Training read the rows without noise")
        if not fits(self.spent, self.epsilon, self.delta):
            self._refuse("The noise that was drawn is too little")

    def _charge(self, note: Note, rows: Array | None) -> None:
        if self._is_limited:
            total = self._totals[note.kind] + (note.amount if rows is None else np.where(rows, note.amount, 0))
            planned = self.plan.pure_epsilon if note.kind == PURE else self.plan.mu_squared
            if not (note.amount >= 0 and np.max(total) <= planned * (1 + ROUNDING)):
                self._refuse(f"The query for {note.purpose} costs more than is left")
            self._totals[note.kind] = total
        self.notes.append(note)

    def _check_steps(self) -> None:
        planned = self.plan.descent
        if self._steps != self._batches:
            self._refuse("Each step of DP-SGD needs one Poisson batch from the budget")
        if not planned or self._steps > planned.steps or self._largest_rate > planned.rate:
            self._refuse("DP-SGD takes more steps, or larger batches, than were paid for")
        if not self._least_multiplier >= planned.noise_multiplier * (1 - ROUNDING):
            self._refuse("DP-SGD's gradients get less noise than was planned")

    def _refuse(self, cause: str) -> NoReturn:
        raise OverspendError(
            f"{cause}, so the fit would not keep to ε = {self.epsilon:g}, δ = {self.delta:g}, and was stopped. "
            "This is a bug in the method, not in your data."
        )


def _or_planned(recorded: float, planned: float) -> float:
    """The planned figure, if only rounding parts them: a numerical accountant would magnify the difference."""
    return planned if math.isclose(recorded, planned, rel_tol=2 * ROUNDING) else recorded
