"""The primer's simulations. Their noise is seeded and plain floating-point: never release with it."""

import math
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit
from scipy.stats import binomtest

from dpnotes.data.schema import Array
from dpnotes.messages import InputError

TYPICAL_SALARY, NEWCOMER_SALARY, SALARY_CAP = 55_000, 156_000, 200_000

# Round figures, treated as public, in place of the patients' own ranges.
DIABETES_BOUNDS = {"age": (20, 80), "sex": (1, 2), "bmi": (15, 45), "bp": (60, 140), "target": (0, 350)}
FEATURE_PAIRS = {"age and sex": ["age", "sex"], "BMI and blood pressure": ["bmi", "bp"]}


def _check_positive(**values: float) -> None:
    for name, value in values.items():
        if not 0 < value < math.inf:
            raise InputError(f"{name} must be a finite number above 0, not {value}.")


def _spread(samples: Array) -> dict[str, float]:
    """The median, and the range that holds the middle 90%."""
    return dict(zip(("low", "median", "high"), np.quantile(samples, [0.05, 0.5, 0.95]).tolist(), strict=True))


def payrolls(staff: int) -> tuple[Array, Array]:
    """A firm's salaries before and after one well-paid person joins."""
    before = np.full(staff, TYPICAL_SALARY)
    return before, np.append(before, NEWCOMER_SALARY)


def private_report(
    salaries: Array, *, epsilon: float, rng: np.random.Generator, draws: int | None = None
) -> tuple[Array, Array]:
    """A head count and an average salary that together are ε-DP for one person joining or leaving.

    Half of ε buys the count (sensitivity 1), and half the total (sensitivity `SALARY_CAP`).
    """
    _check_positive(epsilon=epsilon)
    count = len(salaries) + rng.laplace(scale=1 / (epsilon / 2), size=draws)
    total = salaries.clip(0, SALARY_CAP).sum() + rng.laplace(scale=SALARY_CAP / (epsilon / 2), size=draws)
    count = np.maximum(np.round(count), 1)
    return count, total / count


def difference(before: tuple[Array, Array], after: tuple[Array, Array]) -> Array:
    """The differencing attack: the rise in the payroll between two reports of head count and average."""
    return after[0] * after[1] - before[0] * before[1]


def salary_errors(sizes: Sequence[int], *, epsilon: float, draws: int, seed: int) -> pd.DataFrame:
    """For firms of each size, the absolute errors of the attack and of the published average."""
    _check_positive(draws=draws)
    rng, rows = np.random.default_rng(seed), []
    for staff in sizes:
        before, after = payrolls(staff)
        reports = [private_report(month, epsilon=epsilon, rng=rng, draws=draws) for month in (before, after)]
        errors = {"attack": difference(*reports) - NEWCOMER_SALARY, "average": reports[1][1] - after.mean()}
        rows += [{"staff": staff, "of": name, **_spread(np.abs(error))} for name, error in errors.items()]
    return pd.DataFrame(rows)


def repeated_questions(counts: Sequence[int], *, epsilon: float, draws: int, seed: int) -> pd.DataFrame:
    """How often the best attacker tells whether someone joined, from that many ε-DP head counts.

    The person joins with probability one half. `low` and `high` are a 95% Wilson interval, and `ceiling`
    is the most that the summed budget allows any attacker.
    """
    _check_positive(epsilon=epsilon, draws=draws)
    rng, rows = np.random.default_rng(seed), []
    for count in counts:
        joined = rng.integers(0, 2, draws)
        rises = joined[:, None] + rng.laplace(scale=1 / epsilon, size=(draws, count))
        # The likelihood-ratio test. Written as |r| - |r - 1|, rounding would break its ties unevenly.
        guess = (2 * rises - 1).clip(-1, 1).sum(axis=1) > 0
        right = int((guess == joined).sum())
        low, high = binomtest(right, draws).proportion_ci(method="wilson")
        rows.append((count, right / draws, low, high, expit(count * epsilon)))
    return pd.DataFrame(rows, columns=["questions", "right", "low", "high", "ceiling"])


def randomised_response(truth: Array, *, heads: float, rng: np.random.Generator) -> Array:
    """Each person answers truthfully with probability `heads`, and otherwise by a fair coin."""
    return np.where(rng.random(truth.shape) < heads, truth, rng.random(truth.shape) < 0.5)


def coin_epsilon(heads: float) -> float:
    """The log of how much likelier a "yes" is from a true yes than from a true no."""
    if not 0 < heads < 1:
        raise InputError(f"heads must lie between 0 and 1, not {heads}.")
    return math.log((1 + heads) / (1 - heads))


def debias(share_of_yes: Array, *, heads: float) -> Array:
    """An unbiased estimate of the true share. It can fall outside [0, 1]."""
    return (share_of_yes - (1 - heads) / 2) / heads


def surveys(sizes: Sequence[int], *, share: float, draws: int, seed: int) -> pd.DataFrame:
    """The spread of raw and debiased results, for coins from 10% to 90% heads and surveys of each size."""
    _check_positive(draws=draws)
    rng, rows = np.random.default_rng(seed), []
    for percent in range(10, 91, 5):
        heads = percent / 100
        for people in sizes:
            yes = round(share * people)
            # The sum of `randomised_response`, drawn without tossing every coin.
            said = rng.binomial([yes, people - yes], [(1 + heads) / 2, (1 - heads) / 2], (draws, 2))
            raw = said.sum(axis=1) / people
            setting = {"percent": percent, "epsilon": coin_epsilon(heads), "people": people}
            rows.append({**setting, "estimate": "raw", **_spread(raw)})
            rows.append({**setting, "estimate": "debiased", **_spread(debias(raw, heads=heads))})
    return pd.DataFrame(rows)


def _splits(rows: int, splits: int, seed: int) -> list[tuple[Array, Array]]:
    from sklearn.model_selection import ShuffleSplit

    _check_positive(splits=splits)
    return list(ShuffleSplit(splits, test_size=0.2, random_state=seed).split(range(rows)))


def _fit_diffprivlib(X: Array, y: Array, **settings: Any) -> Any:
    from diffprivlib import BudgetAccountant, models
    from diffprivlib.utils import PrivacyLeakWarning

    with warnings.catch_warnings(), np.errstate(all="ignore"):  # a noisy objective may have no minimum
        warnings.simplefilter("ignore", PrivacyLeakWarning)  # the chapter explains it instead
        warnings.filterwarnings("ignore", ".*_validate_data", FutureWarning)
        return models.LinearRegression(accountant=BudgetAccountant(), **settings).fit(X, y)


def unbounded_regression(*, splits: int, seed: int) -> pd.DataFrame:
    """Mean absolute errors, a row a split, of the article's recipe: ε = 1 with no bounds, so not private."""
    from sklearn.datasets import load_diabetes
    from sklearn.dummy import DummyRegressor
    from sklearn.linear_model import LinearRegression

    X, y = load_diabetes(return_X_y=True)
    X, noise, rows = X[:, :2], np.random.RandomState(seed), []
    for train, test in _splits(len(y), splits, seed):
        fits = [model.fit(X[train], y[train]) for model in (DummyRegressor(), LinearRegression())]
        fits.append(_fit_diffprivlib(X[train], y[train], random_state=noise))
        rows.append([np.abs(fit.predict(X[test]) - y[test]).mean() for fit in fits])
    return pd.DataFrame(rows, columns=["mean", "plain", "noisy"])


def private_weights(X: Array, y: Array, *, epsilon: float, noise: np.random.RandomState) -> Array:
    """Least-squares weights that are ε-DP for one row being replaced. Values are clipped to [-1, 1].

    diffprivlib squares the lower bound alone in one sensitivity, so needs symmetric bounds. Its own
    intercept would shift them off centre, so the caller adds a column of ones. It clips only when it
    fits that intercept.
    """
    _check_positive(epsilon=epsilon)
    settings = {"bounds_X": (-1, 1), "bounds_y": (-1, 1), "fit_intercept": False, "random_state": noise}
    return _fit_diffprivlib(X.clip(-1, 1), y.clip(-1, 1), epsilon=epsilon, **settings).coef_


def bounded_regression(epsilons: Sequence[float], *, splits: int, seed: int) -> pd.DataFrame:
    """The spread of the private model's mean absolute error, for each pair of features and budget.

    `plain` and `mean` are the median errors of least squares, and of predicting the training mean.
    """
    from sklearn.datasets import load_diabetes

    patients = load_diabetes(as_frame=True, scaled=False).frame[list(DIABETES_BOUNDS)]
    bounds = pd.DataFrame(DIABETES_BOUNDS)
    half_range = (bounds.max() - bounds.min()) / 2
    scaled = ((patients - bounds.mean()) / half_range).assign(one=1.0)
    y, folds = scaled["target"].to_numpy(), _splits(len(scaled), splits, seed)

    def errors(X: Array, weights: Sequence[Array]) -> Array:
        pairs = zip(weights, folds, strict=True)
        misses = [(X[test] @ fitted).clip(-1, 1) - y[test] for fitted, (_, test) in pairs]
        return np.abs(misses).mean(axis=1) * half_range["target"]

    def plain_error(X: Array) -> float:
        weights = [np.linalg.lstsq(X[train], y[train], rcond=None)[0] for train, _ in folds]
        return float(np.median(errors(X, weights)))

    noise, rows = np.random.RandomState(seed), []
    for name, columns in FEATURE_PAIRS.items():
        X = scaled[[*columns, "one"]].to_numpy()
        baselines = {"plain": plain_error(X), "mean": plain_error(X[:, -1:])}
        for epsilon in epsilons:
            weights = [private_weights(X[fit], y[fit], epsilon=epsilon, noise=noise) for fit, _ in folds]
            rows.append({"features": name, "epsilon": epsilon, **_spread(errors(X, weights)), **baselines})
    return pd.DataFrame(rows)
