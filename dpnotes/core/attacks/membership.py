"""Membership inference: from the target's own confidence, or by comparing it with reference models."""

import numpy as np
from scipy.special import expit, logsumexp

from dpnotes.core.attacks.scoring import membership_figures
from dpnotes.core.attacks.target import References, Target
from dpnotes.core.schema import Array, Figures

# With fewer models than this, one variance for all rows is better than one for each (Carlini et al. 2022).
MODELS_FOR_ROW_VARIANCES = 64
SHOKRI_ROWS = 100_000


def salem(target: Target, rng: np.random.Generator) -> Figures:
    """Salem et al.'s attack, as the paper describes it: a confident prediction, right or wrong, suggests a member.

    A row's score is its largest log-probability. The threshold is the one with the best advantage on the other half of
    the rows.
    """
    return membership_figures(target.log_proba.max(axis=1), target.is_member)


def yeom(target: Target, rng: np.random.Generator) -> Figures:
    """Yeom et al.'s attack, as the paper describes it: a loss below the mean training loss suggests a member.

    The loss is the cross-entropy, or the squared error. The mean is that of the members in the other half of the rows.
    """

    def threshold(members: Array, _: Array) -> float:
        """Where all members have one loss, as in a tree that memorises, that loss itself marks a member."""
        return float(min(members.mean(), np.nextafter(members.max(), -np.inf)))

    return membership_figures(-target.losses, target.is_member, threshold)


def signals(log_proba: Array, y: Array) -> Array:
    """All that these attacks keep of a prediction: the label's log-odds, then the top log-probabilities."""
    own = np.arange(len(y)), y
    others = log_proba.copy()
    others[own] = -np.inf
    odds = log_proba[own] - logsumexp(others, axis=1)
    return np.column_stack([odds, np.sort(log_proba, axis=1)[:, :-4:-1]]).clip(-1e30, 1e30).astype(np.float32)


def _log_odds(target: Target) -> tuple[Array, Array]:
    """The target's log-odds for each row, and the references'."""
    return signals(target.log_proba, target.y)[:, 0].astype(float), _pool(target).signals[..., 0].astype(float)


def _pool(target: Target) -> References:
    if target.references is None:
        raise ValueError("This attack needs reference models.")
    return target.references


def _gaussian_fit(odds: Array, chosen: Array) -> tuple[Array, Array]:
    """Each row's mean and deviation over the chosen models."""
    mean = odds.mean(axis=0, where=chosen)
    squares = ((odds - mean) ** 2).mean(axis=0, where=chosen)
    variance = squares if len(odds) >= MODELS_FOR_ROW_VARIANCES else squares.mean()
    return mean, np.sqrt(variance) + 1e-30


def lira_scores(odds: Array, reference_odds: Array, inside: Array, *, online: bool) -> Array:
    """Online: the log-likelihood ratio of "in" to "out". Offline: how far above "out" the row lies."""
    out_mean, out_deviation = _gaussian_fit(reference_odds, ~inside)
    above_out = (odds - out_mean) / out_deviation
    if not online:
        return above_out
    in_mean, in_deviation = _gaussian_fit(reference_odds, inside)
    return 0.5 * (above_out**2 - ((odds - in_mean) / in_deviation) ** 2) + np.log(out_deviation / in_deviation)


def lira(target: Target, rng: np.random.Generator, *, online: bool = True) -> Figures:
    """The likelihood-ratio attack of Carlini et al. (2022).

    For each row, one Gaussian is fitted to the label's log-odds under the references that trained on it, and one under
    those that did not. The score is the log of the ratio of their densities at the target's log-odds. With fewer than
    `MODELS_FOR_ROW_VARIANCES` references, all rows share each of the two variances.

    Args:
        online: False for the one-sided variant, whose score is how many deviations the target's log-odds lie above
            the "out" Gaussian.
    """
    return membership_figures(lira_scores(*_log_odds(target), _pool(target).inside, online=online), target.is_member)


def rmia_scores(odds: Array, reference_odds: Array) -> Array:
    """The log of the label's probability under the target over its mean under the references.

    RMIA's score is the share of population rows whose ratio this one beats by a factor γ. That share
    only rises with the ratio, so the two rank rows alike, and the ratio needs no population and has no ties.
    """
    # Near certainty, work with 1 - p, which does not round to 0.
    chance_wrong = expit(-reference_odds).mean(axis=0)
    typical = logsumexp(-np.logaddexp(0, -reference_odds), axis=0) - np.log(len(reference_odds))
    return -np.logaddexp(0, -odds) - np.where(chance_wrong < 0.5, np.log1p(-np.minimum(chance_wrong, 0.5)), typical)


def rmia(target: Target, rng: np.random.Generator) -> Figures:
    """The online attack of Zarifzadeh et al. (2024), on softmax probabilities. `rmia_scores` gives the score."""
    return membership_figures(rmia_scores(*_log_odds(target)), target.is_member)


def shokri(target: Target, rng: np.random.Generator) -> Figures:
    """Shadow models: a classifier learns from the references how members' predictions look.

    Boosted trees that are told the label stand in for Shokri et al.'s one network a class. They guess
    for rows that they did not learn from, so they learn what members look like and not who they are.
    """
    from sklearn.ensemble import HistGradientBoostingClassifier

    pool, rows = _pool(target), np.arange(len(target.y))
    asked = np.column_stack([signals(target.log_proba, target.y), target.y])
    scores = np.empty(len(rows))
    for half in (0, 1):
        known = rows[1 - half :: 2]
        examples = np.column_stack([np.concatenate(pool.signals[:, known]), np.tile(target.y[known], len(pool.inside))])
        chosen = rng.permutation(len(examples))[:SHOKRI_ROWS]
        judge = HistGradientBoostingClassifier(max_iter=30, early_stopping=False, random_state=int(rng.integers(2**31)))
        judge.fit(examples[chosen], pool.inside[:, known].ravel()[chosen])
        scores[half::2] = judge.decision_function(asked[half::2])
    return membership_figures(scores, target.is_member)
