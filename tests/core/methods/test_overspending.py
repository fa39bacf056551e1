"""A bug that would overspend is planted in each sound method, and its fit is refused."""

from dataclasses import replace

import numpy as np
import pytest
from support import SOUND, fit, mixed_table

from dpnotes.core.methods import forest, logistic, naive_bayes, networks, reports
from dpnotes.core.methods.base import BudgetedClassifier
from dpnotes.core.methods.boosting import booster
from dpnotes.core.methods.registry import METHODS
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.privacy.noise import Noise
from dpnotes.messages import OverspendError

DATA = mixed_table(200)


def altered(owner, name, change):
    honest = getattr(owner, name)
    return owner, name, lambda *given: change(honest(*given))


S1_BUG = altered(reports, "plan_reports", lambda plan: replace(plan, reported=plan.reported + 1))
S2_BUG = altered(networks.S2Network, "clipping", lambda own: replace(own, noise_multiplier=own.noise_multiplier / 2))
SYNTHESIS_BUG = (Budget, "left", property(lambda budget: Mechanism(2, budget.plan.gaussian_multiplier)))
BUGS = {
    **dict.fromkeys(("s1-nb", "s1-nn", "s1-lr"), S1_BUG),
    **dict.fromkeys(("s1-synth", "s1-gbt"), SYNTHESIS_BUG),
    **dict.fromkeys(("s2-nn", "s2-lr"), S2_BUG),
    "s2-nn-adaptive": altered(networks.S2AdaptiveNetwork, "clipping", lambda own: replace(own, count_deviation=1.0)),
    **dict.fromkeys(("s2-gbt", "s2-gam"), altered(booster, "Booster", lambda own: own.add_deep_tree() or own)),
    "s3-nb": (naive_bayes, "SUM_SHARE", 5.0),
    "s3-lr": (logistic, "WEIGHT_SHARE", 0.9),
    "s3-rf": altered(forest.S3Forest, "mechanism", lambda whole: whole.part(1.02)),
}


@pytest.mark.parametrize("name", SOUND)
def test_a_planted_bug_is_refused_and_leaves_no_guarantee(name, monkeypatch):
    assert fit(name, DATA).guarantee_.epsilon == 1
    monkeypatch.setattr(*BUGS[name])
    estimator = METHODS[name].make(1, None, DATA.schema, 0)
    with pytest.raises(OverspendError, match="would not keep to ε = 1"):
        estimator.fit(DATA.X, DATA.y)
    assert not hasattr(estimator, "guarantee_")
    assert not hasattr(estimator, "model_")


@pytest.mark.parametrize("name", SOUND)
def test_a_fit_that_runs_its_queries_twice_is_refused(name):
    class Twice(METHODS[name].estimator_class()):
        def learn(self, *given):
            super().learn(*given)
            return super().learn(*given)

    with pytest.raises(OverspendError):
        Twice(schema=DATA.schema, random_state=0).fit(DATA.X, DATA.y)


@pytest.mark.parametrize("name", SOUND)
def test_no_noise_is_drawn_without_a_new_note_and_the_whole_plan_is_spent(name, monkeypatch):
    budgets, noted, opened = [], [0], Budget.__init__

    class Watched(Noise):
        def _watch(self, sampler, *given):
            assert len(budgets[0].notes) > noted[-1]
            noted.append(len(budgets[0].notes))
            return sampler(*given)

        def laplace(self, *given):
            return self._watch(super().laplace, *given)

        def gaussian(self, *given):
            return self._watch(super().gaussian, *given)

        def step_noise(self, *given):
            return self._watch(super().step_noise, *given)

    monkeypatch.setattr(Budget, "__init__", lambda self, *given: opened(self, *given) or budgets.append(self))
    estimator = fit(name, DATA, noise=Watched(0))
    assert isinstance(estimator, BudgetedClassifier)
    assert np.isfinite(estimator.predict_proba(DATA.X)).all()
    assert len(noted) > 1
    assert budgets[0].spent == budgets[0].plan
