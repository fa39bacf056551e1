"""The price of noise, from `dp_accounting`, and the least noise that a budget allows."""

import logging
import math
from collections.abc import Callable, Iterable
from functools import lru_cache

import numpy as np
from dp_accounting import DpEvent, pld, rdp
from dp_accounting.pld.privacy_loss_mechanism import GaussianPrivacyLoss

from dpnotes.messages import InputError

Curve = tuple[tuple[float, float], ...]

# Small budgets need very large orders, and large budgets need orders close to 1.
RDP_ORDERS = np.concatenate([1 + np.arange(1, 100) / 10, range(11, 64), np.geomspace(64, 8192, 15).round()])
# The PLD accountant drops tails of about 1e-15, so it cannot price a δ near that.
SMALLEST_PLD_DELTA = 1e-12
# Its grid's step, as a share of ε.
PLD_GRID = 5e-4

# RDP skips an order whose series does not converge, which can only raise ε, and logs each one.
logging.getLogger("absl").addFilter(lambda record: "_compute_log_a_frac" not in str(record.msg))


def least_noise(is_enough: Callable[[float], bool], guess: float = 1.0) -> float:
    """The least noise that `is_enough`, to within 0.1%. The answer itself has passed the check."""
    low = high = guess
    while not is_enough(high):
        low, high = high, 2 * high
        if high > 1e12:
            raise InputError("No amount of noise meets this budget: raise ε or δ.")
    while low == high or is_enough(low):
        high, low = low, low / 2
    while high > 1.001 * low:
        middle = math.sqrt(low * high)
        low, high = (low, middle) if is_enough(middle) else (middle, high)
    return high


def gaussian_delta(multiplier: float, epsilon: float) -> float:
    """The exact δ at ε of Gaussian noise whose deviation is `multiplier` times the L2 sensitivity."""
    return float(GaussianPrivacyLoss(multiplier).get_delta_for_epsilon([epsilon])[0])


@lru_cache(maxsize=4096)
def gaussian_multiplier(epsilon: float, delta: float) -> float:
    """Deviation over L2 sensitivity for (ε, δ), from the exact curve, so valid at any ε."""
    if delta == 0:
        return math.inf
    return least_noise(lambda multiplier: gaussian_delta(multiplier, epsilon) <= delta, 1 / epsilon)


@lru_cache(maxsize=256)
def gaussian_epsilon(multiplier: float, delta: float) -> float:
    """The least ε, to within 0.1% and never below it, at which Gaussian noise of this multiplier meets δ."""
    if delta == 0:
        return math.inf
    if gaussian_delta(multiplier, 0.0) <= delta:
        return 0.0
    return least_noise(lambda epsilon: gaussian_delta(multiplier, epsilon) <= delta)


def curve_of(deltas_at: Callable[[list[float]], Iterable[float]], epsilon: float) -> Curve:
    """Points of a privacy curve from 0 up to ε, with δ rounded against us."""
    epsilon = min(epsilon, 50)  # later points bound nothing, and e^ε would overflow
    points = [float(f"{fraction * epsilon:.3g}") for fraction in (0, 0.05, 0.1, 0.2, 0.3, 0.45, 0.6, 0.8)]
    deltas = [min(1.0, float(f"{1.001 * delta:.4g}")) for delta in deltas_at(points)]
    return tuple(zip(points, deltas, strict=True))


@lru_cache(maxsize=256)
def gaussian_curve(multiplier: float, epsilon: float) -> Curve:
    return curve_of(lambda points: [gaussian_delta(multiplier, point) for point in points], epsilon)


def rdp_accountant(event: DpEvent) -> rdp.RdpAccountant:
    """Rényi accounting, for one row added or removed."""
    return rdp.RdpAccountant(RDP_ORDERS).compose(event)


def pld_accountant(event: DpEvent, near_epsilon: float) -> pld.PLDAccountant:
    """Privacy-loss-distribution accounting, for one row added or removed.

    It rounds against us on any grid. One in proportion to ε keeps it quick at every budget.
    """
    return pld.PLDAccountant(value_discretization_interval=PLD_GRID * near_epsilon).compose(event)
