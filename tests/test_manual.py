"""The manual's examples, run as they are printed."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

MANUAL = Path(__file__).parents[1] / "book" / "manual"
pytestmark = pytest.mark.slow


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (MANUAL / page).read_text(), re.DOTALL | re.MULTILINE)


def shell(script, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-ec", script], cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done


def test_from_a_table_to_a_model(tmp_path):
    rng = np.random.default_rng(0)
    ill = rng.random(1500) < 0.4
    people = pd.DataFrame(
        {"id": range(1500), "age": rng.normal(40 + 25 * ill, 8).round(), "outcome": np.where(ill, "ill", "well")}
    )
    people.to_csv(tmp_path / "people.csv", index=False)
    script = re.sub(
        "# Review.*",
        "sed -i.draft 's/^public = false/public = true/; /^from_data/d' schema.toml",
        "".join(blocks("commands.md", "bash")),
    )
    done = shell(script, tmp_path)
    assert (tmp_path / "first.onnx").is_file()
    assert "tensorflow" not in done.stderr.lower()
    assert (pd.read_csv(tmp_path / "predictions.csv")["prediction"] == people["outcome"]).mean() > 0.85


def test_python(tmp_path):
    (tmp_path / "example.py").write_text("\n".join(blocks("api.md", "python")))
    printed = shell("python example.py", tmp_path).stdout
    assert "['well' 'ill']" in printed
    assert "Use s3-nb" in printed


def test_an_audit_of_ones_own_estimator(tmp_path):
    (tmp_path / "example.py").write_text(
        re.sub(r"(?m)^(dpnotes.audit.*)  # True", r"print(\1)", blocks("audit.md", "python")[0])
    )
    assert shell("python example.py", tmp_path).stdout == "True\n"


def test_a_method_an_attack_and_a_data_set_from_outside(tmp_path):
    (tmp_path / "mine.py").write_text("\n".join(blocks("extending.md", "python")))
    shell(blocks("extending.md", "bash")[0], tmp_path)
    table = pd.read_csv(tmp_path / "runs" / "mine" / "results.csv")
    for column in ("mine_calibrated", "mine_flipped", "mine_flipped_hits"):
        assert table.groupby("method")[column].count().to_dict() == {"mine:noisy_means": 9, "s3-nb": 9}
    assert "declared, not verified" in (tmp_path / "runs" / "mine" / "report.html").read_text()
    assert shell(f"python -m doctest {MANUAL / 'extending.md'}", tmp_path).stdout == ""
