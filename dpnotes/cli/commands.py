"""Each command's options, and how its answer is printed."""

import argparse
import json
import os
import shlex
import sys
import textwrap
from collections.abc import Callable, Collection
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeAlias

import dpnotes
from dpnotes.core.methods.registry import DEFAULT_METHODS, SYNTHETIC
from dpnotes.core.tasks import CLASSIFICATION, REGRESSION, metrics_for
from dpnotes.messages import notify
from dpnotes.tables.reading import Reading

Commands: TypeAlias = "argparse._SubParsersAction[Any]"

READING = [option.name for option in fields(Reading)]
AS_JSON = {"dest": "as_json", "action": "store_true", "help": "print JSON"}
DELTA = {"type": float, "metavar": "D", "help": "δ (default: 1e-5, or 0.1 / rows if that is smaller)"}
JOBS = {"type": int, "metavar": "N", "help": "worker processes (default: one a core)"}
SEED = {"type": int, "metavar": "S", "help": "default: 0"}

DATA = "a table (CSV, TSV, gzip, zip, xlsx, Parquet), an .npz of X and y, or a built-in name such as adult"
METRIC = (
    f"{', '.join(metrics_for(CLASSIFICATION))}; for regression, {', '.join(metrics_for(REGRESSION))}. Averages over"
    " classes are macro (default: accuracy, roc_auc for a rare outcome, r2 for regression)"
)


def add_command(
    commands: Commands, name: str, summary: str, run: Callable[..., int | None], reads: Collection[str] = ()
) -> Callable[..., Any]:
    """Options that are left out stay out, so each default is written once, in the Python function."""
    own = commands.add_parser(name, help=summary, description=summary, argument_default=argparse.SUPPRESS)
    own.set_defaults(run=run)
    table = own.add_argument_group("reading a table")
    for option in fields(Reading):
        if option.name in reads:
            flag = "--" + option.name.replace("_", "-")
            table.add_argument(
                flag, help=option.metadata["help"], action="append" if option.name == "missing" else "store"
            )
    return own.add_argument


def show(answer: Any, as_json: bool) -> None:
    print(json.dumps(answer.to_json(), indent=1, allow_nan=False) if as_json else answer)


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


def add_study_commands(commands: Commands) -> None:
    add = add_command(commands, "study", "train, measure and attack each method at each ε", run_study, READING)
    add("data", metavar="DATA", help=DATA)
    add("--out", metavar="DIR", required=True, help="the study's folder; running again resumes or extends it")
    add("--schema", metavar="FILE", help="public bounds and categories (default: a draft from the data)")
    add("--classes", metavar="K,...", help="for built-in data, the numbers of classes")
    add(
        "--methods",
        metavar="M,...",
        help=(
            f"names, sound, paper, library or module:name"
            f" (default: {', '.join(DEFAULT_METHODS[CLASSIFICATION])}; for"
            " regression, every sound method that can do it)"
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
    add("--metric", metavar="M", help=METRIC)
    add(
        "--positive",
        metavar="CLASS",
        help="the outcome that matters: precision, recall, f1, roc_auc and pr_auc are then its own, against the rest",
    )
    add("--classes", type=int, metavar="K", help="which task, if the study has several")
    add("--json", **AS_JSON)


def _release(monotone: Collection[str] = (), **options: Any) -> None:
    from dpnotes.releases.folder import CARD, STATEMENT
    from dpnotes.releases.released import Release
    from dpnotes.releases.summary import NO_SCORECARD, as_text, summary_of

    released = dpnotes.release(**options, monotone=",".join(monotone))
    if not isinstance(released, Release):  # a dry run
        print(released)
        return
    folder = Path(options["out"])
    steps = [
        f"Read {folder / CARD}. The full guarantee, with its limits, is in {folder / STATEMENT}.",
        f"To predict: dpnotes predict {shlex.quote(str(folder))} NEW_ROWS.csv",
    ]
    export = f"For a scorecard: dpnotes export {shlex.quote(str(folder))} --out scorecard.csv"
    steps.append(export if released.model.terms() else NO_SCORECARD)
    if released.method == SYNTHETIC:
        steps.append(f"For synthetic rows: dpnotes sample {shlex.quote(str(folder))} --rows 30000")
    print(as_text(summary_of(released) | {"Next": steps}))


def add_release_commands(commands: Commands) -> None:
    add = add_command(
        commands,
        "schema",
        "draft a table's schema, as TOML",
        lambda **options: print(dpnotes.schema(**options).to_toml()),
        READING,
    )
    add("data", metavar="DATA", help="a table")

    add = add_command(
        commands, "release", "train a model that may be published, with everything inside ε", _release, READING
    )
    add("data", metavar="DATA", help="a table, or adult")
    add("--unit", help="person, if each row is a different person, or row; this or --person is needed")
    add("--schema", metavar="FILE", help="what is public of the table; the rest is discovered, inside the budget")
    add("--classes", metavar="A,B", help="the label's classes, if they are public")
    add("--categorical", metavar="COL,...", help="columns of categories that look like numbers or identifiers")
    add("--method", metavar="M", help="one that `dpnotes methods` lists as sound (default: by the table's shape)")
    add("--epsilon", metavar="E", required=True, help="the budget")
    add("--delta", type=float, metavar="D", help="δ (default: 1e-6)")
    add(
        "--measure",
        action=argparse.BooleanOptionalAction,
        help="measure quality on held-out rows, inside the budget (default: unless --schema and --method are given)",
    )
    add("--positive", metavar="CLASS", help="the class that matters, for precision and recall")
    add(
        "--monotone",
        action="append",
        metavar="COL=up|down,...",
        help="as COL rises, the positive class's probability, or the number, never falls (up) or never rises (down)",
    )
    add("--columns", type=int, metavar="N", help="with no schema and --header no: how many columns there are")
    add("--study", metavar="DIR", help="with --schema, also write a page for a review board, beside the model")
    add("--out", metavar="DIR", help="a new folder for the model")
    add("--dry-run", action="store_true", help="show the plan, and whether it would be refused; spend nothing")
    add("--overwrite", action="store_true", help="replace a model that is already there; its budget stays spent")
    add("--ledger", metavar="FILE", help="charge this ledger first, and refuse a release that would pass its limit")

    add = add_command(
        commands,
        "ledger",
        "show what releases from the same people have spent, or start a ledger of them",
        lambda as_json=False, **options: show(dpnotes.ledger(**options), as_json),
    )
    add("path", metavar="FILE", help="the ledger")
    add("--limit", metavar="E", help="start a ledger, whose releases may spend this ε together")
    add("--delta", type=float, metavar="D", help="with --limit, the δ at which they are added up (default: 1e-6)")
    add("--releases", type=int, metavar="N", help="show the ε that each of N more releases may have")
    add("--json", **AS_JSON)


def _predict(**options: Any) -> None:
    from dpnotes.tables.csv_text import csv_text

    answers = dpnotes.predict(**options)
    sys.stdout.write(csv_text(answers))
    if csv_text(answers[["prediction"]].drop_duplicates()).count("\n'"):
        notify("Labels that a spreadsheet would run as formulas are written with an apostrophe before them.")


def _sample(model: str, **options: Any) -> None:
    from dpnotes.tables.csv_text import csv_text

    sys.stdout.write(csv_text(dpnotes.load(model).sample(**options)))


def add_model_commands(commands: Commands) -> None:
    add = add_command(
        commands,
        "predict",
        "predict with a released model, as CSV",
        _predict,
        set(READING) - {"label", "drop", "person", "task"},
    )
    add("model", metavar="MODEL_DIR", help="a released model")
    add("data", metavar="DATA", help="a table, with or without the label")
    add("--keep", metavar="COL,...", help="columns to copy into the output, such as an identifier")
    add("--threshold", metavar="T", help="predict the positive class wherever its probability is at least T")
    add("--positive", metavar="CLASS", help="the class that T is for (default: the release's, or else the second)")

    add = add_command(commands, "sample", "draw synthetic rows from a release, as CSV; it spends nothing", _sample)
    add("model", metavar="MODEL_DIR", help=f"a release by {SYNTHETIC}")
    add("--rows", type=int, metavar="N", required=True, help="how many; any number costs the same")
    add("--seed", type=int, metavar="S", help="default: other rows each time")

    add = add_command(
        commands,
        "export",
        "write a released model as ONNX, or as a scorecard",
        lambda **options: print(dpnotes.export(**options)),
    )
    add("model", metavar="MODEL_DIR", help="a released model")
    add("--out", metavar="FILE", required=True, help="FILE.onnx for any model, or FILE.csv for an additive one")


def _methods(**options: Any) -> None:
    print("Guarantees are shown for 10,000 rows of 50 numbers in 10 classes, under a public schema.")
    print("A sound method is one whose guarantee dpnotes derives and tests. Only those can be released.")
    for method in dpnotes.list_methods(**options).itertuples():
        print(f"\n{method.method} ({method.group}, {method.stage}): {method.summary}")
        print(f"    For: {' and '.join(method.tasks)}")
        for heading, text in method.guarantee.lines().items():
            if heading not in ("Schema", "Checked"):
                print(textwrap.fill(f"{heading}: {text}", 100, initial_indent="    ", subsequent_indent="        "))


def add_method_commands(commands: Commands) -> None:
    add = add_command(
        commands,
        "audit",
        "prove a lower bound on a method's ε, by experiment",
        lambda as_json=False, **options: show(dpnotes.audit(**options), as_json),
    )
    add("--method", metavar="M", required=True, help="a name, or module:name")
    add("--epsilon", metavar="E", required=True, help="the budget that the method claims")
    add("--delta", **DELTA)
    add("--runs", type=int, metavar="N", help="how many times to train; more can prove more")
    add("--design", metavar="NAME", help="the neighbouring tables (default: those that suit the method)")
    add("--secure", action="store_true", help="use a release's noise source in place of a study's")
    add("--seed", **SEED)
    add("--jobs", **JOBS)
    add("--json", **AS_JSON)

    add = add_command(
        commands,
        "estimate",
        "the ε to expect from a table's shape alone",
        lambda as_json=False, **options: show(dpnotes.estimate(**options), as_json),
    )
    for name, meaning in (("rows", "training rows"), ("features", "columns besides the label"), ("classes", "classes")):
        add(f"--{name}", type=int, metavar="N", required=True, help=f"the number of {meaning}")
    add("--json", **AS_JSON)

    add = add_command(commands, "methods", "list each method with its guarantee", _methods)
    add("--epsilon", metavar="E", help="the budget to show them at (default: 1)")
