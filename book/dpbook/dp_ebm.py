"""DP-EBM, from `interpret-core`, on the boosting chapter's splits. The library is a peer, and no dependency."""

import importlib.util
from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dpbook.plans import BOOSTING_PLANS, TABLES, Plan
from dpnotes.api.arguments import open_data, reading_of
from dpnotes.core.schema import Dataset, Numeric, Schema
from dpnotes.files import write_text
from dpnotes.messages import notify
from dpnotes.studies.description import Settings
from dpnotes.studies.record import Record
from dpnotes.studies.trial import Trial
from dpnotes.studies.yardstick import YARDSTICK
from dpnotes.tables.csv_text import csv_text

FILE = "dp-ebm.csv"


def estimator(schema: Schema, epsilon: float, delta: float, seed: int) -> Any:
    """At its defaults, with the public types and bounds that our methods get."""
    from interpret import privacy

    numbers = {at: (each.lower, each.upper) for at, each in enumerate(schema.columns) if isinstance(each, Numeric)}
    settings = {
        "feature_types": ["continuous" if at in numbers else "nominal" for at in range(len(schema.columns))],
        "privacy_bounds": numbers, "epsilon": epsilon, "delta": delta, "random_state": seed, "n_jobs": 1,
    }  # fmt: skip
    if schema.classes:
        return privacy.DPExplainableBoostingClassifier(**settings)
    bounds = {"privacy_target_min": schema.target.lower, "privacy_target_max": schema.target.upper}
    return privacy.DPExplainableBoostingRegressor(**settings | bounds)


def remake(out: Path, files: Mapping[str, str]) -> None:
    """Score it beside each of the chapter's studies that `out` holds. It takes two classes, or a number."""
    if not importlib.util.find_spec("interpret"):
        return notify("Skipping DP-EBM, which needs: pip install interpret-core")
    rows: list[dict[str, Any]] = []
    for plan in BOOSTING_PLANS:
        if plan.classes[0] <= 2 and plan.can_run(files) and (out / plan.folder).is_dir():
            reading = reading_of(TABLES.get(plan.data, {}))
            data = open_data(files.get(plan.data, plan.data), None, reading, None, np.random.default_rng(0))[0]
            rows += _scores(plan, data, Record.read(out / plan.folder).manifest.settings)
    if rows:
        write_text(out / FILE, csv_text(pd.DataFrame(rows).round(6)))


def _scores(plan: Plan, data: Dataset, settings: Settings) -> Iterator[dict[str, Any]]:
    from sklearn.metrics import log_loss, r2_score, roc_auc_score

    # It refuses a missing number, so gets the column's lower bound.
    filled = np.where(np.isnan(data.X), [getattr(column, "lower", 0) for column in data.schema.columns], data.X)
    for repeat, epsilon in product(range(plan.repeats), plan.epsilons):
        train, test = Trial("", settings, data.classes, YARDSTICK, epsilon, repeat, {}, {}, 0, 0).split(data)
        model = estimator(data.schema, epsilon, settings.delta, repeat).fit(filled[train], data.y[train])
        X, y = filled[test], data.y[test]
        if data.classes:
            chances = model.predict_proba(X)[:, 1]
            scores = {"roc_auc": roc_auc_score(y, chances), "log_loss": log_loss(y, chances)}
        else:  # clipped to the public bounds, as ours are
            scores = {"r2": r2_score(y, model.predict(X).clip(data.schema.target.lower, data.schema.target.upper))}
        yield {"folder": plan.folder, "method": "DP-EBM", "epsilon": epsilon, "repeat": repeat, **scores}
