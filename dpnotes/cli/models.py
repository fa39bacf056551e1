"""The commands that use a released model."""

import sys
from typing import Any

import dpnotes
from dpnotes.cli.options import READING, Commands, add_command
from dpnotes.messages import notify


def _predict(**options: Any) -> None:
    from dpnotes.tables.csv_text import csv_text

    answers = dpnotes.predict(**options)
    sys.stdout.write(csv_text(answers))
    if csv_text(answers[["prediction"]].drop_duplicates()).count("\n'"):
        notify("Labels that a spreadsheet would run as formulas are written with an apostrophe before them.")


def add_commands(commands: Commands) -> None:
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

    add = add_command(
        commands,
        "export",
        "write a released model as ONNX, or as a scorecard",
        lambda **options: print(dpnotes.export(**options)),
    )
    add("model", metavar="MODEL_DIR", help="a released model")
    add("--out", metavar="FILE", required=True, help="FILE.onnx for any model, or FILE.csv for an additive one")
