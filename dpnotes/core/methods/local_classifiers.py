"""`s1-nb`, `s1-nn` and `s1-lr`: classifiers that learn from noisy reports, allowing for the noise that is in them."""

import math

import numpy as np

from dpnotes.core.methods.base import BudgetedClassifier, Task
from dpnotes.core.methods.models import Model
from dpnotes.core.methods.naive_bayes import ClassStatistics, class_indicator, class_statistics, denoised_means
from dpnotes.core.methods.networks import LOGISTIC, NETWORK, fit_ordinary
from dpnotes.core.methods.reports import OnReports, Reports, collect_reports
from dpnotes.core.methods.shrinkage import class_variances, towards_mean
from dpnotes.core.methods.synthesis.synthesiser import draw_from
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.local import TYPICAL_VARIANCE, truth_rate
from dpnotes.core.privacy.mechanisms import NO_NOISE
from dpnotes.core.schema import Array, Numeric

# These constants were tuned for accuracy on Adult, Jester and the synthetic data. They act on reports that are
# already private, so cannot affect the guarantee.
# A class's share is kept above this many of its standard errors. That floor is at least LEAST_CLASS_ROWS rows, and
# at most LARGEST_SHARE_FLOOR of an even share.
SHARE_FLOOR_ERRORS, LEAST_CLASS_ROWS, LARGEST_SHARE_FLOOR = 0.5, 0.1, 0.5
# Under this much noise it is better to expect too small a difference between classes than too large a one.
EFFECT_SCALE = 0.5
# At least this share of a number's variance is taken to lie within classes.
LEAST_WITHIN_SHARE = 0.02
# Not tuned: these only keep a count and a variance from being zero.
LEAST_REPORTS, LEAST_VARIANCE = 0.01, 1e-8

# Several draws of each row keep a learner from fitting the chance in any one.
DRAWN_CELLS, MOST_COPIES = 10_000_000, 10


class ClassReports(Reports):
    """Reports whose labels are classes.

    Nobody can tell which reports came from blank rows. Their law is known, though, so what they are expected
    to add to each sum is taken out, and the chance in it counts as further noise.
    """

    def __init__(self, task: Task, X: Array, y: Array, budget: Budget) -> None:
        """The true rows go to `collect_reports`, and nowhere else."""
        super().__init__(task, *collect_reports(task, X, y, budget))
        self.classes, self.blanks, self.usable = task.classes, task.blanks, max(1, task.usable)
        self.label_truth = truth_rate(self.plan.label_epsilon, self.classes)

    def _priors(self) -> Array:
        rows, chance, even = self.usable, (1 - self.label_truth) / self.classes, 1 / self.classes
        shares = (np.bincount(self.labels, minlength=self.classes) - even * self.blanks) / rows
        variance = chance * (1 - chance) + even * (1 - even) * self.blanks / rows
        error = np.sqrt(variance / rows) / self.label_truth
        priors = towards_mean((shares - chance) / self.label_truth, error**2)
        floor = np.clip(SHARE_FLOOR_ERRORS * error, LEAST_CLASS_ROWS / rows, LARGEST_SHARE_FLOOR / self.classes)
        priors = np.maximum(priors, floor)
        return priors / priors.sum()

    def class_statistics(self) -> ClassStatistics:
        """Moments with the noise's bias taken out, then shrunk as far as its variance calls for."""
        numeric, priors = self.encoding.numeric, self._priors()
        by_class = class_indicator(self.labels, self.classes)
        # How many reports of each input, under each label, are expected to be a blank's.
        blanks = self.blanks * self.plan.reported / len(self.encoding.blocks) / self.classes
        class_counts = np.maximum(by_class @ self.seen - blanks, 0)
        class_sums = by_class @ self.inputs - blanks * self.blank_mean
        counts, sizes = np.maximum(class_counts.sum(axis=0), 1), np.maximum(class_counts, LEAST_REPORTS)
        reported_mean = class_sums.sum(axis=0) / counts
        squares = self.seen[:, numeric] * (self.inputs[:, numeric] - reported_mean[numeric]) ** 2
        blank_square = (self.blank_mean - reported_mean) ** 2
        blank_square += np.where(numeric, self.noise_variance, self.blank_mean * (1 - self.blank_mean))
        spread = squares.sum(axis=0) - self.classes * blanks * blank_square[numeric]
        spread /= np.maximum(counts[numeric] - 1, 1)

        # Half a row each way is Jeffreys' prior for a rate.
        rate = np.clip((class_sums.sum(axis=0) + 0.5) / (counts + 1), self.chance, self.chance + self.truth)
        variance = rate * (1 - rate) / self.truth**2
        variance[numeric] = np.maximum(spread, self.noise_variance)
        pooled, pooled_variance = (reported_mean - self.chance) / self.truth, variance / counts
        blank_noise = blanks * blank_square / self.truth**2 / variance  # as so many more reports' worth of variance
        pooled_variance *= 1 + self.classes * blank_noise / counts
        for group in (numeric, ~numeric):
            pooled[group] = towards_mean(pooled[group], pooled_variance[group])

        # Rows reported as a class are mixed with random others, which dilutes its effect by this much.
        dilution = (1 + (1 - self.label_truth) / (self.classes * self.label_truth * priors))[:, None]
        effects = dilution * (class_sums - class_counts * reported_mean) / sizes / self.truth
        effect_variance = dilution**2 * variance / sizes * (1 - class_counts / (counts + 1))
        effect_variance *= 1 + blank_noise / sizes
        # A Gaussian's square has variance 2 σ⁴, and Laplace noise's heavier tails add 3 σ⁴ of its own.
        square_variance = 2 * variance[numeric] ** 2 + 3 * self.noise_variance**2
        error = square_variance / counts[numeric] * (1 + self.classes * blanks / counts[numeric])
        total = towards_mean(spread - self.noise_variance, error)
        total += (TYPICAL_VARIANCE - total) * error / (error + len(error) * TYPICAL_VARIANCE**2)
        total = np.maximum(total, np.minimum(np.sqrt(error), TYPICAL_VARIANCE)) + LEAST_VARIANCE
        # A large class makes up most of the pool, so cannot lie far from it.
        effect_scale = EFFECT_SCALE * ((1 - priors[:, None]) / (1 - 1 / self.classes)) ** 2
        means = denoised_means(self.encoding, pooled, pooled_variance, effects, effect_variance, total, effect_scale)

        offsets = means[:, numeric] - priors @ means[:, numeric]
        between = priors @ offsets**2
        within = np.maximum(total - between, LEAST_WITHIN_SHARE * total + np.minimum(np.sqrt(error), total / 2))
        class_squares = by_class @ squares - blanks * blank_square[numeric]
        raw = dilution * (class_squares - class_counts[:, numeric] * spread) / sizes[:, numeric]
        raw = raw - (offsets**2 - between)
        raw_variance = dilution**2 * square_variance / sizes[:, numeric]
        raw_variance *= 1 + blanks / sizes[:, numeric]
        variances = class_variances(within, raw, raw_variance, effect_scale * within**2)
        return ClassStatistics(self.encoding, priors, means, variances)

    def _label_posterior(self, fitted: ClassStatistics) -> Array:
        """Rows x classes of unnormalised log-probabilities, given everything that the row reported.

        Where some rows are blank, a last class stands for them.
        """
        numeric, bits = self.encoding.numeric, self.encoding.bits
        rates, variances = self.truth * fitted.means + self.chance, fitted.variances + self.noise_variance
        told = self.labels[:, None] == np.arange(self.classes)
        priors = fitted.priors * (self.label_truth * told + (1 - self.label_truth) / self.classes)
        if self.blanks:
            # The flag for a missing number is never reported, so must favour no class.
            rates = np.vstack([rates, np.where(self.is_reported, self.blank_mean, rates.mean(axis=0))])
            variances = np.vstack([variances, np.full(variances.shape[1], self.noise_variance)])
            priors = np.column_stack([priors, np.full(len(told), self.blanks / self.usable / self.classes)])
        numbers, means = self.inputs[:, numeric], rates[:, numeric]
        return (
            np.log(priors)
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
        is_usable = y < self.classes
        y = y[is_usable]
        X = np.empty((len(y), len(self.encoding.blocks)), order="F")
        variances = iter(fitted.variances.T)
        for position, column, block in self.encoding:
            cells = np.tile(self.cells[:, position], copies)[is_usable]
            if isinstance(column, Numeric):
                mean, variance = fitted.means[y, block.start], next(variances)[y]
                report_weight = ~np.isnan(cells) * variance / (variance + self.noise_variance)
                centre = mean + report_weight * (np.nan_to_num(cells) - mean)
                drawn = rng.normal(centre, np.sqrt((1 - report_weight) * variance))
                X[:, position] = column.lower + (drawn + 1) / 2 * column.width
            else:
                rates = fitted.means[:, block]
                rates = np.column_stack([1 - rates, rates]) if column.levels == 2 else rates
                honest = ~np.isnan(cells) * self.truth[block.start] * rates[y, np.nan_to_num(cells).astype(int)]
                is_kept = rng.random(len(y)) * (honest + self.chance[block.start]) < honest
                X[:, position] = np.where(is_kept, cells, draw_from(rates[y], rng))
        return X, y


class S1NaiveBayes(BudgetedClassifier, OnReports):
    """Naive Bayes from noisy reports, under local privacy.

    `collect_reports` is the only step that sees a row. Each person reports their label by randomised response, and some
    of their cells, chosen without looking at the row: a category by randomised response, and a number, scaled to [-1,
    1], with Laplace or Gaussian noise. A blank reports uniform answers, and 0 plus the same noise, so a number's
    sensitivity is 1. `ReportPlan` divides (ε, δ) among those. `ClassReports` then takes the known bias out of each
    class's means and variances, which is post-processing.
    """

    audit_plan = ("lone-row", 9000)

    def learn(self, task: Task, X: Array, y: Array, budget: Budget) -> Model:
        if not task.private:
            return class_statistics(task, X, y, NO_NOISE, budget).model()
        return ClassReports(task, X, y, budget).class_statistics().model()


class S1Network(S1NaiveBayes):
    """The network of `S2Network`, trained without noise on rows drawn from the reports' posterior.

    The reports, and so the guarantee, are those of `S1NaiveBayes`. Drawing rows and training on them read only the
    reports.
    """

    extra = "tensorflow"
    hidden = NETWORK
    audit_plan = ("lone-row", 1500)

    def learn(self, task: Task, X: Array, y: Array, budget: Budget) -> Model:
        if task.private:
            copies = min(MOST_COPIES, math.ceil(DRAWN_CELLS / (task.rows * len(task.schema.columns))))
            X, y = ClassReports(task, X, y, budget).plausible_rows(copies, budget.rng)
        return fit_ordinary(task, X, y, budget.rng, self.hidden)


class S1LogisticRegression(S1Network):
    """Logistic regression, trained as `S1Network` is."""

    hidden = LOGISTIC
    audit_plan = ("lone-row", 2400)
