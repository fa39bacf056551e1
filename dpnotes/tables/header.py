"""A release's layout, which follows from the header and the options, so that no row changes how another is read.

The header is the first row that holds most of the `expected` names. With no schema no names are expected, and it is
the first row with two or more cells. A later row never wins, as it could be somebody's.
"""

from collections.abc import Sequence
from dataclasses import replace

from dpnotes.messages import InputError, Notices, counted, quote, quoted, unknown_name
from dpnotes.tables.delimited import USUAL_SEPARATORS, first_records, marked_encoding
from dpnotes.tables.layout import NUMBERED, Layout, Rows, declared_names, filled, first_data_row, last_numbered
from dpnotes.tables.reading import MARGIN, ROW_NAMES, TRAILING_SEPARATOR, Reading
from dpnotes.tables.table import check_shape, column_names, name_key

HEADER_RULE = (
    "With no schema, the header is the first row with two or more cells. --header names another row, and with "
    "--header no the columns are c1, c2, ..."
)


def stated_encoding(data: bytes, reading: Reading, expected: Sequence[str]) -> str:
    """A byte-order mark wins, unless somebody's first cell could spell it."""
    encoding = reading.encoding or "utf-8"
    if encoding == "utf-8" or _has_header(reading, expected):
        return marked_encoding(data) or encoding
    return encoding


def stated_text_layout(head: list[str], reading: Reading, expected: Sequence[str], notices: Notices) -> Layout:
    """`head` is the file's first lines."""
    if not filled(head):
        raise InputError("The file is empty. Give a table with one row for each record.")
    if not _has_header(reading, expected):
        return _without_header(replace(reading, separator=reading.separator or ","), expected, notices)
    separator = _separator(head, reading, expected)
    records = first_records(head, separator)
    layout = _under_header(
        [record.cells for record in records], replace(reading, separator=separator), expected, notices
    )
    headings, declared = layout.headings, declared_names(reading, expected)
    # With no `layout`, a schema tells of row names only by a column c1 that the header lacks.
    implied = reading.layout is None and "c1" in declared and "c1" not in _keys(headings)
    if implied:
        notices.add(f'A cell more than the header has is the row\'s name, c1. layout = "{ROW_NAMES}" states that.')
    if implied or (reading.layout == ROW_NAMES and headings[0].strip()):
        headings = ["", *headings]
    elif reading.layout == TRAILING_SEPARATOR:
        headings = [*headings, ""]
    needed = [place for place, heading in enumerate(headings, 1) if heading.strip() or f"c{place}" in expected]
    # Python's and pandas' writers leave a carriage return unquoted in a file whose lines end in a line feed.
    line_end = "\n" if records[layout.start - 1].written[-1].endswith("\n") else ""
    return replace(
        layout, headings=headings, optional=len(headings) - max(needed, default=0),
        may_lack_name=implied and "c1" in reading.drop, line_end=line_end,
    )  # fmt: skip


def stated_sheet_layout(head: Rows, reading: Reading, expected: Sequence[str], notices: Notices) -> Layout:
    """`head` is the sheet's first rows, from cell A1. The header places the columns, whichever cells are filled."""
    if not _has_header(reading, expected):
        margin = int(reading.layout.removeprefix(MARGIN)) if reading.layout and MARGIN in reading.layout else 0
        if (empty := min(_filled_places(*head))) > margin:
            notices.add(
                f"The sheet starts with {counted(empty, 'empty column')}. If the table starts after that, "
                f'set layout = "{MARGIN}{empty}" under [reading] in the schema.'
            )
        return replace(_without_header(reading, expected, notices), margin=margin)
    layout = _under_header(head, reading, expected, notices)
    row, declared = layout.headings, set(declared_names(reading, expected))
    places = _filled_places(row)
    row = row[: places[-1] + 1]
    # An empty heading at either end stays if the schema names its column. On a tie, the widest margin wins.
    margin = max(range(places[0], -1, -1), key=lambda skip: len(declared.intersection(column_names(row[skip:]))))
    headings = row[margin:]
    while f"c{len(headings) + 1}" in declared - set(column_names(headings)):
        headings.append("")
    return replace(layout, headings=headings, margin=margin)


def may_hold_table(head: Rows, reading: Reading, expected: Sequence[str]) -> bool:
    """For choosing among sheets. With no header, any could."""
    if not _has_header(reading, expected):
        return True
    position = _header_position(head, reading, expected)
    return position is not None and not _lacks_label(head[position], reading, expected)


def _has_header(reading: Reading, expected: Sequence[str]) -> bool:
    return reading.header != "no" if reading.header else not (expected and all(map(NUMBERED.fullmatch, expected)))


def _header_position(rows: Rows, reading: Reading, expected: Sequence[str]) -> int | None:
    names = {name_key(name) for name in [name for name in expected if not NUMBERED.fullmatch(name)] or expected}
    for position, row in enumerate(rows):
        if reading.header_row not in (None, position + 1):
            continue
        if names and 2 * len(names & _keys(row)) > len(names):
            return position
        if not names and (filled(row) > 1 or (reading.header_row and row)):
            return position
    return None


def _separator(head: list[str], reading: Reading, expected: Sequence[str]) -> str:
    """The one that gives the earliest header. Of those that split the same line, one that shows the label wins."""
    found = []
    declared = set(map(name_key, declared_names(reading, expected)))
    for separator in reading.separator or f"{USUAL_SEPARATORS} ":
        records = first_records(head, separator)
        position = _header_position([record.cells for record in records], reading, expected)
        if position is None:
            continue
        header = records[position]
        # A title's words are also separated by spaces.
        if reading.separator or separator != " " or (expected and declared >= _keys(list(filter(None, header.cells)))):
            # A wrong separator can open a quote that takes in rows, which must not help it to win. So a tie is settled
            # by the header's first line alone. And a header that was found by names, which a row could have supplied,
            # counts from where it ends.
            cells = first_records(header.written[:1], separator)[0].cells
            line = header.next_line if expected else header.line
            found.append(((line, _lacks_label(cells, reading, expected), -len(cells)), separator))
    if not found:
        tried = f"{reading.separator!r}" if reading.separator else "a comma, semicolon, tab or pipe"
        advice = f"The file starts with {head[0].strip()[:60]!r}, and was split at {tried}."
        advice += " Check the separator, header and encoding."
        if reading.separator and expected:
            advice += " To use a schema with another separator, copy it and edit its `separator` line under [reading]."
        raise _no_header_found(reading, expected, advice)
    return min(found, key=lambda candidate: candidate[0])[1]


def _under_header(rows: Rows, reading: Reading, expected: Sequence[str], notices: Notices) -> Layout:
    position = _header_position(rows, reading, expected)
    if position is None:
        raise _no_header_found(reading, expected, "Check the sheet and the header.")
    if _lacks_label(header := list(rows[position]), reading, expected):
        raise InputError(f"{unknown_name('--label', reading.label, column_names(header))} {HEADER_RULE}")
    start = first_data_row(rows, position, reading, notices)
    return Layout(replace(reading, header=reading.header or "yes"), header, start)


def _without_header(reading: Reading, expected: Sequence[str], notices: Notices) -> Layout:
    """The schema alone says how many columns there are."""
    width = last_numbered(declared_names(reading, expected))
    if not width:
        raise InputError(f"With no header, the columns are c1, c2, ..., but the schema needs {quoted(expected, 10)}.")
    check_shape(0, width)
    if reading.header is None:
        notices.add(f"The schema's columns are c1..c{width}, so the file was read with no header. See --header.")
    return Layout(replace(reading, header="no"), [""] * width, start=0)


def _lacks_label(row: Sequence[str], reading: Reading, expected: Sequence[str]) -> bool:
    """Only asked with no schema. With no label named either, any row does: the caller then lists the columns."""
    return not expected and reading.label is not None and name_key(reading.label) not in _keys(row)


def _no_header_found(reading: Reading, expected: Sequence[str], advice: str) -> InputError:
    if not expected:
        return InputError(f"Found no header that names --label {quote(reading.label)}. {advice} {HEADER_RULE}")
    place = f"Row {reading.header_row} does not name" if reading.header_row else "No row near the top names"
    return InputError(f"{place} the schema's columns ({quoted(expected, 10)}). {advice}")


def _keys(headings: Sequence[str]) -> set[str]:
    return set(map(name_key, column_names(headings)))


def _filled_places(*rows: Sequence[str]) -> list[int]:
    return [place for row in rows for place, text in enumerate(row) if text.strip()] or [0]
