import json

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from dpnotes.core.attacks import attribute, membership, scoring
from dpnotes.core.attacks.registry import ATTACKS, find_attacks
from dpnotes.core.attacks.target import References, Target
from dpnotes.core.methods.models import Model, log_softmax
from dpnotes.core.schema import Categorical, Numeric, Schema
from dpnotes.messages import InputError

ROWS = 600
RNG = np.random.default_rng(0)
SCHEMA = Schema([Categorical(f"c{at}", tuple("abcde"), closed=True) for at in range(12)], classes=(0, 1, 2, 3))
X, Y = RNG.integers(5, size=(3 * ROWS, 12)).astype(float), RNG.integers(4, size=3 * ROWS)
ON_A_MODEL = [name for name, attack in ATTACKS.items() if attack.uses_model]


class Memoriser(Model):
    """Sure of the rows that it was given, and vague about all others."""

    def __init__(self, rows, seed=0):
        self.known = dict(zip(self.keys(X[rows]), Y[rows], strict=True))
        self.weights = np.random.default_rng(seed).normal(0, 0.05, (12, 4))

    @staticmethod
    def keys(rows):
        return (rows @ 5 ** np.arange(12)).tolist()

    def log_proba(self, rows):
        labels = np.array([self.known.get(key, -1) for key in self.keys(rows)])
        return log_softmax(rows @ self.weights + 6 * (labels[:, None] == np.arange(4)))


def attack(name, model):
    rows, labels = X[: 2 * ROWS], Y[: 2 * ROWS]
    halves = [np.random.default_rng(pair).permutation(2 * ROWS) % 2 == side for pair in (0, 1) for side in (0, 1)]
    signals = [
        membership.signals(Memoriser(np.flatnonzero(half), seed).log_proba(rows), labels)
        for seed, half in enumerate(halves, 1)
    ]
    pool = References(np.array(halves), np.array(signals))
    target = Target(model, SCHEMA, rows, labels, model.log_proba(rows), (0, 3, 7), references=pool)
    return ATTACKS[name].run(target, np.random.default_rng(0))


@pytest.mark.parametrize("name", ON_A_MODEL)
def test_a_model_that_memorises_gives_a_large_advantage(name):
    assert attack(name, Memoriser(np.arange(ROWS)))["advantage"] > 0.5


@pytest.mark.parametrize("name", ON_A_MODEL)
def test_a_model_that_never_saw_the_rows_gives_none(name):
    figures = attack(name, Memoriser(np.arange(2 * ROWS, 3 * ROWS)))
    assert abs(figures["advantage"]) <= 3 * figures["se"] < 0.1


def test_no_leak_measures_zero_on_average_unlike_the_best_threshold_in_hindsight():
    draws = np.random.default_rng(0).normal(size=(300, 2, 1000))
    honest = np.array([scoring.advantage(*pair)[0] for pair in draws])
    hindsight = [(scoring.share_above(a, b) - scoring.share_above(b, b)).max() for a, b in draws]
    error = honest.std() / np.sqrt(300)
    assert abs(honest.mean()) < 3 * error < np.mean(hindsight) / 3
    assert honest.std() == pytest.approx(scoring.advantage(*draws[0])[1], rel=0.35)


def test_low_rates_come_with_counts_and_too_few_rows_give_none():
    rng = np.random.default_rng(0)
    large = scoring.membership_figures(rng.normal(np.repeat([2, 0], 20_000)), np.arange(40_000) < 20_000)
    assert large["tpr_at_1pct"] == large["true_at_1pct"] / 20_000 == pytest.approx(0.372, abs=0.03)
    assert large["false_at_1pct"] == pytest.approx(200, abs=60)
    small = scoring.membership_figures(rng.normal(size=1000), np.arange(1000) < 500)
    assert small["tpr_at_1pct"] is not None
    assert json.loads(json.dumps(small, allow_nan=False))["tpr_at_0.1pct"] is None


def test_auc_counts_ties_as_scikit_learn_does():
    scores = np.random.default_rng(0).integers(6, size=200) + (np.arange(200) < 80)
    assert scoring.auc(scores[:80], scores[80:]) == pytest.approx(roc_auc_score(np.arange(200) < 80, scores))


def test_a_constant_model_shares_the_credit_equally():
    constant = Memoriser([])
    constant.weights[:] = 0
    figures = attack("yeom-ai", constant)
    assert figures["member_hits"] == figures["outsider_hits"] == pytest.approx(1 / 5)


def test_candidates_are_real_values_bin_centres_or_the_commonest_categories():
    tried, answers = attribute.candidates_of(Numeric("n", 0, 9), np.array([3, 1, 3, np.nan]))
    assert (tried.tolist(), answers.tolist()) == ([3, 1], [0, 1, 0, -1])
    tried, answers = attribute.candidates_of(Numeric("n", 0, 100), np.arange(101.0))
    assert (tried.tolist(), answers[[0, 55, 100]].tolist()) == (list(range(5, 100, 10)), [0, 5, 9])
    codes = np.repeat(np.arange(12.0), np.arange(1, 13))
    tried, answers = attribute.candidates_of(Categorical("c", tuple("abcdefghijkl")), codes)
    assert (sorted(tried), answers[0]) == (list(range(2, 12)), -1)


def test_the_baseline_imputes_from_other_columns_with_no_model():
    rows = X[: 2 * ROWS].copy()
    rows[:, 0] = rows[:, 1]
    hits = [
        attribute.impute(Target(None, SCHEMA, rows, Y[: 2 * ROWS], np.empty((2 * ROWS, 0)), (secret,)), RNG)[
            "outsider_hits"
        ]
        for secret in (0, 5)
    ]
    assert hits == pytest.approx([1, 0.2], abs=0.07)


def test_references_see_past_easy_rows_that_fool_a_threshold():
    rng, is_member = np.random.default_rng(0), np.arange(4000) < 2000
    ease, inside = rng.normal(0, 5, 4000), np.array([np.arange(4000) % 2 == at % 2 for at in range(8)])
    odds, references = rng.normal(ease + 2 * is_member), rng.normal(ease + 2 * inside)
    scores = {"threshold": odds, "online": membership.lira_scores(odds, references, inside, online=True)}
    areas = {name: roc_auc_score(is_member, score) for name, score in scores.items()}
    assert areas["threshold"] < 0.65 < 0.88 < areas["online"]


def test_an_unknown_attack_names_the_valid_ones():
    with pytest.raises(InputError, match=r"Did you mean 'salem-mi'.*lira"):
        find_attacks(["salem_mi"])
