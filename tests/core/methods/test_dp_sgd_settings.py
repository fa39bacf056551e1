import numpy as np
import pytest
from support import fit, mixed_table

import dpnotes
from dpnotes.core.methods.base import Task
from dpnotes.core.methods.registry import find_method
from dpnotes.core.privacy.noise import Noise

DATA = mixed_table(500)


@pytest.mark.parametrize("name", ["s2-nn", "s2-lr"])
def test_the_noise_that_is_drawn_follows_the_settings_and_is_priced_for_them(name):
    drawn = []

    class Watched(Noise):
        def step_noise(self, steps, shapes, norm, multiplier, count_deviation):
            drawn.append((steps, norm, multiplier))
            return super().step_noise(steps, shapes, norm, multiplier, count_deviation)

    model = fit(name, DATA, noise=Watched(0), clipping_norm=0.3, epochs=3, batch_size=20)
    steps, norms, multipliers = map(np.array, zip(*drawn, strict=True))
    assert (steps.sum(), set(norms)) == (75, {0.3})
    assert "75 Poisson batches at rate 0.04" in model.guarantee_.accountant
    alone = dpnotes.dp_sgd_noise_multiplier(epsilon=1, delta=1e-5, sampling_rate=0.04, steps=75)
    assert alone < multipliers.min() < 1.1 * alone, "a little more, since the scaling is paid for too"


@pytest.mark.parametrize("epsilon", [1, np.inf])
def test_the_width_holds_with_and_without_privacy(epsilon):
    assert fit("s2-nn", DATA, epsilon, width=7).model_.arrays["bias0"].shape == (7,)


def test_the_documented_defaults_are_the_rule():
    run = dpnotes.make_method("s2-nn").run(Task(dpnotes.dataset("adult").schema, 10_000, 1, 1e-5))
    assert (run.rate, run.rate * run.steps) == (0.1, 13)


def test_only_a_changed_setting_changes_a_trials_key():
    usual, same, other = (dpnotes.make_method("s2-nn", **given) for given in ({}, {"width": 256}, {"width": 8}))
    usual, same, other = (find_method(each).fingerprint("classification") for each in (usual, same, other))
    assert usual == same != other


@pytest.mark.parametrize("setting", ["clipping_norm", "epochs", "batch_size", "width"])
@pytest.mark.parametrize("value", [0, 1e-25, 1e300])
def test_a_bad_setting_is_named(setting, value):
    with pytest.raises(dpnotes.InputError, match=f"{setting} must be"):
        fit("s2-nn", DATA, **{setting: value})


def test_an_unknown_setting_is_named():
    with pytest.raises(dpnotes.InputError, match="Unknown setting of s2-lr 'width'"):
        dpnotes.make_method("s2-lr", width=3)


@pytest.mark.parametrize("name", ["s2-nn", "s2-nn-adaptive"])
def test_a_clipping_norm_given_as_text_is_that_number(name):
    text, number = (fit(name, DATA, clipping_norm=norm, epochs=1).model_.arrays["bias0"] for norm in ("0.5", 0.5))
    np.testing.assert_array_equal(text, number)
