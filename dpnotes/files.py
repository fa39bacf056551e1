"""Writing files so that a crash or a full disk never leaves half of one."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import platformdirs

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


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a scratch file that takes the place of `path` only once it is whole."""
    scratch = path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp")
    try:
        with named_in_errors(path), scratch.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as stream:
        stream.write(text.encode())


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
