"""Reading a file in the form in which it was downloaded, without unpacking it."""

import bz2
import gzip
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

from dpnotes.messages import InputError

# What a damaged, cut or foreign file raises. Parsers' errors are all kinds of ValueError.
UNREADABLE = (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError)
_DECOMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


@contextmanager
def unpacked(path: Path) -> Iterator[IO[bytes]]:
    """The bytes of a plain or compressed file, of a zip's only file, or of a tar's first."""
    name = path.name.lower()
    if name.endswith(".zip"):
        with zipfile.ZipFile(path) as zipped:
            members = [item for item in zipped.infolist() if not item.is_dir() and _visible(item.filename)]
            if len(members) != 1:
                raise InputError(f"{path} holds {len(members)} files. Unpack it, and name what to read.")
            with zipped.open(members[0]) as stream:
                yield stream
    elif name.endswith((".tar", ".tgz", ".tar.gz")):
        with tarfile.open(path) as tar:
            first = next((item for item in tar if item.isfile() and _visible(item.name)), None)
            if first is None or (content := tar.extractfile(first)) is None:
                raise InputError(f"{path} holds no file.")
            yield content
    else:
        with _DECOMPRESSORS.get(path.suffix.lower(), open)(path, "rb") as stream:
            yield stream


def first_line(path: Path) -> str:
    with unpacked(path) as stream:
        return stream.readline(100_000).decode("utf-8-sig", errors="replace").strip()


def _visible(member: str) -> bool:
    return not PurePosixPath(member).name.startswith(".")  # macOS adds a hidden twin of each file
