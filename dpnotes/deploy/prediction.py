"""Predictions from a released model, in the user's own labels."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from dpnotes.data.reading import Reading
from dpnotes.data.tables import Source, read_for_prediction
from dpnotes.deploy.folder import Release
from dpnotes.messages import InputError


def predictions(release: Release, source: Source, reading: Reading, keep: Sequence[str]) -> pd.DataFrame:
    X, kept = read_for_prediction(source, release.schema_file, reading, keep)
    classes, log_proba = release.schema_file.schema.classes, release.model.log_proba(X)
    answers = pd.DataFrame(np.exp(log_proba), kept.index, columns=[f"probability_{name}" for name in classes])
    answers.insert(0, "prediction", pd.Index(classes)[log_proba.argmax(axis=1)])
    if clash := set(kept.columns) & set(answers.columns):
        raise InputError(f"Cannot keep {clash.pop()!r}: the output has a column of that name. Rename it first.")
    return pd.concat([kept, answers], axis=1)
