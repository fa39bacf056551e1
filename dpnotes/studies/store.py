"""A study's folder: the manifest, a journal of finished trials, and reference models' signals."""

import io
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout

from dpnotes.core.schema import Array, Figures
from dpnotes.files import check_can_be_folder, named_in_errors, write_bytes, write_text
from dpnotes.messages import InputError, notify
from dpnotes.studies.manifest import Manifest

MANIFEST, JOURNAL, TABLE, REPORT = "study.json", "trials.jsonl", "results.csv", "report.html"
_DAMAGE = (ValueError, KeyError, TypeError, RecursionError)  # the last is from JSON that nests without end


class Store:
    """The journal is the record: one line a finished trial, only ever added to. The rest follows from it.

    Attributes:
        trials: Stored measures by stamp, for each trial's key.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.manifest = self._read_manifest()
        self.trials: dict[str, Figures] = {}
        self._read_journal()

    def _read_manifest(self) -> Manifest | None:
        path = self.folder / MANIFEST
        if not path.is_file():
            return None
        try:
            return Manifest.from_json(json.loads(path.read_bytes()))
        except InputError:
            raise
        except _DAMAGE as error:
            raise InputError(
                f"{path} is damaged or is not a study's ({error}). If it is a study's, delete that one file "
                f"and rerun the same command: the trials in {JOURNAL} will be reused."
            ) from error

    def _read_journal(self) -> None:
        path = self.folder / JOURNAL
        content = path.read_bytes() if path.is_file() else b""
        self._ends_mid_line = not content.endswith(b"\n") and content != b""
        for line in content.splitlines():
            # A line may be cut short by a crash or a full disk: that trial simply runs again.
            with suppress(*_DAMAGE):
                record = json.loads(line)
                self.trials[record["key"]] = self.trials.get(record["key"], {}) | record["measures"]
        if self._ends_mid_line:
            notify(f"The last line of {path} was cut short. If its trial was lost, a study will run it again.")

    def save_manifest(self, manifest: Manifest) -> None:
        write_text(self.folder / MANIFEST, json.dumps(manifest.to_json(), indent=1, allow_nan=False) + "\n")
        self.manifest = manifest

    def add(self, key: str, description: str, measures: Figures) -> None:
        """Put a trial on disk before returning."""
        record = {"key": key, "trial": description, "measures": measures}
        line = json.dumps(record, separators=(",", ":"), allow_nan=False, ensure_ascii=False)
        with named_in_errors(self.folder / JOURNAL), (self.folder / JOURNAL).open("ab") as journal:
            journal.write(b"\n" * self._ends_mid_line + line.encode() + b"\n")
            journal.flush()
            os.fsync(journal.fileno())
        self._ends_mid_line = False
        self.trials.setdefault(key, {}).update(json.loads(line)["measures"])

    def _reference_path(self, key: str, reference: int) -> Path:
        return self.folder / "references" / f"{key}-{reference}.npy"

    def add_reference(self, key: str, reference: int, signals: Array) -> None:
        path = self._reference_path(key, reference)
        path.parent.mkdir(exist_ok=True)
        buffer = io.BytesIO()
        np.save(buffer, signals)
        write_bytes(path, buffer.getvalue())

    def reference(self, key: str, reference: int) -> Array | None:
        try:
            return np.load(self._reference_path(key, reference), allow_pickle=False)
        except (OSError, ValueError, EOFError):
            return None

    def drop_references(self, key: str) -> None:
        """They are large, and hold a score for each private row, so they go once their trial is stored."""
        folder = self.folder / "references"
        for path in folder.glob(f"{key}-*.npy"):
            path.unlink()
        with suppress(OSError):  # it still holds another trial's, or was never made
            folder.rmdir()


@contextmanager
def opened_for_writing(folder: Path) -> Iterator[Store]:
    """The folder's store, held against other runs. The lock dies with the process, however that ends."""
    check_can_be_folder(folder)
    if not any((folder / ours).exists() for ours in (MANIFEST, JOURNAL)):
        for name in (TABLE, REPORT):
            if (folder / name).exists():
                raise InputError(f"{folder} holds a {name} that no study wrote. Choose another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"Another study is running in {folder}. Wait for it, or choose another folder.") from None
    with held:
        yield Store(folder)
