"""What the attacker reads off a fitted model about each canary. It sees the model, and never the noise."""

import numpy as np

from dpnotes.data.schema import Array
from dpnotes.experiment.audit.neighbours import Design
from dpnotes.methods.models import AdditiveModel, Model
from dpnotes.methods.s3_forest import ForestModel

LARGEST = 1e9


def signals_of(model: Model, design: Design) -> Array:
    """Canaries x signals: from any model's probabilities, and from the arrays of the kinds that we know."""
    canaries, labels = design.values[: design.canaries, None], design.labels[: design.canaries]
    # A lone canary is compared with the middle and the far end of its column, and many with each other.
    log_p = model.log_proba(canaries if len(labels) > 1 else np.array([canaries[0], [0.5], [0.0]]))
    own, margins = (np.arange(len(labels)), labels), log_p - log_p.mean(axis=1, keepdims=True)
    usual = margins.mean(axis=0)[labels]
    found = [log_p[own], margins[own], usual, margins[own] - usual]
    if isinstance(model, AdditiveModel):
        found += _additive(model, model.encoding(canaries).argmax(axis=1), labels)
    elif isinstance(model, ForestModel):
        found += _forest(model, canaries, labels)
    return np.clip(np.nan_to_num(np.column_stack(found)), -LARGEST, LARGEST)


def _additive(model: AdditiveModel, inputs: Array, labels: Array) -> list[Array]:
    """For Naive Bayes, these undo the logits to give back each class's noisy prior, mean and variance."""
    linear, quadratic, bias = (model.arrays[name] for name in ("linear", "quadratic", "bias"))
    tables = [linear, np.broadcast_to(bias, linear.shape)]
    if quadratic.all():
        variances = -0.5 / quadratic
        means = linear * variances
        tables = [means, variances, bias + (means * linear + np.log(np.abs(variances))) / 2]
    return [read for table in tables for read in (table[inputs, labels], table[inputs].mean(axis=1))]


def _forest(model: ForestModel, canaries: Array, labels: Array) -> list[Array]:
    """The noisy count in the canary's leaf of each tree, give or take the smoothing."""
    votes, bias = model.arrays["votes"], model.arrays["bias"]
    counts = np.exp(votes * np.sqrt(len(votes)))
    counts = (counts - counts.min()) * np.exp(bias)
    own = counts[np.arange(len(votes))[:, None], model.leaves(canaries), labels]
    return [own.min(axis=0), own.max(axis=0), own.mean(axis=0), bias[labels]]
