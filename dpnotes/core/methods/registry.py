"""Every method, by name. A new one is a file in this folder and a line in `METHODS`."""

import inspect
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from dpnotes.core.tasks import CLASSIFICATION, REGRESSION, TASKS
from dpnotes.messages import InputError, unknown_name
from dpnotes.plugins import check_extra, has_extra, imported, is_import_name, source_fingerprint

if TYPE_CHECKING:
    from dpnotes.core.methods.base import PrivateEstimator
    from dpnotes.core.methods.models import ArrayModel
    from dpnotes.core.privacy.noise import Noise

OWN = "own"
_OWN_WRAPPERS = ("declared:Declared", "declared:DeclaredRegressor")


class Words(NamedTuple):
    """A part of a method's name, and a sentence, for a reader who knows no machine learning."""

    name: str
    sentence: str


POINTS = Words("a points model", "Each column adds points to a total, so a person can read how it decides.")
DECISION_TREES = Words("decision trees", "The model combines many short series of yes-or-no questions about a row.")
NAIVE_BAYES = Words("a Naive Bayes model", "The model weighs each column's evidence separately.")
LINEAR = Words("a linear model", "The model is a weighted sum of the columns.")
NETWORK = Words("a neural network", "The model is flexible, but hard for a person to inspect.")
_ANY_MODEL = Words("a model", "")
_STAGES = {
    "S1": Words(
        "learnt from noisy data",
        "Random noise is added to the data first, and the model learns only from that noisy stand-in.",
    ),
    "S2": Words(
        "trained with noise",
        "It learns in many small steps, with random noise added at each, so that no single row can steer it far.",
    ),
    "S3": Words(
        "with noise added",
        "It is worked out from the true rows, and random noise is added to the result before anyone sees it.",
    ),
}


@dataclass(frozen=True)
class Method:
    """A factory of estimators.

    Attributes:
        factory: For ours, `file:Class` within this folder. For a user's, a function, class or estimator.
        group: "paper", "sound", "library" or "own".
        non_private: A name for the model that the method gives without privacy. A study fits it once for all
            the methods that share the name.
        colour: Its colour in every chart. Without one, it takes a spare.
        model: Its kind of model, in plain words.
        revision: Raise it when the classifier's results change, and its stored trials rerun.
        regressor: As `factory`, for a number. Without one, the method predicts only classes.
        regressor_revision: As `revision`, for the regressor's results.
        is_local: Whether each row, and each blank, sends a report of its own. It then needs a public number of them.
        uses_all_rows: Whether its estimator learns from its `all_rows`, where others have one row of each person.
    """

    name: str
    factory: Any
    group: str
    stage: str
    non_private: str
    colour: str = ""
    summary: str = ""
    model: Words = _ANY_MODEL
    revision: int = 1
    regressor: str = ""
    regressor_revision: int = 1
    is_local: bool = False
    uses_all_rows: bool = False

    @property
    def _classes(self) -> dict[str, str]:
        """Its estimator for each task that it can do, as `file:Class`. A user's own is taken to do either."""
        by_task = dict(zip(TASKS, _OWN_WRAPPERS if self.group == OWN else (self.factory, self.regressor), strict=True))
        return {task: name for task, name in by_task.items() if name}

    @property
    def tasks(self) -> tuple[str, ...]:
        return tuple(self._classes)

    def estimator_class(self, task: str | None = None) -> "type[PrivateEstimator]":
        """For `task`, or else its first. It is imported only now, so that listing methods loads no library."""
        task = task or self.tasks[0]
        if task not in self.tasks:
            able = ", ".join(name for name, method in METHODS.items() if task in method.tasks)
            raise InputError(f"{self.name} cannot do {task}. These can: {able}.")
        return imported(f"dpnotes.core.methods.{self._classes[task]}")

    def make(
        self, epsilon: float, delta: float | None, schema: Any, noise: "int | Noise | None", task: str | None = None
    ) -> "PrivateEstimator":
        """The estimator for `task`, or else for the `Schema`'s."""
        given: dict[str, Any] = {"epsilon": epsilon, "delta": delta, "schema": schema, "random_state": noise}
        if self.group == OWN:
            given["factory"] = self.factory
        return self.estimator_class(task or getattr(schema, "task", None))(**given)

    def missing_extra(self, task: str | None = None, epsilon: float = math.inf) -> str | None:
        """The extra that a fit needs, if that is not installed. A study always has a fit without privacy."""
        extra = self.make(epsilon, None, None, None, task).needed_extra()
        return None if extra is None or has_extra(extra) else extra

    def check_can_run(self, task: str | None = None, epsilon: float = math.inf) -> None:
        """Refuse a task that it cannot do, or say how to install what it lacks."""
        if extra := self.missing_extra(task, epsilon):
            check_extra(extra, self.name)

    @property
    def has_scorecard(self) -> bool:
        """Whether its model is always a sum of one term for each column."""
        return self.model in (POINTS, LINEAR, NAIVE_BAYES)

    @property
    def needs_delta(self) -> bool:
        """Noise in training is Gaussian, as is that of the trees which label rows. No Gaussian noise gives δ = 0."""
        return self.stage == "S2" or self.name == SYNTHETIC

    @property
    def audit_plan(self) -> tuple[str, int]:
        """An audit's design and number of fits. A user's subclass of one of our estimators inherits them."""
        return getattr(self.factory, "audit_plan", None) or self.estimator_class().audit_plan

    @property
    def takes_epsilon(self) -> bool:
        """False for a user's ordinary estimator, which joins a study as a non-private model only."""
        return self.group != OWN or bool(settings_taken(self.factory, ["epsilon"]))

    def fingerprint(self, task: str) -> str:
        if self.group != OWN:
            return str(self.regressor_revision if task == REGRESSION else self.revision)
        # One of our estimators with other settings, or a subclass, also follows our revisions.
        lineage = {each.__name__ for each in getattr(self.factory, "__mro__", type(self.factory).__mro__)}
        ours = [
            method.fingerprint(task)
            for method in METHODS.values()
            if lineage & {method.factory.partition(":")[2], method.regressor.partition(":")[2]}
        ]
        return ".".join([source_fingerprint(self.factory), *ours])

    def non_private_fingerprint(self, task: str) -> str:
        if self.group == OWN:
            return self.fingerprint(task)
        return str(NON_PRIVATE_REVISIONS.get((self.non_private, task), 1))


def settings_taken(factory: Any, names: Iterable[str]) -> dict[str, str]:
    """The factory's own parameter names, such as a pipeline's `model__epsilon`, for those of `names` it has."""
    if hasattr(factory, "get_params") and not inspect.isclass(factory):
        held = factory.get_params()
        taken = {own: name for own in held for name in names if own.split("__")[-1] == name}
    else:
        held, parameters = {}, inspect.signature(factory).parameters
        takes_any = inspect.isfunction(factory) and any(each.kind is each.VAR_KEYWORD for each in parameters.values())
        taken = {name: name for name in names if takes_any or name in parameters}

    def is_scikit_learns(own: str) -> bool:
        return getattr(held.get(own.rpartition("__")[0], factory), "__module__", "").startswith("sklearn.")

    # There, as in SVR or MLPClassifier, `epsilon` is no privacy budget.
    return {own: name for own, name in taken.items() if not (name == "epsilon" and is_scikit_learns(own))}


# The colours are Okabe and Ito's and Paul Tol's, or near them, and show on a white page and on a dark one.
# fmt: off
METHODS = {method.name: method for method in (
    Method("s1-nb", "local_classifiers:S1NaiveBayes", "sound", "S1", "nb", "#E69F00",
           "Noisy reports, then Naive Bayes", NAIVE_BAYES, revision=2, is_local=True),
    Method("s1-nn", "local_classifiers:S1Network", "sound", "S1", "nn", "#D55E00",
           "Noisy reports, then a network", NETWORK, revision=2, is_local=True),
    Method("s1-lr", "local_classifiers:S1LogisticRegression", "sound", "S1", "lr", "#CC79A7",
           "Noisy reports, then logistic or linear regression", LINEAR, revision=2, is_local=True,
           regressor="local_regression:S1LinearRegression", regressor_revision=2),
    Method("s1-synth", "synthesis.curated:S1Synthetic", "sound", "S1", "lr", "#B03FD0",
           "Synthetic rows, then logistic regression", LINEAR, revision=2),
    Method("s1-gbt", "synthesis.curated:S1BoostedTrees", "sound", "S1", "gbt", "#228833",
           "Synthetic rows, then boosted trees", DECISION_TREES, regressor="synthesis.curated:S1BoostedTreesRegressor"),
    Method("s2-nn", "networks:S2Network", "sound", "S2", "nn", "#0072B2", "A network by DP-SGD", NETWORK),
    Method("s2-nn-adaptive", "networks:S2AdaptiveNetwork", "sound", "S2", "nn", "#8877EE",
           "The same, with adaptive clipping", NETWORK),
    Method("s2-lr", "networks:S2LogisticRegression", "sound", "S2", "lr", "#56B4E9",
           "Logistic regression by DP-SGD", LINEAR),
    Method("s2-gbt", "boosting.booster:S2BoostedTrees", "sound", "S2", "gbt", "#AA4499",
           "Boosted trees with noisy leaves", DECISION_TREES, uses_all_rows=True,
           regressor="boosting.booster:S2BoostedTreesRegressor", regressor_revision=2),
    Method("s2-gam", "boosting.booster:S2Additive", "sound", "S2", "gam", "#A0522D",
           "One boosted, noisy curve a column", POINTS, uses_all_rows=True,
           regressor="boosting.booster:S2AdditiveRegressor", regressor_revision=2),
    Method("s3-nb", "naive_bayes:S3NaiveBayes", "sound", "S3", "nb", "#009E73",
           "Naive Bayes from noisy statistics", NAIVE_BAYES),
    Method("s3-lr", "logistic:S3LogisticRegression", "sound", "S3", "lr", "#999933",
           "Noisy logistic weights, or noisy least squares", LINEAR,
           regressor="linear_regression:S3LinearRegression", regressor_revision=2),
    Method("s3-rf", "forest:S3Forest", "sound", "S3", "rf", "#CC3355",
           "Random trees with noisy leaf counts", DECISION_TREES),
    Method("paper-s1-nb", "paper:PaperS1NaiveBayes", "paper", "S1", "paper-nb", "#A67C52",
           "Noisy features, then Naive Bayes", NAIVE_BAYES),
    Method("paper-s1-nn", "paper:PaperS1Network", "paper", "S1", "paper-nn", "#FF8877",
           "Noisy features, then a network", NETWORK),
    Method("paper-s2-nn", "paper:PaperS2Network", "paper", "S2", "paper-nn", "#5566FF",
           "DP-SGD with plain composition", NETWORK),
    Method("paper-s3-nb", "paper:PaperS3NaiveBayes", "paper", "S3", "paper-nb", "#EE3399",
           "Noisy means and variances", NAIVE_BAYES),
    Method("diffprivlib-nb", "peers:DiffprivlibNaiveBayes", "library", "S3", "paper-nb", "#888888",
           "IBM's GaussianNB", NAIVE_BAYES),
    Method("diffprivlib-rf", "peers:DiffprivlibForest", "library", "S3", "diffprivlib-rf", "#66AA00",
           "IBM's random forest", DECISION_TREES),
    Method("diffprivlib-lr", "", "library", "S3", "lr", "#44AA99", "IBM's linear regression", LINEAR,
           regressor="peers:DiffprivlibLinearRegression"),
    Method("tfprivacy-nn", "peers:TfPrivacyNetwork", "library", "S2", "tfprivacy-nn", "#EE77EE",
           "TF Privacy's DP-SGD", NETWORK),
)}
# fmt: on
# When a non-private model's results change, raise its revision from 1 here.
NON_PRIVATE_REVISIONS = {("gbt", REGRESSION): 2, ("gam", REGRESSION): 2}
GROUPS = ("sound", "paper", "library")
DEFAULT_METHODS = {
    CLASSIFICATION: ("s1-nb", "s1-nn", "s2-nn", "s3-nb", "s2-lr", "s2-gbt", "s2-gam"),
    REGRESSION: tuple(name for name, method in METHODS.items() if method.group == "sound" and method.regressor),
}
# What a release chooses among, if it is given no method.
ADDITIVE, TREES = "s2-gam", "s2-gbt"
SYNTHETIC = "s1-gbt"  # the method whose folder can be sampled
WITHOUT_DELTA = {CLASSIFICATION: "s3-nb", REGRESSION: "s3-lr"}


def find_methods(given: Iterable[Any] | Mapping[str, Any]) -> tuple[Method, ...]:
    """Methods from names, group names, `module:name`, the user's own objects, or (name, object) pairs."""
    found: dict[str, Method] = {}
    for item in given.items() if isinstance(given, Mapping) else given:
        for method in _methods_of(item):
            if found.setdefault(method.name, method).factory is not method.factory:
                raise InputError(f"Two methods are named {method.name!r}: give each as a (name, method) pair.")
    if not found:
        raise InputError(f"Name at least one method. Choose from: {', '.join([*METHODS, *GROUPS])}.")
    return tuple(found.values())


def find_method(given: Any) -> Method:
    methods = find_methods([given])
    if len(methods) > 1:
        raise InputError(f"Name one method, not a group. Choose from: {', '.join(each.name for each in methods)}.")
    return methods[0]


def make_method(
    name: Any, *, epsilon: float = 1.0, delta: float | None = None, schema: Any = None, random_state: Any = None,
    task: str | None = None, **settings: Any,
) -> Any:  # fmt: skip
    """A method, as an unfitted scikit-learn classifier or regressor.

    Args:
        name: As `list_methods` gives it. Or your own: `module:name`, an estimator, or a function that returns one.
        epsilon: The budget. `inf` gives the same model without privacy.
        delta: By default, min(1e-5, 0.1 / rows).
        schema: A public `Schema`, or a schema file's path. A draft from `dpnotes.schema` works too, as does
            "from-data", which reads bounds off the rows; the guarantee then lists those values as not covered.
        random_state: None draws fresh system randomness. A seed, or a NumPy generator, makes the noise
            repeatable, and so removable.
        task: "classification" or "regression". By default it is the schema's, so only "from-data" needs it.
        settings: The estimator's other parameters, such as DP-SGD's `clipping_norm`, `epochs`, `batch_size` and
            `width`.
    """
    from dpnotes.core.methods.inputs import task_of

    method = find_method(name)
    estimator = method.make(epsilon, delta, schema, random_state, task_of(schema, task))
    if extra := estimator.needed_extra():
        check_extra(extra, method.name)
    for setting in settings.keys() - estimator.get_params().keys():
        raise unknown_name(f"setting of {method.name}", setting, estimator.get_params())
    return estimator.set_params(**settings)


def in_plain_words(name: str) -> Words:
    """A method's name, which ends with the short one that commands take, and what the method does."""
    if name not in METHODS:
        return Words(f"your own method ({name})", "It was supplied by whoever ran the study.")
    model, stage = METHODS[name].model, _STAGES[METHODS[name].stage]
    return Words(f"{model.name} {stage.name} ({name})", f"{model.sentence} {stage.sentence}".strip())


def model_class(method: str, kind: str) -> "type[ArrayModel] | None":
    """The class of a saved model. The shared kinds load without scikit-learn, which keeps `predict` quick."""
    from dpnotes.core.methods import models, network_model, trees  # noqa: F401 (importing a kind registers it)
    from dpnotes.core.methods.synthesis import synthesiser  # noqa: F401

    if kind not in models.ArrayModel.kinds and method in METHODS:
        METHODS[method].estimator_class()  # a method's own file may bring another
    return models.ArrayModel.kinds.get(kind)


def _methods_of(item: Any) -> list[Method]:
    if isinstance(item, Method):
        return [item]
    if isinstance(item, str):
        name = item.strip()
        if is_import_name(name):
            return [_own(name, imported(name))]
        chosen = [method for method in METHODS.values() if name.lower() in (method.name, method.group)]
        if not chosen:
            raise unknown_name("method", item, [*METHODS, *GROUPS, "module:name"])
        return chosen
    if isinstance(item, tuple):
        return [_own(*item)]
    return [_own(getattr(item, "__name__", type(item).__name__), item)]


def _own(name: str, factory: Any) -> Method:
    if name in METHODS:
        raise InputError(f"{name!r} is the name of a built-in method: give yours another.")
    if not callable(factory) and not hasattr(factory, "get_params"):
        raise InputError(f"{name} is neither a scikit-learn estimator nor a function that returns one.")
    return Method(name, factory, OWN, str(getattr(factory, "stage", OWN)), non_private=f"own {name}")
