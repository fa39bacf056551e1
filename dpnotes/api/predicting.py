"""Using a released model."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import pandas as pd

from dpnotes.api.arguments import Data, Folder, listed, reading_of, table_of
from dpnotes.releases import folder as model_folder
from dpnotes.releases.export import Export, write_export
from dpnotes.releases.prediction import predictions
from dpnotes.releases.released import Release

if TYPE_CHECKING:
    from dpnotes.releases.loaded import LoadedModel

AnyModel: TypeAlias = "Release | LoadedModel | Folder"


def predict(
    model: AnyModel, data: Data, *, keep: Iterable[str] | str = (),
    threshold: float | None = None, positive: Any = None, **reading: Any,
) -> pd.DataFrame:  # fmt: skip
    """One row for each row of `data`: the `keep` columns, `prediction`, then each class's probability, if any.

    Args:
        threshold: Predict the positive class wherever its probability is at least this, and elsewhere the
            likeliest other class. Without one, the likeliest class is predicted.
        positive: The class that `threshold` is for. By default it is the one that the release named, or else the one
            that its card gives thresholds for, or else the second of the schema's two classes.
    """
    return predictions(_release_of(model), table_of(data), reading_of(reading), listed(keep), threshold, positive)


def load(folder: Folder) -> "LoadedModel":
    """A released model, as a fitted scikit-learn estimator. It prints nothing, and does not import TensorFlow.

    The result has `predict` and `predict_proba`, which take a raw DataFrame and return arrays, and `classes_`,
    `guarantee` and `schema`. From a release by `s1-gbt`, `sample(rows)` draws synthetic rows.
    """
    from dpnotes.releases.loaded import (  # `predict` starts sooner without scikit-learn
        LoadedClassifier,
        LoadedRegressor,
    )

    release = _release_of(folder)
    return LoadedClassifier(release) if release.schema_file.schema.classes else LoadedRegressor(release)


def export(model: AnyModel, out: str | Path) -> Export:
    """Write a released model as ONNX, if `out` ends in .onnx, or an additive one as a scorecard, if in .csv.

    The result prints how to use the file. Exporting spends no privacy.
    """
    return write_export(_release_of(model), Path(out).expanduser())


def _release_of(model: AnyModel) -> Release:
    if isinstance(model, str | PathLike):
        return model_folder.load(Path(model).expanduser())
    return model if isinstance(model, Release) else model.release
