"""The one command that takes a study's advice to a released model."""

import shlex

from dpnotes.core.privacy.guarantee import default_delta
from dpnotes.core.tasks import REGRESSION
from dpnotes.studies.manifest import Manifest

# Any other method gets much less of the budget after discovery, so the release is left to choose one of these.
BOOSTED = ("s2-gam", "s2-gbt")


def one_command(manifest: Manifest, method: str, epsilon: float, positive: str | None) -> tuple[str, str] | None:
    """What a release with no schema does, and its command. It needs a δ, and is no use beside a reviewed schema."""
    data, flags = manifest.data, manifest.data.get("flags", [])
    if not manifest.settings.delta or ("--schema" in flags and data["schema_public"]):
        return None
    purpose = "Release in one command, which discovers the schema and measures the model inside ε."
    if "--schema" in flags:
        flags = flags[: flags.index("--schema")]
        purpose += " Add the options that your schema holds, such as --person, --drop and --missing."
    source, flags = ("adult", []) if data["benchmark"] else ("DATA", list(flags))
    flags += [] if "--label" in flags else option("--label", data["label"])
    flags += ["--task", REGRESSION] if manifest.task == REGRESSION and "--task" not in flags else []
    if method in BOOSTED:
        flags += ["--method", method]
    else:
        purpose += f" It chooses a boosted method in place of {method}, so its figures will differ."
    flags += budget_flags(manifest, epsilon, positive)
    return purpose, shlex.join(["dpnotes", "release", source, *flags, "--out", "model"])


def budget_flags(manifest: Manifest, epsilon: float, positive: str | None) -> list[str]:
    settings = manifest.settings
    delta = [] if settings.delta == default_delta(settings.train_size) else ["--delta", str(settings.delta)]
    return ["--epsilon", f"{epsilon:.12g}", *option("--positive", positive), *delta]


def option(flag: str, value: str | None) -> list[str]:
    if value is None:
        return []
    return [f"{flag}={value}"] if value.startswith("-") else [flag, value]
