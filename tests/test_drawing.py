"""A chart that cannot be drawn costs only the chart."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import dpnotes
from dpnotes.studies.report.display import VEGALITE_MIME, mime_bundle, to_svg
from dpnotes.studies.report.drawing import DrawingError

CHART = {"data": {"values": [{"name": "ε ≥ 1"}]}, "mark": {"type": "text"}, "encoding": {"text": {"field": "name"}}}


def test_a_faulty_chart_does_not_spoil_the_next():
    faulty = {"facet": 3}
    with pytest.raises(DrawingError):
        to_svg(faulty)
    assert set(mime_bundle(faulty)) == {VEGALITE_MIME, "text/plain"}
    assert "ε ≥ 1" in to_svg(CHART)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="other systems ignore this limit")
def test_a_study_and_a_release_finish_under_a_limit_on_address_space(tmp_path):
    def run(arguments, limit="ulimit -v 6000000;"):
        command = ["bash", "-c", f'{limit} exec "$0" -m dpnotes {arguments}', sys.executable]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done

    table = pd.DataFrame({"x": np.random.default_rng(0).random(600).round(2), "label": ["a", "b"] * 300})
    table.to_csv(tmp_path / "table.csv", index=False)
    draft = dpnotes.schema(table, label="label").to_toml()
    (tmp_path / "schema.toml").write_text(draft.replace("public = false", "public = true"), encoding="utf-8")
    study = "study table.csv --schema schema.toml --methods s3-nb --epsilons 1 --repeats 1 --jobs 1 --out study"

    studied = run(study)
    assert "2 trials are in" in studied.stdout
    assert "could not be drawn" in studied.stderr
    assert "Fatal" not in studied.stderr
    assert "At ε = 1, s3-nb has accuracy" in (tmp_path / "study" / "report.html").read_text()
    released = run(
        "release table.csv --schema schema.toml --unit row --method s3-nb --epsilon 1 --study study --out model"
    )
    assert "model/privacy-statement.txt" in released.stdout
    assert "What privacy cost in the study" in (tmp_path / "model-board.html").read_text()

    assert "could not be drawn" not in run(study, limit="").stderr
    assert "<img" in (tmp_path / "study" / "report.html").read_text()
