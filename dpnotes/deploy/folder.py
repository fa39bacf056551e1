"""A released model's folder: arrays, a schema and a privacy statement. No pickle, and no seed."""

import hashlib
import io
import json
import shutil
import tempfile
import zipfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from dpnotes.data.schema import Numeric, Schema
from dpnotes.data.tables import SchemaFile, read_schema
from dpnotes.data.tables.cells import cell_text
from dpnotes.deploy.statement import privacy_statement
from dpnotes.files import check_can_be_folder
from dpnotes.messages import InputError
from dpnotes.methods.encoding import Encoding
from dpnotes.methods.models import AdditiveModel, ArrayModel, NetworkModel
from dpnotes.methods.s3_forest import ForestModel
from dpnotes.privacy.guarantee import Guarantee

FORMAT_VERSION = 1
MANIFEST, WEIGHTS, SCHEMA, STATEMENT = "model.json", "weights.npz", "schema.toml", "privacy-statement.txt"
_KINDS = {kind.kind: kind for kind in (AdditiveModel, NetworkModel, ForestModel)}


@dataclass(frozen=True, eq=False, repr=False)
class Release:
    """A model that may be published. It prints as its privacy statement.

    Attributes:
        rows: How many rows it was trained on, which the guarantee treats as public.
    """

    method: str
    guarantee: Guarantee
    rows: int
    model: ArrayModel
    schema_file: SchemaFile

    @cached_property
    def weights(self) -> bytes:
        stream = io.BytesIO()
        np.savez(stream, **self.model.arrays)  # type: ignore[arg-type, unused-ignore]
        return stream.getvalue()

    @property
    def checksum(self) -> str:
        return hashlib.sha256(self.weights).hexdigest()

    def __repr__(self) -> str:
        return privacy_statement(self.method, self.guarantee, self.rows, self.schema_file)


def _domain_checksum(schema: Schema) -> str:
    """Of all that gives the weights their meaning. Comments and line ends in the file may change."""
    columns = [
        [
            each.name,
            each.closed,
            *((float(each.lower), float(each.upper)) if isinstance(each, Numeric) else map(cell_text, each.categories)),
        ]
        for each in schema.columns
    ]
    return hashlib.sha256(json.dumps([columns, [*map(cell_text, schema.classes)]]).encode()).hexdigest()


def check_free(folder: Path, *, overwrite: bool) -> None:
    """Refuse a place that holds anything, unless that is only a model and the user asked to replace it."""
    check_can_be_folder(folder)
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if not folder.is_dir() or not {path.name for path in folder.iterdir()} <= {MANIFEST, WEIGHTS, SCHEMA, STATEMENT}:
        raise InputError(f"{folder} exists and holds something other than a model. Choose another folder.")
    if not overwrite:
        raise InputError(f"{folder} already holds a model. Choose another folder, or pass --overwrite.")


def save(release: Release, folder: Path, *, overwrite: bool = False) -> None:
    """Build the folder beside its place, then rename it, so that it is never seen half written."""
    manifest = {
        "format_version": FORMAT_VERSION,
        "method": release.method,
        "kind": release.model.kind,
        "rows": release.rows,
        "weights_sha256": release.checksum,
        "domain_sha256": _domain_checksum(release.schema_file.schema),
        "guarantee": release.guarantee.to_json(),
    }
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(prefix=f".{folder.name}.", dir=folder.parent))
    new, old = scratch / "new", scratch / "old"
    try:
        new.mkdir()
        (new / WEIGHTS).write_bytes(release.weights)
        texts = {
            SCHEMA: release.schema_file.to_toml(),
            STATEMENT: f"{release!r}\n",
            MANIFEST: json.dumps(manifest, indent=1),
        }
        for name, text in texts.items():
            (new / name).write_text(text, encoding="utf-8")
        check_free(folder, overwrite=overwrite)
        if folder.exists():
            folder.rename(old)
        new.rename(folder)
    finally:
        if old.exists() and not folder.exists():
            old.rename(folder)
        shutil.rmtree(scratch)


def load(folder: Path) -> Release:
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} is not a released model: it has no {MANIFEST}. `dpnotes release` makes one.")
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"This model has format version {manifest['format_version']}, and this dpnotes reads up to "
                f"{FORMAT_VERSION}. Upgrade dpnotes."
            )
        weights, schema_file = (folder / WEIGHTS).read_bytes(), read_schema(folder / SCHEMA)
        if hashlib.sha256(weights).hexdigest() != manifest["weights_sha256"]:
            raise ValueError(f"{WEIGHTS} does not match its checksum")
        schema = schema_file.schema
        if _domain_checksum(schema) != manifest["domain_sha256"]:
            raise ValueError(f"the columns or classes in {SCHEMA} are not those that it was trained with")
        model = _KINDS[manifest["kind"]](Encoding(schema), dict(np.load(io.BytesIO(weights), allow_pickle=False)))
        if model.log_proba(np.zeros((1, len(schema.columns)))).shape != (1, len(schema.classes)):
            raise ValueError(f"{SCHEMA} does not match the weights")
        return Release(
            manifest["method"], Guarantee.from_json(manifest["guarantee"]), manifest["rows"], model, schema_file
        )
    except InputError:
        raise
    except (OSError, ValueError, LookupError, TypeError, zipfile.BadZipFile) as error:
        raise InputError(f"The model in {folder} is damaged or was edited: {error}.") from error
