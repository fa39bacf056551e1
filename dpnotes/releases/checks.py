"""What a release refuses, before it trains."""

from dpnotes.core.privacy.guarantee import checked_delta, default_delta
from dpnotes.core.schema import Schema
from dpnotes.messages import InputError
from dpnotes.studies.record import Record


def check_delta(delta: float | None, rows: int) -> None:
    if delta is not None and checked_delta(delta) * rows >= 1:
        raise InputError(
            f"δ = {delta:g} is at least 1 / rows, which would allow publishing a row outright. "
            f"Leave --delta out for {default_delta(rows):.3g}."
        )


def check_study(record: Record, schema: Schema, method: str, epsilon: float) -> None:
    """A board page may draw only on a study of the same question, method and budget."""
    studied, table = record.manifest.data, record.table
    differences = [
        *([f"it predicts {studied['label']!r}"] if studied["label"] != schema.label else []),
        *([f"it protects a {studied['unit']}"] if studied["unit"] != schema.unit else []),
        *(f"only one of them uses {name!r}" for name in sorted(set(studied["columns"]) ^ set(schema.names))),
    ]
    if differences:
        raise InputError(
            f"That study does not match this release: {differences[0]}. "
            "Run a study with this --schema, or release without --study."
        )
    if not ((table["method"] == method) & (table["epsilon"] == epsilon)).any():
        raise InputError(
            f"That study has no trial of {method} at ε = {epsilon:g}. Extend it with "
            f"--methods {method} --epsilons {epsilon:g}, or release without --study."
        )
