import re
import subprocess
import sys
from pathlib import Path

import jupytext
import nbformat
import papermill
import pytest

import dpnotes

FOLDER = Path(__file__).parents[2] / "notebooks"
NAMES = sorted({path.stem for path in FOLDER.iterdir() if path.suffix in (".py", ".ipynb")})
# These do not read the grid's quick studies. The others share them, so run on one worker.
APART = (
    "audits", "boosting", "costs", "delta", "discovery", "estimate", "features", "groups", "method", "own_table",
    "primer",
)  # fmt: skip
sharing = pytest.mark.xdist_group("quick studies")


def inputs(notebook):
    return [(cell.cell_type, cell.source, cell.metadata.get("tags", [])) for cell in notebook.cells]


@pytest.mark.parametrize("name", NAMES)
def test_a_notebook_matches_its_script_and_has_one_parameters_cell_and_no_outputs(name):
    script, notebook = (jupytext.read(FOLDER / f"{name}{suffix}") for suffix in (".py", ".ipynb"))
    assert inputs(script) == inputs(notebook), f"run: jupytext --sync notebooks/{name}.py"
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)
    assert sum("parameters" in cell.metadata.get("tags", []) for cell in notebook.cells) == 1


@pytest.mark.parametrize("name", NAMES)
def test_a_chapter_shows_its_code_in_short_cells(name):
    code = [cell for cell in jupytext.read(FOLDER / f"{name}.py").cells if cell.cell_type == "code"]
    lengths = [sum(map(bool, cell.source.splitlines())) for cell in code if not cell.metadata.get("tags")]
    assert 0 < max(lengths, default=0) <= 16


@pytest.mark.parametrize("name", NAMES)
def test_a_notebook_that_runs_a_study_takes_attacks_and_jobs(name):
    runs_a_study = re.search(r"load_results|dpnotes\.study\(|measure_shapes", (FOLDER / f"{name}.py").read_text())
    assert ({"attacks", "jobs"} <= papermill.inspect_notebook(FOLDER / f"{name}.ipynb").keys()) == bool(runs_a_study)


@pytest.mark.parametrize("name", NAMES)
def test_a_chapter_uses_only_the_public_names_of_dpnotes(name):
    script = (FOLDER / f"{name}.py").read_text()
    assert not re.findall(r"(?m)^\s*(?:from|import) dpnotes\..*", script)
    imported = [each for line in re.findall(r"from dpnotes import (.*)", script) for each in line.split(", ")]
    assert {*imported, *re.findall(r"dpnotes\.(\w+)", script)} <= set(dpnotes.__all__)


@pytest.mark.parametrize("name", NAMES)
def test_the_cells_that_a_page_shows_or_folds_need_no_name_from_one_that_it_removes(name):
    code = [cell for cell in jupytext.read(FOLDER / f"{name}.py").cells if cell.cell_type == "code"]
    shown = [cell for cell in code if not {"remove-cell", "remove-input"} & set(cell.metadata.get("tags", []))]
    assert "parameters" in shown[0].metadata["tags"]
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--select", "F821", "-"]
    done = subprocess.run(command, input="\n".join(cell.source for cell in shown), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_jupyterlab_can_start_with_the_pinned_versions():
    done = subprocess.run([sys.executable, "-m", "jupyterlab", "--version"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.fixture(scope="module")
def elsewhere(tmp_path_factory):
    """One folder for all the notebooks, which share their quick studies in it."""
    return tmp_path_factory.mktemp("notebooks")


def execute(name, folder, **parameters):
    target = folder / f"{name}.ipynb"
    papermill.execute_notebook(FOLDER / target.name, target, parameters, cwd=folder, progress_bar=False)
    outputs = [output for cell in nbformat.read(target, as_version=4).cells for output in cell.get("outputs", [])]
    assert [output["text"] for output in outputs if output.get("name") == "stderr"] == []
    return "\n".join(
        str(output.get("data", {}).get(kind, "")) for output in outputs for kind in ("text/markdown", "text/html")
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", [pytest.param(name, marks=[] if name in APART else [sharing]) for name in NAMES])
def test_every_notebook_computes_its_quick_profile(name, elsewhere):
    shown = execute(name, elsewhere, profile="quick")
    assert "**quick**" in shown or (name in ("primer", "method", "own_table") and shown.strip())
    assert "nan" not in shown.replace(",", " ").replace(".", " ").split()
    assert ("computes on Adult only" in shown) == (name in ("real_data", "stage_or_model", "boosting"))


@pytest.mark.slow
def test_parameters_narrow_a_page_and_a_misspelt_one_is_refused(elsewhere):
    shown = execute("accuracy", elsewhere, methods="s3-nb", classes="2,20")
    assert "20 classes" in shown
    assert "<th>s2-nn" not in shown
    with pytest.raises(papermill.PapermillExecutionError, match="Did you mean 'repeats'"):
        execute("accuracy", elsewhere, repeets=2)
    with pytest.raises(papermill.PapermillExecutionError, match="epsilon must be a finite number above 0"):
        execute("primer", elsewhere, epsilon=0)


@pytest.mark.slow
def test_a_page_runs_the_attacks_that_it_is_given_beside_its_own(tmp_path):
    chosen = {"methods": "s3-nb", "classes": 2, "attacks": "yeom-mi", "jobs": 1}
    execute("membership", tmp_path, profile="quick", **chosen)
    page = (tmp_path / "membership.ipynb").read_text()
    assert all(f"Advantage of {attack} against" in page for attack in ("yeom-mi", "salem-mi"))
    assert "yeom_ai_se" not in (tmp_path / "runs" / "quick" / "synthetic" / "results.csv").read_text()


@pytest.mark.slow
def test_a_readers_method_on_their_data_is_drawn_apart(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]))
    shown = execute("membership", tmp_path, data="own_parts:arrays", methods="s3-nb,own_parts:flaky", jobs=1)
    ours, theirs = shown.split("## Your own methods: declared, not verified")
    assert not re.search("sound methods[^)]*flaky|any budget[^)]*flaky|<th>own_parts", ours)
    assert "<th>own_parts:flaky (declared, not verified)" in theirs


@pytest.mark.slow
def test_the_method_chapter_runs_with_other_classes(tmp_path):
    notebook = jupytext.reads((FOLDER / "method.py").read_text().replace("classes=10", "classes=20"), "py:percent")
    nbformat.write(notebook, tmp_path / "changed.ipynb")
    done = papermill.execute_notebook(tmp_path / "changed.ipynb", None, cwd=tmp_path, progress_bar=False)
    assert "with the same noise as laplace_mechanism" in str([cell.get("outputs") for cell in done.cells])
