"""Attribute inference takes short cuts on a network. They must give what the plain way gives."""

from dataclasses import replace

import numpy as np
import pytest
from support import fit, mixed_table

from dpnotes.core.attacks.attribute import yeom
from dpnotes.core.attacks.target import Target
from dpnotes.core.methods.encoding import Encoding
from dpnotes.core.methods.models import Model
from dpnotes.core.methods.network_model import NetworkModel, VariedNetwork

DATA = mixed_table(1300)
CANDIDATES = {0: np.linspace(-10, 100, 10), 2: np.array([0.3, 0.9]), 3: np.arange(5.0), 4: np.array([0.0, 1.0])}


class Opaque(Model):
    def __init__(self, model):
        self.log_proba = model.log_proba


@pytest.fixture(scope="module", params=[("s2-nn", 1), ("paper-s2-nn", 50), ("paper-s1-nn", 0.01)], ids=str)
def network(request):
    name, epsilon = request.param
    return fit(name, DATA, epsilon, **({"epochs": 20} if name.startswith("paper") else {})).model_


def target_of(model):
    return Target(model, DATA.schema, DATA.X, DATA.y, model.log_proba(DATA.X), tuple(range(5)))


def random_network(first_bias):
    encoding, rng = Encoding(DATA.schema), np.random.default_rng(0)
    first, second, last = (rng.normal(0, 0.1, shape) for shape in ((encoding.width, 64), (64, 64), (64, 3)))
    return NetworkModel.of(encoding, [first, np.full(64, first_bias), second, np.ones(64), last, np.zeros(3)])


def assert_plain_losses(model):
    varied, rng = VariedNetwork(model, DATA.X, DATA.y, CANDIDATES), np.random.default_rng(0)
    for position, plain in zip(
        CANDIDATES, model.column_losses(DATA.X, DATA.y, model.log_proba(DATA.X), CANDIDATES), strict=True
    ):
        rows, choices = np.divmod(rng.permutation(plain.size), plain.shape[1])
        np.testing.assert_allclose(varied.losses(position, rows, choices), plain[rows, choices], rtol=1e-3, atol=1e-100)


def test_losses_equal_one_prediction_a_candidate(network):
    assert_plain_losses(network)


def test_a_unit_that_only_a_candidate_turns_on_still_counts():
    model = random_network(first_bias=0.0)
    weights, bias = model.layers[0]
    bias -= (model.encoding(DATA.X, np.float32) @ weights).max(axis=0) + 0.001
    assert_plain_losses(model)


def test_a_second_layer_that_only_a_candidate_turns_on_still_counts():
    model = random_network(first_bias=0.0)
    (first, _), (second, bias), _ = model.layers
    bias[:] = -(np.maximum(model.encoding(DATA.X, np.float32) @ first, 0) @ second).max(axis=0) - 0.001
    assert np.ptp(next(model.column_losses(DATA.X, DATA.y, model.log_proba(DATA.X), CANDIDATES)), axis=1).max() > 0.003
    assert_plain_losses(model)


def test_rows_whose_second_layer_stays_off_are_not_tried_again():
    model = random_network(first_bias=0.0)
    model.layers[1][1][:] = -0.5
    assert len(VariedNetwork(model, DATA.X, DATA.y, CANDIDATES).silent[0]) > 0
    assert_plain_losses(model)


def test_skipping_beaten_rows_gives_the_figures_of_trying_every_candidate(network):
    target = target_of(network)
    assert yeom(target, None) == pytest.approx(yeom(replace(target, model=Opaque(network)), None), abs=1e-3)


def test_a_network_that_ignores_its_inputs_ties_on_every_candidate():
    target = replace(target_of(random_network(first_bias=-100.0)), secrets=(1,))
    figures = yeom(target, None)
    assert (figures["member_hits"], figures["outsider_hits"]) == pytest.approx((0.1, 0.1))
