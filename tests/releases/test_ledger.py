import json
import math
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from support import SOUND

import dpnotes
from dpnotes.cli import main
from dpnotes.core.privacy.accounting import gaussian_epsilon, gaussian_multiplier
from dpnotes.core.privacy.cost import Cost
from dpnotes.messages import InputError
from dpnotes.releases.ledger import Entry, Ledger, charge, create, gaussian_cost, read_to_charge

PURE = Entry(when="now", epsilon=1.0, delta=0.0, mechanisms=Cost(pure_epsilon=1.0), receipt="r")
GAUSSIAN = replace(PURE, delta=1e-6, mechanisms=Cost(gaussian_multiplier=gaussian_multiplier(1, 1e-6)))


@pytest.fixture
def path(tmp_path):
    dpnotes.ledger(tmp_path / "ledger.json", limit=2)
    return tmp_path / "ledger.json"


def command(options, **changes):
    flags = [f"--{name}={value}" for name, value in (options | changes).items() if name != "data"]
    return ["release", str(options["data"]), *flags]


def start(options, first="pass", **changes):
    """A release in a process of its own, which runs the line `first` before it."""
    script = f"import os, sys, dpnotes.api.releasing, dpnotes.cli; {first}; sys.exit(dpnotes.cli.main())"
    return subprocess.Popen([sys.executable, "-c", script, *command(options, **changes)], stdout=subprocess.DEVNULL)


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_the_commands_charge_show_and_refuse(tmp_path, release_options, capsys, monkeypatch):
    path = tmp_path / "new" / "ledger.json"
    assert main(["ledger", str(path), "--limit", "2"]) == 0
    assert "No release has been charged" in capsys.readouterr().out
    for name, epsilon in (("one", 1), ("two", 0.5)):
        assert main(command(release_options, out=tmp_path / name, epsilon=epsilon, ledger=path)) == 0
    capsys.readouterr()
    main(["ledger", str(path), "--json"])
    shown = json.loads(capsys.readouterr().out)
    assert (shown["epsilon"], shown["delta"], shown["left"]) == pytest.approx((1.5, 1e-6, 0.5), abs=1e-3)
    assert [(each["table"], each["epsilon"]) for each in shown["releases"]] == [("people", 1), ("people", 0.5)]
    main(["ledger", str(path)])
    printed = capsys.readouterr().out
    assert printed == f"{dpnotes.ledger(path)}\n"
    assert all(part in printed for part in ("ε = 1.5 of a limit of 2", "Left: ε = 0.5", str(tmp_path / "two")))

    before = contents(tmp_path)
    monkeypatch.setattr("dpnotes.api.releasing.run_release", lambda *_: pytest.fail("noise was drawn"))
    for out in ("three", "one"):
        assert main([*command(release_options, out=tmp_path / out, ledger=path), "--overwrite"]) == 2
        assert "Left: ε = 0.5" in capsys.readouterr().err
    assert contents(tmp_path) == before
    assert not (tmp_path / "three").exists()


def test_three_gaussian_releases_fit_a_limit_of_two_and_a_fourth_does_not(path):
    totals = [charge(path, GAUSSIAN).epsilon for _ in range(3)]
    exact = [gaussian_epsilon(gaussian_multiplier(1, 1e-6) / math.sqrt(count), 1e-6) for count in (1, 2, 3)]
    assert totals == pytest.approx(exact, rel=0.015)
    assert "come to ε = 3, δ = 3e-06" in str(dpnotes.ledger(path))
    with pytest.raises(dpnotes.InputError, match="past its limit"):
        charge(path, GAUSSIAN)


@pytest.mark.parametrize("method", SOUND)
def test_a_release_of_the_whole_limit_fits_and_is_charged_as_it_states(tmp_path, release_options, method):
    dpnotes.ledger(tmp_path / "ledger.json", limit=1)
    stated = dpnotes.release(**release_options | {"method": method}, ledger=tmp_path / "ledger.json").guarantee
    held = dpnotes.ledger(tmp_path / "ledger.json")
    assert (held.epsilon, held.left, held.plain_sum) == (1, 0, (stated.epsilon, stated.delta))


def test_a_smaller_delta_than_the_releases_costs_more_and_none_allows_only_laplace_noise(tmp_path):
    for delta in (1e-8, 1e-20, 0):
        dpnotes.ledger(tmp_path / str(delta), limit=5, delta=delta)
    for delta in (1e-8, 1e-20):
        exact = gaussian_epsilon(GAUSSIAN.mechanisms.gaussian_multiplier, delta)
        assert 0.999 * exact <= charge(tmp_path / str(delta), GAUSSIAN).epsilon <= 1.1 * exact
    assert charge(tmp_path / "0", PURE).epsilon == 1
    with pytest.raises(dpnotes.InputError, match="Leave --delta out for 0"):
        charge(tmp_path / "0", GAUSSIAN)


def test_a_total_over_rows_and_people_says_whom_it_covers(path):
    assert "people with one row" not in str(charge(path, PURE))
    assert "people with one row" in " ".join(str(charge(path, replace(PURE, unit="person"))).split())


def test_the_entry_does_not_depend_on_the_rows(path, release_options):
    dpnotes.release(**release_options, ledger=path)
    release_options["data"].write_text(release_options["data"].read_text().replace("yes", "no", 40) + "70,red,no\n")
    dpnotes.release(**release_options, ledger=path, overwrite=True)
    one, other = dpnotes.ledger(path).releases
    assert replace(one, when="", receipt="") == replace(other, when="", receipt="")


def test_a_release_that_is_refused_for_another_cause_costs_nothing(path, release_options):
    for changes in ({"method": "s2-lr", "delta": 0}, {"delta": 0.5}, {"out": path.parent}):
        with pytest.raises(dpnotes.InputError):
            dpnotes.release(**release_options | changes, ledger=path)
    assert dpnotes.ledger(path).releases == ()


def test_an_overspending_method_releases_nothing(path, release_options, monkeypatch, capsys):
    monkeypatch.setattr("dpnotes.core.methods.naive_bayes.SUM_SHARE", 5.0)
    assert main(command(release_options, ledger=path)) == 1
    assert "bug in the method" in capsys.readouterr().err
    assert not release_options["out"].exists()


def test_releases_side_by_side_never_pass_the_limit(path, release_options):
    running = [start(release_options, out=path.parent / f"model-{at}", ledger=path) for at in range(3)]
    assert sorted(each.wait() for each in running) == [0, 0, 2]
    assert {each.folder for each in dpnotes.ledger(path).releases} == set(map(str, path.parent.glob("model-*")))


def test_no_charge_is_lost_among_many_at_once_even_through_a_link(tmp_path):
    dpnotes.ledger(tmp_path / "real", limit=100)
    (tmp_path / "link").symlink_to(tmp_path / "real")
    (tmp_path / "real").chmod(0o660)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(charge, [tmp_path / "real", tmp_path / "link"] * 8, [PURE] * 16))
    assert len(dpnotes.ledger(tmp_path / "real").releases) == 16
    assert (tmp_path / "link").is_symlink()
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o660


@pytest.mark.parametrize(("killed_in", "charged"), [("os.fsync", 0), ("dpnotes.api.releasing.run_release", 1)])
def test_kill_9_hides_no_spending_and_leaves_no_lock(path, release_options, killed_in, charged):
    """The first dies with the lock held and the new ledger half written; the second as noise is about to be drawn."""
    assert start(release_options, f"{killed_in} = lambda *_: os.kill(os.getpid(), 9)", ledger=path).wait() == -9
    assert (len(dpnotes.ledger(path).releases), release_options["out"].exists()) == (charged, False)
    dpnotes.release(**release_options, ledger=path)
    assert len(dpnotes.ledger(path).releases) == charged + 1


def edited(**changes):
    return lambda text: json.dumps(json.loads(text) | changes)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: "", "damaged"),
        (lambda text: text[:-40], "damaged"),
        (lambda text: "[]", "damaged"),
        (lambda text: "{}", "has no 'format_version'"),
        (lambda text: text.replace('"epsilon": 1.0', '"epsilon": 0.1'), "have changed"),
        (edited(releases=[]), "have changed"),
        (edited(limit=20), "have changed"),
        (edited(format_version=99), "Upgrade"),
    ],
)
def test_a_damaged_ledger_is_refused_and_never_reset(path, release_options, capsys, damage, cause):
    charge(path, PURE)
    path.write_text(damage(path.read_text()))
    before = contents(path.parent)
    for arguments in (["ledger", str(path)], ["ledger", str(path), "--limit=2"], command(release_options, ledger=path)):
        assert main(arguments) == 2
        assert cause in capsys.readouterr().err
    assert contents(path.parent) == before


def test_an_editor_may_save_a_ledger_in_its_own_way(path):
    held = charge(path, replace(GAUSSIAN, table="pacientes-año"))
    path.write_text(json.dumps(json.loads(path.read_text()), indent=4, ensure_ascii=False), "utf-8-sig", newline="\r\n")
    assert dpnotes.ledger(path) == held


def test_a_name_that_is_no_text_is_kept_and_can_be_printed(path):
    charge(path, replace(PURE, table="a\udcf1o\n"))
    assert dpnotes.ledger(path).releases[0].table == "a\udcf1o\n"
    assert rb"a\udcf1o\n" in str(dpnotes.ledger(path)).encode()


def test_starting_a_ledger_again_changes_nothing(path):
    held = charge(path, PURE)
    assert dpnotes.ledger(path, limit=2) == held
    for other in ({"limit": 3}, {"limit": 2, "delta": 1e-3}):
        with pytest.raises(dpnotes.InputError, match="already a ledger"):
            dpnotes.ledger(path, **other)
    assert dpnotes.ledger(path) == held


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "--limit E"),
        ({"limit": 0}, "above 0"),
        ({"limit": math.inf}, "finite"),
        ({"limit": 1, "delta": 1}, "δ must be"),
        ({"delta": 1e-6}, "with --limit"),
    ],
)
def test_bad_input_makes_no_ledger(tmp_path, options, cause):
    with pytest.raises(dpnotes.InputError, match=cause):
        dpnotes.ledger(tmp_path / "ledger.json", **options)
    assert not any(tmp_path.iterdir())


def test_a_release_never_starts_a_ledger(tmp_path, release_options):
    with pytest.raises(dpnotes.InputError, match="no ledger file"):
        dpnotes.release(**release_options, ledger=tmp_path / "typo.json")
    assert set(tmp_path.iterdir()) == {release_options["data"], release_options["schema"]}


def gaussian_release(held, epsilon, delta=1e-6):
    return replace(PURE, epsilon=epsilon, delta=delta, mechanisms=gaussian_cost(epsilon, delta, held))


@pytest.mark.parametrize(("limit", "count"), [(2, 3), (3, 7), (5, 17)])
@pytest.mark.parametrize("delta", [1e-5, 1e-6])
def test_the_filter_admits_as_many_as_fixed_plans_would_each_with_its_thresholds(limit, count, delta):
    held = Ledger(limit, delta)
    entry = gaussian_release(held, 1, delta)
    assert held.admitting(*[entry] * count)
    assert not held.admitting(*[entry] * (count + 2))


@pytest.mark.parametrize("earlier", [(), (1,), (1, 0.3), (2.9,)], ids=str)
@pytest.mark.parametrize("count", [1, 12])
def test_what_is_left_fits_and_a_little_more_does_not(earlier, count, tmp_path):
    held = dpnotes.ledger(tmp_path / "ledger.json", limit=3)
    for epsilon in earlier:
        charge(tmp_path / "ledger.json", gaussian_release(held, epsilon))
    held = dpnotes.ledger(tmp_path / "ledger.json", releases=count)
    each = held.to_json()["epsilon_each"]
    assert count > 1 or each == held.left
    assert f"may have ε = {each:g}" in str(held)
    assert held.admitting(*[gaussian_release(held, each)] * count)
    assert not held.admitting(*[gaussian_release(held, 1.01 * each)] * count)


@pytest.mark.parametrize("first", [{"method": "s2-gam"}, {"method": "s3-nb"}, {"method": "s1-nb"}], ids=str)
def test_a_planned_year_of_releases_fits_under_either_rule(first, release_options, tmp_path, capsys):
    dpnotes.ledger(path := tmp_path / "ledger.json", limit=20)
    dpnotes.release(**release_options | first, ledger=path)
    capsys.readouterr()
    assert main(["ledger", str(path), "--releases", "3", "--json"]) == 0
    each = json.loads(capsys.readouterr().out)["epsilon_each"]
    again = release_options | {"schema": None, "label": "label", "epsilon": each, "ledger": path, "overwrite": True}
    for method in (None, "s2-lr", "s3-nb"):
        dpnotes.release(**again | {"method": method})
    assert dpnotes.ledger(path).left < 0.15 * each


def test_after_gaussian_noise_other_noise_is_dear_and_the_refusal_says_what_fits(path, release_options):
    dpnotes.release(**release_options | {"method": "s2-gam"}, ledger=path)
    again = release_options | {"ledger": path, "overwrite": True}
    with pytest.raises(dpnotes.InputError, match="of it would fit") as refusal:
        dpnotes.release(**again, delta=0)
    fitting = float(re.search(r"ε = ([\d.]+) of it", str(refusal.value))[1])
    assert not dpnotes.release(**again | {"epsilon": fitting}, delta=0, dry_run=True).refusal
    assert dpnotes.release(**again).guarantee.delta == 1e-6  # s3-nb, which alone would take Laplace noise


def true_delta(first, choose, limit):
    """Of a Gaussian release, and then whichever of `choose` is worst after seeing its privacy loss."""
    losses = first.mu_squared / 2 + math.sqrt(first.mu_squared) * np.linspace(-9, 9, 1801)
    weights = stats.norm.pdf(np.linspace(-9, 9, 1801)) * 0.01
    return weights @ np.max([delta_at(limit - losses) for delta_at in choose], axis=0)


def test_choosing_the_noise_after_looking_cannot_pass_the_limit():
    """Its twin is the total for fixed plans, which admits either choice, but which the chooser then passes."""

    def gaussian(mu_squared):
        mu = math.sqrt(mu_squared)
        return lambda at: stats.norm.cdf(mu / 2 - at / mu) - np.exp(at) * stats.norm.cdf(-mu / 2 - at / mu)

    def response(epsilon):
        truth = 1 / (1 + math.exp(-epsilon))
        return lambda at: (
            truth * np.maximum(0, -np.expm1(at - epsilon)) + (1 - truth) * np.maximum(0, -np.expm1(at + epsilon))
        )

    held = Ledger(3, 1e-6)
    held = held.admitting(first := gaussian_release(held, 1))
    options = [gaussian(gaussian_cost(held.left, 1e-6, held).mu_squared), response(held.largest_epsilon(pure=True))]
    assert 5e-7 < true_delta(first.mechanisms, options, 3) <= 8e-7
    fixed = [gaussian(gaussian_multiplier(3, 1e-6) ** -2 - first.mechanisms.mu_squared), response(2)]
    assert max(true_delta(first.mechanisms, [each], 3) for each in fixed) <= 1e-6
    assert true_delta(first.mechanisms, fixed, 3) > 1.3e-6


def test_failures_cannot_pass_their_reserve():
    held, greedy = Ledger(50, 1e-6), replace(GAUSSIAN, mechanisms=replace(GAUSSIAN.mechanisms, failure_delta=6e-8))
    assert [bool(held.admitting(*[greedy] * count)) for count in (3, 4)] == [True, False]


def test_a_discovered_schema_is_charged_once_unless_this_ledger_paid_for_it(release_options, tmp_path):
    paths = [tmp_path / name for name in ("paid.json", "other.json")]
    for path in paths:
        dpnotes.ledger(path, limit=20)
    dpnotes.release(**release_options | {"schema": None, "label": "label", "epsilon": 5})
    dpnotes.release(
        **release_options | {"schema": None, "label": "label", "epsilon": 5}, ledger=paths[0], overwrite=True
    )
    shutil.copy(release_options["out"] / "schema.toml", release_options["schema"])
    for path in paths * 2:
        dpnotes.release(**release_options, ledger=path, overwrite=True)
    paid, other = ([(each.method, each.epsilon) for each in dpnotes.ledger(path).releases] for path in paths)
    assert paid == [("s3-nb", 5), ("s3-nb", 1), ("s3-nb", 1)]
    assert other == [("discovery", pytest.approx(3.8, abs=0.3)), *paid[1:]]


def test_a_format_1_ledger_is_charged_on_and_keeps_its_assumption_for_its_own_entries(release_options, tmp_path):
    path = shutil.copy(Path(__file__).parents[1] / "fixtures" / "ledger-v1.json", tmp_path)
    before = dpnotes.ledger(path)
    dpnotes.release(**release_options | {"epsilon": before.left}, ledger=path)
    after = dpnotes.ledger(path)
    assert after.releases[:2] == before.releases
    assert (after.epsilon, after.left) == (pytest.approx(10, rel=0.01), pytest.approx(0, abs=1))
    assert "charged the first 2. It assumed" in " ".join(str(after).split())


def test_a_ledgers_delta_is_checked_against_the_rows(release_options, tmp_path):
    dpnotes.ledger(tmp_path / "ledger.json", limit=2, delta=0.01)
    with pytest.raises(dpnotes.InputError, match=r"needs a ledger with --delta 0\.0001"):
        dpnotes.release(**release_options, ledger=tmp_path / "ledger.json")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as two users")
def test_a_second_user_of_a_shared_folder_can_charge_it():
    def as_user(user, action):
        os.seteuid(user)
        try:
            return action()
        finally:
            os.seteuid(0)

    with tempfile.TemporaryDirectory() as shared:
        (path := Path(shared, "ledger.json")).parent.chmod(0o777)
        as_user(1001, lambda: create(path, 5, None))
        for user in (1002, 1001):
            as_user(user, lambda: (read_to_charge(path), charge(path, PURE)))
        assert dpnotes.ledger(path).epsilon == 2


def test_older_schemas_are_told_apart_by_their_values(release_options, tmp_path):
    dpnotes.ledger(path := tmp_path / "ledger.json", limit=9, delta=1e-4)
    older = (Path(__file__).parents[1] / "fixtures" / "model-schema-v2-discovered" / "schema.toml").read_text()
    older = older.replace('"dear"', '"label"').replace("[false, true]", '["no", "yes"]')
    for text in (older, older, re.sub("epsilon = [0-9.]+", "epsilon = 2", older)):
        release_options["schema"].write_text(text)
        dpnotes.release(**release_options, ledger=path, overwrite=True)
    assert [each.method == "discovery" for each in dpnotes.ledger(path).releases] == [True, False, False, True, False]


def test_a_ledger_that_nests_without_end_is_refused(tmp_path):
    (path := tmp_path / "ledger.json").write_text("[" * 100_000)
    with pytest.raises(InputError, match=r"not a ledger: its values are nested too deeply\. It was left as it is"):
        dpnotes.ledger(path)
