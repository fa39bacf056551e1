import json
import math

import pytest

from dpnotes.checks import checked_delta, checked_epsilon
from dpnotes.core.privacy.guarantee import Guarantee, default_delta
from dpnotes.messages import InputError


def stated(epsilon, delta=1e-5, **more):
    return Guarantee(epsilon=epsilon, delta=delta, stated_epsilon=1.0, accountant="test", **more)


def test_replacement_costs_two_steps_and_both_are_printed():
    assert stated(1).under_replacement == pytest.approx((2, (1 + math.e) * 1e-5))
    assert "ε = 1, δ = 1e-05" in str(stated(1))
    assert "ε = 2, δ = 3.719e-05" in str(stated(1))
    assert "promises nothing" in str(stated(1000))


def test_printing_never_rounds_in_our_favour():
    assert "ε = 1.001," in str(stated(1.00004))


def test_no_guarantee_says_so_and_survives_json():
    none = stated(math.inf, not_covered=("labels",), curve=((0.0, 0.5),))
    assert "Guarantee: none (stated: ε = 1)" in str(none)
    assert Guarantee.from_json(json.loads(json.dumps(none.to_json(), allow_nan=False))) == none


@pytest.mark.parametrize("bad", [0, -1, math.nan, "much", None])
def test_bad_epsilon_says_what_is_valid(bad):
    with pytest.raises(InputError, match="above 0"):
        checked_epsilon(bad)


def test_delta_shrinks_with_the_table_and_is_checked():
    assert (default_delta(100), default_delta(10**6)) == pytest.approx((1e-5, 1e-7))
    with pytest.raises(InputError, match="δ must be"):
        checked_delta(1)
