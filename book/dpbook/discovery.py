"""What a release with no schema costs, against one with a reviewed schema, over tables, rows and ε."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from IPython.utils.capture import capture_output
from sklearn.metrics import r2_score, roc_auc_score

from dpbook.profiles import published_path
from dpnotes.core.methods.registry import ADDITIVE, METHODS, TREES
from dpnotes.core.privacy.noise import Noise
from dpnotes.core.privacy.release_shares import RELEASE_DELTA, gaussian_budget, strength
from dpnotes.core.tasks import CLASSIFICATION, REGRESSION
from dpnotes.datasets.adult import adult_frame
from dpnotes.files import write_text
from dpnotes.messages import InputError, notify
from dpnotes.releases.fitting import run_release
from dpnotes.releases.planning import plan_release
from dpnotes.releases.released import Release
from dpnotes.tables.csv_text import csv_text
from dpnotes.tables.declaration import Declaration, declaration_of
from dpnotes.tables.loading import draft_schema
from dpnotes.tables.matrix import encode_frame
from dpnotes.tables.reading import Reading
from dpnotes.tables.release_rows import ReleaseRows, read_for_release

FILE = "discovery.csv"
TEST_SHARE, MOST_TEST_ROWS = 0.2, 5000
# Rows and ε. A table with fewer rows gives all that it has, once.
GRID = ((1000, 1.0), (3000, 0.3), (3000, 1.0), (3000, 3.0), (10_000, 1.0), (50_000, 1.0))
# Results on many rows vary less and take longer, so they get only the first repeats.
REPEATS, MANY_ROWS, REPEATS_ON_MANY_ROWS = 12, 10_000, 3


@dataclass(frozen=True)
class Question:
    """A table and a label.

    Attributes:
        data: The name under which the caller gives the table's path.
        tuned_on: Whether discovery's constants were chosen with it in view.
        options: For `pandas.read_csv`.
    """

    name: str
    data: str
    label: str
    task: str
    tuned_on: bool
    options: Mapping[str, str] = field(default_factory=dict)


QUESTIONS = (
    Question("Adult", "adult", "income", CLASSIFICATION, True),
    Question("Bank", "bank", "y", CLASSIFICATION, True, {"sep": ";"}),
    Question("House price", "ames", "Sale_Price", REGRESSION, True),
    Question("Wages", "cps1988", "wage", REGRESSION, True),
    Question("Churn", "mlc-churn", "churn", CLASSIFICATION, True),
    Question("Loans", "lending-club", "Class", CLASSIFICATION, True),
    Question("Diamond cut", "diamond-cut", "cut", CLASSIFICATION, True),
    Question("Dry Bean", "dry-bean", "Class", CLASSIFICATION, True, {"sep": ";", "decimal": ","}),
    Question("Diamond price", "diamond-price", "price", REGRESSION, False),
    Question("Part-time work", "cps1988", "parttime", CLASSIFICATION, False),
)
NEED_FILES = tuple(dict.fromkeys(question.data for question in QUESTIONS[1:]))


@contextmanager
def quietly() -> Iterator[None]:
    """Without the notices that reading and releasing show, in a terminal or in a notebook."""
    with redirect_stderr(io.StringIO()), capture_output(stdout=False, stderr=False):
        yield


def seeded_release(rows: ReleaseRows, epsilon: float, seed: int, method: str | None = None) -> Release | None:
    """As `dpnotes.release` would make it, but with seeded noise. None if it is refused."""
    try:
        plan = plan_release(rows.declared, METHODS.get(method or ""), epsilon, None, measure=not method)
        plan.check_size(rows.size, None)
        return run_release(plan, rows, Noise(seed))[0]
    except InputError:
        return None


def undeclared_rows(table: pd.DataFrame, question: Question, rng: np.random.Generator) -> ReleaseRows:
    return read_for_release(table, Declaration(), Reading(label=question.label, task=question.task), rng, unit="row")


def score(released: Release | None, test: pd.DataFrame) -> float:
    """R², or AUC averaged over the test rows' classes. A class that was not discovered scores as a guess."""
    if released is None:
        return np.nan
    schema = released.schema_file.schema
    X, truth = encode_frame(test, released.schema_file), test[schema.label]
    if schema.task == REGRESSION:
        return float(r2_score(truth, released.model.numbers(X)))
    scores = dict(zip(schema.classes, released.model.log_proba(X).T, strict=True))
    return float(np.mean([roc_auc_score(truth == own, scores.get(own, np.zeros(len(X)))) for own in truth.unique()]))


def trials(
    question: Question, table: pd.DataFrame, grid: Sequence[tuple[int, float]], repeat: int
) -> Iterator[dict[str, Any]]:
    """The reviewed schema is the best case: a draft from the whole table, declared public at no cost."""
    reading, rng = Reading(label=question.label, task=question.task), np.random.default_rng(repeat)
    reviewed = replace(declaration_of(draft_schema(table, reading).to_toml()), public=True, drafted=frozenset())
    shuffled, cut = table.iloc[rng.permutation(len(table))], min(int(TEST_SHARE * len(table)), MOST_TEST_ROWS)
    test, pool = shuffled[:cut], shuffled[cut:]
    for rows, epsilon in dict.fromkeys((min(rows, len(pool)), epsilon) for rows, epsilon in grid):
        if rows >= MANY_ROWS and repeat >= REPEATS_ON_MANY_ROWS:
            continue
        declared = read_for_release(pool[:rows], reviewed, Reading(), rng, unit="row")
        undeclared = undeclared_rows(pool[:rows], question, rng)
        found = seeded_release(undeclared, epsilon, repeat)
        yield {
            "table": question.name, "task": question.task, "tuned_on": question.tuned_on, "rows": rows,
            "epsilon": epsilon, "repeat": repeat,
            "strength": strength(rows, len(undeclared.declared.columns), gaussian_budget(epsilon, RELEASE_DELTA)),
            "smallest_class": 0 if question.task == REGRESSION else pool[question.label][:rows].value_counts().min(),
            "reviewed": score(seeded_release(declared, epsilon, repeat, TREES), test),
            "reviewed_additive": score(seeded_release(declared, epsilon, repeat, ADDITIVE), test),
            "discovered": score(found, test),
        }  # fmt: skip


def sweep(files: Mapping[str, str], grid: Sequence[tuple[int, float]] = GRID, repeats: int = REPEATS) -> pd.DataFrame:
    """For Adult, and for each table whose path `files` gives."""
    found = []
    for question in QUESTIONS:
        if question.data == "adult" or question.data in files:
            path, options = files.get(question.data), dict(question.options)
            table = pd.read_csv(path, **options) if path else adult_frame()
            with quietly():
                found += [trial for repeat in range(repeats) for trial in trials(question, table, grid, repeat)]
    return pd.DataFrame(found).round(4)


def remake(path: Path, files: Mapping[str, str]) -> None:
    for data in NEED_FILES:
        if data not in files:
            notify(f"Discovery's sweep skips {data}, which needs --data {data}=PATH.")
    write_text(path, csv_text(sweep(files)))


def load_sweep(profile: str, files: Mapping[str, str] | None = None) -> pd.DataFrame:
    if profile == "published":
        return pd.read_csv(published_path(FILE))
    return sweep(files or {}, *((GRID[:4], 2) if profile == "quick" else ()))
