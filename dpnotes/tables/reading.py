"""The user's choices about how a table is read."""

import codecs
import csv
import io
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Any

from dpnotes.core.tasks import TASKS
from dpnotes.messages import InputError, unknown_name

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "pipe": "|", "space": " "}
DECIMALS = {".": ".", ",": ",", "point": ".", "comma": ","}
DATE_ORDERS = ("day-first", "month-first")
PLAIN, ROW_NAMES, TRAILING_SEPARATOR, MARGIN = "plain", "row-names", "trailing-separator", "margin-"


def _option(text: str, default: Any = None) -> Any:
    return field(default=default, metadata={"help": text})


@dataclass(frozen=True)
class Reading:
    """Each choice that is left out is guessed. A field `date_order` is the flag `--date-order`."""

    label: str | None = _option("the column to predict; columns with no header are c1, c2, ...")
    drop: tuple[str, ...] = _option("columns to leave out", ())
    missing: tuple[tuple[str, str], ...] = _option("a value that means missing in a column: COL=VALUE", ())
    person: str | None = _option("the column that identifies a person, whom the guarantee is then for")
    separator: str | None = _option("what separates cells: comma, semicolon, tab, pipe, space or a character")
    decimal: str | None = _option("the decimal mark: point or comma")
    header: str | None = _option("whether a row names the columns: yes, no, its number, or 1-3 if more headings follow")
    encoding: str | None = _option("the text encoding, such as utf-8 or windows-1252")
    sheet: str | None = _option("the name of the workbook's sheet, or of the zip's file, to read")
    date_order: str | None = _option("how to read 01/02/2024: day-first or month-first")
    layout: str | None = _option("how cells line up with columns: plain, row-names, trailing-separator or margin-N")
    task: str | None = _option("classification (the default), or regression to predict a number")

    def __post_init__(self) -> None:
        drop = (self.drop,) if isinstance(self.drop, str) else self.drop or ()
        tidied = {
            # A DataFrame's columns may be named by numbers.
            "label": None if self.label is None else str(self.label),
            "person": None if self.person is None else str(self.person),
            "drop": tuple(dict.fromkeys(map(str, drop))),
            "missing": tuple(sorted({(str(column), str(marker)) for column, marker in self.missing or ()})),
            "separator": SEPARATORS.get(self.separator or "", self.separator),
            "decimal": DECIMALS.get(self.decimal or "", self.decimal),
            "header": None if self.header is None else str(self.header),
            "encoding": self.encoding and _codec(self.encoding),
            "task": None if self.task is None else str(self.task).strip().lower(),
        }
        for name, value in tidied.items():
            object.__setattr__(self, name, value)
        if self.separator is not None and not re.fullmatch(r"[\t\x01\x1f !#-~]", self.separator):
            raise InputError(f"--separator takes one ASCII character, or tab, not {self.separator!r}.")
        if self.decimal not in (None, ".", ","):
            raise unknown_name("--decimal", self.decimal, ("point", "comma"))
        if self.header is not None and not re.fullmatch(r"yes|no|[1-9][0-9]?(-[1-9][0-9]?)?", str(self.header)):
            raise InputError(f"--header takes yes, no, a row from 1 to 99 or rows such as 1-3, not {self.header!r}.")
        if self.extra_header_rows < 0:
            raise InputError(f"--header takes the first row and then the last, such as 1-3, not {self.header!r}.")
        if self.task not in (None, *TASKS):
            raise unknown_name("--task", self.task, TASKS)
        if self.date_order not in (None, *DATE_ORDERS):
            raise unknown_name("--date-order", self.date_order, DATE_ORDERS)
        layouts = (PLAIN, ROW_NAMES, TRAILING_SEPARATOR)
        if self.layout not in (None, *layouts) and not re.fullmatch(rf"{MARGIN}[1-9][0-9]{{0,3}}", str(self.layout)):
            raise unknown_name("--layout", self.layout, (*layouts, f"{MARGIN}1", f"{MARGIN}2", "..."))

    @property
    def header_row(self) -> int | None:
        """The number of the row that names the columns, if `header` gives it."""
        first = str(self.header).partition("-")[0]
        return int(first) if first.isdigit() else None

    @property
    def extra_header_rows(self) -> int:
        """How many rows below that one hold more headings, such as questions or units."""
        first, _, last = str(self.header).partition("-")
        return int(last) - int(first) if last else 0

    def markers(self, column: str) -> list[str]:
        return [marker for name, marker in self.missing if name == column]


def _codec(name: str) -> str:
    try:
        "a".encode(name)  # unlike a lookup, this refuses codecs that are not for text
        return codecs.lookup(name).name
    except (LookupError, ValueError):
        raise InputError(f"Unknown --encoding {name!r}. Try utf-8, utf-16 or windows-1252.") from None


def flags_of(reading: Reading) -> list[str]:
    """The command-line options that give these choices."""
    flags = []
    for option in fields(reading):
        flag, value = "--" + option.name.replace("_", "-"), getattr(reading, option.name)
        if option.name == "missing":
            flags += [part for marker in value for part in (flag, "=".join(marker))]
        elif value:
            flags += [flag, value if isinstance(value, str) else joined(value)]
    return flags


def joined(values: Iterable[object]) -> str:
    """A list as an option takes it."""
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(values)
    return line.getvalue()
