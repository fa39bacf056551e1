"""Empirical Bayes: trust a noisy estimate only as far as it stands out from its known noise.

All of this reads released values alone, so costs no privacy.
"""

import numpy as np

from dpnotes.core.schema import Array

TINY = 1e-12
# A guess at the share of an input's variance that lies between classes, and the variance of that guess.
PRIOR_SHARE, PRIOR_VARIANCE = 0.1, 0.04
# A class's variance is kept at least this share of the pooled one, so that no one input can rule a class out.
LEAST_VARIANCE_SHARE = 0.1


def towards_mean(values: Array, noise_variance: Array | float) -> Array:
    """Pull values towards their mean, by the share of their spread that noise explains."""
    if values.size < 3:
        return values
    variance = np.broadcast_to(noise_variance, values.shape)
    weights = 1 / (variance + max(values.var() - variance.mean(), 0) + TINY)
    centre = np.average(values, weights=weights)
    signal = max(np.average((values - centre) ** 2 - variance, weights=weights**2), 0) + TINY
    return centre + (values - centre) * signal / (signal + variance)


def class_effects(raw: Array, noise_variance: Array, unit: Array) -> tuple[Array, Array]:
    """Posterior means and variances of classes' differences from the pooled value, classes x inputs.

    How much classes really differ is estimated for each input, as a share of its variance `unit`. A few
    classes say little about that share, so it is itself pulled towards the other inputs', and towards a
    modest guess.
    """
    if raw.size == 0:
        return raw, noise_variance
    variance = noise_variance / unit + TINY
    weights = 1 / (variance + np.median(variance, axis=0)) ** 2
    weights /= weights.sum(axis=0)
    share = (weights * (raw**2 / unit - variance)).sum(axis=0)
    error = 2 * (weights**2 * (variance + np.clip(np.median(share), 0, 1)) ** 2).sum(axis=0)
    # Noise can hide a weak effect but cannot show that there is none, so never shrink it all away.
    share = np.maximum(towards_mean(share, error), 0.1 * np.sqrt(error))
    share_variance = 2 * (weights**2 * variance**2).sum(axis=0)
    share = (share * PRIOR_VARIANCE + PRIOR_SHARE * share_variance) / (PRIOR_VARIANCE + share_variance)
    trust = share / (share + variance)
    return trust * raw, trust * noise_variance


def class_variances(pooled: Array, raw_effects: Array, noise_variance: Array, unit: Array) -> Array:
    """Each class's variances, from their noisy differences from `pooled`. None is smaller than its own error."""
    effects, posterior_variance = class_effects(raw_effects, noise_variance, unit)
    return np.maximum(pooled + effects, np.sqrt(posterior_variance) + LEAST_VARIANCE_SHARE * pooled)
