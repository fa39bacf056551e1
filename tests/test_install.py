"""The wheel, alone in a new environment outside the checkout."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.slow
def test_a_plain_install_runs_a_study_and_a_release(tmp_path):
    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done

    source, tools = tmp_path / "source", tmp_path / "env" / "bin"
    shutil.copytree(ROOT / "dpnotes", source / "dpnotes", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    run(sys.executable, "-m", "venv", "env")
    run(tools / "pip", "wheel", "--quiet", "--no-deps", source)
    shutil.rmtree(source)
    run(
        tools / "pip",
        "install",
        "--quiet",
        "--no-compile",
        "--constraint",
        ROOT / "requirements.txt",
        next(tmp_path.glob("*.whl")),
    )

    done = run(tools / "dpnotes", "study", "adult", "--out", "study", "--epsilons", "1", "--repeats", "1")
    assert "s2-gbt" in (tmp_path / "study" / "report.html").read_text()
    (notice,) = [line for line in done.stderr.splitlines() if line and "model" not in line]  # and the progress bar
    assert "Left out, since they need the `tensorflow` extra" in notice
    run(tools / "dpnotes", "release", "adult", "--label", "income", "--epsilon", "1", "--out", "model")
    assert "Model card" in (tmp_path / "model" / "card.html").read_text()
    assert run(tools / "dpnotes", "predict", "model", "adult").stdout.count("\n") == 1 + 48_842
    assert not re.search("tensorflow|diffprivlib", run(tools / "pip", "list").stdout)
    assert "s3-nb" in run(tools / "dpnotes", "estimate", "--rows", "1000", "--features", "5", "--classes", "2").stdout
    assert not (tools / "jupyter-book").exists()
    shutil.rmtree(tmp_path / "env")
