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


def answer(groups: pd.DataFrame) -> list[str]:
    """For each method, the group that pays most and the group that pays least; then the largest leak."""
    epsilon, lines, any_apart = nearest_epsilon(groups), [], False
    in_points = costs(groups).assign(cost=lambda rows: 100 * rows["cost"])
    for method, paid in summarise(in_points, "cost", ["method", "column", "group"]).groupby("method"):
        most, least = (paid.loc[end] for end in (paid["mean"].idxmax(), paid["mean"].idxmin()))
        is_apart = most["low"] > least["high"]
        any_apart |= is_apart
        doubt = "" if is_apart else ", though the intervals cannot tell the two apart"
        lines.append(
            f"- `{method}`: {most['mean']:z.1f} for {_named(most)}, and"
            f" {least['mean']:z.1f} for {_named(least)}{doubt}."
        )
    leaks = summarise(groups[groups["epsilon"] == epsilon], "advantage", ["method", "column", "group"])
    top = leaks.loc[leaks["mean"].idxmax()]
    return [
        f"{'**No.** ' * int(any_apart)}At ε = {epsilon:g}, these groups lose the most and fewest points of accuracy:",
        "\n".join(lines),
        f"Of {len(leaks)} pairs of method and group, our attack does best on `{top['method']}` and {_named(top)},"
        f" with an advantage of {figure(top['mean'], top['low'], top['high'])}. The best of so many is partly"
        " luck, and a stronger attack may find more.",
    ]


def _named(row: pd.Series) -> str:
    return f"{row['group']} ({row['column']})"
