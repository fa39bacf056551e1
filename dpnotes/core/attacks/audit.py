"""Lower bounds on ε, from guesses at whether canary rows were in the training table.

Each canary is present on the toss of a fair coin. Everything about the attack is chosen on the first third
of the fits and scored on the rest, so trying many attacks costs no confidence.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special, stats
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from dpnotes.core.schema import Array

# The shares of canaries that an attack may guess on. It abstains on the rest.
SHARES = np.geomspace(0.002, 0.5, 25)
FEWEST_TO_LEARN = 200


@dataclass(frozen=True)
class Evidence:
    """What the scored guesses prove, and what faultless ones would have."""

    bound: float
    ceiling: float
    guesses: int
    correct: int


def clopper_pearson_bound(
    true: int, positives: int, false: int, negatives: int, delta: float, confidence: float
) -> float:
    """The least ε for which TPR ≤ e^ε FPR + δ, with each rate at the cautious end of its exact interval."""
    tail = (1 - confidence) / 2
    tpr = stats.beta.ppf(tail, true, positives - true + 1) if true else 0.0
    fpr = stats.beta.isf(tail, false + 1, negatives - false) if false < negatives else 1.0
    return math.log(max(1, (tpr - delta) / fpr))


def one_run_bound(canaries: int, guesses: int, correct: int, delta: float, confidence: float) -> float:
    """The bound of Steinke, Nasr and Jagielski (2023), for a number of guesses that was fixed in advance.

    Under ε-DP, guesses are right no more often than randomised response's, and δ adds a little to that.
    """
    shortfalls = np.arange(1, correct + 1)

    def excess_chance(epsilon: float) -> float:
        rate = special.expit(epsilon)
        near_misses = np.cumsum(stats.binom.pmf(correct - shortfalls, guesses, rate)) / shortfalls
        chance = stats.binom.sf(correct - 1, guesses, rate) + 2 * canaries * delta * near_misses.max(initial=0)
        return float(chance) - (1 - confidence)

    return 0.0 if excess_chance(0) >= 0 else float(optimize.brentq(excess_chance, 0, 30, xtol=1e-6))


def evidence_from(signals: Array, present: Array, delta: float, confidence: float) -> Evidence:
    """Choose an attack on some fits, and bound ε on the others.

    Fits with one canary are independent trials. Fits with many count together as one run of one mechanism,
    in which each coin still decides a single row of a single fit.

    Args:
        signals: Fits x canaries x numbers read off the fitted model, without looking at any coin.
        present: Fits x canaries of coins.
    """
    split = len(present) // 3 * present.shape[1]
    rows, coins = signals.reshape(present.size, -1), present.ravel()
    score, share, guess = _best_attack(rows[:split], coins[:split])
    scores, is_right = score(rows[split:]), coins[split:] == guess
    if present.shape[1] == 1:
        guessed = scores >= np.quantile(score(rows[:split]), 1 - share, method="higher")
        guesses, correct = int(guessed.sum()), int(is_right[guessed].sum())
        positives, negatives = int(is_right.sum()), int((~is_right).sum())
        bound = clopper_pearson_bound(correct, positives, guesses - correct, negatives, delta, confidence)
        ceiling = clopper_pearson_bound(positives, positives, 0, negatives, delta, confidence)
    else:
        guesses, half = math.ceil(share * len(scores)), math.ceil(len(scores) / 2)
        correct = int(is_right[np.argsort(-scores, kind="stable")[:guesses]].sum())
        bound = one_run_bound(len(scores), guesses, correct, delta, confidence)
        ceiling = one_run_bound(len(scores), half, half, delta, confidence)
    return Evidence(bound, ceiling, guesses, correct)


def _best_attack(rows: Array, coins: Array) -> tuple[Callable[[Array], Array], float, bool]:
    """A score, the share of canaries with the highest scores to guess on, and what to guess for them."""
    learners = []
    if len(coins) >= FEWEST_TO_LEARN:
        learners = [
            make_pipeline(StandardScaler(), LogisticRegression(solver="newton-cholesky")),
            HistGradientBoostingClassifier(
                max_iter=40, max_depth=3, min_samples_leaf=40, early_stopping=False, random_state=0
            ),
        ]
    # A learner competes with the plain signals only on rows that it has not seen.
    unseen = [cross_val_predict(each, rows, coins, cv=KFold(3), method="decision_function") for each in learners]
    _, share, chosen, sign, guess = max(
        (*_promise(sign * scores, coins == guess), chosen, sign, guess)
        for chosen, scores in enumerate([*unseen, *rows.T])
        for sign in (1, -1)
        for guess in (True, False)
    )
    if chosen >= len(learners):
        return lambda others: sign * others[:, chosen - len(learners)], share, guess
    learner = learners[chosen].fit(rows, coins)
    return lambda others: sign * learner.decision_function(others), share, guess


def _promise(scores: Array, is_right: Array) -> tuple[float, float]:
    """The best log-odds of a right guess, less three standard errors for luck, and the share with them."""
    thresholds = np.quantile(scores, 1 - SHARES, method="higher")
    right, wrong = (
        len(side) - np.searchsorted(np.sort(side), thresholds) + 1.0 for side in (scores[is_right], scores[~is_right])
    )
    cautious = np.log(right / wrong) - 3 * np.sqrt(1 / right + 1 / wrong)
    best = len(SHARES) - 1 - np.argmax(cautious[::-1])
    return float(cautious[best]), float(SHARES[best])
