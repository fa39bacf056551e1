"""Files on disk: writing them whole or not at all, and a cache for arrays that are slow to compute."""

import hashlib
import io
import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from numpy.typing import NDArray

from dpnotes.messages import InputError


@contextmanager
def named_in_errors(path: Path) -> Iterator[None]:
    """A failed write names no file, which leaves the user to guess which disk is full."""
    try:
        yield
    except OSError as error:
        if error.errno and not error.filename:
            error.filename = str(path)
        raise


def scratch_beside(path: Path) -> Path:
    return path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp")


def sync_folder(folder: Path) -> None:
    """Or a power cut could undo a rename in it, and keep a model while it loses the ledger's entry."""
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def write_bytes(path: Path, content: bytes) -> None:
    """Write a scratch file that takes the place of `path` only once it is whole, with the same mode and group."""
    scratch = scratch_beside(path)
    try:
        with named_in_errors(path), scratch.open("wb") as stream:
            with suppress(OSError, AttributeError):  # there is no such file yet, or its group is not ours to give
                shutil.copymode(path, scratch)
                os.chown(scratch, -1, path.stat().st_gid)
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        scratch.replace(path)
        sync_folder(path.parent)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def check_can_be_folder(folder: Path) -> None:
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest} is a file, so {folder} cannot be a folder. Choose another.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"You may not write in {nearest}. Choose another folder.")


def cache_folder() -> Path:
    """Where slow, repeatable work is kept: `$DPNOTES_CACHE`, or the user's cache folder."""
    folder = Path(os.environ.get("DPNOTES_CACHE") or platformdirs.user_cache_dir("dpnotes"))
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def cached(name: str, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
    """The array stored under `name`, computed afresh if it is absent or damaged.

    The file is a `.npy` followed by its SHA-256. A cache that cannot be written only costs time.
    """
    with suppress(OSError):
        stored = (cache_folder() / f"{name}.npy").read_bytes()
        if hashlib.sha256(stored[:-32]).digest() == stored[-32:]:
            return np.load(io.BytesIO(stored), allow_pickle=False)
    array, buffer = compute(), io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    with suppress(OSError):
        write_bytes(cache_folder() / f"{name}.npy", buffer.getvalue() + hashlib.sha256(buffer.getvalue()).digest())
    return array
