"""The `dpnotes` command: arguments in, one call, output."""

import argparse
import json
import os
import signal
import sys
import textwrap
from collections.abc import Callable, Collection, Sequence
from dataclasses import fields
from typing import Any, NoReturn

import dpnotes
from dpnotes.data.reading import Reading
from dpnotes.messages import InputError, notify

DATA = "a table (CSV, TSV, gzip, zip, xlsx, Parquet), or a built-in name such as adult or synthetic"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if "--epsilon" in message and "expected one" in message:  # argparse takes "-1,5" for an option
            message += ": ε must be a number above 0"
        raise InputError(f"{message}. See `{self.prog} --help`.")


def _study(**options: Any) -> int:
    results = dpnotes.study(**options)
    print(f"{len(results.table):,} trials are in {results.folder}. Open {results.folder}{os.sep}report.html.")
    if results.failures:
        print(f"error: {len(results.failures)} failed. The same command tries them again.", file=sys.stderr)
    return 1 if results.failures else 0


def _show(answer: Any, as_json: bool) -> None:
    print(json.dumps(answer.to_json(), indent=1, allow_nan=False) if as_json else answer)


def _recommend(as_json: bool = False, **options: Any) -> None:
    answer = dpnotes.recommend(**options)
    _show(answer, as_json)
    for warning in answer.warnings:
        notify(warning)


def _predict(**options: Any) -> None:
    from dpnotes.data.csv_text import csv_text

    answers = dpnotes.predict(**options)
    sys.stdout.write(csv_text(answers))
    if csv_text(answers[["prediction"]].drop_duplicates()).count("\n'"):
        notify("Labels that a spreadsheet would run as formulas are written with an apostrophe before them.")


def _methods(**options: Any) -> None:
    print("Guarantees are shown for 10,000 rows of 50 numbers in 10 classes, under a public schema.")
    for method in dpnotes.list_methods(**options).itertuples():
        print(f"\n{method.method} ({method.group}, {method.stage}): {method.summary}")
        for line in str(method.guarantee).splitlines():
            if not line.startswith(("Schema", "Standing")):
                print(textwrap.fill(line, 100, initial_indent="    ", subsequent_indent="        "))


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="dpnotes", description="Measure where differential-privacy noise should go, and release a model."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(
        name: str, summary: str, run: Callable[..., int | None], reads: Collection[str] = ()
    ) -> Callable[..., Any]:
        """Options that are left out stay out, so each default is written once, in the Python twin."""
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

    every = [option.name for option in fields(Reading)]
    as_json = {"dest": "as_json", "action": "store_true", "help": "print JSON"}
    delta = {"type": float, "metavar": "D", "help": "δ (default: 1e-5, or 0.1 / rows if that is smaller)"}
    jobs = {"type": int, "metavar": "N", "help": "worker processes (default: one a core)"}
    seed = {"type": int, "metavar": "S", "help": "default: 0"}

    add = command("study", "train, measure and attack each method at each ε", _study, every)
    add("data", metavar="DATA", help=DATA)
    add("--out", metavar="DIR", required=True, help="the study's folder; running again resumes or extends it")
    add("--schema", metavar="FILE", help="public bounds and categories (default: a draft from the data)")
    add("--classes", metavar="K,...", help="for built-in data, the numbers of classes")
    add(
        "--methods",
        metavar="M,...",
        help="names, sound, paper, library or module:name (default: s1-nb, s1-nn, s2-nn, s3-nb, s2-lr)",
    )
    add("--epsilons", metavar="E,...", help="the budgets (default: eleven, from 0.01 to 1000)")
    add("--delta", **delta)
    add("--repeats", type=int, metavar="N", help="default: 3")
    add("--train-size", type=int, metavar="N", help="default: 10,000 for built-in data; 80%% of a table, up to 100,000")
    add(
        "--attacks",
        metavar="A,...",
        help=(
            "salem-mi, yeom-mi, shokri-mi, lira, lira-offline, rmia, yeom-ai, salem-ai, impute-ai, module:name or none"
            " (default: salem-mi, yeom-ai)"
        ),
    )
    add("--attack-rows", type=int, metavar="N", help="members that attribute inference uses (default: 2,500)")
    add("--references", type=int, metavar="N", help="reference models for lira, rmia and shokri-mi (default: 8)")
    add("--secret", metavar="COL", help="the column that attribute inference aims at")
    add("--group", metavar="COL,...", help="also measure utility and leakage in each category of these columns")
    add("--seed", **seed)
    add("--jobs", **jobs)
    add("--scheduler", metavar="ADDRESS", help="run on a Dask cluster, whose workers then see the private rows")

    add = command("recommend", "choose a method and ε from a study", _recommend)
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
        help="the most that ε may allow any membership attacker, from 0 to 1",
    )
    add("--metric", metavar="M", help="accuracy (default), balanced_accuracy, precision, recall, f1 or roc_auc")
    add("--classes", type=int, metavar="K", help="which task, if the study has several")
    add("--json", **as_json)

    add = command(
        "schema", "draft a table's schema, as TOML", lambda **options: print(dpnotes.schema(**options).to_toml()), every
    )
    add("data", metavar="DATA", help="a table")

    add = command(
        "release",
        "train on every row, and save a model that may be published",
        lambda **options: print(dpnotes.release(**options)),
        every,
    )
    add("data", metavar="DATA", help="a table")
    add("--schema", metavar="FILE", required=True, help="a reviewed schema, with public = true")
    add("--method", metavar="M", required=True, help="a sound method")
    add("--epsilon", metavar="E", required=True, help="the budget")
    add("--delta", **delta)
    add("--study", metavar="DIR", help="also write a page for a review board, beside the model")
    add("--out", metavar="DIR", required=True, help="a new folder for the model")
    add("--overwrite", action="store_true", help="replace a model that is already there")

    add = command(
        "predict", "predict with a released model, as CSV", _predict, set(every) - {"label", "drop", "person"}
    )
    add("model", metavar="MODEL_DIR", help="a released model")
    add("data", metavar="DATA", help="a table, with or without the label")
    add("--keep", metavar="COL,...", help="columns to copy into the output, such as an identifier")

    add = command(
        "audit",
        "prove a lower bound on a method's ε, by experiment",
        lambda as_json=False, **options: _show(dpnotes.audit(**options), as_json),
    )
    add("--method", metavar="M", required=True, help="a name, or module:name")
    add("--epsilon", metavar="E", required=True, help="the budget that the method claims")
    add("--delta", **delta)
    add("--runs", type=int, metavar="N", help="how many times to train; more can prove more")
    add("--design", metavar="NAME", help="the neighbouring tables (default: those that suit the method)")
    add("--secure", action="store_true", help="use a release's noise source in place of a study's")
    add("--seed", **seed)
    add("--jobs", **jobs)
    add("--json", **as_json)

    add = command(
        "estimate",
        "the ε to expect from a table's shape alone",
        lambda as_json=False, **options: _show(dpnotes.estimate(**options), as_json),
    )
    for name, meaning in (("rows", "training rows"), ("features", "columns besides the label"), ("classes", "classes")):
        add(f"--{name}", type=int, metavar="N", required=True, help=f"the number of {meaning}")
    add("--json", **as_json)

    add = command("methods", "list each method with its guarantee", _methods)
    add("--epsilon", metavar="E", help="the budget to show them at (default: 1)")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    """Exit status 0 for success, 2 for bad input, and 1 otherwise."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding="utf-8")  # schemas and CSV must not depend on the terminal's code page
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    options: dict[str, Any] = {}
    try:
        options = vars(_parser().parse_args(arguments))
        status = options["run"](**{name: value for name, value in options.items() if name != "run"})
        sys.stdout.flush()
        return status or 0
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (KeyboardInterrupt, OSError) as error:
        cause = "Stopped." if isinstance(error, KeyboardInterrupt) else f"{error}."
        kept = (
            " Finished trials are kept, and the same command goes on from there."
            if options.get("run") is _study
            else ""
        )
        print(f"\nerror: {cause}{kept}", file=sys.stderr)
        return 1
