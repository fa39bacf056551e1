"""scikit-learn's own checks. The tags declare that NaN is allowed and scores may be poor."""

import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

from dpnotes import make_method
from dpnotes.core.methods.registry import METHODS

# They want probabilities equal to 1e-7 or better, and a float32 product rounds differently with the batch's shape.
EXCUSED_FOR_NETWORKS = {"check_methods_subset_invariance", "check_methods_sample_order_invariance"}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(("name", "task"), [(name, task) for name, method in METHODS.items() for task in method.tasks])
def test_estimator_checks(name, task):
    if name == "tfprivacy-nn":
        pytest.importorskip("tensorflow_privacy")
    estimator = make_method(name, epsilon=100, schema="from-data", random_state=0, task=task)
    if "epochs" in estimator.get_params():
        estimator.set_params(epochs=3)
    checks = check_estimator(estimator, on_fail=None)
    assert len(checks) > 40
    excused = EXCUSED_FOR_NETWORKS if "-nn" in name else set()
    failed = [check for check in checks if check["status"] == "failed" and check["check_name"] not in excused]
    assert {check["check_name"]: check["exception"] for check in failed} == {}


def test_a_networks_prediction_for_a_row_depends_on_other_rows_only_by_rounding():
    X = np.random.default_rng(0).random((60, 3))
    network = make_method("s1-nn", epsilon=100, schema="from-data", random_state=0).fit(X, X[:, 0] > 0.5)
    together = network.predict_proba(X)
    assert np.vstack([network.predict_proba(row[None]) for row in X]) == pytest.approx(together, abs=1e-5)
    assert network.predict_proba(X[::-1])[::-1] == pytest.approx(together, abs=1e-5)
