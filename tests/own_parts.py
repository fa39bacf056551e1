"""A user's method, attack and data set, as tests name them: `own_parts:name`."""

import os
import signal
import time
from pathlib import Path

import numpy as np
from sklearn.naive_bayes import GaussianNB
from support import mixed_table


def flaky(epsilon):
    if epsilon == 1 and os.environ.get("FLAKY_FAILS"):
        raise RuntimeError("out of luck")
    return GaussianNB()


def fatal(epsilon):
    if epsilon == 1:
        os.kill(os.getpid(), signal.SIGKILL)
    return GaussianNB()


def slow(epsilon, random_state):
    """Slow enough to interrupt, and different for each seed."""
    time.sleep(0.15)
    if log := os.environ.get("SLOW_LOG"):
        with Path(log).open("a") as stream:
            print(random_state, file=stream)
    return GaussianNB(var_smoothing=random_state % 1000 / 1000 + 1e-3)


def table():
    return mixed_table(400)


def ordinary():
    return GaussianNB()


def arrays():
    data = mixed_table(400)
    return data.X[:, :2], data.y


def entropy(target, rng):
    scores = (np.exp(target.log_proba) * target.log_proba).sum(axis=1)
    flagged = scores > np.median(scores)
    return {"advantage": flagged[target.is_member].mean() - flagged[~target.is_member].mean()}
