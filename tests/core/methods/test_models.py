import math

import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB
from support import fit, mixed_table

from dpnotes.core.methods.encoding import Encoding
from dpnotes.core.methods.models import Model, log_softmax

DATA = mixed_table(1300)
CANDIDATES = {0: np.linspace(-10, 100, 10), 2: np.array([0.3, 0.9]), 3: np.arange(5.0), 4: np.array([0.0, 1.0])}


@pytest.mark.parametrize(
    ("name", "epsilon", "tolerance"), [("s3-nb", 1, 1e-9), ("s2-lr", 1, 1e-9), ("paper-s3-nb", math.inf, 1e-3)]
)
def test_the_fast_path_equals_one_prediction_a_candidate(name, epsilon, tolerance):
    model = fit(name, DATA, epsilon).model_
    plain = Model.column_losses(model, DATA.X, DATA.y, model.log_proba(DATA.X), CANDIDATES)
    for fast, slow in zip(model.column_losses(DATA.X, DATA.y, model.log_proba(DATA.X), CANDIDATES), plain, strict=True):
        np.testing.assert_allclose(fast, slow, rtol=tolerance, atol=1e-100)


def test_confident_scores_do_not_tie():
    top = log_softmax(np.array([[0, -70.0], [0, -90.0]]))[:, 0]
    assert top == pytest.approx([-math.exp(-70), -math.exp(-90)], rel=1e-12, abs=0)


def test_the_papers_naive_bayes_is_scikit_learns():
    inputs = Encoding(DATA.schema, plain=True)(DATA.X)
    expected = GaussianNB().fit(inputs, DATA.y).predict_proba(inputs)
    assert fit("paper-s1-nb", DATA, math.inf).predict_proba(DATA.X) == pytest.approx(expected, abs=1e-5)


def test_every_block_has_norm_at_most_one_whatever_the_cell_holds():
    encoding = Encoding(DATA.schema)
    inputs = encoding(np.tile(np.array([np.nan, -np.inf, -3, 0.5, 2, 1000.5, 1e300])[:, None], 5))
    assert all(np.abs(inputs[:, block]).sum(axis=1).max() <= 1 for block in encoding.blocks)
