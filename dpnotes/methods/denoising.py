"""Learning from noisy reports, allowing for the noise that is known to be there. None of it costs privacy."""

import numpy as np

from dpnotes.data.schema import Array, Categorical, Numeric, Schema
from dpnotes.methods.encoding import Encoding
from dpnotes.methods.naive_bayes import ClassStatistics, class_indicator, denoised_means
from dpnotes.methods.reports import Reports
from dpnotes.methods.shrinkage import class_effects, towards_mean
from dpnotes.privacy.local import TYPICAL_VARIANCE, truth_rate


class ReportReader:
    """Reports as model inputs, beside the known distortion of each input.

    Attributes:
        inputs: Rows x inputs, 0 where unreported.
        seen: Rows x inputs, 1 where reported.
        truth, chance: An input that is 0 or 1, with probability p, is reported as 1 with probability
            truth x p + chance. For numbers they are 1 and 0.
    """

    def __init__(self, schema: Schema, reports: Reports) -> None:
        self.encoding, self.reports = Encoding(schema), reports
        width, plan = self.encoding.width, reports.plan
        self.classes = len(schema.classes)
        self.label_truth = truth_rate(plan.label_epsilon, self.classes)
        self.noise_variance = plan.numeric.deviation(1) ** 2
        self.truth, self.chance = np.ones(width), np.zeros(width)
        self.inputs, self.seen = (np.zeros((len(reports.labels), width), order="F") for _ in range(2))
        for position, column, block in self.encoding:
            rows = ~np.isnan(reports.cells[:, position])
            self.seen[:, block] = rows[:, None]
            if isinstance(column, Categorical):
                self.inputs[rows, block] = self.encoding.column(position, reports.cells[rows, position])
                self.truth[block] = truth_rate(plan.cell_epsilon, column.levels)
                self.chance[block] = (1 - self.truth[block]) / column.levels
            else:
                self.inputs[rows, block.start] = reports.cells[rows, position]

    def _priors(self) -> Array:
        rows, chance = len(self.reports.labels), (1 - self.label_truth) / self.classes
        shares = np.bincount(self.reports.labels, minlength=self.classes) / rows
        error = np.sqrt(chance * (1 - chance) / rows) / self.label_truth
        priors = towards_mean((shares - chance) / self.label_truth, error**2)
        priors = np.maximum(priors, np.clip(0.5 * error, 0.1 / rows, 0.5 / self.classes))
        return priors / priors.sum()

    def class_statistics(self) -> ClassStatistics:
        """Moments with the noise's bias taken out, then shrunk as far as its variance calls for."""
        numeric, priors = self.encoding.numeric, self._priors()
        by_class = class_indicator(self.reports.labels, self.classes)
        class_counts, class_sums = by_class @ self.seen, by_class @ self.inputs
        counts, sizes = np.maximum(class_counts.sum(axis=0), 1), np.maximum(class_counts, 0.01)
        reported_mean = class_sums.sum(axis=0) / counts
        squares = self.seen[:, numeric] * (self.inputs[:, numeric] - reported_mean[numeric]) ** 2
        spread = squares.sum(axis=0) / np.maximum(counts[numeric] - 1, 1)

        rate = np.clip((class_sums.sum(axis=0) + 0.5) / (counts + 1), self.chance, self.chance + self.truth)
        variance = rate * (1 - rate) / self.truth**2
        variance[numeric] = np.maximum(spread, self.noise_variance)
        pooled, pooled_variance = (reported_mean - self.chance) / self.truth, variance / counts
        for group in (numeric, ~numeric):
            pooled[group] = towards_mean(pooled[group], pooled_variance[group])

        # Rows reported as a class are mixed with random others, which dilutes its effect by this much.
        dilution = (1 + (1 - self.label_truth) / (self.classes * self.label_truth * priors))[:, None]
        effects = dilution * (class_sums - class_counts * reported_mean) / sizes / self.truth
        effect_variance = dilution**2 * variance / sizes * (1 - class_counts / (counts + 1))
        square_variance = 2 * variance[numeric] ** 2 + 3 * self.noise_variance**2
        error = square_variance / counts[numeric]
        total = towards_mean(spread - self.noise_variance, error)
        total += (TYPICAL_VARIANCE - total) * error / (error + len(error) * TYPICAL_VARIANCE**2)
        total = np.maximum(total, np.minimum(np.sqrt(error), TYPICAL_VARIANCE)) + 1e-8
        # A large class makes up most of the pool, so cannot lie far from it. Under this much noise, err low.
        room = 0.5 * ((1 - priors[:, None]) / (1 - 1 / self.classes)) ** 2
        means = denoised_means(self.encoding, pooled, pooled_variance, effects, effect_variance, total, room)

        offsets = means[:, numeric] - priors @ means[:, numeric]
        between = priors @ offsets**2
        within = np.maximum(total - between, 0.02 * total + np.minimum(np.sqrt(error), total / 2))
        raw = dilution * (by_class @ squares - class_counts[:, numeric] * spread) / sizes[:, numeric] - (
            offsets**2 - between
        )
        effects, doubt = class_effects(raw, dilution**2 * square_variance / sizes[:, numeric], room * within**2)
        return ClassStatistics(
            self.encoding, priors, means, np.maximum(within + effects, np.sqrt(doubt) + 0.1 * within)
        )

    def _label_posterior(self, fitted: ClassStatistics) -> Array:
        """Rows x classes of unnormalised log-probabilities, given everything that the row reported."""
        numeric, bits = self.encoding.numeric, self.encoding.bits
        rates = self.truth * fitted.means + self.chance
        variances, means = fitted.variances + self.noise_variance, fitted.means[:, numeric]
        numbers = self.inputs[:, numeric]
        told = self.reports.labels[:, None] == np.arange(self.classes)
        return (
            np.log(fitted.priors * (self.label_truth * told + (1 - self.label_truth) / self.classes))
            + self.inputs[:, ~numeric] @ np.log(rates[:, ~numeric]).T
            + (self.seen[:, bits] - self.inputs[:, bits]) @ np.log1p(-rates[:, bits]).T
            + numbers @ (means / variances).T
            - 0.5 * numbers**2 @ (1 / variances).T
            - 0.5 * self.seen[:, numeric] @ (means**2 / variances + np.log(variances)).T
        )

    def plausible_rows(self, copies: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Clean rows drawn from their posterior, given each report and the Naive Bayes fit to all of them.

        With little noise they are the rows themselves. With much, they are draws from that fit.
        """
        fitted = self.class_statistics()
        posterior = np.tile(self._label_posterior(fitted), (copies, 1))
        y = (posterior + rng.gumbel(size=posterior.shape)).argmax(axis=1)
        X = np.empty((len(y), len(self.encoding.blocks)), order="F")
        variances = iter(fitted.variances.T)
        for position, column, block in self.encoding:
            cells = np.tile(self.reports.cells[:, position], copies)
            if isinstance(column, Numeric):
                mean, variance = fitted.means[y, block.start], next(variances)[y]
                trust = ~np.isnan(cells) * variance / (variance + self.noise_variance)
                drawn = rng.normal(mean + trust * (np.nan_to_num(cells) - mean), np.sqrt((1 - trust) * variance))
                X[:, position] = column.lower + (drawn + 1) / 2 * (column.upper - column.lower)
            else:
                rates = fitted.means[:, block]
                rates = np.column_stack([1 - rates, rates]) if column.levels == 2 else rates
                honest = ~np.isnan(cells) * self.truth[block.start] * rates[y, np.nan_to_num(cells).astype(int)]
                is_kept = rng.random(len(y)) * (honest + self.chance[block.start]) < honest
                X[:, position] = np.where(is_kept, cells, draw_levels(rates, y, rng))
        return X, y


def draw_levels(rates: Array, y: Array, rng: np.random.Generator) -> Array:
    """A level for each row, from its class's line of `rates`."""
    return (rng.random((len(y), 1)) >= rates.cumsum(axis=1)[:, :-1][y]).sum(axis=1)
