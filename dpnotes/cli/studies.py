"""`study` and `recommend`."""

import os
import sys
from typing import Any

import dpnotes
from dpnotes.cli.options import AS_JSON, DELTA, JOBS, READING, SEED, Commands, add_command, show
from dpnotes.core.methods.registry import DEFAULT_METHODS
from dpnotes.messages import notify

DATA = "a table (CSV, TSV, gzip, zip, xlsx, Parquet), or a built-in name such as adult or synthetic"
METRICS = (
    "accuracy; balanced_accuracy, precision, recall, f1 or roc_auc, which are macro averages over the classes; pr_auc,"
    " of the rarer of two classes and macro for more; log_loss or brier. For regression: r2, rmse or mae. Lower is"
    " better for log_loss, brier, rmse and mae (default: accuracy, roc_auc for a rare outcome, r2 for regression)"
)


def run_study(**options: Any) -> int:
    results = dpnotes.study(**options)
    print(f"{len(results.table):,} trials are in {results.folder}. Open {results.folder}{os.sep}report.html.")
    if results.failures:
        print(f"error: {len(results.failures)} failed. The same command tries them again.", file=sys.stderr)
    return 1 if results.failures else 0


def _recommend(as_json: bool = False, **options: Any) -> None:
    answer = dpnotes.recommend(**options)
    show(answer, as_json)
    for warning in answer.warnings:
        notify(warning)


def add_commands(commands: Commands) -> None:
    add = add_command(commands, "study", "train, measure and attack each method at each ε", run_study, READING)
    add("data", metavar="DATA", help=DATA)
    add("--out", metavar="DIR", required=True, help="the study's folder; running again resumes or extends it")
    add("--schema", metavar="FILE", help="public bounds and categories (default: a draft from the data)")
    add("--classes", metavar="K,...", help="for built-in data, the numbers of classes")
    add(
        "--methods",
        metavar="M,...",
        help=(
            f"names, sound, paper, library or module:name (default: {', '.join(DEFAULT_METHODS)}; for regression, every"
            " sound method that can do it)"
        ),
    )
    add("--epsilons", metavar="E,...", help="the budgets (default: eleven, from 0.01 to 1000)")
    add("--delta", **DELTA)
    add("--repeats", type=int, metavar="N", help="default: 3")
    add("--train-size", type=int, metavar="N", help="default: 10,000 for built-in data; 80%% of a table, up to 100,000")
    add(
        "--attacks",
        metavar="A,...",
        help=(
            "salem-mi, yeom-mi, shokri-mi, lira, lira-offline, rmia, yeom-ai, salem-ai, impute-ai, module:name or none"
            " (default: salem-mi, yeom-ai; for regression, yeom-mi)"
        ),
    )
    add("--attack-rows", type=int, metavar="N", help="members that attribute inference uses (default: 2,500)")
    add("--references", type=int, metavar="N", help="reference models for lira, rmia and shokri-mi (default: 8)")
    add("--secret", metavar="COL", help="the column that attribute inference aims at")
    add("--group", metavar="COL,...", help="also measure utility and leakage in each category of these columns")
    add("--positive", metavar="CLASS", help="the outcome that matters, for the report and for `recommend`")
    add(
        "--remeasure",
        action="store_true",
        help="give an older study the yardstick, log_loss, brier, pr_auc and each class's figures, by fitting again",
    )
    add("--seed", **SEED)
    add("--jobs", **JOBS)
    add("--scheduler", metavar="ADDRESS", help="run on a Dask cluster, whose workers then see the private rows")

    add = add_command(commands, "recommend", "choose a method and ε from a study", _recommend)
    add("results", metavar="DIR", help="a study's folder")
    add(
        "--max-loss",
        type=float,
        metavar="X",
        help="the smallest ε that loses at most this share of the best non-private utility (0.05 if no limit is given)",
    )
    add("--epsilon", type=float, metavar="E", help="the largest ε allowed (default: 10)")
    add(
        "--max-advantage",
        type=float,
        metavar="A",
        help="the most advantage that ε and δ alone may allow any membership attacker, from 0 to 1",
    )
    add("--metric", metavar="M", help=METRICS)
    add(
        "--positive",
        metavar="CLASS",
        help="the outcome that matters: precision, recall, f1, roc_auc and pr_auc are then its own, against the rest",
    )
    add("--classes", type=int, metavar="K", help="which task, if the study has several")
    add("--json", **AS_JSON)
