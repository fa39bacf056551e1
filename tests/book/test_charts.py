import altair as alt
import pandas as pd
import pytest

from dpbook.charts import band, log_x, loss_chart, series
from dpbook.notebook import table_html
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
    points = pd.DataFrame({"method": ["s3-nb"], "classes": 2, "epsilon": 0.9})
    spec = loss_chart(trials, panel=panel, inflections=points).to_dict()
    [rows] = spec["datasets"].values()
    assert [row["epsilon"] for row in rows if row["kind"] == "inflection"] == [0.9]
    assert "triangle-up" in [layer["mark"].get("shape") for layer in spec.get("spec", spec)["layer"]]
    assert "Triangles" in " ".join(spec["title"]["subtitle"])


def test_a_table_keeps_text_as_text_and_has_no_negative_zero():
    markup = table_html(pd.DataFrame({"name": ["<b>a-b</b>"], "gap": [-0.0001]}))
    assert "<b>" not in markup
    assert "<td>0.000</td>" in markup
