"""Synthetic rows from a released folder, as a table with the original names, spellings and types."""

from typing import Any

import numpy as np
import pandas as pd

from dpnotes.checks import whole_number
from dpnotes.core.methods.registry import SYNTHETIC
from dpnotes.core.methods.synthesis.synthesiser import TreesAndRows
from dpnotes.core.schema import Array, Categorical, Column
from dpnotes.messages import InputError
from dpnotes.releases.released import Release
from dpnotes.tables.cells import cell_text
from dpnotes.tables.table import MAX_CELLS, MAX_ROWS

OTHER = "(any other)"  # stands for every category that the schema does not list


def sampled_table(release: Release, rows: int, seed: int | None) -> pd.DataFrame:
    schema_file, schema = release.schema_file, release.schema
    if not isinstance(release.model, TreesAndRows):
        raise InputError(
            f"This folder's method is {release.method}, which keeps no synthetic rows. For those, release the table "
            f"with --method {SYNTHETIC}. That spends privacy again."
        )
    if whole_number("--rows", rows, 1) > (most := min(MAX_ROWS, MAX_CELLS // (len(schema.columns) + 1))):
        raise InputError(f"--rows can be at most {most:,} for this table. For more, sample again: it costs no privacy.")
    synthesiser = release.model.synthesiser
    X, y = synthesiser.rows(rows, np.random.default_rng(None if seed is None else whole_number("--seed", seed, 0)))
    label = () if schema.classes else (schema.target,)
    table = {
        column.name: _cells(column, values, schema_file.kind(column.name), is_whole=bool(marginal.scale <= 1))
        for column, values, marginal in zip((*schema.columns, *label), (*X.T, y), synthesiser.marginals, strict=False)
    }
    return pd.DataFrame(table | ({schema.label: pd.Index(schema.classes)[y]} if schema.classes else {}))


def _cells(column: Column, values: Array, kind: str, *, is_whole: bool) -> Any:
    if isinstance(column, Categorical):
        return np.array([*map(cell_text, column.categories), None, OTHER])[values.astype(int)]
    if kind == "date":
        return np.round(values * 24 * 3600).astype("datetime64[s]")
    if kind == "duration":
        return pd.Series(values).map(_clock, na_action="ignore")
    return pd.array(values.round(), "Int64") if is_whole and max(-column.lower, column.upper) < 2**63 else values


def _clock(seconds: float) -> str:
    minutes, rest = divmod(round(abs(seconds), 3), 60)
    clock = f"{minutes // 60:02.0f}:{minutes % 60:02.0f}:{rest:06.3f}".removesuffix(".000")
    return f"-{clock}" if seconds < 0 else clock
