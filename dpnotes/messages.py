"""How the package speaks to its user: errors for bad input, notices, and progress."""

import difflib
import sys
from collections.abc import Iterable, Sequence
from typing import Any

LONGEST_QUOTE = 100  # characters: enough for a survey question that is used as a heading


class InputError(ValueError):
    """Something that the user can put right. The command prints it on one line and exits with status 2."""


class OverspendError(RuntimeError):
    """A method asked for more than its privacy budget, which is a bug in the method."""


def shortened(text: str) -> str:
    return text if len(text) <= LONGEST_QUOTE else f"{text[:LONGEST_QUOTE]}..."


def quote(value: object) -> str:
    """A user's cell or name as a message shows it: like `repr`, but never long."""
    return repr(shortened(value)) if isinstance(value, str) else shortened(repr(value))


def unknown_name(kind: str, name: object, valid: Iterable[object]) -> InputError:
    """An error that suggests the nearest valid name and lists the others."""
    names = {text.casefold(): text for text in (shortened(str(option)) for option in valid)}
    nearest = difflib.get_close_matches(shortened(str(name)).casefold(), names, n=1)
    hint = f" Did you mean {names[nearest[0]]!r}?" if nearest else ""
    listed = ", ".join(list(names.values())[:30]) + (", ..." if len(names) > 30 else "")
    return InputError(f"Unknown {kind} {quote(name)}.{hint} Choose from: {listed}.")


def in_one_line(error: BaseException) -> str:
    kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
    return " ".join(f"{kind}{error}".split())[:500]


def in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def notify(message: str) -> None:
    """Show a notice on standard error or, since that would fail the book's build, as a notebook's output."""
    if in_notebook():
        from IPython.display import display

        display({"text/plain": f"Note: {message}"}, raw=True)
    else:
        from tqdm import tqdm

        tqdm.write(f"note: {message}", file=sys.stderr)  # on a line of its own, above any progress bar


class _NotebookLine:
    """A file whose last line shows as one notebook output."""

    def __init__(self) -> None:
        from IPython.display import display

        self._handle = display({"text/plain": ""}, raw=True, display_id=True)

    def write(self, text: str) -> None:
        if text.strip():
            self._handle.update({"text/plain": text.strip()}, raw=True)

    def flush(self) -> None:
        pass


def progress_bar(total: int, unit: str) -> Any:
    """A bar with the time left. In a log file it adds a line only every ten seconds."""
    from tqdm import tqdm

    stream: Any = _NotebookLine() if in_notebook() else sys.stderr
    interval = 1 if in_notebook() or sys.stderr.isatty() else 10
    return tqdm(total=total, unit=unit, file=stream, mininterval=interval, smoothing=0, ncols=72)


class Notices:
    """Held back until reading succeeds, so that bad input gets its one message alone."""

    def __init__(self) -> None:
        self._details: dict[str, str] = {}

    def add(self, shareable: str, private: str = "") -> None:
        """Only `private` may quote a cell: it is shown to the owner, and never stored."""
        self._details[shareable] = private

    def add_counts(self, what: str, counts: dict[str, int], private: str = "") -> None:
        found = [f"{count:,} in {quote(name)}" for name, count in counts.items() if count]
        if found:
            self.add(f"{what}: {', '.join(found)}.", private)

    def about(self, what: str) -> str | None:
        """The shareable notice that starts so, if there is one."""
        return next((shareable for shareable in self._details if shareable.startswith(what)), None)

    def without_details(self) -> list[str]:
        return list(self._details)

    def show(self) -> tuple[str, ...]:
        for shareable, private in self._details.items():
            notify(f"{shareable} {private}".strip())
        return tuple(self._details)


def quoted(names: Sequence[object], most: int = 30) -> str:
    return ", ".join(quote(name) for name in names[:most]) + (", ..." if len(names) > most else "")


def after(steps: Sequence[str]) -> str:
    return f" after {' and '.join(steps)}" if steps else ""


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"
