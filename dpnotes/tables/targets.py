"""A regression's label in a draft: finding the rows that hold a number, and refusing a label that is not one."""

from dataclasses import replace

import numpy as np

from dpnotes.core.schema import Array
from dpnotes.messages import InputError, quote
from dpnotes.tables.matrix import measure, unnumbered
from dpnotes.tables.table import Table


def rows_without_number(table: Table) -> dict[str, Array]:
    """The rows with no number under the decimal mark that reads most, by the reason. A draft settles the mark later."""
    label = str(table.reading.label)
    cells, markers = table.columns[label], table.reading.markers(label)
    readings = (replace(table.reading, decimal=mark) for mark in table.reading.decimal or ".,")
    measured = min((measure(cells, markers, each, "number") for each in readings), key=lambda m: len(m.unreadable))
    if len(measured.unreadable) > np.count_nonzero(~np.isnan(measured.values)):
        example = cells.take(measured.unreadable[:1]).text[0].as_py()
        other = "Check --decimal, choose" if table.reading.decimal else "Choose"
        raise InputError(
            f"--task regression needs a number as the label, but most of {quote(label)} is not, as in {quote(example)}."
            f" {other} another --label, or leave out --task to predict classes."
        )
    return unnumbered(measured)
