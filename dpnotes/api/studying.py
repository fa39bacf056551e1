"""Running a study, and taking advice from it."""

import tempfile
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from dpnotes.api.arguments import AnySchema, Data, Folder, as_integer, listed, open_data, reading_of, with_label_of
from dpnotes.checks import checked_delta, whole_number
from dpnotes.core.attacks.registry import DEFAULT_ATTACKS, find_attacks
from dpnotes.core.attacks.target import FEWEST_ROWS
from dpnotes.core.privacy.guarantee import default_delta
from dpnotes.files import write_text
from dpnotes.studies import recommendation
from dpnotes.studies.advice import Limits, Recommendation
from dpnotes.studies.description import (
    PAPER_EPSILONS,
    Settings,
    Study,
    checked_budgets,
    methods_for,
    named_methods,
    seed_of,
    split_sizes,
)
from dpnotes.studies.record import Record
from dpnotes.studies.report.results import Results
from dpnotes.studies.runner import run_study
from dpnotes.studies.store import REPORT, TABLE, opened_for_writing
from dpnotes.tables.csv_text import csv_text
from dpnotes.tables.labels import class_position
from dpnotes.tables.reading import flags_of


def study(
    data: Data,
    *,
    out: Folder | None = None,
    schema: AnySchema | None = None,
    classes: int | Iterable[int] | str | None = None,
    methods: Any = None,
    epsilons: float | Iterable[float] | str = PAPER_EPSILONS,
    delta: float | None = None,
    repeats: int = 3,
    train_size: int | None = None,
    attacks: Any = None,
    attack_rows: int = 2500,
    references: int = 8,
    secret: str | None = None,
    group: Iterable[str] | str = (),
    positive: Any = None,
    remeasure: bool = False,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    **reading: Any,
) -> Results:
    """Train each method at each ε, measure it and attack it.

    Args:
        data: A DataFrame, a file, a pair (X, y), a built-in name such as "adult", or `module:name`. Arrays, which
            may also come in an .npz file, are read as a table with the columns x1, x2, ... and y.
        out: The study's folder. Running again resumes or extends it. Without one, nothing is kept.
        schema: A schema file, or a `Schema`. Without one, a draft is read off the rows.
        classes: For built-in data, the numbers of classes.
        methods: Names, groups ("sound", "paper", "library"), `module:name`, your own estimators or
            factories, or (name, estimator) pairs. By default, a few sound ones that suit the task.
        epsilons: The budgets. Each method also runs without privacy.
        delta: By default, min(1e-5, 0.1 / training rows).
        train_size: By default 10,000 for built-in data, and 80% of a table up to 100,000.
        attacks: Names, `module:name`, your own functions or `Attack` objects, or "none". By default, salem-mi and
            yeom-ai, or yeom-mi for regression.
        attack_rows: How many members, and non-members, attribute inference uses.
        references: How many reference models `lira`, `rmia` and `shokri-mi` share.
        secret: The column that attribute inference aims at. By default, 20 at random.
        group: Columns of categories, for each of which utility and leakage are measured apart.
        positive: The class that matters. The report and `recommend` then judge models by how they find it.
        remeasure: Give an older study what it lacks: the yardstick, and the measures of probabilities, for which
            its trials are fitted again. Its other results stay as they are.
        jobs: Worker processes. By default, one a core.
        scheduler: A Dask scheduler's address. Its workers see the private rows.
    """
    choices, rng = with_label_of(data, reading_of(reading), schema), np.random.default_rng(seed_of(seed, "people"))
    counts = None if classes is None else [whole_number("classes", as_integer(each), 2) for each in listed(classes)]
    # What needs no data is checked before a large table is read.
    asked, budgets = None if methods is None else listed(methods), checked_budgets(listed(epsilons))
    for method in named_methods(asked):
        if all(map(method.missing_extra, method.tasks)):
            method.check_can_run()
    jobs = None if jobs is None else whole_number("jobs", jobs, 1)

    datasets = {each.classes: each for each in open_data(data, counts, choices, schema, rng)}
    fewest_classes = datasets[min(datasets)]
    task = fewest_classes.schema.task
    train_size, test_size = split_sizes(fewest_classes, train_size)
    delta = default_delta(train_size) if delta is None else checked_delta(delta)
    secret = None if secret is None else str(secret)  # a DataFrame's columns may be named by numbers
    description = Study(
        datasets,
        Settings(whole_number("seed", seed, 0), delta, train_size, test_size, secret),
        methods=methods_for(task, asked),
        epsilons=budgets,
        repeats=whole_number("repeats", repeats, 1),
        attacks=find_attacks(DEFAULT_ATTACKS[task] if attacks is None else listed(attacks)),
        groups=list(map(str, listed(group))),
        attack_rows=min(whole_number("attack-rows", attack_rows, FEWEST_ROWS), train_size, test_size),
        references=whole_number("references", references, 4),
        reading_flags=[*flags_of(choices), *(() if schema is None else ("--schema", "SCHEMA"))],
        positive=None if positive is None else class_position(positive, fewest_classes.schema.classes),
        remeasure=remeasure or positive is not None,  # an older study has no figures for one class
    )
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()) if out is None else out)
        store = stack.enter_context(opened_for_writing(folder))
        failures = tuple(run_study(description, store, jobs, scheduler))
        record = Record.of(store)
        if out is not None:
            from dpnotes.studies.report.page import study_page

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
    metric: str | None = None,
    classes: int | None = None,
    positive: Any = None,
) -> Recommendation:
    """A sound method and ε, from a study.

    With no limit given, `max_loss` is 0.05. If no private model comes that close to the best non-private one, the
    advice says so, and is the smallest ε that comes that close to the best private one.

    Args:
        max_loss: The smallest ε that loses at most this share of the best non-private model's utility. For a
            measure of error, it is the share by which the error may grow.
        epsilon: The largest ε allowed; by default 10. Without `max_loss`, the best utility up to it.
        max_advantage: The most that the guarantee may allow any membership attacker, from 0 to 1.
        metric: accuracy, balanced_accuracy, precision, recall, f1, roc_auc, pr_auc, log_loss or brier; for regression
            r2, rmse or mae. Averages over classes are macro. By default accuracy, roc_auc for a rare outcome, or r2.
        classes: Which task, if the study has several.
        positive: The class that matters; by default the study's, if it has one. Precision, recall, f1, roc_auc and
            pr_auc are then that class's against the rest.
    """
    limits = Limits(max_loss, epsilon, max_advantage)
    return recommendation.recommend(record_of(results), limits, metric, classes, positive)


def record_of(results: Results | Folder) -> Record:
    return results.record if isinstance(results, Results) else Record.read(Path(results))
