"""The boosted methods' fitted model."""

import numpy as np
import pytest
from handmade import OUTCOMES, awkward_rows, curves, handmade, trees
from support import fit, mixed_table

from dpnotes.core.methods.models import Model
from dpnotes.tables.matrix import encode_frame


def both_ways(model, X, y, log_proba, candidates):
    """Each column's losses on demand, asked for in a random order, and by one prediction a candidate."""
    losses_of = model.losses_on_demand(X, y, log_proba, candidates)
    for position, plain in zip(candidates, model.column_losses(X, y, log_proba, candidates), strict=True):
        rows, choices = np.divmod(np.random.default_rng(0).permutation(plain.size), plain.shape[1])
        assert losses_of(position, rows[:0], choices[:0]).size == 0
        yield losses_of(position, rows, choices), plain[rows, choices]


@pytest.mark.parametrize("outcome", ["two", "many"])
@pytest.mark.parametrize("kind", [curves, trees])
def test_the_quick_losses_are_the_plain_ones(kind, outcome):
    release = handmade(kind, OUTCOMES[outcome])
    model, X = release.model, encode_frame(awkward_rows(150)[0], release.schema_file)
    y = np.random.default_rng(0).integers(len(OUTCOMES[outcome]), size=len(X))
    given = X, y, model.log_proba(X), {position: X[:12, position] for position in range(X.shape[1])}
    for quick, plain in both_ways(model, *given):
        np.testing.assert_allclose(quick, plain, rtol=1e-9)


@pytest.mark.parametrize("epsilon", [1, np.inf])
def test_a_forests_quick_losses_are_those_of_predicting_once_a_candidate(epsilon, monkeypatch):
    monkeypatch.setattr("dpnotes.core.methods.trees.FOREST_LOGITS_AT_ONCE", 10_000)
    data = mixed_table(3000)
    model, X, y = fit("s3-rf", data, epsilon).model_, data.X[:400], data.y[:400]
    given = X, y, model.log_proba(X), {0: np.array([10, 55, np.nan]), 3: np.arange(5.0), 4: np.arange(2.0)}
    for quick, plain in zip(model.column_losses(*given), Model.column_losses(model, *given), strict=True):
        np.testing.assert_allclose(quick, plain, atol=1e-12)
