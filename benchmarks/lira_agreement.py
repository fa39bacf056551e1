"""Our LiRA beside SACRO-ML's, on the same target and reference scores. It needs `pip install sacroml`."""

import tempfile

import numpy as np
from sacroml.attacks.likelihood_attack import LIRAAttack
from scipy.special import expit
from scipy.stats import spearmanr

from dpnotes.core.attacks import membership
from dpnotes.core.attacks.scoring import membership_figures
from dpnotes.core.methods.registry import METHODS
from dpnotes.datasets import load_named
from dpnotes.studies.description import Settings
from dpnotes.studies.trial import Tables, Trial, run_reference

data = load_named("synthetic", [100])[0]
trial = Trial("", Settings(0, 1e-5, 10_000, 10_000), 100, METHODS["s2-nn"], np.inf, 0, {}, {}, 0, 8)
train, test = trial.split(data)
rows, is_member = np.concatenate([train, test]), np.arange(20_000) < 10_000
odds = membership.signals(trial.fit(data, train, "fit").model_.log_proba(data.X[rows]), data.y[rows])[:, 0].astype(
    float
)
pool = np.array([run_reference(Tables({100: data}), trial, at)[:, 0] for at in range(8)], float)
inside = np.array([trial.inside(at) for at in range(8)])


def theirs(mode: str, fix_variance: bool) -> np.ndarray:
    """Its scoring step alone, fed our models' scores."""
    sides = [{row: pool[side[:, row], row].tolist() for row in range(len(rows))} for side in (~inside, inside)]
    with tempfile.TemporaryDirectory() as folder:
        attack = LIRAAttack(output_dir=folder, write_report=False, mode=mode, fix_variance=fix_variance)
        scores, _ = attack._compute_scores(np.zeros(len(rows), int), expit(odds)[:, None], *sides)
    return np.array(scores)[:, 1]


for mode, fix_variance in (("online-carlini", False), ("online-carlini", True), ("offline", True)):
    membership.MODELS_FOR_ROW_VARIANCES = 64 if fix_variance else 0
    both = membership.lira_scores(odds, pool, inside, online=mode != "offline"), theirs(mode, fix_variance)
    ours, other = (membership_figures(scores, is_member) for scores in both)
    print(
        f"{mode}, {'one variance' if fix_variance else 'a variance for each row'}: rank correlation"
        f" {spearmanr(*both)[0]:.5f}; AUC {ours['auc']:.4f} and {other['auc']:.4f}; TPR at 1% FPR"
        f" {ours['tpr_at_1pct']:.4f} and {other['tpr_at_1pct']:.4f}"
    )
