"""What was measured: as `quality.json` holds it, and in plain words."""

import math
from dataclasses import asdict, dataclass, field
from typing import Any, Self

import numpy as np

from dpnotes.checks import check_version
from dpnotes.core.schema import Array
from dpnotes.core.tasks import METRICS
from dpnotes.messages import quote

FORMAT_VERSION = 2  # measures a number as clipped to its bounds, and counts rows of unknown classes
CLASSES_IN_WORDS = 10
WIDEST_R2 = 2.0  # in a wider interval, the estimate is only noise
_NO_BETTER_THAN_GUESSING = (
    "WARNING: this model may be no better than guessing: the held-out rows could not show that it is better. More "
    "rows or a larger ε would improve both the model and its measurement."
)


@dataclass(frozen=True)
class Interval:
    """An estimate, and a 95% interval that allows for both the sampling and the noise."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, draws: Array) -> Self:
        return cls(*np.quantile(draws, [0.5, 0.025, 0.975], method="nearest").tolist())

    @classmethod
    def of_share(cls, draws: Array) -> Self:
        """Noise takes many draws past 0 or 1. Their median could then claim a perfect score, so the mean is used."""
        possible = np.clip(draws, 0, 1)
        value, ends = float(possible.mean()), cls.of(possible)
        return cls(value, min(ends.low, value), max(ends.high, value))

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(*(_finite(stored[key]) for key in ("value", "low", "high")))

    def __str__(self) -> str:
        """The range comes first: it is what was shown, and it may be wide."""
        return f"{_rounded(self.low)} to {_rounded(self.high)} (estimate {_rounded(self.value)})"


@dataclass(frozen=True)
class Threshold:
    """What follows from calling a row positive when its probability is at least `threshold`."""

    threshold: float
    precision: Interval
    recall: Interval


@dataclass(frozen=True)
class Quality:
    """A model's measures on held-out rows. All of it follows from noisy answers, so it may be published.

    Attributes:
        held_out_rows: About how many there were: their share of the noisy count. In older folders it is exact.
        guessing: What the best constant answer scores on each of `measures`.
        beats_guessing: Whether the rows show that, at the intervals' confidence.
        positive: With two classes, the one that `pr_auc` and `thresholds` are about.
        recalls: With more classes, each one's.
        label_bounds: For regression. Errors are measured against the label as clipped to these.
        outside: The share of rows whose label is outside those bounds, or is not among the classes. None if the
            classes were declared, and in version 1.
        calibrated: Only in version 1, which could adjust a model's probabilities.
        errors_clipped_at: Only in version 1, which did not measure larger errors, but assumed a tail.
    """

    held_out_rows: int
    measures: dict[str, Interval]
    guessing: dict[str, float]
    beats_guessing: bool
    positive: str | None = None
    thresholds: tuple[Threshold, ...] = ()
    recalls: dict[str, Interval] = field(default_factory=dict)
    label_bounds: tuple[float, ...] = ()
    outside: Interval | None = None
    calibrated: bool = False
    errors_clipped_at: float | None = None

    def to_json(self) -> dict[str, Any]:
        stored = asdict(self)
        stored |= {name: list(stored[name]) for name in ("thresholds", "label_bounds")}
        return {"format_version": FORMAT_VERSION, **stored.pop("measures"), **stored}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        check_version("This model's quality.json", stored["format_version"], FORMAT_VERSION)
        measures = {name: Interval.from_json(stored[name]) for name in METRICS if name in stored}
        if not measures:
            raise ValueError("it holds no measure")
        thresholds = (
            Threshold(_finite(row["threshold"]), *(Interval.from_json(row[key]) for key in ("precision", "recall")))
            for row in stored["thresholds"]
        )
        return cls(
            held_out_rows=int(_finite(stored["held_out_rows"])),
            measures=measures,
            guessing={name: _finite(stored["guessing"][name]) for name in measures},
            beats_guessing=stored["beats_guessing"] is True,
            positive=None if stored["positive"] is None else str(stored["positive"]),
            calibrated=stored["calibrated"] is True,
            thresholds=tuple(thresholds),
            recalls={name: Interval.from_json(recall) for name, recall in stored["recalls"].items()},
            label_bounds=tuple(map(_finite, stored.get("label_bounds", ()))),
            outside=stored.get("outside") and Interval.from_json(stored["outside"]),
            errors_clipped_at=None if stored["errors_clipped_at"] is None else _finite(stored["errors_clipped_at"]),
        )

    def headlines(self) -> list[str]:
        """The first measure, which is the task's main one, and all that is needed to read it rightly."""
        doubt = "" if self.beats_guessing else " The model may be no better than guessing."
        main = self._measure_in_words(next(iter(self.measures)))
        return [f"{main} The range is a 95% interval.{doubt}", *self._caveats()]

    def sentences(self) -> list[str]:
        lines = [
            f"Quality on about {self.held_out_rows:,} held-out rows, measured inside the budget, with 95% intervals:",
            *map(self._measure_in_words, self.measures),
        ]
        if self.recalls:
            shown = [f"{quote(name)} {recall}" for name, recall in self.recalls.items()][:CLASSES_IN_WORDS]
            rest = "; the others are in quality.json" if len(self.recalls) > len(shown) else ""
            lines.append(f"Recall, the share of each class that is found: {', '.join(shown)}{rest}.")
        if self.outside is None and "r2" not in self.measures:
            lines.append("The figures leave out any rows whose label is not among the model's classes.")
        if self.calibrated:
            lines.append("The probabilities were calibrated on the same noisy counts.")
        lines += self._caveats()
        return [*lines, self.warning] if self.warning else lines

    def _measure_in_words(self, name: str) -> str:
        metric, guess = METRICS[name], _rounded(self.guessing[name])
        whose = " for the clipped label" if self.label_bounds else ""
        if self.positive is not None:
            whose = f" for {quote(self.positive)}"
        found = str(interval := self.measures[name])
        if name == "r2" and interval.high - interval.low > WIDEST_R2:
            found = f"too uncertain to estimate, but at most {_rounded(interval.high)}"
        return f"{metric.heading}{whose} is {found}, and guessing scores {guess}. It is {metric.meaning}."

    def _caveats(self) -> list[str]:
        lines, outside = [], self.outside
        if outside and self.label_bounds:
            lines.append(
                "The label is clipped to its bounds, {:,.12g} and {:,.12g}. ".format(*self.label_bounds)
                + f"Up to {(1 + int(1000 * outside.high)) / 10:g}% of rows lie outside them. If those lie far out, the "
                "model does much worse on the unclipped label."
            )
        elif outside and outside.low > outside.value / 2:  # noise alone takes `low` above 0 once in 40 times
            counted_as = "wrong answers" if self.positive is None else f"not {quote(self.positive)}"
            lines.append(
                f"About {outside.value:.0%} of rows ({outside.low:.0%} to {outside.high:.0%}) have no known "
                f"class: theirs was too rare to find. The model never predicts it, and they count as {counted_as}."
            )
        if self.errors_clipped_at is not None:
            lines.append(
                f"Errors above {_rounded(self.errors_clipped_at)} were counted but not measured. The figures allow "
                "them a long tail, but a few enormous errors could make the truth worse."
            )
        return lines

    @property
    def warning(self) -> str:
        return "" if self.beats_guessing else _NO_BETTER_THAN_GUESSING


def _finite(number: Any) -> float:
    if not math.isfinite(number):
        raise ValueError(f"a figure cannot be {number}")
    return float(number)


def _rounded(number: float) -> str:
    """Three decimals for a share, and otherwise three significant digits or the whole part."""
    if 100 <= abs(number) < 1e15:
        return f"{number:,.0f}"
    return f"{number:.3f}" if number == 0 or 0.01 <= abs(number) < 10 else f"{number:.3g}"
