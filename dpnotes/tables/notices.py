"""What reading changed or left out, in a form for the owner and a form that can be shared."""

from collections.abc import Sequence

from dpnotes.messages import notify, quote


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
