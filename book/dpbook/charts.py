"""Axes and layers that the chapters' Altair charts have in common."""

from typing import Any

import altair as alt
import pandas as pd

from dpnotes.studies.report.charts import EPSILON_TITLE, GREY, finish, in_panels, log_axis, series

__all__ = ["GREY", "band", "finish", "in_panels", "level", "log_x", "log_y", "row_labels", "series"]


def log_x(data: pd.DataFrame, field: str = "epsilon", title: str = EPSILON_TITLE) -> alt.X:
    return log_axis(alt.X, field, title, data[field])


def log_y(data: pd.DataFrame, field: str, title: str) -> alt.Y:
    return log_axis(alt.Y, field, title, data[field])


def band(line: alt.Chart) -> alt.Chart:
    """A shaded band from the columns `low` to `high`, to lay under a line chart."""
    low = line.encoding.y.copy()  # with the line's own scale and title
    low.shorthand = "low:Q"
    return (
        alt.Chart(line.data, transform=line.transform)
        .mark_area(opacity=0.15, clip=True)
        .encode(x=line.encoding.x, y=low, y2="high:Q", color=line.encoding.color)
    )


def level(line: alt.Chart, value: float, label: str = "") -> Any:
    """A dashed reference line across a line chart."""
    once = alt.Chart(line.data).transform_aggregate(rows="count()").encode(y=alt.datum(value))
    text = once.mark_text(text=label, color=GREY, align="left", x=12, dy=9)
    return once.mark_rule(color=GREY, strokeDash=[4, 4]) + text


def row_labels(field: str, title: str, *, grid: bool = False) -> alt.Y:
    """A row for each value, in the data's order. Its name stands above it, where a phone has room for a long one."""
    above = {"labelAlign": "left", "labelBaseline": "bottom", "labelOffset": -7, "labelPadding": 0, "labelLimit": 0}
    axis = alt.Axis(title=None, ticks=False, domain=False, grid=grid, labelFontSize=12, **above)  # type: ignore[arg-type]
    return alt.Y(f"{field}:N", title=title, sort=None, axis=axis)
