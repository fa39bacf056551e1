"""Every published study, as the calls of `dpnotes.study` that make it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

import dpnotes
from dpbook.features import LABELS, encoded_dataset
from dpnotes.api.arguments import open_data
from dpnotes.core.methods.networks import S2Network
from dpnotes.core.methods.paper import ClassSizedNaiveBayes
from dpnotes.core.privacy.accounting import SMALLEST_PLD_DELTA
from dpnotes.core.schema import Dataset
from dpnotes.messages import unknown_name
from dpnotes.plugins import is_import_name
from dpnotes.studies.description import PAPER_EPSILONS
from dpnotes.studies.report.results import Results
from dpnotes.tables.reading import Reading
from dpnotes.tables.sources import ARRAYS_LABEL, ARRAYS_SUFFIX

PAPER = ("paper-s1-nb", "paper-s1-nn", "paper-s2-nn", "paper-s3-nb")
SOUND = ("s1-nb", "s1-nn", "s2-nn", "s3-nb")
# Methods are listed by name, so that adding one to dpnotes leaves every published study as it is.
TEN_SOUND = ("s1-nb", "s1-nn", "s1-lr", "s1-synth", "s2-nn", "s2-nn-adaptive", "s2-lr", "s3-nb", "s3-lr", "s3-rf")
OTHER_SOUND = tuple(name for name in (*TEN_SOUND, "s1-gbt") if name not in SOUND)
LIBRARIES = ("diffprivlib-nb", "diffprivlib-rf", "tfprivacy-nn")
BOOSTED = ("s2-gbt", "s2-gam")
EVERY_SOUND = (*TEN_SOUND, *BOOSTED, "s1-gbt")
PUBLISHED_METHODS = (*EVERY_SOUND, *PAPER, *LIBRARIES)
ACCOUNTANTS = ("pld", "rdp", "advanced", "plain")
CLASS_SIZED = "class-sized-s3-nb"
STRONG_ATTACKS = ("salem-mi", "yeom-mi", "shokri-mi", "lira", "lira-offline", "rmia", "yeom-ai", "impute-ai")
DELTAS = (1e-100, 1e-30, 1e-12, 1e-5, 1e-3)
# Real tables that are read as a user's own would be, with a drafted schema.
TABLES: dict[str, dict[str, Any]] = {
    "dry-bean": {"label": "Class"},
    "bank": {"label": "y", "missing": "pdays=999"},
    "mlc-churn": {"label": "churn"},
    "lending-club": {"label": "Class"},
    "diamond-cut": {"label": "cut"},
    "diamond-price": {"label": "price", "task": "regression"},
    "ames": {"label": "Sale_Price", "task": "regression"},
    "cps1988": {"label": "wage", "task": "regression"},
}
# The boosting chapter's tables, each with its number of classes, which is 0 for regression.
BOOSTING_TABLES = {
    "adult": 2, "bank": 2, "mlc-churn": 2, "lending-club": 2, "diamond-cut": 5,
    "ames": 0, "diamond-price": 0, "cps1988": 0,
}  # fmt: skip
ADULT_TRAINING_ROWS = 39_073  # 80%, as for the other tables
NEED_FILES = ("cifar100", "ta-feng", "jester", "purchase", "netflix", *TABLES, *LABELS)


@dataclass(frozen=True)
class Plan:
    """One call. A folder may take several.

    Attributes:
        own_data: A reader's rows, in place of the data that `data` names.
    """

    folder: str
    data: str
    classes: tuple[int, ...]
    methods: tuple[Any, ...]
    repeats: int
    epsilons: tuple[float, ...] = PAPER_EPSILONS
    options: Mapping[str, Any] = field(default_factory=dict)
    own_data: Dataset | None = None

    @property
    def method_names(self) -> list[str]:
        return [method if isinstance(method, str) else method[0] for method in self.methods]

    def can_run(self, files: Mapping[str, str]) -> bool:
        return self.data not in NEED_FILES or bool(files.get(self.data))

    def run(self, root: Path, files: Mapping[str, str], **options: Any) -> Results:
        reading = TABLES.get(self.data, {})
        grid: dict[str, Any] = {
            "classes": None if self.classes == (0,) else self.classes,
            "methods": self.methods,
            "epsilons": self.epsilons,
            "repeats": self.repeats,
        }
        return dpnotes.study(
            self._rows(files), out=root / self.folder, **grid, **reading, **{**self.options, **options}
        )

    def _rows(self, files: Mapping[str, str]) -> Dataset | str:
        """What `dpnotes.study` takes as its data."""
        if self.own_data:
            return self.own_data
        if self.data in LABELS:
            return encoded_dataset(self.data, files[self.data], *self.classes)
        if self.data in TABLES:
            return files[self.data]
        return f"{self.data}={files[self.data]}" if self.data in NEED_FILES else self.data


def grid_plans(data: str, classes: tuple[int, ...], repeats: int) -> list[Plan]:
    """The paper's grid. As in the paper, attribute inference on its own methods uses every row."""
    return [
        Plan(data, data, classes, SOUND, repeats),
        Plan(data, data, classes, PAPER, repeats, options={"attack_rows": 10_000}),
    ]


def _trust_plan(data: str, classes: tuple[int, ...], repeats: int) -> Plan:
    """Synthetic rows on the splits of the paper's grid, with the trees that label them."""
    return Plan(f"trust-{data}", data, classes, ("s1-synth", "s1-gbt", "s2-gbt"), repeats, (1,), {"attacks": "none"})


def _stage_plans(data: str, classes: int) -> list[Plan]:
    folder, options = f"stages-{data}", {"attacks": "none"}
    return [
        Plan(folder, data, (classes,), EVERY_SOUND, 5, (0.01, 0.1, 1, 10, 100, 1000), options),
        Plan(folder, data, (classes,), ("diffprivlib-nb", "diffprivlib-rf"), 5, (0.1, 1, 10), options),
    ]


def _boosting_plan(data: str, classes: int) -> Plan:
    others = ("s1-nb", "s2-nn", "s3-nb", "s3-lr") if classes else ("s1-lr", "s3-lr", "diffprivlib-lr")
    options = {"attacks": "none", "delta": 1e-5} | ({"train_size": ADULT_TRAINING_ROWS} if data == "adult" else {})
    return Plan(f"boosting-{data}", data, (classes,), (*BOOSTED, *others), 5, (0.01, 0.1, 1, 10), options)


def _attack_plans(data: str, classes: int) -> list[Plan]:
    """Nine of the paper's networks are trained for each point, so those get one repeat."""
    folder, options = f"attacks-{data}", {"attacks": STRONG_ATTACKS}
    return [
        Plan(folder, data, (classes,), (*SOUND, "paper-s1-nb", "paper-s3-nb"), 3, (1, 10, 100), options),
        Plan(folder, data, (classes,), ("paper-s1-nn", "paper-s2-nn"), 1, (1, 10, 100), options),
    ]


def _feature_plans(name: str, data: str, classes: tuple[int, ...], rows: int = 10_000) -> list[Plan]:
    """The paper's four methods and a linear layer. Synthetic rows are slow with 384 columns, so get fewer budgets."""
    folder, options = f"features-{name}", {"attacks": "salem-mi,yeom-mi", "delta": 1e-5, "train_size": rows}
    if rows > 20_000:
        return [Plan(folder, data, classes, ("s1-nb", "s2-lr", "s3-nb"), 3, (0.1, 1, 10), options)]
    return [
        Plan(folder, data, classes, (*SOUND, "s2-lr"), 3, (0.01, 0.1, 0.5, 1, 5, 10, 100, 1000), options),
        Plan(folder, data, classes, ("s1-synth",), 3, (0.1, 1, 10), options),
    ]


def _delta_plan(delta: float) -> Plan:
    usable = [name for name in ACCOUNTANTS if name != "pld" or delta >= SMALLEST_PLD_DELTA]
    methods = tuple((name, S2Network(accountant=name)) for name in usable)
    return Plan(f"delta-{delta:.0e}", "synthetic", (10,), methods, 3, (1, 10), {"delta": delta, "attacks": "yeom-mi"})


BOOSTING_PLANS = tuple(_boosting_plan(data, classes) for data, classes in BOOSTING_TABLES.items())
SYNTHETIC, CLUSTERED = (2, 5, 10, 20, 50, 100, 200), (2, 10, 20, 50, 100)
TRUST_PLANS = (
    _trust_plan("synthetic", SYNTHETIC, 5),
    _trust_plan("cifar100", (20, 100), 3),
    _trust_plan("ta-feng", CLUSTERED, 3),
    _trust_plan("jester", CLUSTERED, 3),
    _trust_plan("adult", (2,), 10),
)
FEATURE_PLANS = (
    *_feature_plans("pca", "cifar100", (20, 100)),
    *_feature_plans("cifar20", "cifar100-dinov2", (20,)),
    *_feature_plans("cifar100", "cifar100-dinov2", (100,)),
    *_feature_plans("cifar100-all", "cifar100-dinov2", (100,), rows=50_000),
    *_feature_plans("banking77", "banking77", (77,)),
)
PLANS = (
    *grid_plans("synthetic", SYNTHETIC, 5),
    Plan("class-size", "synthetic", SYNTHETIC, ((CLASS_SIZED, ClassSizedNaiveBayes),), 5, options={"attacks": "none"}),
    *grid_plans("cifar100", (20, 100), 3),
    *grid_plans("ta-feng", CLUSTERED, 3),
    *grid_plans("jester", CLUSTERED, 3),
    *grid_plans("adult", (2,), 10),
    Plan("adult", "adult", (2,), ("tfprivacy-nn", "diffprivlib-nb"), 10),
    *_attack_plans("adult", 2),
    Plan("attacks-adult", "adult", (2,), (*OTHER_SOUND, *LIBRARIES), 1, (1,), {"attacks": STRONG_ATTACKS}),
    *_attack_plans("synthetic", 100),
    *_stage_plans("adult", 2),
    *_stage_plans("cifar100", 20),
    *_stage_plans("dry-bean", 7),
    *_stage_plans("bank", 2),
    *TRUST_PLANS,
    *BOOSTING_PLANS,
    *FEATURE_PLANS,
    *map(_delta_plan, DELTAS),
    Plan("groups-adult", "adult", (2,), SOUND, 10, (0.1, 1, 10), {"attacks": "none", "group": "sex,race"}),
)
# The paper's own data, which may not be redistributed, for readers who have it.
UNPUBLISHED = (*grid_plans("purchase", CLUSTERED, 3), *grid_plans("netflix", CLUSTERED, 3))


# A folder is named by one of these beginnings, and then its data.
_PLANS_BY_PREFIX: dict[str, Callable[[str, int], list[Plan]]] = {
    "stages-": _stage_plans,
    "attacks-": _attack_plans,
    "boosting-": lambda data, classes: [_boosting_plan(data, classes)],
    "": lambda data, classes: grid_plans(data, (classes,), 3),
}


def plans_for(folder: str) -> list[Plan]:
    """The book's own, if it has that folder. Or the like of them, if the name ends with `module:name` or an .npz."""
    if known := [plan for plan in (*PLANS, *UNPUBLISHED) if plan.folder == folder]:
        return known
    prefix = next(prefix for prefix in _PLANS_BY_PREFIX if folder.startswith(prefix))
    source = folder.removeprefix(prefix)
    if not is_import_name(source) and not source.lower().endswith(ARRAYS_SUFFIX):
        names = [plan.data for plan in (*PLANS, *UNPUBLISHED) if plan.folder == prefix + plan.data]
        raise unknown_name("data set", source, [*names, "module:name", f"FILE{ARRAYS_SUFFIX}"])
    (data,) = open_data(source, None, Reading(label=ARRAYS_LABEL), None, np.random.default_rng(0))
    name = f"own-{data.fingerprint[:8]}"  # other rows get another folder, and are never mixed with these
    data = replace(data, name=source if is_import_name(source) else Path(source).name)
    return [replace(plan, own_data=data) for plan in _PLANS_BY_PREFIX[prefix](name, data.classes)]
