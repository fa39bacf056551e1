"""Remake the book's results: `python -m dpbook --out DIR [--data NAME=PATH ...] [PART ...]`."""

import argparse
import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import papermill

from dpbook import audits, discovery, dp_ebm, people, synthetic_tables
from dpbook.costs import measure_costs
from dpbook.features import remake_zero_shot
from dpbook.notebook import PUBLISHED
from dpbook.plans import NEED_FILES, PLANS, UNPUBLISHED
from dpbook.shapes import held_out_shapes, measure_shapes, shapes_path
from dpnotes.files import write_text
from dpnotes.messages import InputError, notify, unknown_name
from dpnotes.tables.csv_text import csv_text

PARTS = (
    *dict.fromkeys(plan.folder for plan in (*PLANS, *UNPUBLISHED)),
    "dp-ebm",
    "discovery",
    "people",
    "synthetic-tables",
    "zero-shot",
    "shapes",
    "audits",
    "costs",
    "figure",
)


def remake(out: Path, files: dict[str, str], parts: list[str], work: Path, **options: Any) -> int:
    """Repeat by repeat, across all studies, so that stopping early leaves a balanced grid."""
    for kind, given, valid in (("part", parts, PARTS), ("data set", files, NEED_FILES)):
        for name in set(given) - set(valid):
            raise unknown_name(kind, name, valid)
    wanted = [plan for plan in (*PLANS, *UNPUBLISHED) if plan.folder in parts]
    for data in dict.fromkeys(plan.data for plan in wanted if plan in PLANS and not plan.can_run(files)):
        notify(f"Skipping {data}, which needs --data {data}=PATH.")
    plans, failed = [plan for plan in wanted if plan.can_run(files)], 0
    for repeats in range(1, max((plan.repeats for plan in plans), default=0) + 1):
        for plan in (each for each in plans if repeats <= each.repeats):
            notify(f"{plan.folder}, repeat {repeats} of {plan.repeats}: {', '.join(plan.method_names)}")
            failed += len(replace(plan, repeats=repeats).run(out, files, **options).failures)
    out.mkdir(parents=True, exist_ok=True)
    if "dp-ebm" in parts:
        dp_ebm.remake(out, files)
    if "discovery" in parts:
        discovery.remake(out / discovery.FILE, files)
    if "people" in parts:
        people.remake(out / people.FILE, files)
    if "synthetic-tables" in parts:
        synthetic_tables.remake(out, files)
    if "zero-shot" in parts and "banking77" in files:
        remake_zero_shot(out, files["banking77"])
    if "shapes" in parts:
        points = [measure_shapes(work, files, **options), *held_out_shapes(out)]
        write_text(shapes_path(out), csv_text(pd.concat(points)))
    if "audits" in parts:
        audits.remake(out / audits.FILE, options.get("jobs"))
    if "costs" in parts:
        write_text(out / "costs.csv", csv_text(measure_costs()))
    if "figure" in parts:
        write_text(out / "finding.svg", _front_page_chart(out))
    return 1 if failed else 0


def _front_page_chart(results: Path) -> str:
    """The README shows the first chart of the book's first page."""
    os.environ["DPNOTES_RESULTS"] = str(results.resolve())  # for the notebook's kernel
    page = papermill.execute_notebook(PUBLISHED.parents[1] / "notebooks" / "findings.ipynb", None, progress_bar=False)
    outputs = [output.get("data", {}) for cell in page.cells for output in cell.get("outputs", [])]
    return next(output["image/svg+xml"] for output in outputs if "image/svg+xml" in output)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m dpbook", description="Remake the book's results. It resumes.")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"default: all of {', '.join(PARTS)}")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--data", action="append", default=[], metavar="NAME=PATH", help=", ".join(NEED_FILES))
    parser.add_argument("--work", type=Path, default=Path("runs/shapes"), help="where the studies behind shapes.csv go")
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--scheduler")
    given = parser.parse_args()
    files = {name: path for name, _, path in (pair.partition("=") for pair in given.data)}
    try:
        return remake(
            given.out, files, given.parts or list(PARTS), given.work, jobs=given.jobs, scheduler=given.scheduler
        )
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
