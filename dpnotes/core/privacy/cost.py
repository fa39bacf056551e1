"""What a set of queries costs, and what several such sets cost together."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from itertools import combinations_with_replacement, product
from typing import Any

import numpy as np
from dp_accounting import ComposedDpEvent, GaussianDpEvent
from dp_accounting.pld import common
from dp_accounting.pld import privacy_loss_distribution as distributions
from scipy.special import expit, ndtri

from dpnotes.core.privacy import accounting
from dpnotes.core.privacy.dpsgd import SMALLEST_PLD_NOISE, DpSgd, deltas_at, privacy_curve
from dpnotes.core.privacy.local import mixed_epsilon
from dpnotes.core.privacy.mechanisms import Mechanism

# Shares that add up to 1 on paper may pass it by a few units in the last place.
ROUNDING = 1e-10
# Privacy loss distributions take e^ε, which overflows a little past this.
LARGEST_PLD_EPSILON = 500.0
# Each way in which a row could fall on the releases' two sides is priced, up to so many ways.
MOST_WAYS = 32
# Two privacy curves are compared at so many points.
CURVE_POINTS = 1000


@dataclass(frozen=True, kw_only=True)
class Cost:
    """Queries, as an accountant sees them. Each figure is for the row that they expose most, against a blank.

    Attributes:
        pure_epsilon: The sum of the ε of Laplace queries and randomised responses.
        gaussian_multiplier: That of the one Gaussian query to which all of them compose, if there are any.
        responses: The levels and ε of further randomised responses, priced with the Gaussian noise by Rényi DP.
        descent: DP-SGD's steps. Its scaling is counted in `gaussian_multiplier`.
        failure_delta: The chance of an output that the figures above do not cover, as when a key passes a threshold
            though the neighbouring table could not have released it. It adds to δ at every ε.
        held_out: Only in a format 1 ledger: what a held-out row met in place of all the above.
    """

    pure_epsilon: float = 0.0
    gaussian_multiplier: float | None = None
    responses: tuple[tuple[int, float], ...] = ()
    descent: DpSgd | None = None
    failure_delta: float = 0.0
    held_out: Mechanism | None = None

    @classmethod
    def of(cls, whole: Mechanism | DpSgd) -> "Cost":
        """That of all of a mechanism's budget, or of a run of DP-SGD."""
        if isinstance(whole, DpSgd):
            return cls(gaussian_multiplier=whole.scaling_multiplier, descent=replace(whole, scaling_multiplier=None))
        return cls(pure_epsilon=whole.amount) if whole.norm == 1 else cls(gaussian_multiplier=whole.multiplier)

    @property
    def sides(self) -> tuple["Cost", ...]:
        """The costs of which a row meets exactly one."""
        return (replace(self, held_out=None), Cost.of(self.held_out)) if self.held_out else (self,)

    @property
    def run(self) -> DpSgd | None:
        """DP-SGD with the Gaussian queries before it, which one accountant prices together."""
        return self.descent and replace(self.descent, scaling_multiplier=self.gaussian_multiplier)

    @property
    def is_pure(self) -> bool:
        """Whether it needs no δ."""
        return all(side == Cost(pure_epsilon=side.pure_epsilon) for side in self.sides)

    @property
    def mu_squared(self) -> float:
        """1 / multiplier², which adds up over Gaussian queries."""
        return 0.0 if self.gaussian_multiplier is None else Mechanism(2, self.gaussian_multiplier).amount

    @property
    def dominating_mu_squared(self) -> float:
        """That of one Gaussian query that reveals at least as much as the pure and the Gaussian queries together.

        The worst pure query is randomised response, which tells the truth with chance p = e^ε / (1 + e^ε). The sign of
        a Gaussian query with μ = 2 Φ⁻¹(p) does the same.
        """
        return self.mu_squared + (2 * float(ndtri(expit(-self.pure_epsilon)))) ** 2

    def curve(self, epsilon: float) -> accounting.Curve:
        """Other (ε, δ) pairs that hold, where one accountant prices all the queries and gives them."""
        if self.failure_delta:
            points = replace(self, failure_delta=0.0).curve(epsilon)
            return tuple((point, min(1.0, delta + self.failure_delta)) for point, delta in points)
        if self.pure_epsilon or self.responses:
            return ()
        if self.run:
            return privacy_curve(self.run, epsilon)
        return accounting.gaussian_curve(self.gaussian_multiplier, epsilon) if self.gaussian_multiplier else ()

    def to_json(self) -> dict[str, Any]:
        stored = asdict(self)
        if self.descent:
            del stored["descent"]["scaling_multiplier"]
        return stored

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Cost":
        parts: dict[str, Any] = {
            "responses": tuple(map(tuple, stored["responses"])),
            "descent": stored["descent"] and DpSgd(**stored["descent"]),
            "held_out": stored["held_out"] and Mechanism(**stored["held_out"]),
        }
        return cls(**stored | parts)


@lru_cache(maxsize=4096)
def fits(cost: Cost, epsilon: float, delta: float) -> bool:
    """Whether the queries are (ε, δ)-DP together. The pure ones take their ε, and the others the rest and δ."""
    if cost.failure_delta:
        left = delta - cost.failure_delta
        return cost.failure_delta > 0 and left >= 0 and fits(replace(cost, failure_delta=0.0), epsilon, left)
    rest = epsilon - cost.pure_epsilon
    allowed = rest + ROUNDING * epsilon
    if cost.is_pure:
        return allowed >= 0
    if rest <= 0 or delta == 0 or math.isinf(cost.mu_squared):
        return False
    if cost.run:
        return cost.run.epsilon(delta, rest) + sum(each for _, each in cost.responses) <= allowed
    if cost.gaussian_multiplier and not cost.responses:
        return accounting.gaussian_delta(cost.gaussian_multiplier, allowed) <= delta
    return mixed_epsilon(cost.mu_squared, cost.responses, delta) <= allowed


def is_dominated(cost: Cost, gaussian: Mechanism, delta: float) -> bool:
    """Whether the queries reveal no more than one `gaussian` query does, but for a failure of chance `delta`.

    That holds if their privacy curve is nowhere above delta + (1 - delta) times the Gaussian's. Both curves fall, so
    each point of theirs is set against the Gaussian's next one, and the last against `delta` alone. DP-SGD needs that
    slack: its curve has the longer tail, and to cover all of it would lose what sampling gains.
    """
    if not cost.run:
        return not cost.responses and cost.dominating_mu_squared <= gaussian.amount
    last = min(accounting.gaussian_epsilon(gaussian.multiplier, delta), LARGEST_PLD_EPSILON)
    points = np.linspace(0, last, CURVE_POINTS).tolist()
    allowed = np.array([*(accounting.gaussian_delta(gaussian.multiplier, point) for point in points[1:]), 0])
    own = deltas_at(cost.run, last, points)
    return bool(np.all(np.minimum(own, 1) <= delta + (1 - delta) * allowed))


def composed_epsilon(costs: Sequence[Cost], delta: float, near: float) -> float:
    """An upper bound on the ε of all of `costs` at δ, if none was chosen by looking at another's output.

    Each pure part, and each response, is priced as the worst mechanism with its ε. The chances of failure come off
    δ, and the rest is composed at what remains. Which side of a release a row falls on is drawn without looking
    at any row, so the worst choice of sides is a bound.

    Args:
        near: The ε of the largest, roughly. It sets the grid, on which rounding goes against us.
    """
    choices = [list(combinations_with_replacement(cost.sides, count)) for cost, count in Counter(costs).items()]
    if math.prod(map(len, choices)) > MOST_WAYS:  # a row that met both sides of each would be no better off
        return _in_sequence([side for cost in costs for side in cost.sides], delta, near)
    return max(_in_sequence([side for sides in way for side in sides], delta, near) for way in product(*choices))


def _in_sequence(costs: Sequence[Cost], delta: float, near: float) -> float:
    delta -= math.fsum(cost.failure_delta for cost in costs)
    if delta < 0:
        return math.inf
    pure = Counter(cost.pure_epsilon for cost in costs if cost.pure_epsilon)
    pure.update(each for cost in costs for _, each in cost.responses)
    mu = math.sqrt(sum(cost.mu_squared for cost in costs))
    runs = [cost.descent for cost in costs if cost.descent]

    bound = math.fsum(pure.elements())
    if mu or runs:
        events = [*([GaussianDpEvent(1 / mu)] if mu else []), *(run.event() for run in runs)]
        bound += float(accounting.rdp_accountant(ComposedDpEvent(events)).get_epsilon(delta)) if delta else math.inf
    too_little_noise = any(run.noise_multiplier < SMALLEST_PLD_NOISE for run in runs)
    if delta < accounting.SMALLEST_PLD_DELTA or bound > LARGEST_PLD_EPSILON or too_little_noise:
        return bound

    grid = {"value_discretization_interval": accounting.PLD_GRID * near}
    whole = distributions.from_gaussian_mechanism(1 / mu, **grid) if mu else distributions.identity(**grid)
    for each, count in pure.items():
        worst = distributions.from_privacy_parameters(common.DifferentialPrivacyParameters(each, 0), **grid)
        whole = whole.compose(worst.self_compose(count))
    for run, count in Counter(runs).items():
        step = distributions.from_gaussian_mechanism(run.noise_multiplier, sampling_prob=run.rate, **grid)
        whole = whole.compose(step.self_compose(count * run.steps))
    return min(bound, float(whole.get_epsilon_for_delta(delta)))
