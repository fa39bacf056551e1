"""Charts that only the book draws."""

from typing import Any

import altair as alt
import pandas as pd

from dpnotes.report.charts import (
    EPSILON_TITLE,
    GREY,
    HEIGHT,
    MEASURE_TITLES,
    WIDTH,
    curves,
    finish,
    log_axis,
    rounded,
    series,
)
from dpnotes.report.tables import budget_names


def inflection_chart(points: pd.DataFrame, title: str, names: dict[str, str]) -> Any:
    """Inflection points against the number of classes, with `names` in the legend."""
    summary = pd.concat(points[points["method"] == method] for method in names).rename(columns={"epsilon": "mean"})
    chart = curves(
        summary, "ε needed to learn (the inflection point)", x=("classes", "Classes"), log_y=True, names=names
    )
    note = (
        "On synthetic data, the ε at which accuracy is half way from guessing to its best. Bands are 95% intervals."
        " Compare slopes, not heights: our methods differ from the paper's in more than their guarantee."
    )
    return finish(chart, title, f"The inflection point against the number of classes, on log-log axes. {title}.", note)


def _slider_chart(losses: pd.DataFrame, slider: Any, allowed: str, ranking: list[str], rule: tuple[Any, str]) -> Any:
    """Loss curves for a chosen class count, ringing the best point among those that the slider allows.

    `rule` draws the limit: a channel for the field `at`, and the expression for that field.
    """
    counts = sorted(losses["classes"].unique().tolist())
    classes = alt.param(
        name="classes", value=counts[len(counts) // 2], bind=alt.binding_select(options=counts, name="Classes ")
    )
    base = alt.Chart().transform_filter("datum.classes == classes")
    x, told_apart = log_axis(alt.X, "epsilon", EPSILON_TITLE, losses["epsilon"]), series(losses, "method")
    y = alt.Y(
        "mean:Q", title=MEASURE_TITLES["acl"], scale=alt.Scale(domain=[min(0, losses["mean"].min()), 1], clamp=True)
    )
    best = (
        base.transform_filter(allowed)
        .transform_window(rank="row_number()", sort=[alt.SortField(name) for name in ranking])
        .transform_filter("datum.rank == 1")
    )
    answer = "datum.method + ' at ε = ' + datum.epsilon + ' loses ' + format(datum.mean, '.1%')"
    nothing = (
        base.transform_calculate(fits=f"{allowed} ? 1 : 0")
        .transform_aggregate(fits="max(fits)")
        .transform_filter("datum.fits == 0")
    )
    label: dict[str, Any] = {"align": "left", "x": 0, "y": -10, "fontSize": 13, "fontWeight": "bold"}
    layers = [
        base.mark_area(opacity=0.15).encode(
            x=x, y=alt.Y("low:Q", title=MEASURE_TITLES["acl"]), y2="high:Q", color=told_apart["color"]
        ),
        base.mark_line().encode(x=x, y=y, color=told_apart["color"]),
        base.mark_point(filled=True, opacity=1).encode(
            x=x, y=y, tooltip=["method:N", "epsilon:Q", "mean:Q"], **told_apart
        ),
        base.transform_aggregate(rows="count()")
        .transform_calculate(at=rule[1])
        .mark_rule(color=GREY, strokeDash=[4, 4], clip=True)
        .encode(rule[0]),
        best.mark_point(size=260, color=GREY, strokeWidth=2.5, opacity=1).encode(x=x, y=y),
        best.transform_calculate(answer=answer).mark_text(**label).encode(text="answer:N"),
        nothing.mark_text(text="No method meets this limit", **label),
    ]
    return alt.layer(*layers, data=rounded(losses)).add_params(classes, slider).properties(width=WIDTH, height=HEIGHT)


def loss_limit_chart(losses: pd.DataFrame) -> Any:
    slider = alt.param(name="limit", value=0.2, bind=alt.binding_range(min=0, max=1, step=0.01, name="Largest loss "))
    chart = _slider_chart(
        losses,
        slider,
        "datum.mean <= limit",
        ["epsilon", "mean"],
        (alt.Y("at:Q", title=MEASURE_TITLES["acl"]), "limit"),
    )
    title = "The more accuracy you can spare, the smaller the ε that you can have"
    return finish(
        chart,
        title,
        "Accuracy loss against ε, with a slider for the largest loss.",
        "Move the slider. The ring marks the smallest measured ε that keeps within your limit.",
    )


def epsilon_limit_chart(losses: pd.DataFrame) -> Any:
    slider = alt.param(
        name="power", value=0, bind=alt.binding_range(min=-2, max=3, step=0.1, name="Largest ε, as a power of 10 ")
    )
    rule = (alt.X("at:Q", title=EPSILON_TITLE), "pow(10, power)")
    chart = _slider_chart(losses, slider, "datum.epsilon <= 1.01 * pow(10, power)", ["mean", "epsilon"], rule)
    title = "A limit on ε sets the least accuracy that you must give up"
    return finish(
        chart,
        title,
        "Accuracy loss against ε, with a slider for the largest ε.",
        "Move the slider. The ring marks the smallest measured loss within your limit.",
    )


def estimate_chart(errors: pd.DataFrame) -> Any:
    """Foretold against measured inflection points."""
    span = pd.concat([errors["epsilon"], errors["expected"]])
    x = log_axis(alt.X, "epsilon", "Measured inflection point (ε)", span)
    y = log_axis(alt.Y, "expected", "Foretold (ε)", span)
    ends = pd.DataFrame({"epsilon": [span.min(), span.max()]})
    guides = alt.Chart(
        pd.concat(ends.assign(expected=ends["epsilon"] * factor, factor=factor) for factor in (1 / 3, 1, 3))
    )
    told_apart = series(errors, "dataset")
    points = alt.Chart(rounded(errors[["dataset", "method", "epsilon", "expected", "low", "high"]]))
    chart = alt.layer(
        guides.mark_line(color=GREY, strokeDash=[4, 4], strokeWidth=1, clip=True).encode(x=x, y=y, detail="factor:N"),
        points.mark_rule(opacity=0.3, clip=True).encode(
            x=x, y=alt.Y("low:Q", title="Foretold (ε)"), y2="high:Q", color=told_apart["color"]
        ),
        points.mark_point(filled=True, opacity=1, size=50).encode(
            x=x, y=y, tooltip=["dataset", "method", "epsilon", "expected"], **told_apart
        ),
    ).properties(width=WIDTH, height=340)
    title = f"{(errors['factor'] <= 3).mean():.0%} of held-out points were foretold within a factor of 3"
    return finish(
        chart,
        title,
        f"Foretold against measured inflection points, on log-log axes. {title}.",
        "A point is one method on one data set, with its 80% range. Dashed: exact, and a factor of 3 either way.",
    )


def cost_chart(costs: pd.DataFrame, measure: str, axis_title: str) -> Any:
    """One row a method, and one mark a budget."""
    shown = costs.assign(budget=budget_names(costs["epsilon"]))
    typical = costs.groupby("method")[measure].median().sort_values()
    x = (
        log_axis(alt.X, measure, axis_title, costs[measure])
        if measure == "seconds"
        else alt.X(f"{measure}:Q", title=axis_title)
    )
    chart = (
        alt.Chart(shown[["method", "budget", measure]])
        .mark_point(filled=True, opacity=0.85, size=60)
        .encode(
            x=x,
            y=alt.Y("method:N", sort=list(typical.index), title=None, axis=alt.Axis(grid=True)),
            tooltip=["method", "budget", measure],
            **series(shown, "budget"),
        )
        .properties(width=WIDTH, height=20 * len(typical))
    )
    title = (
        f"{typical.index[-1]} takes {typical.iloc[-1] / typical.iloc[0]:,.0f} times the"
        f" {'time' if measure == 'seconds' else 'memory'} of {typical.index[0]}"
    )
    return finish(
        chart,
        title,
        f"{axis_title} for each method and budget. {title}.",
        "Each mark is one fit, in a process of its own.",
    )
