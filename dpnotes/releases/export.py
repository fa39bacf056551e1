"""A released model as one file, for people and programs that have no dpnotes."""

import textwrap
from dataclasses import dataclass
from pathlib import Path

from dpnotes.files import check_can_be_folder, write_bytes
from dpnotes.messages import InputError, quote
from dpnotes.releases import onnx_file, scorecard
from dpnotes.releases.folder import STATEMENT
from dpnotes.releases.released import Release

FORMATS = {".onnx": onnx_file, ".csv": scorecard}


@dataclass(frozen=True)
class Export:
    """A file that was written. It prints how to use it."""

    path: Path
    instructions: tuple[str, ...]

    def __repr__(self) -> str:
        return "\n\n".join(
            [f"Wrote {self.path}.", *(textwrap.fill(each, 100, break_on_hyphens=False) for each in self.instructions)]
        )


def write_export(release: Release, path: Path) -> Export:
    writer = FORMATS.get(path.suffix.lower())
    if writer is None:
        raise InputError(f"--out must end in .onnx, or in .csv for a scorecard, and {quote(path.name)} does not.")
    check_can_be_folder(path.parent)
    content = writer.content(release)
    if path.exists() and not (path.is_file() and writer.is_export(path)):
        raise InputError(f"{path} exists, and is not an earlier export. Choose another name, or remove it.")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_bytes(path, content)
    privacy = f"Exporting spends no privacy. The file has the model's guarantee and its limits: see {STATEMENT}."
    return Export(path, (*writer.instructions(release), privacy))
