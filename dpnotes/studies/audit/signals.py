"""What the attacker reads off a fitted model about each canary. It sees the model, and never the noise."""

import numpy as np

from dpnotes.core.methods.models import ArrayModel, Model
from dpnotes.core.schema import Array
from dpnotes.studies.audit.neighbours import Design

LARGEST = 1e9


def signals_of(model: Model, design: Design) -> Array:
    """Canaries x signals: from any model's probabilities, and whatever else the model offers."""
    canaries, labels = design.values[: design.canaries, None], design.labels[: design.canaries]
    # A lone canary is compared with the middle and the far end of its column, and many with each other.
    asked = canaries if len(labels) > 1 else np.array([canaries[0], [0.5], [0.0]])
    found = _from_classes(model, asked, labels) if design.schema.classes else _from_numbers(model, asked, len(labels))
    return np.clip(np.nan_to_num(np.column_stack(found)), -LARGEST, LARGEST)


def _from_classes(model: Model, asked: Array, labels: Array) -> list[Array]:
    log_p = model.log_proba(asked)
    own, margins = (np.arange(len(labels)), labels), log_p - log_p.mean(axis=1, keepdims=True)
    usual = margins.mean(axis=0)[labels]
    return [log_p[own], margins[own], usual, margins[own] - usual, *model.audit_signals(asked[: len(labels)], labels)]


def _from_numbers(model: Model, asked: Array, canaries: int) -> list[Array]:
    """Before any clipping to the bounds, where the model shows that."""
    numbers = model.logits(asked)[:, 0] if isinstance(model, ArrayModel) else model.numbers(asked)
    return [numbers[:canaries], numbers[:canaries] - numbers.mean()]
