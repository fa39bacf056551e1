"""A released model as a fitted scikit-learn estimator, for a service and for tools that inspect or explain one."""

import warnings
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from dpnotes.core.methods.inputs import SchemaMismatchWarning, accuracy_of, as_pandas, warn_of_mismatches
from dpnotes.core.schema import Array
from dpnotes.messages import InputError, Notices, quote
from dpnotes.releases.released import Release
from dpnotes.releases.sampling import sampled_table
from dpnotes.tables.matrix import UNKNOWN, UNREADABLE, encode_frame
from dpnotes.tables.table import MIN_ROWS


class LoadedModel(BaseEstimator):
    """Predicts from a raw DataFrame, whose columns are found by name. It prints as its privacy statement.

    Cells are read as the schema's file says, so a row's answer never depends on the rows that come with it.

    Attributes:
        classes_: The classes, in the order of `predict_proba`'s columns. Empty when the label is a number.
        guarantee: The release's `Guarantee`.
        schema: The columns, with their bounds and categories, and the outcome.
    """

    _repr_html_ = _repr_mimebundle_ = None  # a notebook too shows the statement, where scikit-learn draws a diagram

    def __init__(self, release: Release) -> None:
        self.release, self.guarantee, self.schema = release, release.guarantee, release.schema
        # scikit-learn's scorers take the classes to be sorted. In any other order, they would give 1 - AUC.
        self._class_order = np.argsort(self.schema.classes)
        self.classes_: Array = pd.Index(self.schema.classes).to_numpy()[self._class_order]
        self.feature_names_in_, self.n_features_in_ = np.array(self.schema.names, object), len(self.schema.names)

    def fit(self, X: Any, y: Any = None) -> NoReturn:
        """scikit-learn's tools ask for this method, even if they never call it."""
        raise InputError(
            "A released model cannot be fitted again. Where a tool would, wrap it in sklearn.frozen.FrozenEstimator."
        )

    def sample(self, rows: int, seed: int | None = None) -> pd.DataFrame:
        """So many synthetic rows, from a release by `s1-gbt`. This reads only the folder, so spends no privacy.

        Args:
            seed: Makes the draw repeatable. It need not be secret.
        """
        return sampled_table(self.release, rows, seed)

    def _encoded(self, rows: Any) -> Array:
        if not isinstance(rows := as_pandas(rows), pd.DataFrame):
            raise InputError(
                f"Give a DataFrame, not a {type(rows).__name__}: columns are found by name. For one record, make "
                "pandas.DataFrame([record]). For an array, as SHAP passes, pandas.DataFrame(array, columns=NAMES). "
                "For a file, use dpnotes.predict."
            )
        schema_file, notices = self.release.schema_file, Notices()
        X = encode_frame(rows, schema_file, notices)
        mark = "comma" if schema_file.reading.decimal == "," else "point"
        advice = {UNREADABLE: f"Text is read with a decimal {mark}.", UNKNOWN: "The model's `schema` lists them."}
        for problem, remedy in advice.items():
            if found := notices.about(problem):
                warnings.warn(f"{found} {remedy}", SchemaMismatchWarning, stacklevel=3)
        if len(X) >= MIN_ROWS:  # in fewer, a mostly empty column is ordinary
            warn_of_mismatches(X, self.schema)
        return X

    def __repr__(self) -> str:
        return repr(self.release)


class LoadedClassifier(ClassifierMixin, LoadedModel):
    """A released model of classes."""

    def predict(self, rows: Any) -> Array:
        """Each row's likeliest class."""
        likeliest = self.release.model.log_proba(self._encoded(rows)).argmax(axis=1)
        return pd.Index(self.schema.classes).to_numpy()[likeliest]

    def predict_proba(self, rows: Any) -> Array:
        """Rows x `classes_`."""
        return np.exp(self.release.model.log_proba(self._encoded(rows)))[:, self._class_order]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy."""
        return accuracy_of(y, self.predict(X), self.schema, sample_weight)


class LoadedRegressor(RegressorMixin, LoadedModel):
    """A released model of a number."""

    def predict(self, rows: Any) -> Array:
        return self.release.model.numbers(self._encoded(rows))

    def predict_proba(self, rows: Any) -> NoReturn:
        raise InputError(f"{quote(self.schema.label)} is a number, so it has no probabilities. Use `predict`.")
