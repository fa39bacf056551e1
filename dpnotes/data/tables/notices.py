"""What reading changed or left out, in a form for the owner and a form that can be shared."""

from collections.abc import Sequence

from dpnotes.messages import notify


class Notices:
    """Held back until reading succeeds, so that bad input gets its one message alone."""

    def __init__(self) -> None:
        self._details: dict[str, str] = {}

    def add(self, shareable: str, private: str = "") -> None:
        """Only `private` may quote a cell: it is shown to the owner, and never stored."""
        self._details[shareable] = private

    def add_counts(self, what: str, counts: dict[str, int], private: str = "") -> None:
        found = [f"{count:,} in {name!r}" for name, count in counts.items() if count]
        if found:
            self.add(f"{what}: {', '.join(found)}.", private)

    def show(self) -> tuple[str, ...]:
        for shareable, private in self._details.items():
            notify(f"{shareable} {private}".strip())
        return tuple(self._details)


def quoted(names: Sequence[object], most: int = 30) -> str:
    return ", ".join(repr(name) for name in names[:most]) + (", ..." if len(names) > most else "")


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"
