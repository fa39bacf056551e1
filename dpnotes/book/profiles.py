"""A chapter's results under its profile: read the published ones, or compute a small or the whole grid."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from dpnotes.analysis.intervals import private_rows
from dpnotes.book.plans import PLANS, UNPUBLISHED, Plan
from dpnotes.book.shown import TITLES, Shown, whole_curves
from dpnotes.data.named import DATASETS
from dpnotes.experiment.record import Record
from dpnotes.experiment.store import MANIFEST
from dpnotes.messages import InputError, unknown_name
from dpnotes.methods.table import find_methods
from dpnotes.report.notebook import PUBLISHED, RESULTS

GRID = ("synthetic", "cifar100", "ta-feng", "jester", "adult", "purchase", "netflix")
QUICK_EPSILONS = (0.01, 0.1, 1, 10, 100, 1000)
QUICK_CLASSES, QUICK_REPEATS = (2, 20), 2
QUICK_OPTIONS = {"train_size": 600, "attack_rows": 300, "references": 4}


def results_for(
    folders: Sequence[str],
    profile: str,
    *,
    classes: Any = None,
    methods: Any = None,
    epsilons: Any = None,
    repeats: int | None = None,
    seed: int = 0,
    files: Mapping[str, str] | None = None,
    out: str | None = None,
) -> Shown:
    """The studies in `folders`, narrowed or changed by a notebook's parameters.

    Args:
        files: The paths of data sets that do not come with the package, by name.
        out: Where a computed profile keeps its studies. By default `runs/PROFILE`, never the published folder.
    """
    files = {name: path for name, path in (files or {}).items() if path}
    for folder in set(folders) - {plan.folder for plan in (*PLANS, *UNPUBLISHED)}:
        raise unknown_name("data set", folder, GRID)
    plans = [plan for plan in (*PLANS, *UNPUBLISHED) if plan.folder in folders]
    chosen = {"classes": _values(classes, int), "epsilons": _values(epsilons, float), "methods": _values(methods, str)}
    if profile == "published":
        if seed != 0 or files:
            raise InputError("The published results have seed 0 and fixed data. Set profile to quick or full.")
        return _published(plans, chosen, repeats)

    root = Path(out or f"runs/{profile}{f'-seed-{seed}' if seed else ''}")
    runnable = [
        _changed(_quick(plan) if profile == "quick" else plan, chosen, repeats, plans)
        for plan in plans
        if plan.can_run(files)
    ]
    runnable = [plan for plan in runnable if plan.methods and plan.classes]
    records = {plan.folder: plan.run(root, files, seed=seed).record for plan in runnable}
    size = "a small grid on few rows, so expect noise" if profile == "quick" else "the whole grid"
    note = f"*This page shows the **{profile}** profile: {size}, computed by this notebook.*"
    absent = {TITLES.get(plan.data, plan.data) for plan in plans if plan in PLANS and not plan.can_run(files)}
    if absent:
        ran = ", ".join(dict.fromkeys(TITLES.get(plan.data, plan.data) for plan in runnable))
        note += f" *No file was given for {', '.join(sorted(absent))}, so it computes on {ran} only.*"
    return whole_curves(records, runnable, note)


def published_path(name: str) -> Path:
    """A folder or file in the reader's own results if they have it, and otherwise the published one."""
    if (RESULTS / name).exists():
        return RESULTS / name
    if not PUBLISHED.is_dir():
        raise InputError("There are no published results here. Run this in a checkout, or set profile to quick.")
    return PUBLISHED / name


def _published(plans: list[Plan], chosen: dict[str, tuple[Any, ...] | None], repeats: int | None) -> Shown:
    paths = {plan.folder: published_path(plan.folder) for plan in plans}
    records = {folder: Record.read(path) for folder, path in paths.items() if (path / MANIFEST).is_file()}
    if not records:
        raise InputError(f"No results are published for {', '.join(paths)}. Give its file, and set profile to full.")
    own = [folder for folder in records if paths[folder].parent.resolve() != PUBLISHED.resolve()]
    note = "*This page shows the **published** profile: results that are stored with the book.*"
    if own:
        others = "" if len(own) == len(records) else ", and the published ones for the rest"
        note = f"*This page shows **your own** stored results for {', '.join(own)}{others}.*"
        whole = [plan for folder in own for plan in _as_stored(folder, records[folder])]
        plans = [*whole, *(plan for plan in plans if plan.folder not in own)]
    wanted = [_changed(plan, chosen, repeats, plans) for plan in plans if plan.folder in records]
    return whole_curves(records, wanted, note)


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
    return replace(
        plan,
        classes=classes,
        epsilons=epsilons,
        methods=methods,
        repeats=repeats,
        options={**plan.options, **QUICK_OPTIONS},
    )


def _changed(plan: Plan, chosen: dict[str, tuple[Any, ...] | None], repeats: int | None, siblings: list[Plan]) -> Plan:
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
        methods = tuple(method for method, name in zip(plan.methods, plan.method_names, strict=True) if name in asked)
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
