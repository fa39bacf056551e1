"""What releases from the same people have spent together, and the file that records it.

The ledger is a *filter*: its limit holds even if each release was chosen by looking at the earlier ones. The first
release was chosen before any output, so it may use any noise, and it fixes the rule.

- If it drew no Gaussian noise, the ε add up, and so do the δ. Plain sums are always a filter.
- Otherwise the room that it leaves is one Gaussian query, and a reserve of failure δ. Later releases may divide that
  query's μ² in any way (Smith and Thakurta, arXiv 2210.17520). Each is a Gaussian query, or less, except on an event
  whose chance is its failure δ. Those chances add up within the reserve, so the whole is the Gaussian query's except on
  an event of that chance. Joining the two arguments is our own step.

The file changes only under a lock and all at once, and nothing in it is ever refunded.
"""

import json
import math
import os
import stat
import textwrap
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from decimal import ROUND_DOWN, Context
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock

from dpnotes.checks import SMALLEST_EPSILON, check_version, checked_delta, checked_epsilon
from dpnotes.core.attacks.ceiling import advantage_ceiling, cap_in_words
from dpnotes.core.privacy.accounting import least_noise
from dpnotes.core.privacy.cost import ROUNDING, Cost, composed_epsilon
from dpnotes.core.privacy.guarantee import rounded_up
from dpnotes.core.privacy.release_shares import FAILURE_PART, RELEASE_DELTA, gaussian_budget
from dpnotes.files import check_can_be_folder, write_text
from dpnotes.messages import InputError
from dpnotes.releases.stored import check_seal, refusing_damage, sealed

FORMAT_VERSION = 2  # adds the filter, and each entry's `receipt`
# Of the ledger's δ, this is kept for failures, the first release's included.
RESERVE_PART = 0.2
MOST_PLANNED = 1000


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One release, as it was reserved before any noise was drawn. All of it is public.

    Attributes:
        unit: What its guarantee protects: a row, or a person.
        receipt: A random mark, which a schema that it discovered carries too. Format 1's entries have none.
    """

    when: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="minutes"))
    table: str = ""
    folder: str = ""
    method: str = ""
    unit: str = "row"
    epsilon: float
    delta: float
    mechanisms: Cost
    receipt: str = ""

    def to_json(self) -> dict[str, Any]:
        stored = asdict(self) | {"mechanisms": self.mechanisms.to_json()}
        return {key: value for key, value in stored.items() if key != "receipt" or value}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Entry":
        fields: dict[str, Any] = stored | {"mechanisms": Cost.from_json(stored["mechanisms"])}
        return cls(**fields)


@dataclass(frozen=True)
class Ledger:
    """A ledger as it stood when it was read. It prints as plain words.

    Attributes:
        limit: The most that `epsilon` may reach.
        delta: The δ at which the releases are added up.
        planned: How many more releases `epsilon_each` is for.
    """

    limit: float
    delta: float
    releases: tuple[Entry, ...] = ()
    planned: int | None = None

    @property
    def plain_sum(self) -> tuple[float, float]:
        """The sums of the releases' ε and δ. They hold however each release was chosen."""
        return math.fsum(each.epsilon for each in self.releases), math.fsum(each.delta for each in self.releases)

    @property
    def _first(self) -> tuple[Entry, ...]:
        """Format 1's entries count as one first release, on their own assumption that none depended on another."""
        return self.releases[: max(1, sum(not each.receipt for each in self.releases))]

    @cached_property
    def is_summed(self) -> bool:
        """Whether the rule is the plain sum. Many small releases in format 1 may have passed that already."""
        is_pure = all(replace(each.mechanisms, failure_delta=0.0).is_pure for each in self._first)
        fits = sum(each.epsilon for each in self._first) <= self.limit * (1 + ROUNDING)
        return not self.delta or (bool(self.releases) and is_pure and fits)

    @cached_property
    def epsilon(self) -> float:
        """What the rule makes of the releases so far. It is never below what any one of them states."""
        first, (summed, summed_delta) = self._first, self.plain_sum
        later, costs = [each.mechanisms for each in self.releases[len(first) :]], [each.mechanisms for each in first]
        by_sum = summed if summed_delta <= self.delta * (1 + ROUNDING) else math.inf
        if self.is_summed or not first:
            return by_sum
        if later:
            taken = min(sum(cost.failure_delta for cost in costs), FAILURE_PART * self.delta)
            reserve = RESERVE_PART * self.delta - taken
            mu_squared = sum(cost.dominating_mu_squared for cost in later)
            if math.isinf(mu_squared) or sum(cost.failure_delta for cost in later) > reserve:
                return math.inf
            costs, by_sum = [*costs, Cost(gaussian_multiplier=mu_squared**-0.5, failure_delta=reserve)], math.inf
        largest = max(each.epsilon for each in self.releases)
        return min(by_sum, max(largest, composed_epsilon(costs, self.delta, max(largest, self.limit / 5))))

    def admitting(self, *entries: Entry) -> "Ledger | None":
        """This ledger with more entries, if they fit."""
        after = replace(self, releases=(*self.releases, *entries))
        return after if after.epsilon <= self.limit * (1 + ROUNDING) else None

    def default_delta(self, epsilon: float) -> float:
        """A release's, if it names none. Under the plain sum it takes as much of the δ that is left as of the ε."""
        if not self.is_summed:
            return RELEASE_DELTA
        summed, summed_delta = self.plain_sum
        return min(RELEASE_DELTA, max(0.0, self.delta - summed_delta) * epsilon / max(epsilon, self.limit - summed))

    def largest_epsilon(self, releases: int = 1, *, pure: bool = False) -> float:
        """For each of so many more releases, with the default δ and Gaussian noise or else with `pure` noise."""
        if self.is_summed:
            return _rounded_down(max(0.0, self.limit - self.epsilon) / releases)

        def are_admitted(epsilon: float) -> bool:
            cost = Cost(pure_epsilon=epsilon) if pure else gaussian_cost(epsilon, RELEASE_DELTA, self)
            entry = Entry(epsilon=epsilon, delta=0 if pure else RELEASE_DELTA, mechanisms=cost, receipt="planned")
            return bool(self.admitting(*[entry] * releases))

        if are_admitted(self.limit):
            return self.limit
        if not are_admitted(SMALLEST_EPSILON):
            return 0.0
        # A little under, as calibration is exact only to 0.1%.
        return _rounded_down(0.998 / least_noise(lambda inverse: are_admitted(1 / inverse), 1 / self.limit))

    @cached_property
    def left(self) -> float:
        """The largest ε that the next release may have."""
        return self.largest_epsilon()

    @cached_property
    def epsilon_each(self) -> float:
        """The largest ε that each of the `planned` releases may have."""
        return self.largest_epsilon(self.planned or 1)

    def to_json(self) -> dict[str, Any]:
        totals = {name: getattr(self, name) for name in ("limit", "epsilon", "delta", "left")}
        totals |= {"epsilon_each": self.epsilon_each} if self.planned else {}
        return totals | {
            "plain_sum": dict(zip(("epsilon", "delta"), self.plain_sum, strict=True)),
            "releases": [each.to_json() for each in self.releases],
        }

    def balance(self) -> str:
        return (
            f"Spent: ε = {rounded_up(self.epsilon)} of a limit of {self.limit:g}, at δ = {self.delta:g}. "
            f"Left: ε = {self.left:g}, the most that the next release may have."
        )

    def __repr__(self) -> str:
        lines = [self.balance()]
        if self.planned:
            lines.append(f"Each of {self.planned:,} more releases may have ε = {self.epsilon_each:g}.")
        if not self.releases:
            lines.append(
                "No release has been charged yet. If the first draws Laplace noise, their ε will simply add up."
            )
            return "\n".join(lines)
        table = pd.DataFrame(
            {"when": each.when, "table": _legible(each.table), "method": each.method, "ε": f"{each.epsilon:g}"}
            | {"δ": f"{each.delta:.3g}", "folder": _legible(each.folder)}
            for each in self.releases
        )
        units, (summed, summed_delta) = {each.unit for each in self.releases}, map(rounded_up, self.plain_sum)
        rule = (
            "That sum is this ledger's rule."
            if self.is_summed
            else "Gaussian noise costs less than that, and the ledger goes by the noise."
        )
        notes = [
            f"Simply added up, the releases come to ε = {summed}, δ = {summed_delta}. {rule} Together they stay within "
            "the limit, even if each was chosen by looking at the earlier ones.",
            "Now take all the releases together, at the limit. "
            f"{cap_in_words(advantage_ceiling(self.limit, self.delta), max(units))}",
        ]
        if len(self._first) > 1 and not self.is_summed:
            notes.append(
                f"An earlier dpnotes charged the first {len(self._first)}. It assumed that none of their ε, δ or "
                "methods was chosen by looking at another's output, and that only boosted methods reused a discovered "
                "schema."
            )
        if len(units) > 1:
            notes.append("Some protect a row and some a person, so these totals hold only for people with one row.")
        return "\n\n".join(
            ["\n".join(lines), table.to_string(index=False), *(textwrap.fill(note, 100) for note in notes)]
        )

    def check_admits(self, entries: Sequence[Entry]) -> "Ledger":
        """This ledger with the last entry, and with those before it that it has not paid for; or a refusal."""
        paid = {each.receipt or each.folder for each in self.releases if each.mechanisms.failure_delta}
        *schemas, release = entries
        schemas = [each for each in schemas if not paid & {each.receipt, each.folder}]
        if after := self.admitting(*schemas, release):
            return after
        advice = ""
        if schemas:
            advice = (
                " Its schema was discovered outside this ledger, so is charged too, and needs much of δ as well as ε. "
                "Leave --schema out to discover it afresh."
            )
        elif release.mechanisms.pure_epsilon and not self.is_summed:
            advice = (
                " That is with Gaussian noise, as the default method has. Other noise is dear under this ledger's "
                f"rule: ε = {self.largest_epsilon(pure=True):g} of it would fit."
            )
        elif release.delta > (usual := self.default_delta(release.epsilon)):
            advice = f" Leave --delta out for {usual:.3g}."
        raise InputError(
            f"A release at ε = {release.epsilon:g}, δ = {release.delta:.3g} would take the ledger past its limit, so "
            f"nothing was released or charged. {self.balance()}{advice}"
        )


def _rounded_down(value: float) -> float:
    """To four digits, so that a release at the figure shown is admitted."""
    return float(Context(4, ROUND_DOWN).create_decimal(f"{value:.12g}"))


def _legible(name: str) -> str:
    """A file's name may hold line breaks, or bytes that are no text."""
    return name if name.isprintable() else ascii(name)


def gaussian_cost(epsilon: float, delta: float, ledger: Ledger | None) -> Cost:
    """That of a release with Gaussian noise.

    Under a ledger its failure δ is in proportion to its μ², so that the reserve lasts until the limit is reached. It
    has a floor, since DP-SGD cannot be priced well at a tiny δ.
    """
    whole, failure = gaussian_budget(epsilon, delta), delta
    if ledger:
        share = min(1, whole.amount / gaussian_budget(ledger.limit, ledger.delta).amount) if ledger.delta else 0
        failure = min(delta, max(share, 1 / MOST_PLANNED) * ledger.delta)
    return Cost(gaussian_multiplier=whole.multiplier, failure_delta=FAILURE_PART * failure)


def create(path: Path, limit: float, delta: float | None) -> Ledger:
    """Start a ledger. One that is already there is never changed, and must have this limit and δ."""
    new = Ledger(checked_epsilon(limit), RELEASE_DELTA if delta is None else checked_delta(delta))
    if math.isinf(new.limit):
        raise InputError("A ledger's limit must be finite, such as --limit 3.")
    if not path.exists():
        check_can_be_folder(path.resolve().parent)
        with _lock(path):
            if not path.exists():
                _write(path, new)
    held = read(path)
    if held.limit != new.limit or (delta is not None and held.delta != new.delta):
        raise InputError(
            f"{path} is already a ledger, with a limit of ε = {held.limit:g} at δ = {held.delta:g}, and that cannot "
            "be changed. Leave out --limit and --delta to see it."
        )
    return held


def read(path: Path) -> Ledger:
    if not path.is_file():
        raise InputError(f"There is no ledger file at {path}. To start one, run: dpnotes ledger FILE --limit E")
    content = path.read_bytes()
    with refusing_damage(
        f"{path} is damaged, or is not a ledger",
        "It was left as it is. Restore it from a backup that has every release, since a new ledger would forget what "
        "was spent.",
    ):
        stored = json.loads(content)
        check_version(str(path), stored["format_version"], FORMAT_VERSION)
        check_seal(stored)
        return Ledger(stored["limit"], stored["delta"], tuple(map(Entry.from_json, stored["releases"])))


def read_to_charge(path: Path) -> Ledger:
    """The file is replaced, not changed, so it may be another user's, unless it is read-only even for them."""
    held = read(path)
    if not path.stat().st_mode & stat.S_IWUSR or not os.access(path.resolve().parent, os.W_OK):
        raise InputError(f"You may not write {path}, or in its folder, so it cannot be charged. Nothing was released.")
    return held


def charge(path: Path, *entries: Entry) -> Ledger:
    """Reserve a release's whole budget, or refuse it. Noise may be drawn only once this has returned."""
    with _lock(path):
        _write(path, after := read(path).check_admits(entries))
    return after


def _lock(path: Path) -> FileLock:
    """The system frees it when its process ends, however that happens. Users, and links to one ledger, share it."""
    real = path.resolve()
    real.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(real.with_name(f".{real.name}.shared.lock"), mode=0o666)


def _write(path: Path, ledger: Ledger) -> None:
    releases = [each.to_json() for each in ledger.releases]
    content = {"format_version": FORMAT_VERSION, "limit": ledger.limit, "delta": ledger.delta, "releases": releases}
    write_text(path.resolve(), json.dumps(sealed(content), indent=1, allow_nan=False) + "\n")
