"""The model card."""

import re
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import pytest
from handmade import ADDITIVE, KINDS, OLD, OUTCOMES, curves, handmade, linear, network, trees

import dpnotes
from dpnotes.core.privacy.noise import Noise
from dpnotes.core.schema import Categorical, Numeric
from dpnotes.releases import folder
from dpnotes.releases.card import card_page, effects_of


class Page(HTMLParser):
    def __init__(self, release):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(card_page(release))
        self.text = " ".join(self.text.split())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


@pytest.mark.parametrize("kind", ["additive", "network", "forest", "reports"])
def test_the_card_holds_all_that_the_statement_says(kind):
    release = folder.load(OLD.with_name(f"model-v1-{kind}"))
    text = Page(release).text
    assert all(line in text for line in release.guarantee.lines().values())
    for paragraph in re.split(r"\n\n(?:- )?|\n- ", repr(release)):
        if not paragraph.isupper() and not paragraph.startswith("Guarantee:"):
            assert "".join(paragraph.replace("`", "").split()) in text.replace(" ", "")
    assert "`" not in text
    assert "Not measured" in text and "records no ledger" in text


def test_it_says_where_the_budget_went_and_never_rounds_the_ledger_down():
    ledger = {"epsilon": 1.40001, "delta": 1e-5, "limit": 2, "releases": 2}
    said = {"shares": (("the schema", 0.25), ("the model", 0.75)), "method_reason": "Few rows.", "ledger": ledger}
    text = Page(handmade(linear, **said)).text
    for phrase in ("the schema25.0%", "Few rows.", "2 releases had spent ε = 1.401 of a limit of 2, at δ = 1e-05"):
        assert phrase in text


@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize("kind", KINDS)
def test_every_column_is_drawn_and_nothing_is_fetched(kind, outcome):
    page = Page(handmade(kind, OUTCOMES[outcome]))
    assert (page.tags.count("figure"), page.tags.count("svg")) == (7, 4)
    assert not {"src", "href"} & page.attributes and not re.search(r"\b(nan|inf)\b", page.text)
    assert ("these charts are exact" in page.text) == (kind in ADDITIVE)


@pytest.mark.parametrize("kind", [linear, network])
def test_names_that_look_like_html_stay_text(kind):
    names = [f'"><script>{at}</script>{{{{ 1 }}}}' for at in range(7)]
    columns = [Numeric(names[0], 0, 1), Categorical(names[1], tuple(names[2:4]))]
    page = Page(handmade(kind, tuple(names[4:]), columns, method_reason="<script>", shares=(("<script>", 1),)))
    assert "script" not in page.tags
    assert all(name in page.text for name in names)


@pytest.mark.parametrize("kind", ADDITIVE)
def test_a_curve_is_the_change_in_the_models_log_odds_and_made_up_rows_find_the_same(kind, monkeypatch):
    release = handmade(kind, positive="no")
    exact, _ = effects_of(release)
    monkeypatch.setattr(type(release.model), "terms", lambda _: None)
    tried, made_up_rows = effects_of(release)
    assert made_up_rows > 1
    for effect in exact + tried:
        X = np.zeros((len(effect.values), len(exact)))
        X[:, release.schema_file.schema.position(effect.column.name)] = effect.values
        log_odds = release.model.logits(X) @ [1, -1]
        np.testing.assert_allclose(effect.points - effect.points[0], log_odds - log_odds[0], atol=1e-6)


@pytest.mark.parametrize("kind", [curves, trees])
def test_a_curve_steps_at_the_models_own_cuts(kind):
    release = handmade(kind)
    effect = next(each for each in effects_of(release)[0] if each.column.name == "âge")
    values, steps = effect.values[:-1], np.flatnonzero(np.abs(np.diff(effect.points[:-1])) > 1e-9)
    assert len(steps) > 9 and np.diff(values)[steps].max() < 1e-9
    assert set(values[steps + 1]) <= set(release.model.cuts(0))


def test_all_the_charts_share_one_scale():
    small, large = (Numeric(name, 0, 1, closed=True) for name in ("small", "large"))
    release = handmade(linear, columns=(small, large))
    arrays = release.model.arrays | {"linear": np.array([[0, 0.01], [0, 1.9]])}
    page = card_page(replace(release, model=type(release.model)(release.model.encoding, arrays)))
    lines = [np.array(re.split("[ ,]", line), float)[1::2] for line in re.findall(r'points="([^"]+)"', page)]
    assert np.ptp(lines[0]) > 50 and np.ptp(lines[1]) < 1
    assert page.count('class="upright">Log-odds<') == 2


def test_the_only_column_that_a_network_reads_comes_first():
    release = handmade(network)
    weights, block = np.zeros_like(release.model.arrays["weights0"]), release.model.encoding.blocks[4]
    weights[block] = release.model.arrays["weights0"][block]
    model = type(release.model)(release.model.encoding, release.model.arrays | {"weights0": weights})
    first, second, *_ = effects_of(replace(release, model=model))[0]
    assert first.column.name == "joined" and first.spread > 1000 * second.spread


@pytest.mark.parametrize("kind", [curves, network])
@pytest.mark.parametrize(("columns", "classes"), [(1000, 2), (10, 1000)])
def test_a_large_model_has_a_small_card(kind, columns, classes):
    many = [Numeric(f"x{at}", 0, 1) if at % 5 else Categorical(f"x{at}", map(str, range(60))) for at in range(columns)]
    assert len(card_page(handmade(kind, tuple(range(classes)), many))) < 300_000


def test_a_release_writes_the_card_that_its_folder_alone_gives_and_a_later_one_names_the_schemas_cost(
    tmp_path, capsys, monkeypatch
):
    monkeypatch.setattr("dpnotes.api.releasing.SecureNoise", lambda: Noise(0))
    x = np.random.default_rng(0).normal(size=3000)
    table = pd.DataFrame({"x": x, "label": np.where(x > 1, "ill", "well")})
    dpnotes.release(table, label="label", unit="row", method="s3-nb", epsilon=7, out=tmp_path / "first")
    first = folder.load(tmp_path / "first")
    assert (tmp_path / "first" / "card.html").read_text(encoding="utf-8") == card_page(first)
    text, threshold = Page(first).text, first.quality.thresholds[0]
    assert all(sentence in text for sentence in first.quality.sentences())
    assert f"{threshold.precision}{threshold.recall}" in text and "in addition to" not in text

    opening, _, rest = text.partition("Intended use")
    assert first.quality.headlines()[0] in opening and re.findall(r"ε = ([\d.]+)", opening) == ["7"]
    assert not re.search("μ|advantage", opening + rest.partition("The accounting, for a specialist")[0])

    dpnotes.predict(tmp_path / "first", table, threshold=0.2)
    assert "The threshold is for 'ill', the class that card.html" in capsys.readouterr().err

    schema = tmp_path / "first" / "schema.toml"
    later = dpnotes.release(table, schema=schema, method="s3-nb", epsilon=1, out=tmp_path / "later")
    opening = Page(later).text.partition("This page is made")[0]
    assert "ε = {:g}, δ = {:g}".format(*later.schema_file.discovered) in opening and "in addition to" in opening
