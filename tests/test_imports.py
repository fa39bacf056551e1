"""Each command loads what it uses, and a missing extra takes away only what needs it."""

import subprocess
import sys
from pathlib import Path

import pytest
from support import mixed_table

import dpnotes
from dpnotes.cli import main
from dpnotes.core.methods.registry import METHODS

FIXTURES = Path(__file__).parent / "fixtures"
OPTIONAL = ("tensorflow", "tensorflow_privacy", "diffprivlib")


def loaded_by(code):
    script = f"import sys, dpnotes; {code}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


@pytest.mark.parametrize("kind", ["v1-additive", "v1-network", "v1-forest", "schema-v2-discovered"])
def test_predict_loads_nothing_that_trains_or_draws(kind):
    loaded = loaded_by(f"dpnotes.predict('{FIXTURES}/model-{kind}', '{FIXTURES}/model-{kind}.csv')")
    assert not loaded & {"sklearn", "scipy", "dp_accounting", "altair", "tensorflow", "dpnotes.studies"}


def test_studies_and_releases_do_not_load_each_other():
    assert "dpnotes.releases" not in loaded_by("dpnotes.study")
    assert "dpnotes.studies" not in loaded_by("dpnotes.release")


@pytest.fixture
def plain_install(monkeypatch):
    for module in OPTIONAL:
        monkeypatch.setitem(sys.modules, module, None)


def test_a_default_study_runs_the_other_methods_and_says_so(plain_install, capsys):
    results = dpnotes.study(mixed_table(200), epsilons=1, repeats=1, attacks="none", jobs=1)
    assert set(results.table["method"]) == {"s1-nb", "s3-nb", "s2-gbt", "s2-gam"}
    said = capsys.readouterr().err
    assert 's1-nn, s2-nn, s2-lr. In your clone of dpnotes, run: pip install ".[tensorflow]"' in said


@pytest.mark.parametrize(
    ("command", "extra"),
    [
        ("study adult --out out --methods s3-nb,s2-nn", "tensorflow"),
        ("study adult --out out --methods s3-lr", "tensorflow"),
        ("study adult --out out --methods library", "diffprivlib"),
        ("audit --epsilon 1 --method tfprivacy-nn", "tensorflow-privacy"),
        ("release adult --label income --epsilon 1 --out out --method s1-synth", "tensorflow"),
    ],
)
def test_naming_a_method_gives_the_install_command(command, extra, plain_install, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(command.split()) == 2
    assert f'pip install ".[{extra}]"' in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("epsilon", [1, float("inf")])
def test_a_method_that_names_no_extra_fits_without_any(epsilon):
    """In a process of its own, since this one may have loaded them all."""
    free = [
        (name, task) for name, method in METHODS.items() for task in method.tasks
        if not method.make(epsilon, None, None, 0, task).needed_extra()
    ]  # fmt: skip
    assert ("s1-lr", "regression") in free
    script = f"""
import sys
sys.modules.update(dict.fromkeys({OPTIONAL}))
import numpy, dpnotes
for name, task in {free}:
    model = dpnotes.make_method(name, epsilon=float("{epsilon}"), schema="from-data", task=task, random_state=0)
    model.fit(numpy.random.default_rng(0).random((100, 2)), numpy.arange(100) % 2)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
