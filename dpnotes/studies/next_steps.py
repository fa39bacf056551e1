"""The commands that advice and pages tell their reader to run."""

import shlex
from typing import Any

from dpnotes.core.methods.registry import METHODS
from dpnotes.core.privacy.guarantee import default_delta
from dpnotes.core.privacy.release_shares import RELEASE_DELTA, can_discover, delta_for
from dpnotes.core.tasks import REGRESSION
from dpnotes.datasets import DATASETS
from dpnotes.studies.manifest import Manifest
from dpnotes.studies.record import Record
from dpnotes.tables.reading import joined


def one_command(record: Record, method: str, epsilon: float, positive: str | None) -> tuple[str, str] | None:
    """What a release with no schema does, and its command. None where it could spend the budget and give no model.

    It needs a δ, and is no use beside a reviewed schema.
    """
    manifest = record.manifest
    data, flags, settings = manifest.data, manifest.data.get("flags", []), manifest.settings
    if not settings.delta or ("--schema" in flags and data["schema_public"]):
        return None
    second_class_share = 1.0
    if manifest.task != REGRESSION:  # it is at least the mean of the classes below the commonest
        second_class_share = ((1 - record.table["majority_accuracy"]) / (record.table["classes"] - 1)).mean()
    if not can_discover(
        data["rows"], len(data["columns"]), second_class_share, epsilon, _delta(manifest) or RELEASE_DELTA
    ):
        return None
    purpose = (
        "Release in one command, which discovers the schema and measures the model inside ε. The study's figures are "
        "for a reviewed schema, so expect less of this route."
    )
    if "--schema" in flags:
        flags = flags[: flags.index("--schema")]
        purpose += " Add the options that your schema holds, such as --person, --drop and --missing."
    source, flags = ("adult", []) if data["benchmark"] else ("DATA", list(flags))
    flags += [] if "--label" in flags else option("--label", data["label"])
    flags += ["--task", REGRESSION] if manifest.task == REGRESSION and "--task" not in flags else []
    if method in METHODS and not METHODS[method].is_local:  # which would get much less of ε after discovery
        flags += ["--method", method]
    else:
        purpose += f" It chooses a boosted method in place of {method}, so its figures will differ."
    unit, advice = _unit(data, flags)
    flags += [*unit, *budget_flags(manifest, epsilon, positive)]
    return purpose + advice, shlex.join(["dpnotes", "release", source, *flags, "--out", "model"])


def budget_flags(manifest: Manifest, epsilon: float, positive: str | None) -> list[str]:
    return ["--epsilon", f"{epsilon:.12g}", *option("--positive", positive), *option("--delta", _delta(manifest))]


def _delta(manifest: Manifest) -> float | None:
    """The study's, if its user chose one or the table is too large for a release's own."""
    settings, rows = manifest.settings, manifest.data["rows"]
    if settings.delta != default_delta(settings.train_size):
        return settings.delta
    return delta_for(rows) if rows * RELEASE_DELTA >= 1 else None


def _unit(data: dict[str, Any], flags: list[str]) -> tuple[list[str], str]:
    """The option that states the unit, where nothing else does, and a word on it. A row is true of any table."""
    if data["benchmark"] or "--person" in flags or ("SCHEMA" in flags and data["unit"] == "person"):
        return [], ""
    return ["--unit", "row"], " If each row is a different person, put --unit person in place of --unit row."


def option(flag: str, value: object) -> list[str]:
    if value is None:
        return []
    return [f"{flag}={value}"] if str(value).startswith("-") else [flag, str(value)]


def release_steps(manifest: Manifest, method: str, epsilon: float, positive: str | None) -> list[tuple[str, str]]:
    """To a model under a reviewed schema: what each step is for, and its command. A benchmark has none."""
    data = manifest.data
    if data["benchmark"] and data["name"] != "adult":
        return []
    source, flags = ("adult", []) if data["benchmark"] else ("DATA", data.get("flags", []))
    unit, advice = _unit(data, flags)
    steps = []
    if "--schema" not in flags:
        label = [] if "--label" in flags else option("--label", data["label"])
        draft = shlex.join(["dpnotes", "schema", source, *label, *flags])
        steps.append(("Draft the schema, a file of each column's range or categories.", f"{draft} > schema.toml"))
        flags = ["--schema", "schema.toml"]
    if not data["schema_public"]:
        review = (
            "Review the schema, since it is published with the model. Replace each value under from_data, or delete "
            "that line if the value is public; any that you leave cost ε to discover. Then set public = true."
        )
        steps.append((review, ""))

    flags = [*flags, *unit, "--method", method, *budget_flags(manifest, epsilon, positive), "--measure"]
    release = shlex.join(["dpnotes", "release", source, *flags, "--study", "DIR", "--out", "model"])
    return [*steps, (f"Train and measure the model that may be published.{advice}", release)]


def command_for(manifest: Manifest, positive: str | None = None) -> str:
    """The commands that give a folder's grid: one for each setting of `--attack-rows` in it."""
    data, settings = manifest.data, manifest.settings
    source = "DATA"
    if data["benchmark"] and data["name"] in DATASETS:
        source = data["name"] + ("=FILE" if DATASETS[data["name"]].obtain else "")
    commands = []
    for rows in sorted({entry["attack_rows"] for entry in manifest.methods.values()}):
        options: dict[str, list[Any]] = {
            "classes": sorted(map(int, manifest.fingerprints)) if data["benchmark"] else [],
            "methods": [name for name, entry in manifest.methods.items() if entry["attack_rows"] == rows],
            "epsilons": [f"{epsilon:.12g}" for epsilon in manifest.epsilons] or ["inf"],
            "delta": [settings.delta],
            "repeats": [manifest.repeats],
            "train-size": [settings.train_size],
            "attacks": list(manifest.attacks) or ["none"],
            "attack-rows": [rows],
            "references": sorted({entry["references"] for entry in manifest.attacks.values()} - {0})[:1],
            "secret": [settings.secret] if settings.secret else [],
            "group": manifest.groups,
            "seed": [settings.seed],
        }
        flags = [part for name, values in options.items() if values for part in (f"--{name}", joined(values))]
        flags += option("--positive", positive)
        commands.append(shlex.join(["dpnotes", "study", source, "--out", "DIR", *data.get("flags", []), *flags]))
    return "\n".join(commands)
