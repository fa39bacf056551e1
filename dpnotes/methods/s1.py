"""Stage 1: each row is randomised by itself, and an ordinary model learns from the reports."""

import math

from dpnotes.data.schema import Array
from dpnotes.methods import dense
from dpnotes.methods.base import PrivateClassifier, Task
from dpnotes.methods.denoising import ReportReader
from dpnotes.methods.models import Model
from dpnotes.methods.reports import collect_reports, plan_for
from dpnotes.methods.s3_naive_bayes import class_statistics
from dpnotes.privacy.guarantee import LOCAL, Guarantee
from dpnotes.privacy.noise import Noise

# Several draws of each row keep a learner from fitting the chance in any one.
DRAWN_CELLS, MOST_COPIES = 10_000_000, 10


class S1NaiveBayes(PrivateClassifier):
    """Naive Bayes from noisy reports. `ReportPlan` derives their sensitivity."""

    def train(self, task: Task, X: Array, y: Array, noise: Noise) -> Model:
        if not task.private:
            return class_statistics(task, X, y, noise).model()
        return ReportReader(task.schema, collect_reports(task, X, y, noise)).class_statistics().model()

    def promise(self, task: Task) -> Guarantee:
        plan = plan_for(task)
        cells = "Laplace noise or randomised response, plain composition"
        if plan.numeric.norm == 2:
            cells = "Gaussian noise or randomised response, priced by dp_accounting"
        return task.guarantee(
            delta=plan.numeric.delta_spent(task.delta),
            trust=LOCAL,
            accountant=f"randomised response on the label at ε = {plan.label_epsilon:.3g}; the rest on "
            f"{plan.reported} of {len(task.schema.columns)} cells a row, chosen at random: {cells}",
        )


class S1Network(S1NaiveBayes):
    """The network of `S2Network`, trained without noise on rows drawn from the reports' posterior."""

    hidden = dense.NETWORK

    def train(self, task: Task, X: Array, y: Array, noise: Noise) -> Model:
        if task.private:
            copies = min(MOST_COPIES, math.ceil(DRAWN_CELLS / (task.rows * len(task.schema.columns))))
            X, y = ReportReader(task.schema, collect_reports(task, X, y, noise)).plausible_rows(copies, noise.rng)
        return dense.fit_ordinary(task, X, y, noise, self.hidden)


class S1LogisticRegression(S1Network):
    """Logistic regression, trained as `S1Network` is."""

    hidden = dense.LOGISTIC
