"""What a fitted model promises, and what it does not."""

import math
from dataclasses import asdict, dataclass
from decimal import ROUND_UP, Context
from typing import Any

SOUND = "sound"
AS_PUBLISHED = "as published"
LIBRARY = "library"
NOT_PRIVATE = "not private"
DECLARED = "declared, not verified"


CENTRAL = "central: a trusted curator sees the rows"
LOCAL = "local: each row is made private before anyone collects it"
ZERO_OUT = "one whole row, its label included, against that row being blank; the number of rows is public"
ADD_OR_REMOVE = "one whole row, or all of one person's rows, against being absent; the number of rows is private"
DISCOVERED_INSIDE = "discovered privately, inside this guarantee"

# The values above are stored in files, so stay as they are. A reader is shown these.
_IN_PLAIN_WORDS = {
    ZERO_OUT: "whether any one {unit}, label included, was used in training or was left blank (still counted, but "
    "with no values); the size of the table is not hidden",
    ADD_OR_REMOVE: "whether any one {unit}, label included, is in the table at all, and so the exact size of the table",
    CENTRAL: "central: whoever trains the model sees the true rows, and must be trusted with them",
    LOCAL: "local: nobody need see a true row, provided that each person adds the noise before handing theirs over "
    "(dpnotes only simulates that, on rows that it is given)",
    SOUND: "yes: dpnotes derives this guarantee and tests its code against it",
    AS_PUBLISHED: "no: the method is kept as its paper's authors ran it, flaws included",
    LIBRARY: "no: this is another library's claim, with the gaps listed below",
    NOT_PRIVATE: "there is nothing to check: this model is not private",
    DECLARED: "no: it is declared, not verified, so rests on its author's word",
}


@dataclass(frozen=True, kw_only=True)
class Guarantee:
    """A differential-privacy guarantee. Reports print it; they never restate it.

    Attributes:
        epsilon: The ε that holds. Infinite when the method has no guarantee.
        delta: The δ that holds with it.
        stated_epsilon: The ε that was asked for. A sound method's `epsilon` never exceeds it.
        standing: Who vouches for it. "sound" means that dpnotes derives and tests it. The others are
            "as published", "library", "not private" and, for any method but ours, "declared, not verified".
        unit: What is protected: a row, or a person.
        adjacency: Which pairs of tables cannot be told apart.
        trust: Who must be trusted with the clean rows.
        accountant: How the noise was priced.
        schema_source: Where the bounds, categories and classes came from.
        not_covered: Everything known to lie outside the guarantee.
        curve: Further (ε, δ) pairs that hold at once, where the accountant gives them.
        local_epsilon: For a local method, the ε between any two rows that a person might hold, at `delta`. That
            is how local privacy is usually stated, so it is the figure to compare with other tools'.
    """

    epsilon: float
    delta: float
    stated_epsilon: float
    standing: str = DECLARED
    unit: str = "row"
    adjacency: str = ZERO_OUT
    trust: str = CENTRAL
    accountant: str
    schema_source: str = "not stated"
    not_covered: tuple[str, ...] = ()
    curve: tuple[tuple[float, float], ...] = ()
    local_epsilon: float | None = None

    @property
    def under_replacement(self) -> tuple[float, float]:
        """(ε, δ) when one row is replaced by another, which is two steps, to a blank and back."""
        return 2 * self.epsilon, min(1.0, (1 + math.exp(min(self.epsilon, 700))) * self.delta)

    def lines(self) -> dict[str, str]:
        """The guarantee in words, by heading."""
        stated = f" (stated: ε = {self.stated_epsilon:g})" if self.epsilon > self.stated_epsilon else ""
        if math.isinf(self.epsilon):
            budget = {"Guarantee": f"none{stated}"}
        else:
            epsilon, delta = self.under_replacement
            budget = {
                "Guarantee": f"ε = {rounded_up(self.epsilon)}, δ = {rounded_up(self.delta)}, for one {self.unit}"
                + stated,
                "What it hides": _IN_PLAIN_WORDS.get(self.adjacency, self.adjacency).replace("{unit}", self.unit),
                f"If a {self.unit} is replaced": f"ε = {rounded_up(epsilon)}, δ = {rounded_up(delta)}"
                + (", which promises nothing" if delta >= 1 else ""),
            }
            if self.trust == LOCAL:
                # Older studies did not store it, and there the figure for a replaced row stands in.
                if self.local_epsilon is not None:
                    epsilon, delta = self.local_epsilon, self.delta
                budget["As local privacy is usually stated"] = (
                    f"ε = {rounded_up(epsilon)}, δ = {rounded_up(delta)}, between any two rows that a person may hold"
                )
        return budget | {
            "Checked": _IN_PLAIN_WORDS.get(self.standing, self.standing),
            "Trust": _IN_PLAIN_WORDS.get(self.trust, self.trust),
            "How ε was worked out": self.accountant,
            "Schema": self.schema_source,
            "Not covered": "; ".join(self.not_covered) or "nothing else that we know of",
        }

    def __str__(self) -> str:
        return "\n".join(f"{heading}: {text}" for heading, text in self.lines().items())

    def to_json(self) -> dict[str, Any]:
        """Plain values. JSON has no infinity, so it becomes null. What does not apply is left out."""
        fields = {name: value for name, value in asdict(self).items() if value is not None}
        return {name: None if value == math.inf else value for name, value in fields.items()}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Guarantee":
        fields: dict[str, Any] = {name: math.inf if kept is None else kept for name, kept in stored.items()}
        fields["not_covered"] = tuple(fields["not_covered"])
        fields["curve"] = tuple(map(tuple, fields["curve"]))
        return cls(**fields)


def rounded_up(value: float) -> str:
    """Four significant digits, never below the value: rounding must not improve a guarantee."""
    shown = Context(4, ROUND_UP).create_decimal(f"{value:.13g}")  # the digits past those are floating-point error
    return f"{float(shown):.4g}"


def default_delta(rows: int) -> float:
    """Small beside 1 / n, the δ at which publishing one random row would count as private."""
    return min(1e-5, 0.1 / rows)
