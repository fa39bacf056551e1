"""A study, as a frozen description of what to run."""

import hashlib
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dpnotes.checks import checked_epsilon, whole_number
from dpnotes.core.attacks.registry import ATTACKS, check_can_do
from dpnotes.core.attacks.target import FEWEST_ROWS, Attack
from dpnotes.core.methods.registry import DEFAULT_METHODS, GROUPS, Method, find_methods
from dpnotes.core.schema import Dataset, Numeric
from dpnotes.messages import InputError, notify, quote
from dpnotes.plugins import EXTRAS, how_to_install
from dpnotes.studies.yardstick import YARDSTICK

PAPER_EPSILONS = (0.01, 0.05, 0.1, 0.5, 1.0, 5.0, 10.0, 50.0, 100.0, 500.0, 1000.0)
BENCHMARK_ROWS = 10_000
MOST_TRAINING_ROWS = 100_000
MOST_NUMBERED_GROUPS = 20  # with more values, a column is more likely a measurement than a code


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


def seed_of(*parts: object) -> int:
    """A seed that follows from what it is for, and so not from order, workers or interruptions."""
    return int(digest(*parts), 16)


@dataclass(frozen=True)
class Settings:
    """What every trial in a folder must share."""

    seed: int
    delta: float
    train_size: int
    test_size: int
    secret: str | None = None


@dataclass(frozen=True)
class Study:
    """Settings, and the part of the grid that one run asks for. Making one checks its parts against its data.

    Attributes:
        datasets: By number of classes. Only built-in data has several, and they differ only in their labels.
        reading_flags: The command's options that say how its table was read.
        positive: The position of the class that matters, if one was named.
        remeasure: Whether to fit again the stored trials that lack a measure which new trials take.
    """

    datasets: Mapping[int, Dataset]
    settings: Settings
    methods: tuple[Method, ...]
    epsilons: tuple[float, ...]
    repeats: int
    attacks: Mapping[str, Attack]
    groups: Sequence[str]
    attack_rows: int
    references: int
    reading_flags: list[str]
    positive: int | None
    remeasure: bool

    @property
    def data(self) -> Dataset:
        return next(iter(self.datasets.values()))

    def __post_init__(self) -> None:
        schema, secret = self.data.schema, self.settings.secret
        if self.references % 2:
            raise InputError(f"Reference models come in pairs, so references must be even, not {self.references}.")
        if schema.label in (secret, *self.groups):
            raise InputError(f"{quote(schema.label)} is the label. --secret and --group take one of the other columns.")
        for name, attack in self.attacks.items():
            check_can_do(name, attack, schema.task)
        if secret is not None:
            schema.position(secret)
            attacks = [*ATTACKS.values(), *self.attacks.values()]
            if not any(each.infers_attributes and each.can_do(schema.task) for each in attacks):
                raise InputError(f"--secret is for the attribute attacks, which cannot do {schema.task}. Leave it out.")
        for group in self.groups:
            _check_group(self.data, group)
        for method in self.methods:
            if method.name == YARDSTICK.name:
                raise InputError(f"{method.name!r} is the name of the study's yardstick: give your method another.")
            if self.settings.delta == 0 and method.needs_delta:
                raise InputError(
                    f"{method.name} adds Gaussian noise, which needs δ above 0. Leave it out, or raise --delta."
                )


def methods_for(task: str, given: list[Any] | None) -> tuple[Method, ...]:
    """A group, and the defaults, leave out the methods that cannot run, and say so. One that is named is refused."""
    for method in named_methods(given):
        method.check_can_run(task)
    asked = find_methods(DEFAULT_METHODS[task] if given is None else given)
    able = [method for method in asked if task in method.tasks]
    missing = {method.name: method.missing_extra(task) for method in able}
    runnable = tuple(method for method in able if not missing[method.name])
    if not runnable:
        (able or asked)[0].check_can_run(task)
    if unable := [method.name for method in asked if method not in able]:
        notify(f"Left out, since they cannot do {task}: {', '.join(unable)}.")
    for extra in EXTRAS:
        if lacking := [name for name in missing if missing[name] == extra]:
            notify(f"Left out, since they need the `{extra}` extra: {', '.join(lacking)}. {how_to_install(extra)}")
    return runnable


def named_methods(given: list[Any] | None) -> tuple[Method, ...]:
    """Those that were asked for one by one, and not as a group."""
    named = [each for each in given or () if not (isinstance(each, str) and each.strip().lower() in GROUPS)]
    return find_methods(named) if named else ()


def checked_budgets(epsilons: Iterable[object]) -> tuple[float, ...]:
    """The finite ones, in order: each method also runs without privacy in any case."""
    budgets = sorted(set(map(checked_epsilon, epsilons)))
    if not budgets:
        raise InputError("Give at least one ε: a number above 0, such as 0.1, 1 or 10.")
    return tuple(filter(math.isfinite, budgets))


def _check_group(data: Dataset, name: str) -> None:
    position = data.schema.position(name)
    values = data.X[:, position]
    count = len(np.unique(values[~np.isnan(values)]))
    if isinstance(data.schema.columns[position], Numeric) and count > MOST_NUMBERED_GROUPS:
        raise InputError(
            f"Groups need categories or at most {MOST_NUMBERED_GROUPS} different numbers, and {quote(name)} is numeric "
            f'with {count:,}. Add a column of ranges or, if they are codes, give it type = "category" in a --schema.'
        )


def split_sizes(data: Dataset, asked: int | None) -> tuple[int, int]:
    """The numbers of training rows and of test rows."""
    rows = len(data.y)
    if asked is not None:
        train = whole_number("train-size", asked, FEWEST_ROWS)
    elif data.benchmark:
        train = min(BENCHMARK_ROWS, rows // 2)
    else:
        train = min(MOST_TRAINING_ROWS, rows * 4 // 5)
    test = min(rows - train, train if data.benchmark else MOST_TRAINING_ROWS // 4)
    if test < FEWEST_ROWS:
        raise InputError(
            f"Too few rows: training on {train:,} of {rows:,} leaves fewer than {FEWEST_ROWS} to test on. "
            + ("Lower --train-size." if asked else f"A study needs at least {5 * FEWEST_ROWS}.")
        )
    return train, test
