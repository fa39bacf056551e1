"""DP-SGD's sampling and its price, in one object so that they cannot drift apart."""

import hashlib
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from importlib import metadata

import numpy as np
from dp_accounting import ComposedDpEvent, DpEvent, GaussianDpEvent, PoissonSampledDpEvent, SelfComposedDpEvent

from dpnotes.core.privacy import accounting
from dpnotes.core.privacy.noise import Array
from dpnotes.files import cached
from dpnotes.messages import InputError, unknown_name

ACCOUNTANTS = {
    "pld": "privacy loss distributions (dp_accounting, ADD_OR_REMOVE_ONE)",
    "rdp": "Rényi DP (dp_accounting, ADD_OR_REMOVE_ONE)",
    "advanced": "advanced composition",
    "plain": "plain composition",
}
# Below this multiplier the PLD accountant overflows.
SMALLEST_PLD_NOISE = 0.1


@dataclass(frozen=True, kw_only=True)
class DpSgd:
    """A run of DP-SGD.

    Each step takes each row with probability `rate`, clips each row's gradient to a norm C, and adds
    noise of deviation C x `noise_multiplier` to the sum. A blank row has no gradient, so against a
    blank the sum's L2 sensitivity is C, and the pair of distributions is that of a row added or removed.

    Attributes:
        scaling_multiplier: The noise multiplier of the Gaussian queries that centre and scale the inputs before
            training, if there are any.
        accountant: A key of `ACCOUNTANTS`.
    """

    rate: float
    steps: int
    noise_multiplier: float = 0.0
    scaling_multiplier: float | None = None
    accountant: str = "pld"

    def batches(self, rows: int, rng: np.random.Generator) -> Iterator[Array]:
        """Poisson batches. A binomial size, then a uniform subset, is the same as a coin for each row."""
        for _ in range(self.steps):
            yield rng.choice(rows, rng.binomial(rows, self.rate), replace=False, shuffle=False)

    def event(self) -> DpEvent:
        """The run as `dp_accounting` sees it: any scaling, then `steps` Poisson-sampled Gaussian queries."""
        step = PoissonSampledDpEvent(self.rate, GaussianDpEvent(self.noise_multiplier))
        training = SelfComposedDpEvent(step, self.steps)
        if self.scaling_multiplier is None:
            return training
        return ComposedDpEvent([GaussianDpEvent(self.scaling_multiplier), training])

    @lru_cache(maxsize=1024)  # noqa: B019 (a run is a small value, and each fit's budget prices it again)
    def epsilon(self, delta: float, near: float = 1.0) -> float:
        """An upper bound on ε at δ. `near` is a rough guess, which sets the PLD accountant's grid."""
        if self.accountant == "rdp":
            try:
                return float(accounting.rdp_accountant(self.event()).get_epsilon(delta))
            except ValueError as error:  # no order is large enough, so a search raises the noise until the series fails
                raise InputError(
                    f"The Rényi accountant cannot price so small an ε at δ = {delta:g}: raise ε or δ."
                ) from error
        if self.accountant == "pld":
            if self.noise_multiplier < SMALLEST_PLD_NOISE:
                return math.inf
            with np.errstate(over="ignore"):  # near ε = 720 it overflows to infinity, which is still a bound
                return float(accounting.pld_accountant(self.event(), near).get_epsilon(delta))
        if self.scaling_multiplier is None:
            return self._composed_epsilon(delta)
        return accounting.gaussian_epsilon(self.scaling_multiplier, delta / 2) + self._composed_epsilon(delta / 2)

    def _composed_epsilon(self, delta: float) -> float:
        """Each step's own (ε, δ), amplified by sampling, then added up by a composition theorem."""
        slack = delta / 2 if self.accountant == "advanced" else 0.0
        alone = accounting.gaussian_epsilon(self.noise_multiplier, (delta - slack) / (self.steps * self.rate))
        step = float(np.logaddexp(math.log(self.rate) + alone, math.log1p(-self.rate) if self.rate < 1 else -math.inf))
        if self.accountant == "plain":
            return self.steps * step
        return math.sqrt(2 * self.steps * math.log(1 / slack)) * step + self.steps * step * math.expm1(min(step, 700))


@lru_cache(maxsize=1024)
def calibrated(run: DpSgd, epsilon: float, delta: float, accountant: str = "best") -> DpSgd:
    """`run` with the least noise that meets (ε, δ). "best" is PLD where it works, and otherwise RDP."""
    if accountant not in ("best", *ACCOUNTANTS):
        raise unknown_name("accountant", accountant, ("best", *ACCOUNTANTS))
    if delta == 0:
        raise InputError("DP-SGD adds Gaussian noise, which needs δ above 0.")
    pld_works = delta >= accounting.SMALLEST_PLD_DELTA
    if accountant == "pld" and not pld_works:
        raise InputError(f"The PLD accountant cannot price δ below {accounting.SMALLEST_PLD_DELTA:g}.")
    if accountant == "best":
        by_pld = calibrated(run, epsilon, delta, "pld") if pld_works and epsilon <= 1e4 else None
        if by_pld and by_pld.noise_multiplier > 1.01 * SMALLEST_PLD_NOISE:
            return by_pld
        by_rdp = calibrated(run, epsilon, delta, "rdp")
        return by_pld if by_pld and by_pld.noise_multiplier < by_rdp.noise_multiplier else by_rdp

    def with_noise(multiplier: float) -> DpSgd:
        return replace(run, noise_multiplier=multiplier, accountant=accountant)

    def is_enough(multiplier: float) -> bool:
        return with_noise(multiplier).epsilon(delta, epsilon) <= epsilon

    def search() -> Array:
        guess = accounting.gaussian_multiplier(epsilon, delta) * max(1, run.rate * math.sqrt(run.steps))
        return np.array(accounting.least_noise(is_enough, guess))

    # Workers share each search through the disk. What comes back is priced again, so it cannot overspend.
    asked = repr((run, float(epsilon), float(delta), accountant, metadata.version("dp-accounting")))
    multiplier = float(cached(f"noise-{hashlib.sha256(asked.encode()).hexdigest()[:24]}", search))
    return with_noise(multiplier if multiplier > 0 and is_enough(multiplier) else float(search()))


@lru_cache(maxsize=1024)
def privacy_curve(run: DpSgd, epsilon: float) -> accounting.Curve:
    """Other (ε, δ) pairs that the run meets, where its accountant gives them."""
    return accounting.curve_of(partial(deltas_at, run, epsilon), epsilon) if run.accountant in ("pld", "rdp") else ()


def deltas_at(run: DpSgd, near: float, epsilons: list[float]) -> Array:
    """The run's δ at each of `epsilons`, which are sorted, so that a privacy loss distribution answers in one pass."""
    if run.accountant == "pld":
        return np.array(accounting.pld_accountant(run.event(), near).get_delta(epsilons))
    return np.array(list(map(accounting.rdp_accountant(run.event()).get_delta, epsilons)))
