import altair as alt
import pandas as pd
import pytest

from dpbook.charts import band, log_x, loss_chart, series
from dpbook.notebook import table_html
from dpbook.sphinx import file_name_words
from dpbook.tooltips import column_titles


def test_a_band_runs_from_low_to_high_and_leaves_its_line_on_the_mean():
    means = pd.DataFrame({"method": "s3-nb", "epsilon": [1, 10], "mean": 0.5, "low": 0.4, "high": 0.6})
    line = alt.Chart(means).mark_line().encode(x=log_x(means), y=alt.Y("mean", title="Loss"), **series(means, "method"))
    spec = (band(line) + line).to_dict()
    assert [layer["encoding"]["y"]["field"] for layer in spec["layer"]] == ["low", "mean"]
    assert [column_titles(spec)[name] for name in ("mean", "low", "high")] == [
        "Loss",
        "Loss, lower end",
        "Loss, upper end",
    ]


@pytest.mark.parametrize("panel", [None, "classes"])
def test_an_inflection_point_is_a_triangle_that_the_caption_explains(panel):
    curve = {"method": "s3-nb", "classes": 2, "repeat": 0, "majority_accuracy": 0.5, "baseline_accuracy": 0.9}
    trials = pd.DataFrame({"epsilon": [0.1, 1, 10], "acl": [0.4, 0.2, 0], **curve})
    points = pd.DataFrame({"method": ["s3-nb"], "classes": 2, "epsilon": 0.9, "low": 0.7, "high": 1.2})
    spec = loss_chart(trials, panel=panel, inflections=points).to_dict()
    [rows] = spec["datasets"].values()
    assert [row["epsilon"] for row in rows if row["kind"] == "inflection"] == [0.9]
    named = pd.DataFrame(rows).query("kind == 'inflection'").rename(columns=column_titles(spec)).dropna(axis=1)
    assert named.filter(like=" end").to_dict("list") == {"ε, lower end": [0.7], "ε, upper end": [1.2]}
    assert "triangle-up" in [layer["mark"].get("shape") for layer in spec.get("spec", spec)["layer"]]
    assert "Triangles" in " ".join(spec["title"]["subtitle"])


@pytest.mark.parametrize(
    ("values", "ticks"),
    [
        ([13.1825673856, 47.8630092323], [10, 100]),
        ([1.2345], [1, 10]),
        ([0.1, 0.5, 1, 5], [0.1, 0.5, 1, 5]),
        ([1], [1]),
    ],
)
def test_a_log_axis_has_round_ticks_that_span_its_values(values, ticks):
    axis = log_x(pd.DataFrame({"epsilon": values})).to_dict()
    assert axis["axis"]["values"] == ticks
    assert axis["scale"]["domain"] == [ticks[0], ticks[-1]]


def test_a_file_name_keeps_a_minus_sign_and_invents_none():
    assert "-".join(file_name_words("At ε = 1, s3-nb loses -0.02 on CIFAR-100")) == (
        "at-epsilon-1-s3-nb-loses-minus-0.02-on-cifar-100"
    )


def test_a_table_keeps_text_as_text_and_has_no_negative_zero():
    markup = table_html(pd.DataFrame({"name": ["<b>a-b</b>"], "gap": [-0.0001]}))
    assert "<b>" not in markup
    assert "<td>0.000</td>" in markup
