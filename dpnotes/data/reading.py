"""The user's choices about how a table is read."""

import codecs
import csv
import io
import re
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Any

from dpnotes.messages import InputError, unknown_name

SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "pipe": "|", "space": " "}
DECIMALS = {".": ".", ",": ",", "point": ".", "comma": ","}
DATE_ORDERS = ("day-first", "month-first")


def _option(text: str, default: Any = None) -> Any:
    return field(default=default, metadata={"help": text})


@dataclass(frozen=True)
class Reading:
    """Each choice that is left out is guessed. A field `date_order` is the flag `--date-order`."""

    label: str | None = _option("the column to predict; columns with no header are c1, c2, ...")
    drop: tuple[str, ...] = _option("columns to leave out", ())
    missing: tuple[tuple[str, str], ...] = _option("a value that means missing in a column: COL=VALUE", ())
    person: str | None = _option("the column that identifies a person; one row of each is kept")
    separator: str | None = _option("what separates cells: comma, semicolon, tab, pipe, space or a character")
    decimal: str | None = _option("the decimal mark: point or comma")
    header: str | None = _option("whether a row names the columns: yes, no, or that row's number")
    encoding: str | None = _option("the text encoding, such as utf-8 or windows-1252")
    sheet: str | None = _option("the name of the workbook's sheet, or of the zip's file, to read")
    date_order: str | None = _option("how to read 01/02/2024: day-first or month-first")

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
            "encoding": self.encoding and _codec(self.encoding),
        }
        for name, value in tidied.items():
            object.__setattr__(self, name, value)
        if self.separator is not None and not re.fullmatch(r"[\t\x01\x1f !#-~]", self.separator):
            raise InputError(f"--separator takes one ASCII character, or tab, not {self.separator!r}.")
        if self.decimal not in (None, ".", ","):
            raise unknown_name("--decimal", self.decimal, ("point", "comma"))
        if self.header is not None and not re.fullmatch(r"yes|no|[1-9][0-9]?", str(self.header)):
            raise InputError(f"--header takes yes, no or a row number from 1 to 99, not {self.header!r}.")
        if self.date_order not in (None, *DATE_ORDERS):
            raise unknown_name("--date-order", self.date_order, DATE_ORDERS)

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
