"""The sizes past which a table is refused."""

from dpnotes.messages import InputError

MIN_ROWS = 20
MAX_ROWS = 10_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 250_000_000
MAX_BYTES = 2_000_000_000
MAX_CATEGORIES = 1_000
MAX_CLASSES = 1_000


def check_shape(rows: int, columns: int) -> None:
    for count, limit, things in ((columns, MAX_COLUMNS, "columns"), (rows, MAX_ROWS, "rows")):
        if count > limit:
            raise InputError(f"The table is over the limit of {limit:,} {things}. Save a part of it.")
    check_cells(rows * columns)


def check_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise InputError(f"The table is over the limit of {MAX_CELLS:,} cells. Save a part of it.")


def check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"The file is over the limit of {MAX_BYTES:,} bytes unpacked. Save a part of it.")
