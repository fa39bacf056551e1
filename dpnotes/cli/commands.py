"""Each command's options, and how its answer is printed.

A command calls the public function of its own name, with the options that were given. Those that are left out stay
out, so each default is written once, in that function.
"""

import argparse
import os
import shlex
import sys
import textwrap
from collections.abc import Callable, Collection
from dataclasses import fields
from functools import partial
from json import dumps
from pathlib import Path
from typing import Any

import dpnotes
from dpnotes.core.methods.registry import DEFAULT_METHODS, SYNTHETIC
from dpnotes.core.tasks import CLASSIFICATION, REGRESSION, metrics_for
from dpnotes.messages import notify
from dpnotes.tables.reading import Reading

# The help of each option that says how a table is read.
READING = {option.name: option.metadata["help"] for option in fields(Reading)}

SWITCH = None  # as a placeholder: the option takes no value
AS_JSON = ("--json", SWITCH, "print JSON")
DELTA = ("--delta", "D", "δ (default: 1e-5, or 0.1 / rows if that is smaller)", float)
JOBS = ("--jobs", "N", "worker processes (default: one a core)", int)
SEED = ("--seed", "S", "default: 0", int)


def add_commands(parser: argparse.ArgumentParser) -> None:
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(
        name: str, summary: str, run: Callable[..., int | None] | None = None, reads: Collection[str] = ()
    ) -> Callable[..., None]:
        """Add a command, and return the function that adds its options.

        Args:
            run: Takes the options, and may return an exit status. By default, the answer is simply printed.
            reads: Its options for reading a table.
        """
        own = commands.add_parser(name, help=summary, description=summary, argument_default=argparse.SUPPRESS)
        own.set_defaults(run=run or partial(_print_answer, name))
        table = own.add_argument_group("reading a table")
        for option in reads:
            flag = "--" + option.replace("_", "-")
            table.add_argument(flag, help=READING[option], action="append" if option == "missing" else "store")
        return partial(_add_option, own)

    add = command("study", "train, measure and attack each method at each ε", run_study, READING)
    add(
        "data",
        "DATA",
        "a table (CSV, TSV, gzip, zip, xlsx, Parquet), an .npz of X and y, or a built-in name such as adult",
    )
    add("--out", "DIR", "the study's folder; running again resumes or extends it", required=True)
    add("--schema", "FILE", "public bounds and categories (default: a draft from the data)")
    add("--classes", "K,...", "for built-in data, the numbers of classes")
    add(
        "--methods",
        "M,...",
        f"names, sound, paper, library or module:name (default: {', '.join(DEFAULT_METHODS[CLASSIFICATION])}; for"
        " regression, every sound method that can do it)",
    )
    add("--epsilons", "E,...", "the budgets (default: eleven, from 0.01 to 1000)")
    add(*DELTA)
    add("--repeats", "N", "default: 3", int)
    add("--train-size", "N", "default: 10,000 for built-in data; 80%% of a table, up to 100,000", int)
    add(
        "--attacks",
        "A,...",
        "salem-mi, yeom-mi, shokri-mi, lira, lira-offline, rmia, yeom-ai, salem-ai, impute-ai, module:name or none"
        " (default: salem-mi, yeom-ai; for regression, yeom-mi)",
    )
    add("--attack-rows", "N", "members that attribute inference uses (default: 2,500)", int)
    add("--references", "N", "reference models for lira, rmia and shokri-mi (default: 8)", int)
    add("--secret", "COL", "the column that attribute inference aims at")
    add("--group", "COL,...", "also measure utility and leakage in each category of these columns")
    add("--positive", "CLASS", "the outcome that matters, for the report and for `recommend`")
    add(
        "--remeasure",
        SWITCH,
        "give an older study the yardstick, log_loss, brier, pr_auc and each class's figures, by fitting again",
    )
    add(*SEED)
    add(*JOBS)
    add("--scheduler", "ADDRESS", "run on a Dask cluster, whose workers then see the private rows")

    add = command("recommend", "choose a method and ε from a study", _recommend)
    add("results", "DIR", "a study's folder")
    add(
        "--max-loss",
        "X",
        "the smallest ε that loses at most this share of the best non-private utility (0.05 if no limit is given)",
        float,
    )
    add("--epsilon", "E", "the largest ε allowed (default: 10)", float)
    add(
        "--max-advantage",
        "A",
        "the most advantage that ε and δ alone may allow any membership attacker, from 0 to 1",
        float,
    )
    add(
        "--metric",
        "M",
        f"{', '.join(metrics_for(CLASSIFICATION))}; for regression, {', '.join(metrics_for(REGRESSION))}. Averages over"
        " classes are macro (default: accuracy, roc_auc for a rare outcome, r2 for regression)",
    )
    add(
        "--positive",
        "CLASS",
        "the outcome that matters: precision, recall, f1, roc_auc and pr_auc are then its own, against the rest",
    )
    add("--classes", "K", "which task, if the study has several", int)
    add(*AS_JSON)

    add = command("schema", "draft a table's schema, as TOML", _schema, READING)
    add("data", "DATA", "a table")

    add = command("release", "train a model that may be published, with everything inside ε", _release, READING)
    add("data", "DATA", "a table, or adult")
    add("--unit", "UNIT", "person, if each row is a different person, or row; this or --person is needed")
    add("--schema", "FILE", "what is public of the table; the rest is discovered, inside the budget")
    add("--classes", "A,B", "the label's classes, if they are public")
    add("--categorical", "COL,...", "columns of categories that look like numbers or identifiers")
    add("--method", "M", "one that `dpnotes methods` lists as sound (default: by the table's shape)")
    add("--epsilon", "E", "the budget", required=True)
    add("--delta", "D", "δ (default: 1e-6)", float)
    add(
        "--measure",
        SWITCH,
        "measure quality on held-out rows, inside the budget (default: unless --schema and --method are given)",
        action=argparse.BooleanOptionalAction,
    )
    add("--positive", "CLASS", "the class that matters, for precision and recall")
    add(
        "--monotone",
        "COL=up|down,...",
        "as COL rises, the positive class's probability, or the number, never falls (up) or never rises (down)",
        action="append",
    )
    add("--columns", "N", "with no schema and --header no: how many columns there are", int)
    add("--study", "DIR", "with --schema, also write a page for a review board, beside the model")
    add("--out", "DIR", "a new folder for the model")
    add("--dry-run", SWITCH, "show the plan, and whether it would be refused; spend nothing")
    add("--overwrite", SWITCH, "replace a model that is already there; its budget stays spent")
    add("--ledger", "FILE", "charge this ledger first, and refuse a release that would pass its limit")

    add = command("ledger", "show what releases from the same people have spent, or start a ledger of them")
    add("path", "FILE", "the ledger")
    add("--limit", "E", "start a ledger, whose releases may spend this ε together")
    add("--delta", "D", "with --limit, the δ at which they are added up (default: 1e-6)", float)
    add("--releases", "N", "show the ε that each of N more releases may have", int)
    add(*AS_JSON)

    reads = [name for name in READING if name not in ("label", "drop", "person", "task")]
    add = command("predict", "predict with a released model, as CSV", _predict, reads)
    add("model", "MODEL_DIR", "a released model")
    add("data", "DATA", "a table, with or without the label")
    add("--keep", "COL,...", "columns to copy into the output, such as an identifier")
    add("--threshold", "T", "predict the positive class wherever its probability is at least T")
    add("--positive", "CLASS", "the class that T is for (default: the release's, or else the one on its card)")

    add = command("sample", "draw synthetic rows from a release, as CSV; it spends nothing", _sample)
    add("model", "MODEL_DIR", f"a release by {SYNTHETIC}")
    add("--rows", "N", "how many; any number costs the same", int, required=True)
    add("--seed", "S", "default: other rows each time", int)

    add = command("export", "write a released model as ONNX, or as a scorecard")
    add("model", "MODEL_DIR", "a released model")
    add("--out", "FILE", "FILE.onnx for any model, or FILE.csv for an additive one", required=True)

    add = command("audit", "prove a lower bound on a method's ε, by experiment")
    add("--method", "M", "a name, or module:name", required=True)
    add("--epsilon", "E", "the budget that the method claims", required=True)
    add(*DELTA)
    add("--runs", "N", "how many times to train; more can prove more", int)
    add("--design", "NAME", "the neighbouring tables (default: those that suit the method)")
    add("--secure", SWITCH, "use a release's noise source in place of a study's")
    add(*SEED)
    add(*JOBS)
    add(*AS_JSON)

    add = command("estimate", "the ε to expect from a table's shape alone")
    add("--rows", "N", "the number of training rows", int, required=True)
    add("--features", "N", "the number of columns besides the label", int, required=True)
    add("--classes", "N", "the number of classes", int, required=True)
    add(*AS_JSON)

    add = command("methods", "list each method with its guarantee", _methods)
    add("--epsilon", "E", "the budget to show them at (default: 1)")


def _add_option(
    parser: argparse.ArgumentParser, name: str, placeholder: str | None, meaning: str, kind: type = str, **more: Any
) -> None:
    """`placeholder` stands for the option's value in the help, and `kind` is that value's type."""
    usual = {"action": "store_true"} if placeholder is SWITCH else {"metavar": placeholder, "type": kind}
    parser.add_argument(name, help=meaning, **usual | more)


def _show(answer: Any, as_json: bool) -> None:
    print(dumps(answer.to_json(), indent=1, allow_nan=False) if as_json else answer)


def _print_answer(function: str, json: bool = False, **options: Any) -> None:
    _show(getattr(dpnotes, function)(**options), json)


def _recommend(json: bool = False, **options: Any) -> None:
    answer = dpnotes.recommend(**options)
    _show(answer, json)
    for warning in answer.warnings:
        notify(warning)


def _schema(**options: Any) -> None:
    print(dpnotes.schema(**options).to_toml())


def run_study(**options: Any) -> int:
    results = dpnotes.study(**options)
    print(f"{len(results.table):,} trials are in {results.folder}. Open {results.folder}{os.sep}report.html.")
    if results.failures:
        print(f"error: {len(results.failures)} failed. The same command tries them again.", file=sys.stderr)
    return 1 if results.failures else 0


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


def _predict(**options: Any) -> None:
    from dpnotes.tables.csv_text import csv_text

    answers = dpnotes.predict(**options)
    sys.stdout.write(csv_text(answers))
    if csv_text(answers[["prediction"]].drop_duplicates()).count("\n'"):
        notify("Labels that a spreadsheet would run as formulas are written with an apostrophe before them.")


def _sample(model: str, **options: Any) -> None:
    from dpnotes.tables.csv_text import csv_text

    sys.stdout.write(csv_text(dpnotes.load(model).sample(**options)))


def _methods(**options: Any) -> None:
    print("Guarantees are shown for 10,000 rows of 50 numbers in 10 classes, under a public schema.")
    print("A sound method is one whose guarantee dpnotes derives and tests. Only those can be released.")
    for method in dpnotes.list_methods(**options).itertuples():
        print(f"\n{method.method} ({method.group}, {method.stage}): {method.summary}")
        print(f"    For: {' and '.join(method.tasks)}")
        for heading, text in method.guarantee.lines().items():
            if heading not in ("Schema", "Checked"):
                print(textwrap.fill(f"{heading}: {text}", 100, initial_indent="    ", subsequent_indent="        "))
