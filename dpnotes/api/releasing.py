"""From a table to a model that may be published."""

import math
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dpnotes.api.arguments import AnySchema, Data, Folder, reading_of, schema_file_of, table_of, with_label_of
from dpnotes.checks import checked_epsilon
from dpnotes.core.methods.registry import METHODS, Method, find_method, find_methods
from dpnotes.core.privacy.noise import Noise, SecureNoise
from dpnotes.core.schema import Schema
from dpnotes.datasets import load_named
from dpnotes.files import write_text
from dpnotes.messages import InputError, notify, unknown_name
from dpnotes.releases import folder as model_folder
from dpnotes.releases import ledger as ledger_file
from dpnotes.releases.ledger import Entry, Ledger
from dpnotes.releases.planning import PlannedRelease, plan_release
from dpnotes.releases.released import Release
from dpnotes.tables.loading import draft_schema
from dpnotes.tables.reading import Reading
from dpnotes.tables.release_rows import ReleaseRows, UndeclaredRows, read_for_release, read_undeclared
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
    out: Folder,
    schema: AnySchema | None = None,
    method: str | None = None,
    delta: float | None = None,
    measure: bool | None = None,
    positive: Any = None,
    unit: str | None = None,
    columns: int | None = None,
    study: "Results | Folder | None" = None,
    overwrite: bool = False,
    ledger: str | Path | None = None,
    **reading: Any,
) -> Release:
    """Train a sound method, with fresh system randomness, and save it in `out`. Name the column with `label`.

    The result prints as its privacy statement. `quality.sentences()` says how good the model is, if that was measured.

    Args:
        schema: A reviewed schema, with `public = true`, or one that an earlier release discovered. Without one, a
            schema is discovered, inside the budget.
        method: Without one, it follows from the table's public shape.
        measure: Hold rows out, and measure the model on them, inside the budget. By default that is done unless both
            `schema` and `method` are given.
        positive: The class that matters, for precision and recall.
        unit: With no schema, "row" accepts an identifier that repeats, and "person" states that each row is a
            different person.
        columns: With no schema and `header="no"`, how many there are. By default, the last that an option names.
        study: A study of this schema, method and ε. A page for a review board then goes beside `out`, in
            `out`-board.html. It is not for publication.
        overwrite: Replace a model that `out` already holds. What that model spent stays spent.
        ledger: A file from `dpnotes.ledger`, which is charged before any noise is drawn. A release that would
            pass its limit is refused.
    """
    chosen, epsilon, folder = None if method is None else _sound_method(method), checked_epsilon(epsilon), Path(out)
    if math.isinf(epsilon):
        raise InputError("A release needs a finite ε: with inf, the model has no privacy at all.")
    if study is not None and schema is None:
        raise InputError(
            "--study needs the --schema that the study used: a discovered one would differ from it. Nothing was spent."
        )
    model_folder.check_free(folder, overwrite=overwrite)
    board = folder.resolve().with_name(f"{folder.resolve().name}-board.html")
    if board.exists() and (not overwrite or study is None):
        raise InputError(f"{board} describes another model. Remove it, or pass --study and --overwrite.")
    # A bad ledger is refused before a large table is read.
    ledger_delta = math.inf if ledger is None else ledger_file.read(Path(ledger)).delta
    noise = SecureNoise()
    rows = _read(data, schema, with_label_of(data, reading_of(reading), schema), unit, columns, noise)
    if measure is None:
        measure = schema is None or method is None
    planned = plan_release(
        rows, chosen, epsilon, delta, noise, measure=measure, positive=positive, ledger_delta=ledger_delta
    )
    record = None if study is None else _record_of(study)
    if record is not None and isinstance(rows, ReleaseRows):
        _check_study(record, rows.schema_file.schema, planned.training.method.name, epsilon)
    total = None if ledger is None else _charge(Path(ledger), planned, rows, folder)
    released, encoded = planned.run(noise)
    released = replace(released, ledger=total)
    replaces_a_model = (folder / model_folder.MANIFEST).exists()
    model_folder.save(released, folder, overwrite=overwrite)
    if schema is None:
        notify("Notes that count or quote rows are for you alone: the guarantee does not cover them.")
    if released.quality and released.quality.warning:
        notify(released.quality.warning)
    if replaces_a_model:
        notify(
            f"The earlier model in {folder} was replaced, but its privacy budget stays spent: for anyone who has seen "
            "both models, their ε and δ add up."
        )
    if record is not None:
        _write_board_page(board, record, released, encoded)
    return released


def ledger(path: str | Path, *, limit: float | None = None, delta: float | None = None) -> Ledger:
    """Read the file that adds up releases from the same people or, given a `limit`, start it.

    The result prints each release and the total. It has `epsilon` and `delta` (spent together), `limit`, `left`,
    `releases` and `to_json()`.

    Args:
        limit: The most ε that the releases may spend together. An existing ledger is never reset or changed.
        delta: The δ at which they are added up. By default, 1e-5.
    """
    if limit is None and delta is not None:
        raise InputError("--delta is set once, with --limit, when a ledger is started. Leave it out to see a ledger.")
    return ledger_file.read(Path(path)) if limit is None else ledger_file.create(Path(path), limit, delta)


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


def _read(
    data: Data, schema: AnySchema | None, reading: Reading, unit: str | None, columns: int | None, noise: Noise
) -> ReleaseRows | UndeclaredRows:
    if schema is None:
        return read_undeclared(table_of(data), reading, noise.rng, unit, columns)
    if unit is not None or columns is not None:
        raise InputError("--unit and --columns are for a release with no schema. A schema states those itself.")
    return read_for_release(table_of(data), reading, schema_file_of(schema), noise.rng)


def _charge(path: Path, planned: PlannedRelease, rows: ReleaseRows | UndeclaredRows, folder: Path) -> dict[str, Any]:
    """Returns the ledger's total, as a model's folder holds it."""
    entry = Entry(
        when=datetime.now(UTC).isoformat(timespec="minutes"), table=rows.name, folder=str(folder.resolve()),
        method=planned.training.method.name, unit=rows.unit, epsilon=planned.epsilon, delta=planned.spent_delta,
        mechanisms=planned.cost,
    )  # fmt: skip
    held = ledger_file.charge(path, entry)
    notify(f"The ledger has been charged, and stays so even if this release is stopped. {held.balance()}")
    return {"epsilon": held.epsilon, "delta": held.delta, "limit": held.limit, "releases": len(held.releases)}


def _write_board_page(path: Path, record: "Record", released: Release, rows: ReleaseRows) -> None:
    from dpnotes.studies.report.page import Released, study_page

    same_rows, from_data = rows.fingerprint in record.manifest.fingerprints.values(), rows.schema_file.schema.from_data
    about = Released(released.method, released.guarantee, released.rows, released.checksum, same_rows, from_data)
    write_text(path, study_page(record, released=about))
    notify(f"The page for a review board is {path.name}, beside the model. It is not for publication.")


def _check_study(record: "Record", schema: Schema, method: str, epsilon: float) -> None:
    """A board page may draw only on a study of the same question, method and budget."""
    studied, table = record.manifest.data, record.table
    differences = [
        *([f"it predicts {studied['label']!r}"] if studied["label"] != schema.label else []),
        *([f"it protects a {studied['unit']}"] if studied["unit"] != schema.unit else []),
        *(f"only one of them uses {name!r}" for name in sorted(set(studied["columns"]) ^ set(schema.names))),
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


def _record_of(study: "Results | Folder") -> "Record":
    from dpnotes.api.studying import record_of  # only a release with a study pays for this import

    return record_of(study)
