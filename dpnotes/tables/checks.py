"""What encoded rows show that would spoil a model or weaken its guarantee. These only ever add notices."""

import numpy as np

from dpnotes.core.schema import Array, Numeric
from dpnotes.tables.copies import warn_of_copies
from dpnotes.tables.markers import warn_of_marked_numbers, warn_of_marked_words
from dpnotes.tables.notices import Notices
from dpnotes.tables.schema_file import SchemaFile
from dpnotes.tables.spread import warn_of_wide_bounds


def check_training_rows(X: Array, y: Array, schema_file: SchemaFile, notices: Notices) -> None:
    schema = schema_file.schema
    for column, values in zip((*schema.columns, schema.outcome), (*X.T, y), strict=True):
        if isinstance(column, Numeric):
            values, kind = np.ascontiguousarray(values), schema_file.kind(column.name)
            markers = warn_of_marked_numbers(column.name, values, notices) if kind == "number" else []
            if not markers:  # which would be the cause
                warn_of_wide_bounds(
                    column, values, notices, dated=kind == "date", discovered=bool(schema_file.discovered)
                )
    warn_of_marked_words(X, y, schema, notices)
    if not schema_file.reading.person:
        warn_of_copies(X, y, notices)
