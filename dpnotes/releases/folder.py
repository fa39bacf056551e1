"""A released model's folder: arrays, a schema and a privacy statement. No pickle, and no seed.

The folder itself is never renamed, since it may be a mount point, and has a mode of its own. A new model is first made
whole inside it, as `PENDING`, and is the folder's model from then on, while its files replace the earlier ones.
"""

import hashlib
import io
import json
import shutil
import tempfile
import tomllib
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from dpnotes.checks import check_version, json_check
from dpnotes.core.methods.encoding import Encoding
from dpnotes.core.methods.registry import model_class
from dpnotes.core.privacy.guarantee import CENTRAL, Guarantee
from dpnotes.core.schema import Array, Categorical, Column, Numeric, Outcome, Schema
from dpnotes.files import check_can_be_folder, scratch_beside, sync_folder, write_bytes
from dpnotes.messages import InputError, in_one_line, notify, quote
from dpnotes.releases.card import card_page
from dpnotes.releases.quality import Quality
from dpnotes.releases.released import Release
from dpnotes.releases.stored import check_seal, refusing_damage, sealed
from dpnotes.tables.cells import cell_text
from dpnotes.tables.declaration import read_schema

FORMAT_VERSION = 2  # adds the checks that tie the parts together, and makes `rows` a noisy count
MANIFEST, WEIGHTS, SCHEMA, STATEMENT = "model.json", "weights.npz", "schema.toml", "privacy-statement.txt"
QUALITY, CARD = "quality.json", "card.html"
FILES = {MANIFEST, WEIGHTS, SCHEMA, STATEMENT, QUALITY, CARD}
PENDING, SCRATCH = ".pending", f".*.{8 * '[0-9a-f]'}.tmp"


def _domain_checksum(schema: Schema) -> str:
    """Of all that gives the weights their meaning. Comments and line ends in the file may change."""

    def domain(values: Column | Outcome) -> list[Any]:
        if isinstance(values, Numeric):
            return [float(values.lower), float(values.upper)]
        return list(map(cell_text, values.categories if isinstance(values, Categorical) else values))

    columns = [[each.name, each.closed, *domain(each)] for each in schema.columns]
    return hashlib.sha256(json.dumps([columns, domain(schema.outcome)]).encode()).hexdigest()


def check_free(folder: Path, *, overwrite: bool) -> None:
    """Refuse a place that holds anything, unless that is only a model and the user asked to replace it."""
    check_can_be_folder(folder)
    held = {path.name for path in folder.glob("*") if not path.match(SCRATCH)} - {"lost+found"}  # as on a new disk
    if not held <= {*FILES, PENDING}:
        raise InputError(f"{folder} exists and holds something other than a model. Choose another folder.")
    if held and not overwrite:
        raise InputError(f"{folder} already holds a model. Choose another folder, or pass --overwrite.")


def save(release: Release, folder: Path, *, overwrite: bool = False) -> None:
    """Wherever this is stopped, the folder loads as the earlier model or the new one."""
    files = _files(release)
    try:
        check_free(folder, overwrite=overwrite)
        _finish_saving(folder)
        _write(files, scratch := scratch_beside(folder / PENDING))
        scratch.rename(folder / PENDING)
        sync_folder(folder)
        _finish_saving(folder)
    except (OSError, InputError) as error:  # the budget is spent, so the model must not be lost
        _write(files, spare := Path(tempfile.mkdtemp(prefix="dpnotes-model-")))
        raise OSError(
            f"The model could not be saved in {folder} ({error}). It is in {spare}: move it from there."
        ) from error


def _write(files: dict[str, bytes], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        write_bytes(folder / name, content)


def _finish_saving(folder: Path) -> None:
    """Put a pending model's files in place, and clear away what a save that was stopped has left."""
    if (pending := folder / PENDING).exists():
        files = {path.name: path.read_bytes() for path in pending.iterdir()}
        _write(files, folder)
        for name in FILES - files.keys():
            (folder / name).unlink(missing_ok=True)
        pending.rename(scratch_beside(pending))
    for path in folder.glob(SCRATCH):
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def _files(release: Release) -> dict[str, bytes]:
    texts = {SCHEMA: release.schema_file.to_toml(), STATEMENT: f"{release!r}\n"}
    if release.quality:
        texts[QUALITY] = json.dumps(release.quality.to_json(), indent=1)
    try:
        texts[CARD] = card_page(release)
    except Exception as error:  # the budget is spent, so the model is saved whatever went wrong
        notify(f"WARNING: the model is saved without {CARD}, which could not be made: {in_one_line(error)}")
    manifest = {
        "format_version": FORMAT_VERSION,
        "method": release.method,
        "kind": release.model.kind,
        "rows": release.rows,
        "counts_blank_rows": release.counts_blank_rows,
        "weights_sha256": release.checksum,
        "domain_sha256": _domain_checksum(release.schema),
        "guarantee": release.guarantee.to_json(),
        "shares": release.shares,
        "method_reason": release.method_reason,
        "ledger": release.ledger,
        "positive": release.positive,
        "monotone": release.monotone,
        "measured": release.quality is not None,
        "checks": {name: _check_of(name, texts[name].encode()) for name in texts},
    }
    texts[MANIFEST] = json.dumps(sealed(manifest), indent=1)
    return {WEIGHTS: release.weights} | {name: text.encode() for name, text in texts.items()}


def _check_of(name: str, content: bytes) -> str:
    """Of a file's values or words, so that an editor or git may change its comments and line ends."""
    text = content.decode("utf-8-sig")
    if name == QUALITY:
        return json_check(json.loads(text))
    return json_check({name: repr(tomllib.loads(text)) if name == SCHEMA else text.split()})


def _blaming(folder: Path, name: str) -> AbstractContextManager[None]:
    """Turn any failure to read one of the folder's files into an error that names it."""
    if not (folder / name).is_file():
        raise InputError(f"The model in {folder} is damaged: it has no {name}.")
    return refusing_damage(f"The model in {folder} is damaged or was edited: {name}")


def _arrays_in(weights: bytes) -> dict[str, Array]:
    """We never compress them, so they cannot fill more memory than their file does."""
    archive = np.load(io.BytesIO(weights), allow_pickle=False)
    if sum(entry.file_size for entry in archive.zip.infolist()) <= len(weights):
        with suppress(MemoryError, OverflowError):
            return dict(archive)
    raise ValueError("it states arrays that are larger than the file")


def _described(manifest: dict[str, Any]) -> dict[str, Any]:
    """The fields of a `Release` that the manifest holds. Older folders lack the later ones."""
    for key, kind in {"method": str, "kind": str, "rows": int, "weights_sha256": str, "domain_sha256": str}.items():
        if not isinstance(manifest[key], kind):
            raise ValueError(f"`{key}` cannot be {quote(manifest[key])}")
    # Older S1 folders say "local", but every release has been made from rows that someone had collected.
    guarantee = replace(Guarantee.from_json(manifest["guarantee"]), trust=CENTRAL)
    guarantee.lines()  # fails here, and not when it is printed, if a figure is no number
    ledger = manifest.get("ledger")
    return {
        "method": manifest["method"],
        "guarantee": guarantee,
        "rows": manifest["rows"],
        "counts_blank_rows": manifest.get("counts_blank_rows", False),
        "shares": tuple((str(purpose), float(share)) for purpose, share in manifest.get("shares", ())),
        "method_reason": str(manifest.get("method_reason", "")),
        "ledger": ledger and {key: ledger[key] + 0 for key in ("epsilon", "delta", "limit", "releases")},
        "positive": manifest.get("positive"),
        "monotone": dict(manifest.get("monotone", {})),
    }


def load(folder: Path) -> Release:
    if (folder / PENDING).is_dir():
        folder = folder / PENDING
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} is not a released model: it has no {MANIFEST}. `dpnotes release` makes one.")
    with _blaming(folder, MANIFEST):
        manifest = json.loads((folder / MANIFEST).read_bytes())
        check_version(f"This model's {MANIFEST}", manifest["format_version"], FORMAT_VERSION)
        described, checks = _described(manifest), {}
        if manifest["format_version"] > 1 or "check" in manifest:
            check_seal(manifest)
            checks = dict(manifest["checks"])
    saved_class = model_class(manifest["method"], manifest["kind"])
    if saved_class is None:
        raise InputError(
            f"{MANIFEST} names a model of kind {quote(manifest['kind'])}, from method {quote(manifest['method'])}, and "
            "this dpnotes knows no such kind. Upgrade dpnotes."
        )
    with _blaming(folder, SCHEMA):
        schema_file = read_schema(folder / SCHEMA)
        schema = schema_file.schema
        if _domain_checksum(schema) != manifest["domain_sha256"]:
            raise ValueError(f"by {MANIFEST}, the columns or classes are not those that it was trained with")
    with _blaming(folder, WEIGHTS):
        weights = (folder / WEIGHTS).read_bytes()
        if hashlib.sha256(weights).hexdigest() != manifest["weights_sha256"]:
            raise ValueError(f"it does not match its checksum in {MANIFEST}")
        model = saved_class(Encoding(schema), _arrays_in(weights))
        if model.logits(np.zeros((1, len(schema.columns)))).shape != (1, max(1, len(schema.classes))):
            raise ValueError(f"it does not match {SCHEMA}")
    if manifest.get("measured"):
        with _blaming(folder, QUALITY):
            described["quality"] = Quality.from_json(json.loads((folder / QUALITY).read_bytes()))
    for name in sorted(checks.keys() & {path.name for path in folder.iterdir()}):  # it needs no card or statement
        with _blaming(folder, name):
            if _check_of(name, (folder / name).read_bytes()) != checks[name]:
                raise ValueError(f"it does not match its checksum in {MANIFEST}, so may be another release's")
    return Release(model=model, schema_file=schema_file, **described)
