"""scikit-learn's own checks. No check is excused: the tags declare that NaN is allowed and scores may be poor."""

import pytest
from sklearn.utils.estimator_checks import check_estimator
from support import SOUND

from dpnotes import make_method


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("name", [*SOUND, "paper-s1-nb", "paper-s3-nb"])
def test_estimator_checks(name):
    checks = check_estimator(make_method(name, epsilon=100, schema="from-data", random_state=0), on_fail=None)
    assert len(checks) > 40
    assert {check["check_name"]: check["exception"] for check in checks if check["status"] == "failed"} == {}
