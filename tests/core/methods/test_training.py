import importlib.util
import math
from itertools import repeat

import numpy as np
import pytest
from scipy import stats
from support import MIXED

from dpbook.audit_controls import Weakened
from dpnotes.core.methods import training
from dpnotes.core.methods.base import Task
from dpnotes.core.methods.networks import S2AdaptiveNetwork
from dpnotes.core.methods.peers import keras_network
from dpnotes.core.methods.training import (
    Clipping,
    Schedule,
    gradient_sums,
    initial_parameters,
    silenced,
    tensorflow,
    train_network,
)
from dpnotes.core.privacy.noise import Noise

SIZES = (6, 16, 16, 4)
RNG = np.random.default_rng(0)
INPUTS = (RNG.normal(size=(32, 6)) * np.geomspace(0.01, 30, 32)[:, None]).astype(np.float32)
LABELS = RNG.integers(4, size=32).astype(np.int32)
START = initial_parameters(SIZES, RNG)
EMPTY = np.zeros(0, int)


def our_sums(rows, norm):
    tf = tensorflow()
    sums, norms = gradient_sums([*map(tf.constant, START)], tf.constant(INPUTS[rows]), LABELS[rows], norm)
    return np.concatenate([total.numpy().ravel() for total in sums]), norms


@pytest.mark.skipif(not importlib.util.find_spec("tensorflow_privacy"), reason="needs Python 3.11")
def test_clipped_sum_equals_tensorflow_privacys():
    tf = tensorflow()
    with silenced():
        from tensorflow_privacy import GaussianSumQuery
    network, query = keras_network(SIZES, None), GaussianSumQuery(1.5, 0)
    network.set_weights(START)
    clip, total = query.derive_sample_params(query.initial_global_state()), query.initial_sample_state(START)
    for row in range(32):
        with tf.GradientTape() as tape:
            loss = network.loss(LABELS[row : row + 1], network(INPUTS[row : row + 1]))
        total = query.accumulate_record(clip, total, tape.gradient(loss, network.trainable_variables))
    ours, norms = our_sums(slice(None), 1.5)
    assert 4 < np.sum(norms > 1.5) < 28, "both clipped and unclipped rows must be compared"
    assert ours == pytest.approx(np.concatenate([part.numpy().ravel() for part in total]), abs=2e-4)


def test_one_row_moves_the_sum_by_at_most_the_norm_unless_clipping_is_off():
    def largest_move(norm):
        whole = our_sums(slice(None), norm)[0]
        return max(np.linalg.norm(whole - our_sums(np.arange(32) != row, norm)[0]) for row in range(32))

    assert 0.99 < largest_move(1.0) <= 1
    assert largest_move(None) > 10


def first_step(noise, clipping, inputs=INPUTS, batch=EMPTY):
    """The gradient that Adam was given in one step, read back from its momentum."""
    schedule = Schedule(hidden=(64, 64), steps=1, batch_size=1, learning_rate=0.01)
    train_network(inputs, LABELS, 4, schedule, [batch], noise, clipping)
    loop = training.traced_loop((6, 64, 64, 4), clipped=True, adaptive=clipping.count_deviation is not None)
    return [momentum.numpy().ravel() / 0.1 for momentum in loop.momenta]


@pytest.mark.parametrize("count_deviation", [None, 1.0])
def test_an_empty_batch_gets_exactly_the_accounted_noise(count_deviation):
    clipping = Clipping(noise_multiplier=1.5, norm=2, count_deviation=count_deviation)

    def p_value(noise):
        gradients = first_step(noise, clipping)
        assert all(np.all(gradient != 0) for gradient in gradients)
        return stats.kstest(np.concatenate(gradients), stats.norm(scale=3).cdf).pvalue

    assert p_value(Noise(0)) > 1e-3
    assert p_value(Weakened(Noise(0), 0.5)) < 1e-9


def test_the_loop_itself_clips():
    gradients = first_step(Noise(0), Clipping(noise_multiplier=0, norm=0.5), batch=np.array([31]))
    assert np.linalg.norm(np.concatenate(gradients)) == pytest.approx(0.5, rel=1e-3)


def test_every_step_gets_fresh_noise_even_when_all_batches_are_empty():
    class Counting(Noise):
        drawn = 0

        def gradient_noise(self, shape, deviation):
            self.drawn += math.prod(shape)
            return np.ones(shape, np.float32)

    noise, schedule = Counting(0), Schedule(hidden=(), steps=25, batch_size=1, learning_rate=0.01)
    weights, _ = train_network(INPUTS, LABELS, 4, schedule, repeat(EMPTY), noise, Clipping(noise_multiplier=1))
    assert noise.drawn == 25 * (6 * 4 + 4)
    assert weights == pytest.approx(-0.25, rel=1e-3), "a constant gradient moves Adam by its rate, each step"


def test_without_privacy_the_loop_follows_keras():
    schedule = Schedule(hidden=SIZES[1:-1], steps=12, batch_size=32, learning_rate=0.01)
    ours = train_network(INPUTS, LABELS, 4, schedule, repeat(np.arange(32)), Noise(0))
    network = keras_network(SIZES, None)
    network.set_weights(initial_parameters(SIZES, Noise(0).rng))
    for _ in range(12):
        network.train_on_batch(INPUTS, LABELS)
    for mine, theirs in zip(ours, network.get_weights(), strict=True):
        assert mine == pytest.approx(theirs, abs=1e-3)


def test_adaptive_clippings_two_queries_cost_what_the_accountant_priced():
    method = S2AdaptiveNetwork()
    run = method.run(Task(MIXED, 1000, 1, 1e-5))
    clipping = method.clipping(run)
    spent = clipping.noise_multiplier**-2 + (0.5 / clipping.count_deviation) ** 2
    assert spent == pytest.approx(run.noise_multiplier**-2)
