"""Every method, by name. A new one is a file in this folder and a line in `METHODS`."""

import inspect
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from dpnotes.messages import InputError, unknown_name
from dpnotes.plugins import imported, is_import_name, source_fingerprint

if TYPE_CHECKING:
    from dpnotes.data.schema import Schema
    from dpnotes.methods.base import PrivateClassifier
    from dpnotes.privacy.noise import Noise

OWN = "own"


@dataclass(frozen=True)
class Method:
    """A factory of estimators.

    Attributes:
        factory: For ours, `file:Class` within this folder. For a user's, a function, class or estimator.
        group: "paper", "sound", "library" or "own".
        twin: Methods with one twin have the same non-private model, which a study fits once.
        revision: Raise it when the method's results change, and its stored trials rerun.
    """

    name: str
    factory: Any
    group: str
    stage: str
    twin: str
    summary: str = ""
    revision: int = 1

    def make(
        self, epsilon: float, delta: float | None, schema: "Schema", noise: "int | Noise | None"
    ) -> "PrivateClassifier":
        given = {"epsilon": epsilon, "delta": delta, "schema": schema, "random_state": noise}
        if self.group == OWN:
            return imported("dpnotes.methods.declared:Declared")(factory=self.factory, **given)
        return imported(f"dpnotes.methods.{self.factory}")(**given)

    def check_installed(self) -> None:
        """Raise an `InputError` that says why, if the method needs a library that is missing."""
        if self.group != OWN:
            imported(f"dpnotes.methods.{self.factory}").check_installed()

    @property
    def takes_epsilon(self) -> bool:
        """False for a user's ordinary estimator, which joins a study as a non-private model only."""
        return self.group != OWN or bool(settings_taken(self.factory, ["epsilon"]))

    @property
    def fingerprint(self) -> str:
        if self.group != OWN:
            return str(self.revision)
        # One of our estimators with other settings, or a subclass, also follows our revisions.
        lineage = {each.__name__ for each in getattr(self.factory, "__mro__", type(self.factory).__mro__)}
        ours = [str(method.revision) for method in METHODS.values() if method.factory.partition(":")[2] in lineage]
        return ".".join([source_fingerprint(self.factory), *ours])

    @property
    def twin_fingerprint(self) -> str:
        return self.fingerprint if self.group == OWN else str(TWIN_REVISIONS.get(self.twin, 1))


def settings_taken(factory: Any, names: Iterable[str]) -> dict[str, str]:
    """The factory's own parameter names, such as a pipeline's `model__epsilon`, for those of `names` it has."""
    if hasattr(factory, "get_params") and not inspect.isclass(factory):
        return {own: name for own in factory.get_params() for name in names if own.split("__")[-1] == name}
    parameters = inspect.signature(factory).parameters
    takes_any = inspect.isfunction(factory) and any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    return {name: name for name in names if takes_any or name in parameters}


# fmt: off
METHODS = {method.name: method for method in (
    Method("s1-nb", "s1:S1NaiveBayes", "sound", "S1", "nb", "Noisy reports, then Naive Bayes", 2),
    Method("s1-nn", "s1:S1Network", "sound", "S1", "nn", "Noisy reports, then a network", 2),
    Method("s1-lr", "s1:S1LogisticRegression", "sound", "S1", "lr", "Noisy reports, then logistic regression", 2),
    Method("s1-synth", "s1_synthetic:S1Synthetic", "sound", "S1", "lr", "Synthetic rows, then logistic regression"),
    Method("s2-nn", "s2:S2Network", "sound", "S2", "nn", "A network by DP-SGD"),
    Method("s2-nn-adaptive", "s2:S2AdaptiveNetwork", "sound", "S2", "nn", "The same, with adaptive clipping"),
    Method("s2-lr", "s2:S2LogisticRegression", "sound", "S2", "lr", "Logistic regression by DP-SGD"),
    Method("s3-nb", "s3_naive_bayes:S3NaiveBayes", "sound", "S3", "nb", "Naive Bayes from noisy statistics"),
    Method("s3-lr", "s3_logistic:S3LogisticRegression", "sound", "S3", "lr", "Logistic regression, noisy weights"),
    Method("s3-rf", "s3_forest:S3Forest", "sound", "S3", "rf", "Random trees with noisy leaf counts"),
    Method("paper-s1-nb", "paper:PaperS1NaiveBayes", "paper", "S1", "paper-nb", "Noisy features, then Naive Bayes"),
    Method("paper-s1-nn", "paper:PaperS1Network", "paper", "S1", "paper-nn", "Noisy features, then a network"),
    Method("paper-s2-nn", "paper:PaperS2Network", "paper", "S2", "paper-nn", "DP-SGD with plain composition"),
    Method("paper-s3-nb", "paper:PaperS3NaiveBayes", "paper", "S3", "paper-nb", "Noisy means and variances"),
    Method("diffprivlib-nb", "libraries:DiffprivlibNaiveBayes", "library", "S3", "paper-nb", "IBM's GaussianNB"),
    Method("diffprivlib-rf", "libraries:DiffprivlibForest", "library", "S3", "diffprivlib-rf", "IBM's random forest"),
    Method("tfprivacy-nn", "tfprivacy:TfPrivacyNetwork", "library", "S2", "tfprivacy-nn", "TF Privacy's DP-SGD"),
)}
# fmt: on
# Raise a twin's revision from 1, here, when its non-private model's results change.
TWIN_REVISIONS: dict[str, int] = {}
GROUPS = ("sound", "paper", "library")
DEFAULT_METHODS = ("s1-nb", "s1-nn", "s2-nn", "s3-nb", "s2-lr")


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


def make_method(
    name: str, *, epsilon: float = 1.0, delta: float | None = None, schema: Any = None, random_state: int | None = None
) -> "PrivateClassifier":
    """One of our methods, as an unfitted scikit-learn classifier.

    Args:
        name: As `list_methods` gives it.
        epsilon: The budget. `inf` gives the non-private twin.
        delta: By default, min(1e-5, 0.1 / rows).
        schema: A public `Schema`, or "from-data" to read bounds off the rows, outside the guarantee.
        random_state: None draws fresh system randomness. A seed makes the noise repeatable, and so removable.
    """
    if name not in METHODS:
        raise unknown_name("method", name, METHODS)
    return METHODS[name].make(epsilon, delta, schema, random_state)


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
    return Method(name, factory, OWN, str(getattr(factory, "stage", OWN)), twin=f"own {name}")
