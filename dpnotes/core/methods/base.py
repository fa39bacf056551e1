"""What every method shares: a scikit-learn estimator that carries its guarantee."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, column_or_1d, validate_data

from dpnotes.checks import checked_delta, checked_epsilon
from dpnotes.core.methods.encoding import Encoding
from dpnotes.core.methods.inputs import (
    accuracy_of,
    as_pandas,
    blank_mask,
    classes_like,
    encoded_labels,
    frame_as_matrix,
    given_schema,
    label_numbers,
    warn_of_mismatches,
)
from dpnotes.core.methods.models import Model
from dpnotes.core.privacy.accounting import gaussian_multiplier
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.cost import Cost
from dpnotes.core.privacy.guarantee import DECLARED, NOT_PRIVATE, SOUND, Guarantee, default_delta
from dpnotes.core.privacy.mechanisms import NO_NOISE, Mechanism
from dpnotes.core.privacy.noise import Noise, noise_source
from dpnotes.core.schema import AllRows, Array, Outcome, Schema, bounds_of, range_of
from dpnotes.core.tasks import CLASSIFICATION, REGRESSION
from dpnotes.messages import InputError
from dpnotes.plugins import check_extra


@dataclass(frozen=True)
class Task:
    """Everything that is public about a fit. A method's settings may depend on this and on nothing else.

    Attributes:
        blanks: How many of the rows are taken to be blank. Only a release pays to estimate that.
        usable_error: The standard error of `usable`, in a release. There `rows` comes from a noisy count too.
        prefers_gaussian: Whether the noise should be Gaussian if it can, so as to compose with other Gaussian noise.
        is_scorecard: Whether `s2-gam` should make its curves short enough to read, as it does in a release.
        monotone: For `s2-gam`, "up" or "down" by the name of a column of numbers.
        positive: The position of the class whose probability those directions are for.
    """

    schema: Schema
    rows: int
    epsilon: float
    delta: float
    blanks: float = 0
    usable_error: float = 0.0
    prefers_gaussian: bool = False
    is_scorecard: bool = False
    monotone: Mapping[str, str] = field(default_factory=dict)
    positive: int = 1

    @property
    def usable(self) -> float:
        """What to divide a sum over the rows by."""
        return self.rows - self.blanks

    @property
    def classes(self) -> int:
        return len(self.schema.classes)

    @cached_property
    def encoding(self) -> Encoding:
        return Encoding(self.schema)

    @cached_property
    def plain_encoding(self) -> Encoding:
        return Encoding(self.schema, plain=True)

    @property
    def private(self) -> bool:
        return math.isfinite(self.epsilon)

    def mechanism(self, l1_over_l2: float, share: float = 1.0) -> Mechanism:
        """Laplace noise for ε or Gaussian noise for (ε, δ): whichever adds less to the main query.

        Args:
            l1_over_l2: That query's L1 sensitivity over its L2 sensitivity.
            share: Its share of the budget.
        """
        if not self.private:
            return NO_NOISE
        laplace, gaussian = Mechanism(1, 1 / self.epsilon), Mechanism(2, gaussian_multiplier(self.epsilon, self.delta))
        is_smaller = laplace.part(share).deviation(l1_over_l2) <= gaussian.part(share).deviation(1)
        return laplace if is_smaller and not self.prefers_gaussian else gaussian

    def guarantee(self, **stated: Any) -> Guarantee:
        """The guarantee that was asked for, except where `stated` says otherwise."""
        asked: dict[str, Any] = {
            "epsilon": self.epsilon,
            "delta": self.delta,
            "stated_epsilon": self.epsilon,
            "standing": SOUND,
        }
        return Guarantee(**asked | stated)


@dataclass(kw_only=True, repr=False, eq=False)
class PrivateEstimator(BaseEstimator):
    """A model trained under differential privacy.

    Args:
        epsilon: The budget, above 0. `inf` gives the same model without privacy.
        delta: From 0 up to 1. None means min(1e-5, 0.1 / rows).
        schema: The public bounds, categories and classes: a `Schema`, a draft, or a schema file's path.
            "from-data" reads them off a numeric training matrix. The guarantee lists as not covered whatever
            came from the rows.
        random_state: None draws fresh system randomness, as a release must. A seed or a NumPy generator makes
            the fit repeatable, and so useless against anyone who knows the seed.

    Attributes:
        guarantee_: What the fitted model promises.
        model_: What predicts.
    """

    # The audit design that suits the method, and as many fits as take under a minute on one core.
    audit_plan = ("outlier", 3000)
    extra: ClassVar[str | None] = None
    solves: ClassVar[str]  # the `task` of the schemas that it takes

    epsilon: float = 1.0
    delta: float | None = None
    schema: Any = None
    random_state: Any = None
    # Set before a fit, by a study or a release, for a method that `uses_all_rows`.
    all_rows: AllRows | None = field(default=None, init=False)

    def needed_extra(self) -> str | None:
        """Which of `plugins.EXTRAS` a fit needs, if any."""
        return self.extra

    def train(self, task: Task, X: Array, y: Array, noise: Noise) -> Model:
        """Fit on the rows that are not blank, of which there may be fewer than `task.rows`."""
        raise NotImplementedError

    def promise(self, task: Task) -> Guarantee:
        """The method's own part of the guarantee, for a finite ε."""
        raise NotImplementedError

    def guarantee(self, task: Task, noise: Noise) -> Guarantee:
        own = (
            self.promise(task)
            if task.private
            else task.guarantee(delta=0.0, standing=NOT_PRIVATE, accountant="no noise")
        )
        if own.standing == SOUND and not type(self).__module__.startswith("dpnotes."):
            own = replace(own, standing=DECLARED)  # a subclass of ours may have changed anything
        schema = task.schema
        read_off = (f"{', '.join(schema.from_data)}, which came from the private rows",) if schema.from_data else ()
        gaps = (*own.not_covered, *read_off, *(noise.not_covered if task.private else ()))
        return replace(own, unit=schema.unit, schema_source=schema.source, not_covered=gaps)

    def fit(self, X: Any, y: Any, blank: Any = None) -> Self:
        """Train on a DataFrame, or on a matrix of numbers and category codes in the schema's order.

        Args:
            blank: A mask of booleans, not weights: the rows to treat as blank. They count towards the number of
                rows and add nothing else, so a mask makes a true neighbour of a table.
                Methods that wrap another library's estimator can only leave such rows out.
        """
        for name in ("model_", "guarantee_"):  # if this fit fails, an earlier one must not pass for it
            self.__dict__.pop(name, None)
        if extra := self.needed_extra():
            check_extra(extra, type(self).__name__)
        epsilon = checked_epsilon(self.epsilon)
        self._schema, self._schema_file = given_schema(self.schema)
        X, y = self._matrix(X, reset=True), plain_labels(y)
        check_consistent_length(X, y, blank)
        schema = self._schema or bounds_of(X, self._outcome_of(y))
        if schema.task != self.solves:
            raise InputError(
                f"This estimator is for {self.solves}, and its schema for {schema.task}. "
                "Give the schema to `make_method`, which picks the estimator that suits it."
            )
        task = Task(schema, len(X), epsilon, default_delta(len(X)) if self.delta is None else checked_delta(self.delta))
        if blank is not None:
            present = ~blank_mask(blank)
            X, y = X[present], y[present]
        labels = self._labels_to_fit(y, schema)
        warn_of_mismatches(X, schema)
        noise = noise_source(self.random_state)
        self.guarantee_, self.model_ = self.guarantee(task, noise), self.train(task, X, labels, noise)
        return self

    def encoded(self, X: Any, y: Any) -> tuple[Array, Array]:
        """Labelled rows as the fitted `model_` takes them, which is as a `Dataset` holds them."""
        check_consistent_length(X, y)
        return self._matrix(X, reset=False), encoded_labels(plain_labels(y), self.model_.schema)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def _labels_to_fit(self, y: Array, schema: Schema) -> Array:
        return encoded_labels(y, schema)

    def _outcome_of(self, y: Array) -> Outcome:
        """For a schema that is read off the rows."""
        raise NotImplementedError

    def _asked_about(self, X: Any) -> Array:
        check_is_fitted(self)
        X = self._matrix(X, reset=False)
        warn_of_mismatches(X, self.model_.schema)
        return X

    def _matrix(self, X: Any, *, reset: bool) -> Array:
        schema, is_frame = self._schema, isinstance(X := as_pandas(X), pd.DataFrame)
        allowed: dict[str, Any] = {"dtype": [np.float64, np.float32], "ensure_all_finite": "allow-nan"}
        if schema is None:
            if is_frame and len(text := X.select_dtypes(["str", "category"]).columns):
                raise InputError(f"Column {text[0]!r} holds categories, which need a `schema` that lists them.")
            return validate_data(self, X, reset=reset, **allowed)
        if is_frame:
            X = frame_as_matrix(X, self._schema_file or schema)
        try:
            X = check_array(X, **allowed)
        except ValueError as error:
            if "convert string" not in str(error):
                raise
            raise InputError(
                "An array must hold numbers and category codes, and this one holds text. Name its columns, with "
                "pandas.DataFrame(array, columns=NAMES). For SHAP, do that in the function that you give it."
            ) from None
        if X.shape[1] != len(schema.columns):
            raise InputError(f"The schema has {len(schema.columns)} columns, but X has {X.shape[1]}.")
        if reset:
            self.n_features_in_ = X.shape[1]
            if is_frame:
                self.feature_names_in_ = np.array(schema.names, dtype=object)
            elif hasattr(self, "feature_names_in_"):
                del self.feature_names_in_
        return X

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.non_deterministic = self.random_state is None
        return tags


class PrivateClassifier(ClassifierMixin, PrivateEstimator):
    """`train` gets each label as its position among the schema's classes."""

    solves = CLASSIFICATION

    def _labels_to_fit(self, y: Array, schema: Schema) -> Array:
        classes = classes_like(y, schema)
        # scikit-learn expects sorted classes, and a schema may list them in any order.
        self._class_order = np.argsort(classes)
        self.classes_ = classes[self._class_order]
        return super()._labels_to_fit(y, schema)

    def predict_log_proba(self, X: Any) -> Array:
        X = self._asked_about(X)
        return self.model_.log_proba(X)[:, self._class_order]

    def predict_proba(self, X: Any) -> Array:
        return np.exp(self.predict_log_proba(X))

    def predict(self, X: Any) -> Array:
        best = self.predict_log_proba(X).argmax(axis=1)
        return self.classes_[best]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Accuracy."""
        return accuracy_of(y, self.predict(X), self.model_.schema, sample_weight)

    def _outcome_of(self, y: Array) -> Outcome:
        check_classification_targets(y)
        return tuple(np.unique(y).tolist())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        return tags


class PrivateRegressor(RegressorMixin, PrivateEstimator):
    """`train` gets each label as a finite number, which may lie outside the outcome's bounds."""

    solves = REGRESSION

    def predict(self, X: Any) -> Array:
        X = self._asked_about(X)
        return self.model_.numbers(X)

    def _outcome_of(self, y: Array) -> Outcome:
        return range_of("label", label_numbers(y))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True
        return tags


class BudgetedEstimator(PrivateEstimator):
    """A subclass gives `learn`, and a `mechanism` or `plan`.

    Its guarantee follows from the plan, and `learn` is held to it.
    """

    def mechanism(self, task: Task) -> Mechanism:
        """All of the noise, which `learn` divides among its queries."""
        raise NotImplementedError

    def plan(self, task: Task) -> Cost:
        """The most that `learn` will spend, for a finite ε. Override it if that is not one `mechanism`."""
        return Cost.of(self.mechanism(task))

    def learn(self, task: Task, X: Array, y: Array, budget: Budget) -> Model:
        """Fit on the rows that are not blank. Divide by `task.usable`, never by their exact number."""
        raise NotImplementedError

    def pricing(self, task: Task) -> str:
        """How the plan is priced, in words."""
        if self.plan(task).is_pure:
            return "Laplace noise, plain composition"
        return "Gaussian noise, composed and priced exactly (dp_accounting)"

    def train(self, task: Task, X: Array, y: Array, noise: Noise) -> Model:
        budget = Budget(self.plan(task) if task.private else Cost(), task.epsilon, task.delta, noise)
        model = self.learn(task, X, y, budget)
        budget.settle()
        return model

    def promise(self, task: Task) -> Guarantee:
        plan = self.plan(task)
        delta = 0.0 if plan.is_pure else task.delta
        return task.guarantee(delta=delta, accountant=self.pricing(task), curve=plan.curve(task.epsilon))


class BudgetedClassifier(PrivateClassifier, BudgetedEstimator):
    """A sound method that predicts classes."""


class BudgetedRegressor(PrivateRegressor, BudgetedEstimator):
    """A sound method that predicts a number."""


def plain_labels(y: Any) -> Array:
    """scikit-learn would turn pandas' nullable booleans and integers into floats."""
    if isinstance(getattr(y, "dtype", None), pd.api.extensions.ExtensionDtype):
        y = pd.Series(y.tolist()).to_numpy()
    return column_or_1d(y, warn=True)
