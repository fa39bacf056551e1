"""The primer's charts. Each takes a table from `dpnotes.book.primer`."""

from typing import Any

import altair as alt
import pandas as pd

from dpnotes.report.charts import GREY, HEIGHT, WIDTH, finish

BLUE, VERMILION, GREEN = "#0072B2", "#D55E00", "#009E73"  # the colours are Okabe and Ito's
SPREAD = "Medians; bands hold 90% of runs"


def _log_x(table: pd.DataFrame, field: str, title: str) -> alt.X:
    ticks = sorted(set(table[field]))
    scale = alt.Scale(type="log", domain=[ticks[0], ticks[-1]], nice=False, padding=8)
    return alt.X(f"{field}:Q", title=title, scale=scale, axis=alt.Axis(values=ticks, format=",~f"))


def _colour(field: str, colours: dict[str, str]) -> alt.Color:
    legend = alt.Legend(orient="bottom", direction="vertical", title=None, symbolOpacity=1, labelLimit=280)
    return alt.Color(f"{field}:N", scale=alt.Scale(domain=[*colours], range=[*colours.values()]), legend=legend)


def _band_and_line(base: alt.Chart, middle: str, **y: Any) -> list[alt.Chart]:
    tooltip = [alt.Tooltip(f"{field}:Q", format=",.3~r") for field in ("low", middle, "high")]
    return [
        base.mark_area(opacity=0.18, clip=True).encode(y=alt.Y("low:Q", **y), y2="high:Q"),
        base.mark_line(point=True, clip=True).encode(y=alt.Y(f"{middle}:Q", **y), tooltip=tooltip),
    ]


def _reference(level: float, label: str, *, colour: str = GREY) -> list[alt.Chart]:
    base = alt.Chart(pd.DataFrame({"level": [level]})).encode(y=alt.datum(level))
    return [
        base.mark_rule(color=colour, strokeDash=[5, 4]),
        base.mark_text(text=label, color=colour, align="left", x=12, dy=9),
    ]


def _finish(layers: list[alt.Chart], title: str, subtitle: str, description: str) -> Any:
    return finish(alt.layer(*layers).properties(width=WIDTH, height=HEIGHT), title, description, subtitle)


def salary_errors(errors: pd.DataFrame, blind_error: float) -> alt.LayerChart:
    names = {"attack": "attacker's estimate of one salary", "average": "published average salary"}
    base = alt.Chart(errors.replace({"of": names})).encode(
        x=_log_x(errors, "staff", "Employees"),
        color=_colour("of", {names["attack"]: VERMILION, names["average"]: BLUE}),
    )
    axis = alt.Axis(values=[10.0**power for power in range(-4, 10)], format="$,~f")
    return _finish(
        [
            *_band_and_line(base, "median", title="Absolute error", scale=alt.Scale(type="log"), axis=axis),
            *_reference(blind_error, "guessing a typical salary"),
        ],
        "A larger firm sharpens the average, but not the attack",
        SPREAD,
        "Error against the number of employees, both on log scales. The published average's error falls "
        "in proportion to the firm's size, while the attacker's error stays level.",
    )


def repeated_questions(guesses: pd.DataFrame) -> alt.LayerChart:
    names = {"best attacker": VERMILION, "ceiling set by the summed budget": GREEN}
    attacker, ceiling = (
        alt.Chart(guesses.assign(line=name)).encode(
            x=_log_x(guesses, "questions", "Times the question is asked"), color=_colour("line", names)
        )
        for name in names
    )
    y: dict[str, Any] = {
        "title": "Right guesses",
        "scale": alt.Scale(domain=[0.45, 1], nice=False),
        "axis": alt.Axis(format="%"),
    }
    return _finish(
        [
            *_band_and_line(attacker, "right", **y),
            ceiling.mark_line().encode(y=alt.Y("ceiling:Q", **y)),
            *_reference(0.5, "chance"),
        ],
        "Asking again wears the noise away",
        "The band is a 95% interval",
        "How often an attacker tells whether a person joined, against the number of noisy head counts. "
        "It climbs with every answer, under the ceiling that the summed budget sets.",
    )


def adjustable_coin(surveys: pd.DataFrame, share: float) -> alt.LayerChart:
    slider = alt.binding_range(min=10, max=90, step=5, name="Chance of heads, % ")
    heads = alt.param(name="heads", value=50, bind=slider)
    names = {"raw": "share who said yes", "debiased": "debiased estimate"}
    chosen = alt.Chart(surveys.replace({"estimate": names}).round(4)).transform_filter(alt.datum.percent == heads)
    base = chosen.encode(
        x=_log_x(surveys, "people", "People surveyed"),
        color=_colour("estimate", {names["raw"]: VERMILION, names["debiased"]: BLUE}),
    )
    budget = (
        chosen.transform_aggregate(epsilon="max(epsilon)")
        .transform_calculate(label="'This coin: ε = ' + format(datum.epsilon, '.2f')")
        .mark_text(align="right", x="width", dx=-6, y=14, fontSize=14, fontWeight="bold")
        .encode(text="label:N")
    )
    scale = alt.Scale(domain=[min(share, 0.5) - 0.3, max(share, 0.5) + 0.2], nice=False)
    return _finish(
        [
            *_band_and_line(base, "median", title="Share of people", scale=scale, axis=alt.Axis(format="%")),
            *_reference(share, "true share"),
            budget,
        ],
        "Debiased answers close in on the truth",
        SPREAD,
        "Survey results against the number of people, with a slider for the coin. The raw share is pulled "
        "towards one half. The debiased estimate centres on the truth, and narrows with more people.",
    ).add_params(heads)


def regression_errors(errors: pd.DataFrame) -> alt.LayerChart:
    plain = errors.groupby("features", sort=False)["plain"].first()
    colours = dict(zip(plain.index, (VERMILION, BLUE), strict=True))
    base = alt.Chart(errors).encode(x=_log_x(errors, "epsilon", "Privacy budget ε"), color=_colour("features", colours))
    best = plain.idxmin()
    scale = alt.Scale(type="log", domain=[40, 250], nice=False)
    axis = alt.Axis(values=[40, 50, 70, 100, 150, 200])
    return _finish(
        [
            *_band_and_line(base, "median", title="Mean absolute error", scale=scale, axis=axis),
            *_reference(errors["mean"].iloc[0], "predicting the mean"),
            *_reference(plain[best], f"{best}, no privacy", colour=colours[best]),
        ],
        "On a small table, a small ε does worse than predicting the mean",
        SPREAD,
        "Test error of private linear regression against ε, for two pairs of features. At small ε both do "
        "worse than predicting the mean. At large ε, BMI and blood pressure do better than that.",
    )
