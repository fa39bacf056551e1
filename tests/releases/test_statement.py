"""A statement says what happened, and leads with the risk figure that every other output gives."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pytest
from support import MIXED, fit, mixed_table

import dpnotes
from dpnotes.core.attacks.ceiling import risk_in_words
from dpnotes.core.methods.naive_bayes import S3NaiveBayes
from dpnotes.releases.folder import load

FIXTURES = Path(__file__).parents[1] / "fixtures"


def figures(text):
    return [float(each) for each in re.findall(r"(?:at most|same attacker,) (\d\.\d\d\d)", " ".join(text.split()))]


def test_a_released_s1_model_is_not_called_local(release_options):
    dpnotes.release(**release_options | {"method": "s1-nb"})
    statement = (release_options["out"] / "privacy-statement.txt").read_text()
    manifest = (release_options["out"] / "model.json").read_text()
    assert "Trust: central" in statement
    assert json.loads(manifest)["guarantee"]["trust"].startswith("central")
    assert "local" not in statement + manifest
    assert "compares well-formed files that dpnotes accepts" in statement
    assert f"{load(release_options['out'])}\n" == statement


def test_an_older_s1_folder_is_described_as_it_was_made():
    assert '"trust": "local' in (FIXTURES / "model-v1-reports" / "model.json").read_text()
    statement = " ".join(str(load(FIXTURES / "model-v1-reports")).split())
    assert "Trust: central" in statement
    assert "left out rows with no usable label before it counted them" in statement
    assert not re.search("local|still counts in that number|noisy count", statement)


def test_s1_as_an_estimator_gives_its_local_epsilon_too():
    guarantee = fit("s1-nb", mixed_table(100)).guarantee_
    assert 1 < guarantee.local_epsilon < 2
    shown = re.search(r"As local privacy is usually stated: ε = ([\d.]+)", str(guarantee))[1]
    assert 0 <= float(shown) - guarantee.local_epsilon < 1e-3
    assert dpnotes.Guarantee.from_json(guarantee.to_json()) == guarantee
    assert "usually stated: ε = 2," in str(replace(guarantee, local_epsilon=None))


def test_nothing_of_a_users_own_is_called_sound():
    class Mine(S3NaiveBayes):
        pass

    data = mixed_table(100)
    written = dpnotes.Guarantee(epsilon=1, delta=0, stated_epsilon=1, accountant="mine")
    for guarantee in (written, Mine(schema=MIXED, random_state=0).fit(data.X, data.y).guarantee_):
        assert guarantee.standing == "declared, not verified"
        assert "Checked: no" in str(guarantee)


def test_advice_and_a_statement_lead_with_the_same_figure(release_options):
    advice = str(dpnotes.recommend(FIXTURES / "study-v1", epsilon=1))
    general, tighter = figures(statement := str(dpnotes.release(**release_options | {"method": "s2-lr"})))
    assert figures(advice) == [general] == [0.633]
    assert 0.18 < tighter < 0.2
    assert all("is assumed to know" in " ".join(text.split()) for text in (advice, statement))


@pytest.mark.parametrize(("epsilon", "figure"), [(1, 0.633), (5, 0.994), (1000, 1)])
def test_the_figure_is_given_once_however_weak_the_guarantee(epsilon, figure):
    words = risk_in_words(dpnotes.Guarantee(epsilon=epsilon, delta=0, stated_epsilon=epsilon, accountant=""))
    assert (figures(words), "weak" in words) == ([figure], epsilon > 1)


def test_overwriting_says_that_the_earlier_budget_stays_spent(release_options, capsys):
    for is_replacing in (False, True):
        dpnotes.release(**release_options, overwrite=True)
        assert ("stays spent" in capsys.readouterr().err) == is_replacing
