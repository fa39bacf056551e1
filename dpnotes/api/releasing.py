"""From a table to a model that may be published."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dpnotes.api.arguments import AnySchema, Data, Folder, listed, reading_of, schema_file_of, table_of, with_label_of
from dpnotes.checks import SMALLEST_EPSILON, checked_epsilon, json_check, number_between, whole_number
from dpnotes.core.methods.registry import ADDITIVE, METHODS, TREES, Method, find_method, find_methods
from dpnotes.core.privacy.accounting import gaussian_multiplier
from dpnotes.core.privacy.cost import Cost
from dpnotes.core.privacy.noise import SecureNoise
from dpnotes.core.privacy.release_shares import FAILURE_PART
from dpnotes.core.schema import Dataset
from dpnotes.datasets import load_named
from dpnotes.files import check_can_be_folder, write_text
from dpnotes.messages import InputError, notify, unknown_name
from dpnotes.releases import folder as model_folder
from dpnotes.releases import ledger as ledger_file
from dpnotes.releases.dry_run import DryRun, rehearse
from dpnotes.releases.fitting import MARGIN, run_release
from dpnotes.releases.ledger import MOST_PLANNED, Entry, Ledger
from dpnotes.releases.monotone import checked_directions, checked_positive
from dpnotes.releases.planning import ReleasePlan, plan_release
from dpnotes.releases.released import Release
from dpnotes.releases.summary import summary_of
from dpnotes.tables.declaration import Declaration, declaration_of, read_declaration
from dpnotes.tables.labels import class_position, typed
from dpnotes.tables.loading import draft_schema
from dpnotes.tables.reading import Reading
from dpnotes.tables.release_rows import ReleaseRows, read_for_release
from dpnotes.tables.schema_file import SchemaFile

if TYPE_CHECKING:
    from dpnotes.studies.record import Record
    from dpnotes.studies.report.results import Results


def schema(data: Data, **reading: Any) -> SchemaFile:
    """A draft schema, read off the rows. Save its `to_toml()`, review that, and set `public = true`."""
    choices = with_label_of(data, reading_of(reading))
    if isinstance(data, str) and data == "adult" and choices in (Reading(), Reading(label="income")):
        return SchemaFile.of(load_named(data)[0].schema)
    return draft_schema(table_of(data), choices)


def release(
    data: Data,
    *,
    epsilon: float,
    out: Folder | None = None,
    unit: str | None = None,
    schema: AnySchema | None = None,
    classes: Iterable[Any] | str = (),
    categorical: Iterable[str] | str = (),
    method: str | None = None,
    delta: float | None = None,
    measure: bool | None = None,
    positive: Any = None,
    monotone: Mapping[str, str] | str = "",
    columns: int | None = None,
    study: "Results | Folder | None" = None,
    overwrite: bool = False,
    ledger: str | Path | None = None,
    dry_run: bool = False,
    **reading: Any,
) -> Release | DryRun:
    """Train a sound method, with fresh system randomness, and save it in `out`. Name the column with `label`.

    The result prints as its privacy statement. `quality.sentences()` says how good the model is, if that was measured.

    Args:
        unit: "person" if each row is a different person, or "row" to protect single rows. This, or `person`, is needed,
            here or in the schema.
        schema: What is public of the table: all of its schema, or a part. Whatever it leaves out, or has from a draft,
            is discovered inside the budget.
        classes: The label's classes, if they are public.
        categorical: Columns whose values are categories, though they look like numbers or identifiers.
        method: Without one, it follows from the table's shape.
        delta: By default 1e-6, or less where a ledger adds up δ.
        measure: Hold rows out, and measure the model on them, inside the budget. By default that is done unless both
            `schema` and `method` are given.
        positive: The class that matters, for precision and recall.
        monotone: "up" or "down" by column, as in `{"income": "up"}`. As that column rises, the `positive` class's
            probability, or the number, then never falls, or never rises. It costs no ε, and the method is `s2-gam`.
        columns: With `header="no"`, how many there are, if no schema lists them. By default, the last that is named.
        study: A study of this schema, method and ε. A page for a review board then goes beside `out`, in
            `out`-board.html. It is not for publication.
        overwrite: Replace a model that `out` already holds. What that model spent stays spent.
        ledger: A file from `dpnotes.ledger`, which is charged before any noise is drawn. A release that would
            pass its limit is refused.
        dry_run: Spend and write nothing. The result then prints the plan, and has a `refusal` if there would be one.
    """
    chosen, epsilon = None if method is None else _sound_method(method), checked_epsilon(epsilon)
    if math.isinf(epsilon):
        raise InputError("A release needs a finite ε: with inf, the model has no privacy at all.")
    if study is not None and schema is None:
        raise InputError("--study needs the --schema that the study used. Nothing was spent.")
    if out is None and not dry_run:
        raise InputError("Give --out, a new folder for the model, or --dry-run.")
    if out is not None:
        _check_places(Path(out), overwrite=overwrite, has_board=study is not None)
    held = None if ledger is None else ledger_file.read_to_charge(Path(ledger))

    noise, declared = SecureNoise(), _declaration(schema)
    flags = with_label_of(data, reading_of(reading), schema)
    if isinstance(data, str) and data == "adult" and not (unit or declared.unit or flags.person):
        unit = "person"
    rows = read_for_release(
        table_of(data), declared, flags, noise.rng, unit=unit, categorical=listed(categorical), columns=columns,
        classes=typed(listed(classes)) if isinstance(classes, str) else listed(classes),
    )  # fmt: skip
    if directions := checked_directions(listed(monotone), rows):
        if chosen not in (None, METHODS[ADDITIVE]):
            raise InputError(f"Only {ADDITIVE} can be --monotone. Leave out --method.")
        chosen, positive = METHODS[ADDITIVE], checked_positive(positive, rows)
    if positive is not None and rows.declared.gaps.get(rows.declared.label) != "classes":
        class_position(positive, rows.declared.schema_file().schema.classes)
    measure = (schema is None or method is None) if measure is None else measure
    plan = replace(plan_release(rows.declared, chosen, epsilon, delta, held, measure=measure), monotone=directions)
    record = None if study is None else _matching_study(study, rows, plan.method_for(rows.size)[0].name, epsilon)
    entries = _entries(plan, rows, schema, Path(out or "").resolve(), noise.rng.bytes(8).hex())
    if dry_run or out is None:
        return rehearse(plan, rows, held, entries)

    plan.check_size(rows.size, held)
    total = None if ledger is None else _charge(Path(ledger), entries)
    released, encoded = run_release(plan, rows, noise, positive, entries[-1].receipt)
    released = replace(released, ledger=total)
    _save(released, Path(out), overwrite=overwrite)
    if record is not None:
        _write_board_page(_board_of(Path(out)), record, released, encoded)
    return released


def ledger(
    path: str | Path, *, limit: float | None = None, delta: float | None = None, releases: int | None = None
) -> Ledger:
    """Read the file that adds up releases from the same people or, given a `limit`, start it.

    The result prints each release and the total. It has `epsilon` and `delta` (spent together), `limit`, `left`
    (the largest ε that the next release may have), `releases` and `to_json()`.

    Args:
        limit: The most ε that the releases may spend together. An existing ledger is never reset or changed.
        delta: The δ at which they are added up. By default, 1e-6.
        releases: Plan so many more releases. The result's `epsilon_each` is the largest ε that each may have.
    """
    if limit is None and delta is not None:
        raise InputError("--delta is set once, with --limit, when a ledger is started. Leave it out to see a ledger.")
    if releases is not None:
        number_between("releases", whole_number("releases", releases, 1), 1, MOST_PLANNED, "12")
    held = ledger_file.read(Path(path)) if limit is None else ledger_file.create(Path(path), limit, delta)
    return replace(held, planned=releases)


def _sound_method(name: str) -> Method:
    sound = [each.name for each in find_methods(["sound"])]
    if isinstance(name, str) and name.strip().lower() not in METHODS and ":" not in name:
        raise unknown_name("method", name, sound)
    method = find_method(name)
    if method.group != "sound":
        raise InputError(
            f"{method.name} cannot be released: only a sound method can, which is one whose guarantee dpnotes derives "
            f"and tests. Choose from: {', '.join(sound)}."
        )
    return method


def _declaration(schema: AnySchema | None) -> Declaration:
    if schema is None:
        return Declaration()
    if isinstance(schema, str | Path):
        return read_declaration(schema)
    return declaration_of(schema_file_of(schema).to_toml())


def _board_of(folder: Path) -> Path:
    return folder.resolve().with_name(f"{folder.resolve().name}-board.html")


def _check_places(folder: Path, *, overwrite: bool, has_board: bool) -> None:
    model_folder.check_free(folder, overwrite=overwrite)
    board = _board_of(folder)
    if board.exists() and not (overwrite and has_board):
        raise InputError(f"{board} describes another model. Remove it, or pass --study and --overwrite.")
    if has_board:
        check_can_be_folder(board.parent)


def _entries(plan: ReleasePlan, rows: ReleaseRows, schema: AnySchema | None, folder: Path, receipt: str) -> list[Entry]:
    """For a ledger: the earlier discovery of the schema, if there was one, and then the release."""
    method = plan.method_for(1)[0].name if plan.method or not plan.delta else f"{ADDITIVE} or {TREES}"
    own = Entry(
        table=rows.name, folder=str(folder), method=method, unit=rows.unit, epsilon=plan.epsilon,
        delta=plan.spent_delta, mechanisms=plan.cost, receipt=receipt,
    )  # fmt: skip
    if not (found := plan.declared.discovered):
        return [own]
    # A schema from before receipts is known by its values or, to format 1's entries, by its folder. Its thresholds may
    # have taken twice as much of δ.
    mark = found.receipt or json_check({"schema": repr((found, plan.declared.outcome, plan.declared.columns))})
    place = str(Path(schema).resolve().parent) if isinstance(schema, str | Path) and not found.receipt else ""
    epsilon = max(found.epsilon, SMALLEST_EPSILON)
    cost = Cost(
        gaussian_multiplier=gaussian_multiplier(epsilon, found.delta) / MARGIN,
        failure_delta=FAILURE_PART * found.delta * (1 if found.receipt else 2),
    )
    earlier = replace(own, method="discovery", unit=found.unit, epsilon=epsilon, delta=found.delta, mechanisms=cost)
    return [replace(earlier, receipt=mark, folder=place), own]


def _charge(path: Path, entries: list[Entry]) -> dict[str, Any]:
    """Returns the ledger's total, as a model's folder holds it."""
    held = ledger_file.charge(path, *entries)
    notify(f"The ledger has been charged, and stays so even if this release is stopped. {held.balance()}")
    return {"epsilon": held.epsilon, "delta": held.delta, "limit": held.limit, "releases": len(held.releases)}


def _save(released: Release, folder: Path, *, overwrite: bool) -> None:
    replaces_a_model = (folder / model_folder.MANIFEST).exists()
    model_folder.save(released, folder, overwrite=overwrite)
    notify(
        "Notes that count or quote rows are for you alone: the guarantee does not cover them. A schema and the options "
        "are published, so change them only by what is public, such as a codebook."
    )
    if released.quality and released.quality.warning:
        notify(released.quality.warning)
    if replaces_a_model:
        notify(
            f"The earlier model in {folder} was replaced, but its privacy budget stays spent: for anyone who has seen "
            "both models, their ε and δ add up."
        )


def _write_board_page(path: Path, record: "Record", released: Release, rows: Dataset) -> None:
    from dpnotes.studies.report.page import Released, study_page

    same_rows, summary = rows.fingerprint in record.manifest.fingerprints.values(), summary_of(released)
    about = Released(
        released.method, released.guarantee, released.rows, released.checksum, same_rows,
        is_measured=bool(released.quality), quality=summary["Quality"], monotone=summary.get("Monotone", []),
    )  # fmt: skip
    write_text(path, study_page(record, released=about))
    notify(f"The page for a review board is {path.name}, beside the model. It is not for publication.")


def _matching_study(study: "Results | Folder", rows: ReleaseRows, method: str, epsilon: float) -> "Record":
    """The study's record, or a refusal: a board page may draw only on one of the same question, method and budget."""
    from dpnotes.api.studying import record_of  # only a release with a study pays for this import

    record = record_of(study)
    studied, table, declared = record.manifest.data, record.table, rows.declared
    is_same_unit = studied["unit"] == rows.unit or (studied["unit"] == "row" and not declared.reading.person)
    differences = [
        *([f"it predicts {studied['label']!r}"] if studied["label"] != declared.label else []),
        *([f"it protects a {studied['unit']}"] if not is_same_unit else []),
        *(f"only one of them uses {name!r}" for name in sorted(set(studied["columns"]) ^ set(declared.columns))),
    ]
    if differences:
        raise InputError(
            f"That study does not match this release: {differences[0]}. "
            "Run a study with this --schema, or release without --study."
        )
    if not ((table["method"] == method) & (table["epsilon"] == epsilon)).any():
        raise InputError(
            f"That study has no trial of {method} at ε = {epsilon:g}. Extend it with "
            f"--methods {method} --epsilons {epsilon:g}, or release without --study."
        )
    return record
