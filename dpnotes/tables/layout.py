"""Where a table lies in a text file or sheet: the complete settings that the reader applies, row by row.

They have two sources. `guessing.py` looks at the rows, for a draft, a study or a prediction. `header.py` looks only at
the header and the options, for a release.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from dpnotes.messages import Notices, counted
from dpnotes.tables.reading import Reading

HEAD_ROWS = 120  # a header is looked for among so many
Rows = Sequence[Sequence[str]]
NUMBERED = re.compile(r"c[0-9]{1,6}")  # the name of a column with no heading


@dataclass(frozen=True)
class Layout:
    """All that is needed to turn a record into a row, with no look at any other.

    Attributes:
        reading: With the separator or sheet, and the header, filled in. A draft records it.
        headings: One for each column, and empty where it has none.
        start: How many records come before the first row of data.
        optional: How many columns at the end a row may lack, as they have no heading.
        margin: How many empty columns of a sheet come before the table.
        may_lack_name: A record that is one cell short lacks only its row name.
        line_end: What ends a line of text. If empty, any of the usual three does.
    """

    reading: Reading
    headings: list[str]
    start: int
    optional: int = 0
    margin: int = 0
    may_lack_name: bool = False
    line_end: str = ""

    @property
    def separator(self) -> str:
        return str(self.reading.separator)

    @property
    def width(self) -> int:
        return len(self.headings)

    @property
    def fewest_cells(self) -> int:
        return self.width - self.optional - self.may_lack_name

    @property
    def is_open_ended(self) -> bool:
        """Whether nothing says how many columns there are, so that any extra cells are trailing."""
        return self.reading.header == "no" and self.reading.layout is None

    def fits(self, cells: Sequence[str]) -> bool:
        return len(cells) >= self.fewest_cells and (self.is_open_ended or not filled(cells[self.width :]))


def filled(row: Sequence[str]) -> int:
    return sum(bool(text.strip()) for text in row)


def first_data_row(rows: Rows, header: int, reading: Reading, notices: Notices) -> int:
    """The position after the header's, and after the rows of more headings that `reading` declares."""
    if extra := reading.extra_header_rows:
        notices.add(
            f"Skipped {counted(extra, 'row')} below the header as more headings, such as questions "
            f'or units (header = "{reading.header}"). If that is data, set the header to {reading.header_row}.'
        )
    headings = [position for position in range(header, len(rows)) if rows[position]]  # an empty line is no row
    return max(headings[: extra + 1], default=header) + 1


def declared_names(reading: Reading, expected: Sequence[str]) -> list[str]:
    """Every column that the schema or an option speaks of, used or not."""
    return [*expected, *reading.drop, *([reading.person] if reading.person else [])]


def last_numbered(names: Sequence[str]) -> int:
    """4 if the names include c4, and none after it."""
    return max((int(name[1:]) for name in names if NUMBERED.fullmatch(name)), default=0)
