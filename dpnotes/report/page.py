"""`report.html`, and a released model's page for a review board: one file each, with no script."""

import base64
import math
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import jinja2
import pandas as pd

from dpnotes.analysis.advice import Limits
from dpnotes.analysis.ceiling import cap_in_words, ceilings, highest_advantage
from dpnotes.analysis.intervals import private_rows, summarise
from dpnotes.analysis.leakage import attacks_run, strongest_attack
from dpnotes.analysis.recommendation import recommend
from dpnotes.attacks.table import column_of
from dpnotes.data.named import DATASETS
from dpnotes.data.reading import joined
from dpnotes.experiment.manifest import Manifest
from dpnotes.experiment.record import Record
from dpnotes.experiment.utility import UTILITY_MEASURES
from dpnotes.messages import InputError
from dpnotes.privacy.guarantee import Guarantee
from dpnotes.report import study_charts
from dpnotes.report.display import spec_of, to_svg
from dpnotes.report.tables import budget_names, with_interval

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("dpnotes.report", "."), autoescape=True, trim_blocks=True, lstrip_blocks=True
)


@dataclass(frozen=True)
class Released:
    """What a board page says about the model that it stands beside."""

    method: str
    guarantee: Guarantee
    rows: int
    checksum: str
    same_rows: bool
    from_data: tuple[str, ...]


def overview_charts(record: Record) -> list[Any]:
    """Utility, the paper's accuracy loss, and the strongest attack of each kind."""
    table = record.table
    if private_rows(table).empty:
        return []
    panel = "classes" if table["classes"].nunique() > 1 else None
    charts = [study_charts.utility_chart(table, panel=panel)]
    if table["majority_accuracy"].mean() > 0.7:
        charts.append(study_charts.utility_chart(table, "balanced_accuracy", panel=panel))
    with_twins = table[table["method"].isin(private_rows(table.dropna(subset="acl"))["method"])]
    if not with_twins.empty:
        charts.append(study_charts.loss_chart(with_twins, panel=panel))
    for attributes in (False, True):
        if attack := strongest_attack(private_rows(table), attacks_run(record.manifest, attributes=attributes)):
            charts.append(study_charts.attack_chart(table, attack, ceilings(record.guarantees), panel=panel))
    return charts


def study_page(record: Record, failures: tuple[str, ...] = (), released: Released | None = None) -> str:
    table, manifest = record.table, record.manifest
    if released:
        epsilon = released.guarantee.stated_epsilon
    else:
        epsilon = math.inf if private_rows(table).empty else study_charts.nearest_epsilon(table)
    guarantees = {method: each for (_, method, at), each in record.guarantees.items() if at == epsilon}
    return _TEMPLATES.get_template("page.html").render(
        manifest=manifest,
        released=released,
        allowed=released and cap_in_words(highest_advantage(released.guarantee)),
        expected=released
        and _figures(record, table[(table["method"] == released.method) & table["epsilon"].isin([epsilon, math.inf])]),
        advice=[] if released else list(_advice(record)),
        figures=[_figure(chart) for chart in overview_charts(record)],
        groups=[_figure(chart) for chart in _group_charts(record)],
        gaps=_gaps(record.gaps, epsilon),
        epsilon=epsilon,
        guarantees={} if released else guarantees,
        results=_figures(record, table),
        attacks=list(manifest.attacks),
        failures=failures,
        command=command_for(manifest),
    )


def _advice(record: Record) -> Iterator[tuple[int, Any]]:
    for classes in record.table["classes"].unique():
        try:
            yield classes, recommend(record, Limits(), classes=classes)
        except InputError:  # its non-private trials failed, which the page lists
            continue


def _figure(chart: Any) -> dict[str, str]:
    """As an image, an SVG can run nothing, whatever a column is called."""
    spec = spec_of(chart)
    return {"svg": base64.b64encode(to_svg(spec).encode()).decode(), "description": spec["description"]}


def _group_charts(record: Record) -> Iterator[Any]:
    if record.groups.empty:
        return
    for _, groups in record.groups.groupby("column"):
        for measure in ("accuracy", "advantage"):
            if private_rows(groups)[measure].notna().any():
                yield study_charts.group_chart(groups, measure, ceilings(record.guarantees))


def _gaps(gaps: pd.DataFrame, epsilon: float) -> pd.DataFrame | None:
    measures = [name for name in gaps.columns if name.endswith("_gap")]
    return (
        _side_by_side(gaps[gaps["epsilon"].isin([epsilon, math.inf])], ["column", "method"], measures)
        if measures
        else None
    )


def _figures(record: Record, table: pd.DataFrame) -> pd.DataFrame:
    measures = {name: study_charts.measure_title(name) for name in ("accuracy", "balanced_accuracy", "roc_auc")}
    measures |= {column_of(name): f"{name} advantage" for name in record.manifest.attacks}
    keys = ["classes", "method"] if table["classes"].nunique() > 1 else ["method"]
    shown = _side_by_side(table, keys, [name for name in measures if name in table]).rename(columns=measures)
    if attack := strongest_attack(table, attacks_run(record.manifest, attributes=False)):
        prefix = column_of(attack)
        if f"{prefix}_true_at_0.1pct" in table:
            totals = table.groupby([*keys, "epsilon"], sort=False).sum(numeric_only=True, min_count=1)
            for rate in ("1", "0.1"):
                shown[f"{attack}: members found at {rate}% false positives"] = [
                    "too few rows" if math.isnan(found) else f"{found / rows:.2%} ({found:,.0f} of {rows:,.0f})"
                    for found, rows in zip(totals[f"{prefix}_true_at_{rate}pct"], totals[f"{prefix}_rows"], strict=True)
                ]
    return shown


def _side_by_side(table: pd.DataFrame, keys: list[str], measures: list[str]) -> pd.DataFrame:
    """Each measure as "mean (interval)", a row for each ε."""
    by = [*keys, "epsilon"]
    shown = table[by].drop_duplicates()
    for measure in measures:
        summary = summarise(table, measure, by)
        least = 0 if measure in UTILITY_MEASURES or measure.endswith("_gap") else -1
        summary[["low", "high"]] = summary[["low", "high"]].clip(least, 1)
        shown = shown.merge(summary[by].assign(**{measure: with_interval(summary)}), how="left")
    return shown.assign(epsilon=budget_names(shown["epsilon"], prefix="")).rename(columns={"epsilon": "ε"}).fillna("")


def command_for(manifest: Manifest) -> str:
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
        commands.append(shlex.join(["dpnotes", "study", source, "--out", "DIR", *data.get("flags", []), *flags]))
    return "\n".join(commands)
