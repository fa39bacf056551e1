"""What releases from the same people have spent together, and the file that records it.

The file changes only under a lock and all at once, and nothing in it is ever refunded.
"""

import json
import math
import os
import textwrap
import zlib
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
from filelock import FileLock

from dpnotes.checks import check_version, checked_delta, checked_epsilon
from dpnotes.core.attacks.ceiling import advantage_ceiling, cap_in_words
from dpnotes.core.privacy.cost import ROUNDING, Cost, composed_epsilon
from dpnotes.core.privacy.guarantee import rounded_up
from dpnotes.files import check_can_be_folder, write_text
from dpnotes.messages import InputError

FORMAT_VERSION = 1
DEFAULT_DELTA = 1e-5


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


def create(path: Path, limit: float, delta: float | None) -> Ledger:
    """Start a ledger. One that is already there is never changed, and must have this limit and δ."""
    new = Ledger(checked_epsilon(limit), DEFAULT_DELTA if delta is None else checked_delta(delta))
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
    try:
        stored = json.loads(path.read_bytes())
        check_version(str(path), stored["format_version"], FORMAT_VERSION)
        if stored.pop("check") != _check(stored):
            raise ValueError("its contents have changed since dpnotes wrote them")
        return Ledger(stored["limit"], stored["delta"], tuple(map(Entry.from_json, stored["releases"])))
    except InputError:
        raise
    except (ValueError, LookupError, TypeError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise InputError(
            f"{path} is damaged, or is not a ledger: {cause}. It was left as it is. Restore it from a backup that "
            "has every release, since a new ledger would forget what was spent."
        ) from error


def charge(path: Path, entry: Entry) -> Ledger:
    """Reserve a release's whole budget, or refuse it. Noise may be drawn only once this has returned."""
    if not os.access(path, os.W_OK) or not os.access(path.resolve().parent, os.W_OK):
        raise InputError(f"You may not write {path}, or in its folder, so it cannot be charged. Nothing was released.")
    with _lock(path):
        before = read(path)
        after = replace(before, releases=(*before.releases, entry))
        if math.isinf(after.epsilon) and after.delta:
            raise InputError(
                f"Discovering schemas has used up the δ of {path}, so nothing was released or charged. Give --schema "
                "the schema.toml of an earlier release."
            )
        if math.isinf(after.epsilon):
            raise InputError(
                f"This release needs δ above 0, and {path} allows none. Pass --delta 0, with an S1 or S3 method."
            )
        if not after.is_within_limit:
            raise InputError(
                f"A release at ε = {entry.epsilon:g} would take {path} to ε = {rounded_up(after.epsilon)}, past its "
                f"limit, so nothing was released or charged. {before.balance()}"
            )
        _write(path, after)
    return after


def _lock(path: Path) -> FileLock:
    """The system frees it when its process ends, however that happens. Links to one ledger share it."""
    real = path.resolve()
    real.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(real.with_name(f".{real.name}.lock"))


def _check(content: dict[str, Any]) -> str:
    """Of the ledger's own values, not of their layout. It shows a slip or a bad disk, and stops no forger."""
    return f"{zlib.crc32(json.dumps(content, sort_keys=True).encode()):08x}"


def _write(path: Path, ledger: Ledger) -> None:
    real, releases = path.resolve(), [each.to_json() for each in ledger.releases]
    content = {"format_version": FORMAT_VERSION, "limit": ledger.limit, "delta": ledger.delta, "releases": releases}
    mode = real.stat().st_mode if real.exists() else None
    write_text(real, json.dumps(content | {"check": _check(content)}, indent=1, allow_nan=False) + "\n")
    if mode is not None:
        real.chmod(mode)
    if os.name == "posix":  # or a power cut could keep the model and lose its entry
        folder = os.open(real.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
