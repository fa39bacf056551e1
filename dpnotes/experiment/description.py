"""A study, as a frozen description of what to run."""

import hashlib
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral

from dpnotes.attacks.table import find_attacks
from dpnotes.attacks.target import Attack
from dpnotes.data.dataset import Dataset
from dpnotes.data.schema import Categorical
from dpnotes.messages import InputError
from dpnotes.methods.table import Method
from dpnotes.privacy.guarantee import checked_delta, checked_epsilon, default_delta

PAPER_EPSILONS = (0.01, 0.05, 0.1, 0.5, 1.0, 5.0, 10.0, 50.0, 100.0, 500.0, 1000.0)
BENCHMARK_ROWS = 10_000
MOST_TRAINING_ROWS = 100_000
FEWEST_ROWS = 10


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
    """Settings, and the part of the grid that one run asks for. The flags say how its table was read."""

    settings: Settings
    methods: tuple[Method, ...]
    epsilons: tuple[float, ...]
    repeats: int
    attacks: Mapping[str, Attack]
    groups: tuple[str, ...]
    attack_rows: int
    references: int
    reading_flags: tuple[str, ...] = ()


def describe(
    data: Dataset,
    *,
    methods: tuple[Method, ...],
    epsilons: tuple[float, ...],
    repeats: int,
    attacks: Iterable[object],
    seed: int,
    delta: float | None,
    train_size: int | None,
    secret: str | None,
    groups: Sequence[str],
    attack_rows: int,
    references: int,
) -> Study:
    """Check the choices against the data, and fill in those that follow from it."""
    if whole_number("references", references, 4) % 2:
        raise InputError(f"Reference models come in pairs, so references must be even, not {references}.")
    if data.schema.label in (secret, *groups):
        raise InputError(f"{data.schema.label!r} is the label. --secret and --group take one of the other columns.")
    if secret is not None:
        data.schema.position(secret)
    for group in groups:
        if not isinstance(data.schema.columns[data.schema.position(group)], Categorical):
            raise InputError(f"Groups need a column of categories, and {group!r} is numeric.")
    train_size, test_size = _split_sizes(data, train_size)
    delta = default_delta(train_size) if delta is None else checked_delta(delta)
    for method in methods:
        if delta == 0 and method.stage == "S2":
            raise InputError(
                f"{method.name} adds Gaussian noise, which needs δ above 0. Leave it out, or raise --delta."
            )
    return Study(
        Settings(whole_number("seed", seed, 0), delta, train_size, test_size, secret),
        methods,
        epsilons,
        whole_number("repeats", repeats, 1),
        find_attacks(attacks),
        tuple(dict.fromkeys(groups)),
        min(whole_number("attack-rows", attack_rows, FEWEST_ROWS), train_size, test_size),
        int(references),
    )


def checked_budgets(epsilons: Iterable[object]) -> tuple[float, ...]:
    """The finite ones, in order: each method's twin runs in any case."""
    budgets = sorted(set(map(checked_epsilon, epsilons)))
    if not budgets:
        raise InputError("Give at least one ε: a number above 0, such as 0.1, 1 or 10.")
    return tuple(filter(math.isfinite, budgets))


def whole_number(name: str, value: object, least: int) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def _split_sizes(data: Dataset, asked: int | None) -> tuple[int, int]:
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
