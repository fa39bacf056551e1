"""The Python twins of the commands. This module alone joins the runner, the analysis and the report.

Wherever a twin takes a list, it also takes the command's comma-separated text, in which double quotes
protect a comma. `**reading` stands for the fields of `Reading`, which say how a table is read.
"""

import math
import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from dpnotes.analysis import recommendation
from dpnotes.analysis.advice import Limits, Recommendation
from dpnotes.analysis.estimate import Estimate, estimate_for
from dpnotes.arguments import as_integer, listed, reading_of
from dpnotes.attacks.table import DEFAULT_ATTACKS
from dpnotes.data.csv_text import csv_text
from dpnotes.data.named import load_named
from dpnotes.data.reading import Reading, flags_of
from dpnotes.data.schema import unit_cube
from dpnotes.data.source import AnySchema, Data, open_data, schema_file_of, table_of
from dpnotes.data.tables import SchemaFile, draft_schema, load_table
from dpnotes.deploy import folder as model_folder
from dpnotes.deploy.checks import check_delta, check_study
from dpnotes.deploy.folder import Release
from dpnotes.deploy.prediction import predictions
from dpnotes.experiment.description import PAPER_EPSILONS, checked_budgets, describe, seed_of, whole_number
from dpnotes.experiment.record import Record
from dpnotes.experiment.runner import run_study
from dpnotes.experiment.store import REPORT, TABLE, opened_for_writing
from dpnotes.files import write_text
from dpnotes.messages import InputError, notify
from dpnotes.methods.base import Task
from dpnotes.methods.models import ArrayModel
from dpnotes.methods.table import DEFAULT_METHODS, METHODS, Method, find_methods
from dpnotes.privacy.guarantee import checked_epsilon, default_delta
from dpnotes.privacy.noise import SecureNoise
from dpnotes.report.results import Results

if TYPE_CHECKING:
    from dpnotes.experiment.audit import AuditResult

Folder = str | Path


def study(
    data: Data,
    *,
    out: Folder | None = None,
    schema: AnySchema | None = None,
    classes: int | Iterable[int] | str | None = None,
    methods: Any = DEFAULT_METHODS,
    epsilons: float | Iterable[float] | str = PAPER_EPSILONS,
    delta: float | None = None,
    repeats: int = 3,
    train_size: int | None = None,
    attacks: Any = DEFAULT_ATTACKS,
    attack_rows: int = 2500,
    references: int = 8,
    secret: str | None = None,
    group: Iterable[str] | str = (),
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    **reading: Any,
) -> Results:
    """Train each method at each ε, measure it and attack it.

    Args:
        data: A DataFrame, a file, or a built-in name such as "adult".
        out: The study's folder. Running again resumes or extends it. Without one, nothing is kept.
        schema: A schema file, or a `Schema`. Without one, a draft is read off the rows.
        classes: For built-in data, the numbers of classes.
        methods: Names, groups ("sound", "paper", "library"), `module:name`, your own estimators or
            factories, or (name, estimator) pairs.
        epsilons: The budgets. Each method's non-private twin always runs too.
        delta: By default, min(1e-5, 0.1 / training rows).
        train_size: By default 10,000 for built-in data, and 80% of a table up to 100,000.
        attacks: Names, `module:name`, your own functions or `Attack` objects, or "none".
        attack_rows: How many members, and non-members, attribute inference uses.
        references: How many reference models `lira`, `rmia` and `shokri-mi` share.
        secret: The column that attribute inference aims at. By default, 20 at random.
        group: Columns of categories, for each of which utility and leakage are measured apart.
        jobs: Worker processes. By default, one a core.
        scheduler: A Dask scheduler's address. Its workers see the private rows.
    """
    choices, rng = reading_of(reading), np.random.default_rng(seed_of(seed, "people"))
    counts = None if classes is None else [whole_number("classes", as_integer(each), 2) for each in listed(classes)]
    # What needs no data is checked before a large table is read.
    chosen, budgets = find_methods(listed(methods)), checked_budgets(listed(epsilons))
    for method in chosen:
        method.check_installed()
    jobs = None if jobs is None else whole_number("jobs", jobs, 1)
    datasets = open_data(data, counts, choices, schema, rng)
    description = describe(
        datasets[0], methods=chosen, epsilons=budgets, repeats=repeats, attacks=listed(attacks), seed=seed,
        delta=delta, train_size=train_size, secret=secret, groups=listed(group), attack_rows=attack_rows,
        references=references,
    )  # fmt: skip
    flags = (*flags_of(choices), *(() if schema is None else ("--schema", "SCHEMA")))
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()) if out is None else out)
        store = stack.enter_context(opened_for_writing(folder))
        failures = tuple(run_study(replace(description, reading_flags=flags), datasets, store, jobs, scheduler))
        record = Record.of(store)
        if out is not None:
            from dpnotes.report.page import study_page

            write_text(folder / TABLE, csv_text(record.table))
            write_text(folder / REPORT, study_page(record, failures))
    return Results(record, None if out is None else folder, failures)


def open_study(folder: Folder) -> Results:
    """The results in a study's folder, finished or not."""
    return Results(Record.read(Path(folder)), Path(folder))


def recommend(
    results: Results | Folder,
    *,
    max_loss: float | None = None,
    epsilon: float | None = None,
    max_advantage: float | None = None,
    metric: str = "accuracy",
    classes: int | None = None,
) -> Recommendation:
    """A sound method and ε, from a study. With no limit given, `max_loss` is 0.05.

    Args:
        max_loss: The smallest ε that loses at most this share of the best non-private model's utility.
        epsilon: The largest ε allowed; by default 10. Without `max_loss`, the best utility up to it.
        max_advantage: The most that the guarantee may allow any membership attacker, from 0 to 1.
        metric: accuracy, balanced_accuracy, precision, recall, f1 or roc_auc.
        classes: Which task, if the study has several.
    """
    return recommendation.recommend(_record(results), Limits(max_loss, epsilon, max_advantage), metric, classes)


def schema(data: Data, **reading: Any) -> SchemaFile:
    """A draft schema, read off the rows. Save its `to_toml()`, review that, and set `public = true`."""
    choices = reading_of(reading)
    if isinstance(data, str) and data == "adult" and choices in (Reading(), Reading(label="income")):
        return SchemaFile.of(load_named(data)[0].schema)
    return draft_schema(table_of(data), choices)


def release(
    data: Data,
    *,
    schema: AnySchema,
    method: str,
    epsilon: float,
    out: Folder,
    delta: float | None = None,
    study: Results | Folder | None = None,
    overwrite: bool = False,
    **reading: Any,
) -> Release:
    """Train a sound method on every row, with fresh system randomness, and save it in `out`.

    Args:
        schema: A reviewed schema, with `public = true`.
        study: A study of this method and ε. A page for a review board then goes beside `out`, in
            `out`-board.html. It is not for publication.
        overwrite: Replace a model that `out` already holds.
    """
    chosen, epsilon, folder = _sound_method(method), checked_epsilon(epsilon), Path(out)
    if math.isinf(epsilon):
        raise InputError("A release needs a finite ε: with inf, the model has no privacy at all.")
    model_folder.check_free(folder, overwrite=overwrite)
    board = folder.resolve().with_name(f"{folder.resolve().name}-board.html")
    if board.exists() and (not overwrite or study is None):
        raise InputError(f"{board} describes another model. Remove it, or pass --study and --overwrite.")
    noise = SecureNoise()
    rows, schema_file = load_table(
        table_of(data), reading_of(reading), schema_file_of(schema), rng=noise.rng, for_release=True
    )
    check_delta(delta, len(rows.y))
    record = None if study is None else _record(study)
    if record is not None:
        check_study(record, rows.schema, chosen.name, epsilon)
    fitted = chosen.make(epsilon, delta, rows.schema.coded(), noise).fit(rows.X, rows.y)
    assert isinstance(fitted.model_, ArrayModel)
    released = Release(chosen.name, fitted.guarantee_, len(rows.y), fitted.model_, schema_file)
    model_folder.save(released, folder, overwrite=overwrite)
    if record is not None:
        from dpnotes.report.page import Released, study_page

        same_rows = rows.fingerprint in record.manifest.fingerprints.values()
        about = Released(
            chosen.name, fitted.guarantee_, len(rows.y), released.checksum, same_rows, rows.schema.from_data
        )
        write_text(board, study_page(record, released=about))
        notify(f"The page for a review board is {board.name}, beside the model. It is not for publication.")
    return released


def predict(model: Release | Folder, data: Data, *, keep: Iterable[str] | str = (), **reading: Any) -> pd.DataFrame:
    """One row for each row of `data`: the `keep` columns, `prediction`, then each class's probability."""
    released = model if isinstance(model, Release) else model_folder.load(Path(model))
    return predictions(released, table_of(data), reading_of(reading), listed(keep))


def audit(
    method: Any, epsilon: float, *, delta: float | None = None, runs: int | None = None, design: str | None = None,
    secure: bool = False, seed: int = 0, jobs: int | None = None,
) -> "AuditResult":  # fmt: skip
    """A 95% lower bound on a method's ε, from training it many times on neighbouring tables.

    Args:
        method: A name, `module:name`, or your own estimator or factory.
        runs: How many times to train. More runs can prove more.
        design: Which neighbouring tables to use. By default, those that suit the method.
        secure: Use a release's noise source in place of a study's.
    """
    from dpnotes.experiment.audit import run_audit

    chosen = _one_method(method)
    chosen.check_installed()
    return run_audit(chosen, epsilon, delta=delta, runs=runs, design=design, secure=secure, seed=seed, jobs=jobs)


def estimate(*, rows: int, features: int, classes: int) -> Estimate:
    """The ε at which each sound method should start to work, from a table's shape alone. It reads no data."""
    return estimate_for(
        whole_number("rows", rows, 1), whole_number("features", features, 1), whole_number("classes", classes, 2)
    )


def list_methods(epsilon: float = 1.0) -> pd.DataFrame:
    """Each method, with the guarantee that it gives at `epsilon` on 10,000 rows of 50 numbers in 10 classes."""
    task = Task(unit_cube(50, 10, "public"), 10_000, checked_epsilon(epsilon), default_delta(10_000))
    noise = SecureNoise()
    return pd.DataFrame(
        {"method": name, "group": method.group, "stage": method.stage, "summary": method.summary}
        | {"guarantee": method.make(task.epsilon, task.delta, task.schema, noise).guarantee(task, noise)}
        for name, method in METHODS.items()
    )


def _record(results: Results | Folder) -> Record:
    return results.record if isinstance(results, Results) else Record.read(Path(results))


def _one_method(given: Any) -> Method:
    methods = find_methods([given])
    if len(methods) > 1:
        raise InputError(f"Name one method, not a group. Choose from: {', '.join(each.name for each in methods)}.")
    return methods[0]


def _sound_method(name: str) -> Method:
    method = _one_method(name)
    if method.group != "sound":
        sound = ", ".join(each.name for each in find_methods(["sound"]))
        raise InputError(f"{method.name} cannot be released: only a sound method can. Choose from: {sound}.")
    return method
