"""A chapter's results under its profile: read the published ones, or compute a small or the whole grid."""

import shlex
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from dpbook.notebook import PUBLISHED, RESULTS
from dpbook.plans import PLANS, UNPUBLISHED, Plan, plans_for
from dpbook.trials import TITLES, planned_trials
from dpnotes.api.arguments import listed
from dpnotes.core.attacks.registry import find_attacks
from dpnotes.core.methods.registry import GROUPS, find_methods
from dpnotes.datasets import DATASETS
from dpnotes.messages import InputError
from dpnotes.studies.intervals import private_rows
from dpnotes.studies.record import Record
from dpnotes.studies.store import MANIFEST

GRID = ("synthetic", "cifar100", "ta-feng", "jester", "adult", "purchase", "netflix")
QUICK_EPSILONS = (0.01, 0.1, 1, 10, 100, 1000)
QUICK_CLASSES, QUICK_REPEATS = (2, 20), 2
QUICK_OPTIONS = {"train_size": 600, "attack_rows": 300, "references": 4}
Chosen = dict[str, tuple[Any, ...] | None]  # the classes, budgets and methods that a reader asked for


def load_results(
    folders: Sequence[str],
    profile: str,
    *,
    classes: Any = None,
    methods: Any = None,
    epsilons: Any = None,
    repeats: int | None = None,
    train_size: int | None = None,
    attacks: Any = None,
    needs: Sequence[str] = (),
    jobs: int | None = None,
    seed: int = 0,
    files: Mapping[str, str] | None = None,
    out: str | None = None,
    detail: str | None = None,
) -> tuple[pd.DataFrame, str]:
    """The studies in `folders`, narrowed or changed by a notebook's parameters, and a note on where they come from.

    A row is one trial, as in `results.csv`, with the `ceiling` that ε and δ put on any attack's advantage, and the
    tighter `noise_ceiling` from the method's particular noise.

    Args:
        folders: The book's, or names that end with a reader's own data, as `plans_for` describes.
        attacks: Those to run, in place of each study's own.
        needs: The attacks that the page draws, which run in any case.
        files: The paths of data sets that do not come with the package, by name.
        out: Where a computed profile keeps its studies. By default `runs/PROFILE`, never the published folder.
        detail: "roc", "groups" or "gaps" gives those figures in place of the trials, several rows a trial.
    """
    files = {name: path for name, path in (files or {}).items() if path}
    asked_for = [plan for folder in dict.fromkeys(folders) for plan in plans_for(folder)]
    own_plans = [plan for plan in asked_for if plan.own_data]
    plans = [*(plan for plan in (*PLANS, *UNPUBLISHED) if plan.folder in folders), *own_plans]
    is_stand_in = profile == "published" and bool(own_plans)  # nothing is published for a reader's own data
    profile = "quick" if is_stand_in else profile
    chosen = {"classes": _values(classes, int), "epsilons": _values(epsilons, float), "methods": _values(methods, str)}
    asked = list(find_attacks(listed(attacks)))
    if profile == "published":
        if seed != 0 or files or train_size is not None:
            raise InputError("The published results have a fixed seed, data and size. Set profile to quick or full.")
        records, wanted, note = _stored(plans, chosen, repeats)
        for attack in asked:
            if not any(attack in record.manifest.attacks for record in records.values()):
                raise InputError(f"These published results have no {attack}. Set profile to quick or full to run it.")
    else:
        options: dict[str, Any] = {} if attacks is None else {"attacks": [*asked, *needs] or "none"}
        options |= {} if train_size is None else {"train_size": train_size}
        root = Path(out or _default_folder(profile, seed, train_size))
        sized = [_quick(plan) if profile == "quick" else plan for plan in plans if plan.can_run(files)]
        wanted = [_changed(plan, chosen, repeats, plans) for plan in sized]
        wanted = [plan for plan in wanted if plan.methods and plan.classes]
        records = {plan.folder: plan.run(root, files, seed=seed, jobs=jobs, **options).record for plan in wanted}
        note = _note_on_computing(profile, plans, wanted, files)
        if train_size is not None:
            note += f" Every model trained on {train_size:,} rows."
        if is_stand_in:
            note += " Nothing is published for your data; set profile to full for the whole grid."
        if asked:
            note += f" It ran {', '.join(asked)}; each study's `report.html`, under `{root}`, has the figures."
    trials, caveats = planned_trials(records, wanted, detail)
    return trials, f"*{' '.join([note, *caveats])}*"


def _default_folder(profile: str, seed: int, train_size: int | None) -> str:
    """A study's folder holds one seed and one size."""
    return f"runs/{profile}" + (f"-seed-{seed}" if seed else "") + (f"-rows-{train_size}" if train_size else "")


def _note_on_computing(profile: str, plans: list[Plan], runnable: list[Plan], files: Mapping[str, str]) -> str:
    size = "a small grid, so expect noise" if profile == "quick" else "the whole grid"
    note = f"This page shows the **{profile}** profile: {size}, computed by this notebook."
    absent = {TITLES.get(plan.data, plan.data) for plan in plans if plan in PLANS and not plan.can_run(files)}
    if absent:
        ran = ", ".join(
            dict.fromkeys(
                plan.own_data.name if plan.own_data else TITLES.get(plan.data, plan.data) for plan in runnable
            )
        )
        note += f" No file was given for {', '.join(sorted(absent))}, so it computes on {ran} only."
    return note


def published_path(name: str) -> Path:
    """A folder or file in the reader's own results if they have it, and otherwise the published one."""
    if (RESULTS / name).exists():
        return RESULTS / name
    if not PUBLISHED.is_dir():
        raise InputError("There are no published results here. Run this in a checkout, or set profile to quick.")
    return PUBLISHED / name


def _stored(plans: list[Plan], chosen: Chosen, repeats: int | None) -> tuple[dict[str, Record], list[Plan], str]:
    paths = {plan.folder: published_path(plan.folder) for plan in plans}
    records = {folder: Record.read(path) for folder, path in paths.items() if (path / MANIFEST).is_file()}
    if not records:
        raise InputError(f"No results are published for {', '.join(paths)}. Give its file, and set profile to full.")
    own = [folder for folder in records if paths[folder].parent.resolve() != PUBLISHED.resolve()]
    note = "This page shows the **published** profile: results that are stored with the book."
    if own:
        others = "" if len(own) == len(records) else ", and the published ones for the rest"
        note = f"This page shows **your own** stored results for {', '.join(own)}{others}."
        whole = [plan for folder in own for plan in _as_stored(folder, records[folder])]
        plans = [*whole, *(plan for plan in plans if plan.folder not in own)]
    _check_stored(chosen["methods"] or (), records)
    wanted = [_changed(plan, chosen, repeats, plans) for plan in plans if plan.folder in records]
    # A group, or a method that another of these studies has, is narrowed to what each one holds.
    return records, [_only(plan, records[plan.folder].manifest.methods) for plan in wanted], note


def _check_stored(methods: Iterable[str], records: dict[str, Record]) -> None:
    stored = {name for record in records.values() for name in record.manifest.methods}
    named = [name for name in methods if name not in stored and name.lower() not in GROUPS]
    if absent := [method.name for name in named for method in find_methods([name]) if method.name not in stored]:
        raise InputError(
            f"The published results have no {', '.join(absent)}, and this profile computes nothing. For a small grid, "
            "add `-p profile quick`. To run only what is missing, beside the stored trials, copy them with "
            f"`mkdir -p runs && cp -r {shlex.quote(str(PUBLISHED))} runs/mine`, and add "
            "`-p profile full -p out runs/mine`."
        )


def _only(plan: Plan, names: Container[str]) -> Plan:
    named = zip(plan.methods, plan.method_names, strict=True)
    return replace(plan, methods=tuple(method for method, name in named if name in names))


def _as_stored(folder: str, record: Record) -> Iterator[Plan]:
    """A reader's study has a grid of its own, which may differ from method to method."""
    for method, trials in private_rows(record.table).groupby("method"):
        classes, epsilons = (tuple(trials[part].unique().tolist()) for part in ("classes", "epsilon"))
        yield Plan(folder, record.manifest.data["name"], classes, (method,), int(trials["repeat"].max()) + 1, epsilons)


def _quick(plan: Plan) -> Plan:
    classes = tuple(count for count in plan.classes if count in QUICK_CLASSES) or plan.classes[:1]
    epsilons = tuple(epsilon for epsilon in plan.epsilons if epsilon in QUICK_EPSILONS)
    methods = tuple(method for method in plan.methods if method != "tfprivacy-nn")  # slow, and not on every Python
    repeats = min(plan.repeats, QUICK_REPEATS)
    options = {**plan.options, **QUICK_OPTIONS}
    if plan.own_data:
        options["train_size"] = min(options["train_size"], len(plan.own_data.y) * 4 // 5)
    return replace(plan, classes=classes, epsilons=epsilons, methods=methods, repeats=repeats, options=options)


def _changed(plan: Plan, chosen: Chosen, repeats: int | None, siblings: list[Plan]) -> Plan:
    """A method that no plan of the folder has joins its first plan. A class count must be one that the data has."""
    methods, classes = plan.methods, plan.classes
    if chosen["methods"]:
        own_folder = [each for each in siblings if each.folder == plan.folder]
        known = {name for each in own_folder for name in each.method_names}
        asked = [
            name
            for given in chosen["methods"]
            for name in ([given] if given in known else [each.name for each in find_methods([given])])
        ]
        methods = _only(plan, asked).methods
        if plan.method_names[:1] == own_folder[0].method_names[:1]:
            methods += tuple(name for name in asked if name not in known)
    if chosen["classes"]:
        possible = DATASETS[plan.data].valid_classes if plan.data in DATASETS else plan.classes
        classes = tuple(count for count in chosen["classes"] if count in possible)
    return replace(
        plan,
        methods=methods,
        classes=classes,
        epsilons=chosen["epsilons"] or plan.epsilons,
        repeats=repeats or plan.repeats,
    )


def _values(given: Any, kind: type) -> tuple[Any, ...] | None:
    """papermill's `-p` gives one value, or comma-separated text."""
    if given is None:
        return None
    parts = given.split(",") if isinstance(given, str) else given if isinstance(given, Iterable) else [given]
    try:
        return tuple(kind(part.strip() if isinstance(part, str) else part) for part in parts)
    except ValueError:
        raise InputError(f"Expected numbers separated by commas, not {given!r}.") from None
