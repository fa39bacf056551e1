"""Code that may not be there: an optional library, or a user's own method, attack or data set, named `module:name`."""

import hashlib
import importlib.util
import inspect
import marshal
import re
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dpnotes.messages import InputError, in_one_line

# The extras of pyproject.toml that add to what dpnotes can do, each with the module that shows it to be installed.
EXTRAS = {
    "tensorflow": "tensorflow", "tensorflow-privacy": "tensorflow_privacy", "diffprivlib": "diffprivlib",
    "onnx": "onnx", "cluster": "distributed",
}  # fmt: skip


def has_extra(extra: str) -> bool:
    return importlib.util.find_spec(EXTRAS[extra]) is not None


def how_to_install(extra: str) -> str:
    """By path, since dpnotes is not on PyPI."""
    limit = "It installs only on Python 3.11. " if extra == "tensorflow-privacy" else ""
    return f'{limit}In your clone of dpnotes, run: pip install ".[{extra}]"'


def check_extra(extra: str, needed_by: str) -> None:
    if not has_extra(extra):
        raise InputError(f"{needed_by} needs the `{extra}` extra. {how_to_install(extra)}")


def is_import_name(name: str) -> bool:
    return re.fullmatch(r"[^\W\d][\w.]*:[^\W\d]\w*", name) is not None


def imported(name: str) -> Any:
    """What `module:name` names. The current folder is searched last."""
    module, _, attribute = name.partition(":")
    if str(Path.cwd()) not in sys.path and not module.startswith("dpnotes."):
        sys.path.append(str(Path.cwd()))
    with blaming(f"Cannot import {name}"):
        return getattr(importlib.import_module(module), attribute)


@contextmanager
def blaming(part: str) -> Iterator[None]:
    """Turn whatever a user's code raises into one line, which names `part` and the last line of theirs that ran."""
    try:
        yield
    except Exception as error:
        libraries = ("<", str(Path(__file__).parent), *map(sysconfig.get_path, ("stdlib", "purelib", "platlib")))
        own = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(libraries)]
        place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
        raise InputError(f"{part}{place}: {in_one_line(error)}") from error


def source_fingerprint(thing: Any) -> str:
    """A checksum that changes when the user edits the code behind a function, a class or an estimator.

    It covers the whole file, since helpers and constants there count too. Installed libraries count by
    name alone, so that upgrading one reruns nothing.
    """
    parts = _source_parts(thing, set())
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:16]


def _source_parts(thing: Any, seen: set[int]) -> list[str]:
    if isinstance(thing, str | bytes | int | float | complex | None):
        return [repr(thing)]
    if id(thing) in seen or inspect.ismodule(thing):
        return []
    seen.add(id(thing))
    if isinstance(thing, dict):
        held = [part for key in sorted(thing, key=str) for part in (str(key), thing[key])]
    elif isinstance(thing, list | tuple):
        held = list(thing)
    elif inspect.isclass(thing) or inspect.isfunction(thing):
        return [thing.__qualname__, *_definition(thing, seen)]
    elif hasattr(thing, "identifying_params"):
        held = [type(thing), thing.identifying_params()]
    elif hasattr(thing, "get_params"):
        held = [type(thing), thing.get_params(deep=False)]
    elif hasattr(thing, "func"):  # functools.partial
        held = [thing.func, thing.args, thing.keywords]
    else:
        held = [thing.tolist() if hasattr(thing, "tolist") else re.sub(r" at 0x\w+", "", repr(thing))]
    return [part for item in held for part in _source_parts(item, seen)]


def _definition(thing: Any, seen: set[int]) -> list[str]:
    file = Path(getattr(sys.modules.get(thing.__module__), "__file__", None) or "")
    if "site-packages" in file.parts or thing.__module__.partition(".")[0] in ("dpnotes", "builtins"):
        return []
    closure = [cell.cell_contents for cell in getattr(thing, "__closure__", None) or ()]
    if file.is_file() and thing.__module__ != "__main__":
        return [hashlib.sha256(file.read_bytes()).hexdigest(), *_source_parts(closure, seen)]
    # A script or a notebook also holds the call and its grid, so there only the definition counts.
    if inspect.isclass(thing):
        members = [getattr(member, "__func__", member) for member in vars(thing).values()]
        return _source_parts([member for member in members if inspect.isfunction(member)], seen)
    code = thing.__code__
    used = {name: thing.__globals__[name] for name in code.co_names if name in thing.__globals__}
    try:
        text = inspect.getsource(thing)
    except OSError:
        text = marshal.dumps(code.replace(co_filename="", co_firstlineno=1), 2).hex()
    return [text, *_source_parts([used, closure, thing.__defaults__], seen)]
