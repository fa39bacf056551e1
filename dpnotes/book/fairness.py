"""The figures of the chapter on groups."""

import pandas as pd

from dpnotes.analysis.intervals import summarise, twin_rows
from dpnotes.report.study_charts import nearest_epsilon
from dpnotes.report.tables import figure


def costs(groups: pd.DataFrame) -> pd.DataFrame:
    """Each group's accuracy without privacy less its accuracy with it, at the budget nearest 1."""
    keys = ["column", "group", "method", "repeat"]
    private = groups[groups["epsilon"] == nearest_epsilon(groups)].set_index(keys)["accuracy"]
    return (twin_rows(groups).set_index(keys)["accuracy"] - private).dropna().reset_index(name="cost")


def answer(groups: pd.DataFrame) -> str:
    """For each method, the group that pays most and the group that pays least."""
    lines = []
    for method, paid in summarise(costs(groups), "cost", ["method", "group"]).groupby("method"):
        most, least = (paid.loc[end] for end in (paid["mean"].idxmax(), paid["mean"].idxmin()))
        ends = [f"{figure(each['mean'], each['low'], each['high'])} for {each['group']}" for each in (least, most)]
        apart = "" if most["low"] > least["high"] else ", which the intervals cannot tell apart"
        lines.append(f"- `{method}`: from {ends[0]} to {ends[1]}{apart}.")
    opening = (
        f"It depends on the method. At ε = {nearest_epsilon(groups):g}, the accuracy that privacy takes from a group"
        " runs:"
    )
    return "\n".join([opening, "", *lines])
