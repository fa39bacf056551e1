"""What a ledger's releases have spent together, in figures and in words."""

import math
import textwrap
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from dpnotes.core.attacks.ceiling import advantage_ceiling, cap_in_words
from dpnotes.core.privacy.cost import ROUNDING, Cost, composed_epsilon
from dpnotes.core.privacy.guarantee import rounded_up


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One release, as it was reserved before any noise was drawn. All of it is public.

    Attributes:
        unit: What its guarantee protects: a row, or a person.
    """

    when: str
    table: str
    folder: str
    method: str
    unit: str
    epsilon: float
    delta: float
    mechanisms: Cost

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"mechanisms": self.mechanisms.to_json()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Entry":
        fields: dict[str, Any] = stored | {"mechanisms": Cost.from_json(stored["mechanisms"])}
        return cls(**fields)


@dataclass(frozen=True, repr=False)
class Ledger:
    """A ledger as it stood when it was read. It prints as plain words.

    Attributes:
        limit: The most that `epsilon` may reach.
        delta: The δ at which the releases are added up.
    """

    limit: float
    delta: float
    releases: tuple[Entry, ...] = ()

    @property
    def plain_sum(self) -> tuple[float, float]:
        """The sums of the releases' ε and δ. They hold however each release was chosen."""
        return math.fsum(each.epsilon for each in self.releases), math.fsum(each.delta for each in self.releases)

    @cached_property
    def epsilon(self) -> float:
        """The ε that all the releases have together, at `delta`. It is never below what any one of them states."""
        if not self.releases:
            return 0.0
        largest, (summed, summed_delta) = max(each.epsilon for each in self.releases), self.plain_sum
        composed = max(largest, composed_epsilon([each.mechanisms for each in self.releases], self.delta, largest))
        return min(composed, summed) if summed_delta <= self.delta * (1 + ROUNDING) else composed

    @property
    def left(self) -> float:
        return max(0.0, self.limit - self.epsilon)

    @property
    def is_within_limit(self) -> bool:
        return self.epsilon <= self.limit * (1 + ROUNDING)

    def to_json(self) -> dict[str, Any]:
        totals = {name: getattr(self, name) for name in ("limit", "epsilon", "delta", "left")}
        return totals | {
            "plain_sum": dict(zip(("epsilon", "delta"), self.plain_sum, strict=True)),
            "releases": [each.to_json() for each in self.releases],
        }

    def balance(self) -> str:
        left = max(0.0, self.limit - float(rounded_up(self.epsilon)))
        return (
            f"Spent: ε = {rounded_up(self.epsilon)} of a limit of {self.limit:g}, at δ = {self.delta:g}. "
            f"Left: ε = {left:.6g}."
        )

    def __repr__(self) -> str:
        if not self.releases:
            return f"{self.balance()}\nNo release has been charged yet."
        table = pd.DataFrame(
            {"when": each.when, "table": _legible(each.table), "method": each.method, "ε": f"{each.epsilon:g}"}
            | {"δ": f"{each.delta:g}", "folder": _legible(each.folder)}
            for each in self.releases
        )
        summed, summed_delta = map(rounded_up, self.plain_sum)
        notes = [
            f"Simply added up, the releases come to ε = {summed}, δ = {summed_delta}, which holds however they were "
            "chosen. The amount spent is worked out from their noise instead, so can be lower, and a release a "
            "little larger than what is left may still fit. It assumes that no release's ε, δ or method was chosen "
            "by looking at an earlier one's output, and that only boosted methods reused a discovered schema.",
            f"Now take all the releases together. {cap_in_words(advantage_ceiling(self.epsilon, self.delta))}",
        ]
        if len({each.unit for each in self.releases}) > 1:
            notes.append("Some protect a row and some a person, so these totals hold only for people with one row.")
        return "\n\n".join(
            [self.balance(), table.to_string(index=False), *(textwrap.fill(note, 100) for note in notes)]
        )


def _legible(name: str) -> str:
    """A file's name may hold line breaks, or bytes that are no text."""
    return name if name.isprintable() else ascii(name)
