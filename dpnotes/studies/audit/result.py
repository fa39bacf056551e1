"""What an audit found."""

import math
from dataclasses import asdict, dataclass
from typing import Any

from dpnotes.studies.audit.neighbours import DESIGNS


@dataclass(frozen=True, kw_only=True)
class AuditResult:
    """A lower bound on a method's ε. It can refute a guarantee, and can never confirm one.

    Attributes:
        epsilon: The ε that was asked for.
        claimed_epsilon: The same, or what a user's method declares. It is doubled where the design replaces a row.
        delta: The δ that the fitted models claim, at which both bounds hold.
        largest_provable_epsilon: What an attack that never errs would have proved with this many runs.
        runs: How many models were trained. A third of them chose the attack, and the rest scored it.
        design: The neighbouring tables, as a key of `DESIGNS`.
        guesses, correct: How many of the scored canaries the attack guessed on, and guessed rightly.
        revision: The method's revision or, for a user's method, a checksum of its source.
    """

    method: str
    epsilon: float
    claimed_epsilon: float
    epsilon_lower_bound: float
    largest_provable_epsilon: float
    delta: float
    confidence: float
    runs: int
    design: str
    guesses: int
    correct: int
    secure: bool
    seed: int
    revision: str

    @property
    def violated(self) -> bool:
        return self.epsilon_lower_bound > self.claimed_epsilon

    @property
    def inconclusive(self) -> bool:
        """Whether even an attack that never errs would have failed to refute the claim."""
        return self.largest_provable_epsilon <= self.claimed_epsilon

    @property
    def shown_bound(self) -> float:
        """Two decimals, never above the bound: rounding must not add to what was proved."""
        return math.floor(100 * self.epsilon_lower_bound) / 100

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"violated": self.violated}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "AuditResult":
        return cls(**{name: stored[name] for name in cls.__dataclass_fields__})

    def __repr__(self) -> str:
        if self.violated:
            verdict = f"VIOLATED: {self.method} leaks more than it claims."
        elif self.inconclusive:
            verdict = f"Inconclusive: with so few runs, no attack could have refuted the claim of {self.method}."
        else:
            verdict = (
                f"No violation found in {self.method}. That does not show that it is private: "
                "a stronger attack may exist."
            )
        return "\n".join(
            [
                verdict,
                f"Claimed: ε = {self.claimed_epsilon:g}, δ = {self.delta:g}",
                f"Proved, with {100 * self.confidence:g}% confidence: ε is at least {self.shown_bound:.2f}",
                f"The most that this audit could have proved: {self.largest_provable_epsilon:.2f}",
                f"Tables: {DESIGNS[self.design].summary}",
                f"Evidence: {self.runs:,} fits with {'secure' if self.secure else 'seeded'} noise; "
                f"{self.correct:,} of {self.guesses:,} scored guesses were right",
            ]
        )
