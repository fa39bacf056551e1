"""A released model, as a Python service holds it."""

import warnings

import numpy as np
import pandas as pd

from dpnotes.core.methods.inputs import SchemaMismatchWarning, warn_of_mismatches
from dpnotes.core.schema import Array
from dpnotes.messages import InputError, quote
from dpnotes.releases.folder import Release
from dpnotes.tables import encode_frame
from dpnotes.tables.limits import MIN_ROWS
from dpnotes.tables.matrix import UNREADABLE
from dpnotes.tables.notices import Notices


class LoadedModel:
    """Predicts from a raw DataFrame, whose columns are found by name. It prints as its privacy statement.

    Cells are read as the schema's file says, so a row's answer never depends on the rows that come with it.

    Attributes:
        classes_: The classes, in the order of `predict_proba`'s columns. Empty when the label is a number.
        guarantee: The release's `Guarantee`.
        schema: The columns, with their bounds and categories, and the outcome.
    """

    def __init__(self, release: Release) -> None:
        self.release = release
        self.guarantee = release.guarantee
        self.schema = release.schema_file.schema
        self.classes_: Array = pd.Index(self.schema.classes).to_numpy()

    def predict(self, rows: pd.DataFrame) -> Array:
        """Each row's likeliest class, or its number."""
        model, X = self.release.model, self._encoded(rows)
        return self.classes_[model.log_proba(X).argmax(axis=1)] if self.schema.classes else model.numbers(X)

    def predict_proba(self, rows: pd.DataFrame) -> Array:
        """Rows x classes."""
        if not self.schema.classes:
            raise InputError(f"{quote(self.schema.label)} is a number, so it has no probabilities. Use `predict`.")
        return np.exp(self.release.model.log_proba(self._encoded(rows)))

    def _encoded(self, rows: pd.DataFrame) -> Array:
        if not isinstance(rows, pd.DataFrame):
            raise InputError(
                f"Give a pandas DataFrame, not a {type(rows).__name__}. For one record, pandas.DataFrame([record]) "
                "makes one; for a file, use dpnotes.predict."
            )
        schema_file, notices = self.release.schema_file, Notices()
        X = encode_frame(rows, schema_file, notices)
        if unreadable := notices.about(UNREADABLE):
            mark = "comma" if schema_file.reading.decimal == "," else "point"
            warnings.warn(f"{unreadable} Text is read with a decimal {mark}.", SchemaMismatchWarning, stacklevel=3)
        if len(X) >= MIN_ROWS:  # in fewer, a mostly empty column is ordinary
            warn_of_mismatches(X, self.schema)
        return X

    def __repr__(self) -> str:
        return repr(self.release)
