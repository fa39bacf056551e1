"""What an attack is, and what it is shown."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Real

import numpy as np

from dpnotes.core.methods.models import Model
from dpnotes.core.schema import Array, Figures, Schema
from dpnotes.core.tasks import CLASSIFICATION, REGRESSION, TASKS
from dpnotes.messages import InputError
from dpnotes.plugins import blaming

FEWEST_ROWS = 10  # members, and non-members, below which an attack's figures mean nothing


def _read_only(array: Array) -> Array:
    """A trial's attacks share their arrays, so one that wrote to them would change the others' results."""
    view = array.view()
    view.flags.writeable = False
    return view


@dataclass(frozen=True, eq=False)
class References:
    """Models trained like the target, each on a known half of the attacked rows. `Target` describes the arrays."""

    inside: Array
    signals: Array

    def __post_init__(self) -> None:
        for name in ("inside", "signals"):
            object.__setattr__(self, name, _read_only(getattr(self, name)))


@dataclass(frozen=True, eq=False)
class Target:
    """A fitted model, with as many of its clean training rows (members) as rows that it never saw.

    Its arrays are read-only: copy one to change it.

    Attributes:
        model: `model.log_proba(X)` gives rows x classes of log-probabilities, for any rows in the form of `X`.
            For regression, `model.numbers(X)` gives a prediction a row.
        X: The members, then the non-members, each in random order, in the form of a `Dataset`'s rows.
        y: Each row's position in `schema.classes` or, for regression, its number.
        log_proba: The model's float64 log-probabilities for `X`. For regression it has no columns.
        secrets: The positions of the columns that attribute inference tries to recover.
        attribute_rows: How many members, and how many non-members, attribute inference uses.
        references: None, unless an attack asks for reference models. `references.inside`, models x rows, says
            which of them trained on each row. `references.signals`, models x rows x signals, holds the log-odds
            of the row's label, then the largest three log-probabilities (two, with two classes), in order.
    """

    model: Model
    schema: Schema
    X: Array
    y: Array
    log_proba: Array
    secrets: tuple[int, ...] = ()
    attribute_rows: int = 2500
    references: References | None = None

    def __post_init__(self) -> None:
        for name in ("X", "y", "log_proba"):
            object.__setattr__(self, name, _read_only(getattr(self, name)))

    @cached_property
    def is_member(self) -> Array:
        """True for the rows that the model trained on. It is the answer, so use it only to score."""
        return _read_only(np.arange(len(self.y)) < len(self.y) // 2)

    @cached_property
    def losses(self) -> Array:
        """Each row's cross-entropy or, for regression, its squared error."""
        return _read_only(_LOSSES[self.schema.task](self))


_LOSSES: dict[str, Callable[[Target], Array]] = {
    CLASSIFICATION: lambda target: -target.log_proba[np.arange(len(target.y)), target.y],
    REGRESSION: lambda target: (target.model.numbers(target.X) - target.y) ** 2,
}


def log_proba_of(model: Model, schema: Schema, X: Array) -> Array:
    """Rows x classes, of which a regression has none."""
    return model.log_proba(X) if schema.classes else np.empty((len(X), 0))


@dataclass(frozen=True)
class Attack:
    """An attack's function, and what it needs.

    Attributes:
        run: Takes a `Target` and a NumPy `Generator`. Returns numbers by name, "advantage" among them.
        needs_references: Whether the runner must train reference models for it.
        infers_attributes: Whether its result depends on `Target.secrets` and `Target.attribute_rows`.
        uses_model: False for a baseline, which a study runs beside non-private models only.
        revision: Raise it when the attack's results change, and only this attack reruns.
        tasks: Those of "classification" and "regression" that it can do. Reference models need classes.
    """

    run: Callable[[Target, np.random.Generator], Figures]
    needs_references: bool = False
    infers_attributes: bool = False
    uses_model: bool = True
    revision: int | str = 1
    tasks: tuple[str, ...] = TASKS

    def can_do(self, task: str) -> bool:
        return task in self.tasks and (task == CLASSIFICATION or not self.needs_references)

    def figures(self, name: str, target: Target, rng: np.random.Generator) -> Figures:
        """What `run` returns, with its advantage first. An error names the attack, and a user's own line."""
        with blaming(f"Attack {name}"):
            figures = self.run(target, rng)
            advantage = figures.get("advantage") if isinstance(figures, Mapping) else None
            if not (isinstance(advantage, Real) and abs(float(advantage)) <= 1):
                raise InputError('It must return a dict whose "advantage" is a number from -1 to 1.')
            for figure, value in figures.items():
                if figure != "roc" and not isinstance(value, Real | None):
                    raise InputError(f"Its {figure!r} is not a number.")
        return {"advantage": advantage, **figures}
