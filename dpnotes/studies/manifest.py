"""`study.json`: what a folder's trials were run on and with, and so which stored trials are current."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from importlib import metadata
from itertools import product
from typing import Any

from dpnotes.checks import check_version
from dpnotes.core.attacks.registry import ATTACKS
from dpnotes.core.attacks.target import Attack
from dpnotes.core.methods.registry import METHODS, Method
from dpnotes.core.schema import Dataset
from dpnotes.core.tasks import CLASSIFICATION, REGRESSION
from dpnotes.messages import InputError
from dpnotes.studies.description import Settings, Study, digest
from dpnotes.studies.scores import (
    GROUP,
    GROUP_REVISION,
    GUARANTEE,
    PROBABILITIES,
    UTILITY,
    UTILITY_REVISION,
    has_class_figures,
)
from dpnotes.studies.yardstick import YARDSTICK

FORMAT_VERSION = 2  # adds regression
LIBRARIES = (
    "dpnotes",
    "numpy",
    "scipy",
    "scikit-learn",
    "tensorflow",
    "dp-accounting",
    "diffprivlib",
    "tensorflow-privacy",
)


@dataclass(frozen=True)
class Manifest:
    """Everything but the results. It names the data by checksum, never by path.

    Attributes:
        data: What the table is. Older studies lack `class_names` (by number of classes), `positive` (a position
            among them), `yardstick` (whether the study fits one) and `all_rows` (the checksum of all its people's
            rows, if a column named them).
        fingerprints: The data's checksum, by number of classes, which is 0 for regression.
        methods: By name: its group and stage, its non-private model (stored as `twin`), the fingerprints of both,
            and the rows that attribute inference used.
        attacks: By name: its revision, and what its results depend on.
        revisions: Those of the other measures.
    """

    settings: Settings
    data: dict[str, Any]
    fingerprints: dict[str, str] = field(default_factory=dict)
    epsilons: list[float] = field(default_factory=list)
    repeats: int = 0
    methods: dict[str, dict[str, Any]] = field(default_factory=dict)
    attacks: dict[str, dict[str, Any]] = field(default_factory=dict)
    groups: list[str] = field(default_factory=list)
    revisions: dict[str, int] = field(default_factory=dict)
    libraries: dict[str, str] = field(default_factory=dict)

    @property
    def task(self) -> str:
        return REGRESSION if "0" in self.fingerprints else CLASSIFICATION

    def to_json(self) -> dict[str, Any]:
        return {"format_version": FORMAT_VERSION, **asdict(self)}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Manifest":
        fields = dict(stored)
        check_version("This study", fields.pop("format_version"), FORMAT_VERSION)
        return cls(Settings(**fields.pop("settings")), **fields)

    def grid(self) -> Iterator[tuple[int, str, float, int]]:
        """Classes, method, ε and repeat of every trial that has been asked for, in the table's order."""
        classes = sorted(map(int, self.fingerprints))
        return product(classes, sorted(self.methods), (*self.epsilons, math.inf), range(self.repeats))

    def key(self, classes: int, method: str, epsilon: float, repeat: int) -> str:
        """A trial's identity: all that its fit depends on, and nothing else. `method` may be the yardstick's name."""
        settings, rows = self.settings, self.fingerprints[str(classes)]
        if method == YARDSTICK.name or (method in METHODS and METHODS[method].uses_all_rows):
            rows += self.data.get("all_rows", "")
        split = rows, settings.seed, repeat, settings.train_size, settings.test_size
        if method == YARDSTICK.name:
            return digest(split, (method, YARDSTICK.revision))
        entry = self.methods[method]
        if math.isinf(epsilon):
            return digest(split, (entry["twin"], entry["twin_fingerprint"]))
        return digest(split, (method, entry["fingerprint"], epsilon, settings.delta))

    def stamp(self, measure: str, method: str) -> str:
        """A measure's identity within a trial."""
        if measure == GUARANTEE and not self.data["benchmark"]:
            # The same encoded rows may come back under a reviewed schema, or one row a person.
            told = [self.data.get(part) for part in ("unit", "schema_source", "schema_from_data")]
            return f"{measure} r1 {digest(told)[:8]}"
        if measure not in self.attacks:
            return f"{measure} r{self.revisions.get(measure.partition(' ')[0], 1)}"
        attack = self.attacks[measure]
        stamp = f"{measure} r{attack['revision']}"
        if attack["infers_attributes"]:
            stamp += f" rows {self.methods[method]['attack_rows']}"
        return f"{stamp} references {attack['references']}" if attack["references"] else stamp

    def measures(self) -> list[str]:
        return [UTILITY, PROBABILITIES, GUARANTEE, *self.attacks, *(GROUP + group for group in self.groups)]

    def at_current_revisions(self) -> "Manifest":
        """The same grid under today's code, so that no outdated trial is ever shown."""
        methods = {
            name: entry | _method_entry(METHODS[name], self.task) if name in METHODS else entry
            for name, entry in self.methods.items()
        }
        attacks = {
            name: entry | {"revision": ATTACKS[name].revision} if name in ATTACKS else entry
            for name, entry in self.attacks.items()
        }
        return replace(
            self, methods=methods, attacks=attacks, revisions={UTILITY: UTILITY_REVISION, GROUP.strip(): GROUP_REVISION}
        )


def extended(stored: Manifest | None, study: Study) -> Manifest:
    """The folder's manifest with this run's grid added. Other data or other settings are refused."""
    about, task = _data_entry(study.data), study.data.schema.task
    old = stored or Manifest(study.settings, about)
    datasets = {str(classes): data for classes, data in study.datasets.items()}
    names = {
        classes: list(map(str, data.schema.classes)) for classes, data in datasets.items() if has_class_figures(data)
    }
    told: dict[str, Any] = {"flags": study.reading_flags, "class_names": old.data.get("class_names", {}) | names}
    if study.positive is not None:
        told["positive"] = study.positive
    new = Manifest(
        study.settings,
        data=old.data | about | told,
        fingerprints=old.fingerprints | {classes: data.fingerprint for classes, data in datasets.items()},
        epsilons=sorted({*old.epsilons, *study.epsilons}),
        repeats=max(old.repeats, study.repeats),
        methods=old.methods
        | {method.name: _method_entry(method, task) | {"attack_rows": study.attack_rows} for method in study.methods},
        attacks=old.attacks | {name: _attack_entry(attack, study.references) for name, attack in study.attacks.items()},
        groups=list(dict.fromkeys([*old.groups, *study.groups])),
        libraries={name: found.version for name in LIBRARIES for found in metadata.distributions(name=name)},
    )
    if differences := list(_differences(old, new)):
        raise InputError(
            f"This folder holds another study: {'; '.join(differences)}. Choose another folder, or match it."
        )
    return new.at_current_revisions()


def _differences(old: Manifest, new: Manifest) -> Iterator[str]:
    same_labels = old.fingerprints.items() <= new.fingerprints.items() and (
        old.data["benchmark"] or len(new.fingerprints) == 1
    )
    if not same_labels or any(old.data[part] != new.data[part] for part in ("features_fingerprint", "columns")):
        yield f"its data ({old.data['name']}) differs in rows, order, label or schema"
        return
    compared = [(name, was, getattr(new.settings, name)) for name, was in asdict(old.settings).items()]
    compared += [
        ("attack_rows", was["attack_rows"], new.methods[name]["attack_rows"]) for name, was in old.methods.items()
    ]
    compared += [
        ("references", was["references"], new.attacks[name]["references"]) for name, was in old.attacks.items()
    ]
    for name, was, now in dict.fromkeys(compared):
        if was != now and name != "test_size":
            yield f"its {name.replace('_', '-')} is {was}, not {now}"


def _data_entry(data: Dataset) -> dict[str, Any]:
    schema = data.schema
    return {
        "name": data.name,
        "benchmark": data.benchmark,
        "rows": len(data.y),
        "unit": schema.unit,
        "label": schema.label,
        "columns": schema.names,
        "features_fingerprint": data.features_fingerprint,
        "all_rows": data.all_rows_fingerprint,
        "schema_public": schema.public,
        "schema_source": schema.source,
        "schema_from_data": list(schema.from_data),
        "notices": list(data.notices),
    }


def _method_entry(method: Method, task: str) -> dict[str, Any]:
    return {
        "group": method.group,
        "stage": method.stage,
        "fingerprint": method.fingerprint(task),
        "twin": method.non_private,
        "twin_fingerprint": method.non_private_fingerprint(task),
    }


def _attack_entry(attack: Attack, references: int) -> dict[str, Any]:
    return {
        "revision": attack.revision,
        "infers_attributes": attack.infers_attributes,
        "references": references * attack.needs_references,
    }
