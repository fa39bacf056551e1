import numpy as np
import pytest
from fairlearn import metrics

from dpnotes.studies.scores import fairness_gaps


@pytest.mark.parametrize("seed", range(12))
def test_the_gaps_are_fairlearns_even_where_a_group_lacks_a_class(seed):
    rng = np.random.default_rng(seed)
    groups = rng.choice([0, 3, 4], size=60)
    y, predicted = (rng.random((2, 60)) < rng.choice([0, 0.3, 0.6, 1], size=(2, 5))[:, groups]).astype(int)
    y[:2] = 0, 1
    given = {"y_true": y, "y_pred": predicted, "sensitive_features": groups}
    assert fairness_gaps(y, predicted, groups, binary=True) == pytest.approx(
        {
            "accuracy_gap": metrics.accuracy_score_difference(**given),
            "demographic_parity_gap": metrics.demographic_parity_difference(**given),
            "equalized_odds_gap": metrics.equalized_odds_difference(**given),
        }
    )
