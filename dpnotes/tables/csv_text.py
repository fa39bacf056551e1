"""The one way that CSV is written, so that a spreadsheet never runs a user's text as a formula."""

import re
from typing import Any

import pandas as pd

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_HARMLESS = re.compile(r" *[+-]((\d+(:\d\d)*[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?)?", re.ASCII)


def csv_text(frame: pd.DataFrame) -> str:
    """The frame without its index. Text that could start a formula gets an apostrophe before it."""
    safe = frame.copy(deep=False)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biufM":  # numbers and dates
            cells = [_as_text(value) for value in frame.iloc[:, position]]
            safe.isetitem(position, pd.Series(cells, frame.index, object))
    safe.columns = [_as_text(name) for name in frame.columns]
    # The writer quotes a carriage return only if its line end holds one, so those are removed afterwards.
    pieces = safe.to_csv(index=False, lineterminator="\r\n").split('"')
    pieces[::2] = [outside_quotes.replace("\r\n", "\n") for outside_quotes in pieces[::2]]
    return '"'.join(pieces)


def _as_text(value: Any) -> Any:
    risky = isinstance(value, str) and _FORMULA.match(value) and not _HARMLESS.fullmatch(value)
    return f"'{value}" if risky else value
