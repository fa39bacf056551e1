"""Predictions from a released model, in the user's own labels, for a whole table."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from dpnotes.checks import number_between
from dpnotes.core.schema import Array
from dpnotes.messages import InputError, notify, quote
from dpnotes.releases.released import Release
from dpnotes.tables.labels import class_position
from dpnotes.tables.new_rows import read_for_prediction
from dpnotes.tables.reading import Reading
from dpnotes.tables.sources import Source

SIZEABLE = 100  # rows; in fewer, it is ordinary that a rare class is never predicted


def predictions(
    release: Release, source: Source, reading: Reading, keep: Sequence[str], threshold: Any, positive: Any
) -> pd.DataFrame:
    schema = release.schema
    rule = _rule(release, threshold, positive)
    X, kept = read_for_prediction(source, release.schema_file, reading, keep)
    if schema.classes:
        log_proba = release.model.log_proba(X)
        answers = pd.DataFrame(
            np.exp(log_proba), kept.index, columns=[f"probability_{name}" for name in schema.classes]
        )
        chosen = log_proba.argmax(axis=1) if rule is None else _thresholded(log_proba, *rule)
        if rule is None:
            _tell_if_never_positive(release, chosen)
        answers.insert(0, "prediction", pd.Index(schema.classes)[chosen])
    else:
        answers = pd.DataFrame({"prediction": release.model.numbers(X)}, kept.index)
    if clash := set(kept.columns) & set(answers.columns):
        raise InputError(f"Cannot keep {quote(clash.pop())}: the output has a column of that name. Rename it first.")
    return pd.concat([kept, answers], axis=1)


def positive_position(release: Release) -> int | None:
    """Of the class that the release named, or else that its thresholds were measured for, or else the second of two."""
    schema = release.schema
    for name in (release.positive, release.quality and release.quality.positive):
        if name is not None:
            return class_position(name, schema.classes)
    return 1 if len(schema.classes) == 2 else None


def _tell_if_never_positive(release: Release, chosen: Array) -> None:
    classes, position = release.schema.classes, positive_position(release)
    if len(classes) == 2 and position is not None and len(chosen) >= SIZEABLE and position not in chosen:
        notify(
            f"No row is predicted {quote(classes[position])}, since it is never the likelier class. To find such "
            "rows, give a --threshold below 0.5, such as 0.2."
        )


def _rule(release: Release, threshold: Any, positive: Any) -> tuple[int, float] | None:
    """The positive class's position and the threshold, if there is one."""
    schema = release.schema
    if not schema.classes and (threshold is not None or positive is not None):
        raise InputError(f"--threshold and --positive are for classes, and {quote(schema.label)} is a number.")
    position = positive_position(release) if positive is None else class_position(positive, schema.classes)
    if threshold is None:
        if positive is not None:
            notify("--positive changes nothing without --threshold: the likeliest class is predicted.")
        return None
    threshold = number_between("--threshold", threshold, 0, 1, "0.2")
    if position is None:
        raise InputError(
            f"This model has {len(schema.classes):,} classes. Give --positive CLASS, the one that --threshold is for."
        )
    if positive is None and release.positive is None:
        reason = "the class that card.html gives thresholds for" if release.quality else "the schema's second class"
        notify(f"The threshold is for {quote(schema.classes[position])}, {reason}. --positive chooses the other.")
    return position, threshold


def _thresholded(log_proba: Array, positive: int, threshold: float) -> Array:
    """The positive class where its probability reaches the threshold, and elsewhere the likeliest other."""
    others = np.delete(np.arange(log_proba.shape[1]), positive)
    return np.where(np.exp(log_proba[:, positive]) >= threshold, positive, others[log_proba[:, others].argmax(axis=1)])
