import copy

import numpy as np
import pytest
from scipy import stats

from dpbook.audit_controls import Weakened
from dpnotes.core.privacy.noise import Noise, SecureNoise, noise_source

SAMPLERS = {
    "laplace": (lambda noise: noise.laplace(np.full((40, 100), 5.0), 3) - 5, stats.laplace(scale=3)),
    "gaussian": (lambda noise: noise.gaussian(np.full((40, 100), 5.0), 3) - 5, stats.norm(scale=3)),
    "gradient": (lambda noise: noise.gradient_noise((41, 99), 3), stats.norm(scale=3)),
}


def fits(noise, kind):
    draw, law = SAMPLERS[kind]
    return stats.kstest(draw(noise).ravel(), law.cdf).pvalue > 1e-9


@pytest.mark.parametrize("kind", SAMPLERS)
def test_noise_has_its_stated_law_and_half_of_it_does_not(kind):
    assert fits(Noise(0), kind)
    assert fits(SecureNoise(), kind)
    assert not fits(Weakened(Noise(0), 0.5), kind)


def test_the_halves_of_a_block_of_gradient_noise_are_independent():
    first, second = Noise(0).gradient_noise((2, 50_000), 1)
    assert abs(np.corrcoef(first**2, second**2)[0, 1]) < 4 / np.sqrt(50_000)


def test_copies_of_a_secure_source_share_no_stream():
    source = SecureNoise()
    assert copy.deepcopy(source).rng.random() != copy.deepcopy(source).rng.random()


def test_only_a_seed_repeats():
    def draw(state):
        return noise_source(state).gradient_noise((8,), 1).tolist()

    assert draw(1) == draw(1) != draw(2)
    assert draw(None) != draw(None)


def test_gradient_noise_is_gaussian_in_each_part_of_a_large_odd_array():
    drawn = Noise(0).gradient_noise((5, 2**15 + 1), 3)
    assert all(stats.kstest(part, stats.norm(scale=3).cdf).pvalue > 1e-3 for part in drawn)
