import json
import math
from types import SimpleNamespace

import pandas as pd
import pytest

from dpnotes.messages import InputError
from dpnotes.studies.advice import Limits
from dpnotes.studies.description import Settings
from dpnotes.studies.recommendation import recommend

EPSILONS = (0.1, 1, 10, 100, math.inf)
ACCURACIES = {
    "s2-nn": (0.75, 0.85, 0.88, 0.899, 0.90),
    "s2-lr": (0.75, 0.849, 0.86, 0.86, 0.86),
    "s3-nb": (0.75, 0.80, 0.80, 0.80, 0.80),
    "paper-s3-nb": (0.89, 0.89, 0.89, 0.89, 0.89),
}


def answer(metric="accuracy", kept="repeat >= 0", wobble=0.002, **limits):
    table = pd.DataFrame(
        {"method": method, "epsilon": epsilon, "repeat": repeat, "family": "paper" if "paper" in method else "sound"}
        | {
            "accuracy": accuracy + (wobble * (repeat - 1) if method == "s2-nn" else 0),
            "balanced_accuracy": 1.6 - accuracy,
        }
        for method, accuracies in ACCURACIES.items()
        for epsilon, accuracy in zip(EPSILONS, accuracies, strict=True)
        for repeat in range(3)
    ).assign(classes=2, test_classes=2, majority_accuracy=0.75, salem_mi=0.0, lira=0.01)
    attacks = {name: {"infers_attributes": False} for name in ("salem-mi", "lira")}
    manifest = SimpleNamespace(
        settings=Settings(0, 1e-5, 800, 200),
        attacks=attacks,
        methods={name: {"group": "paper" if "paper" in name else "sound"} for name in ACCURACIES},
        epsilons=EPSILONS[:-1],
        repeats=3,
        task="classification",
        data={"schema_public": True},
    )
    return recommend(SimpleNamespace(table=table.query(kept), manifest=manifest), Limits(**limits), metric)


def test_a_loss_limit_gives_the_smallest_epsilon_against_the_best_non_private_model():
    chosen = answer(max_loss=0.06)
    assert (chosen.method, chosen.epsilon, chosen.runners_up) == ("s2-nn", 1, ("s2-lr",))
    assert answer(max_loss=0.03).epsilon == 10, "s3-nb loses nothing against itself, which must not count"


def test_too_few_repeats_is_not_a_tie():
    chosen = answer(wobble=0.03, epsilon=1)
    assert (chosen.method, chosen.runners_up) == ("s2-nn", ())
    assert "s3-nb (0.800), but more --repeats are needed" in " ".join(repr(chosen).split())


def test_an_epsilon_limit_gives_the_best_sound_method_within_it():
    stated = answer(epsilon=5).to_json()
    assert (stated["method"], stated["epsilon"], stated["attack"], stated["train_size"]) == ("s2-nn", 1, "lira", 800)
    assert stated["interval"][0] < stated["accuracy"] == pytest.approx(0.85)


def test_epsilon_above_ten_only_when_asked():
    assert answer(max_loss=0.01).method is None
    assert "nothing meets the limits" in repr(answer(max_loss=0.01))
    assert answer(max_loss=0.01, epsilon=100).epsilon == 100


def test_an_advantage_limit_binds_the_ceiling_not_our_attacks():
    assert answer(max_advantage=0.7).epsilon == 1
    assert "no budget that was studied is small enough" in repr(answer(max_advantage=0.05))


def test_the_majority_guess_is_never_advised():
    nothing = answer(epsilon=0.1)
    assert json.loads(json.dumps(nothing.to_json(), allow_nan=False))["method"] is None
    assert "beats the majority guess" in repr(nothing)


def test_an_unfinished_study_says_so_and_a_lone_repeat_does_not_win():
    unfinished = answer(kept="method != 's2-nn' or repeat == 0", epsilon=10)
    assert unfinished.method == "s2-lr"
    assert any("Only 28 of the 36" in warning for warning in unfinished.warnings)


def test_a_weak_guarantee_is_called_weak():
    assert "guarantee is weak" in repr(answer(epsilon=10))
    assert "--epsilon 1 gives s2-nn, with accuracy 0.850 and a loss of 5.6%" in repr(answer(epsilon=10))
    assert "firmer" not in repr(answer(epsilon=1))
    assert "0.633" in repr(answer(epsilon=1))


def test_another_metric_ranks_anew_and_needs_no_warning():
    assert "Accuracy can mislead" in answer(epsilon=1).warnings[0]
    balanced = answer("balanced-accuracy", epsilon=1)
    assert (balanced.epsilon, balanced.warnings) == (0.1, ())


@pytest.mark.parametrize("given", [{"max_loss": 5}, {"max_advantage": -1}, {"epsilon": 0}, {"metric": "acuracy"}])
def test_bad_limits_are_refused(given):
    with pytest.raises(InputError):
        answer(**given)
