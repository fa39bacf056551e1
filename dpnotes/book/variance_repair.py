"""Why noise can improve the paper's Naive Bayes: its noise, taken apart."""

from collections.abc import Iterator, Sequence
from copy import copy

import numpy as np
import pandas as pd
from sklearn.metrics import balanced_accuracy_score
from sklearn.naive_bayes import GaussianNB

from dpnotes.data.dataset import Dataset
from dpnotes.data.named import load_named
from dpnotes.data.schema import Array
from dpnotes.experiment.description import seed_of
from dpnotes.methods.encoding import Encoding
from dpnotes.methods.naive_bayes import from_gaussian_nb
from dpnotes.methods.paper import noisy_parameters
from dpnotes.privacy.noise import Noise


def noise_taken_apart(epsilons: Sequence[float], repeats: int, seed: int) -> pd.DataFrame:
    """The loss of balanced accuracy on Adult, with the paper's noise on the means, on the variances or on both.

    A fourth variant has no noise, but a floor under the variances, at the typical size of the noisy ones
    that were near zero.
    """
    data = load_named("adult")[0]
    rows = [
        (*row, repeat) for repeat in range(repeats) for row in _one_split(data, epsilons, Noise(seed_of(seed, repeat)))
    ]
    return pd.DataFrame(rows, columns=["variant", "epsilon", "acl", "repeat"])


def _one_split(data: Dataset, epsilons: Sequence[float], noise: Noise) -> Iterator[tuple[str, float, float]]:
    encoding = Encoding(data.schema, plain=True)
    train, test = np.split(noise.rng.permutation(len(data.y))[:20_000], 2)
    inputs = encoding(data.X[train])
    plain = GaussianNB().fit(inputs, data.y[train])

    def accuracy(means: Array, variances: Array) -> float:
        changed = copy(plain)
        changed.theta_, changed.var_ = means, variances
        return float(
            balanced_accuracy_score(
                data.y[test], from_gaussian_nb(encoding, changed).logits(data.X[test]).argmax(axis=1)
            )
        )

    baseline = accuracy(plain.theta_, plain.var_)
    for epsilon in epsilons:
        means, variances = noisy_parameters(plain, inputs, epsilon, noise)
        floor = np.median(variances[(plain.var_ < 1e-6) & (np.ptp(inputs, axis=0) > 0)])
        variants = {
            "both noisy": (means, variances),
            "noisy means": (means, plain.var_),
            "noisy variances": (plain.theta_, variances),
            "a floor, no noise": (plain.theta_, np.maximum(plain.var_, floor)),
        }
        yield from ((name, epsilon, 1 - accuracy(*parts) / baseline) for name, parts in variants.items())
