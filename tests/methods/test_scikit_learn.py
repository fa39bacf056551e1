"""scikit-learn's own checks. No check is excused: the tags declare that NaN is allowed and scores may be poor."""

import pytest
from sklearn.utils.estimator_checks import check_estimator

from dpnotes import make_method
from dpnotes.methods.table import METHODS


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("name", METHODS)
def test_estimator_checks(name):
    if name == "tfprivacy-nn":
        pytest.importorskip("tensorflow_privacy")
    estimator = make_method(name, epsilon=100, schema="from-data", random_state=0)
    if "epochs" in estimator.get_params():
        estimator.set_params(epochs=3)
    checks = check_estimator(estimator, on_fail=None)
    assert len(checks) > 40
    assert {check["check_name"]: check["exception"] for check in checks if check["status"] == "failed"} == {}
