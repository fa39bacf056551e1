"""Least squares, and the model that it gives."""

import numpy as np

from dpnotes.core.methods.encoding import Encoding
from dpnotes.core.methods.models import ArrayModel
from dpnotes.core.methods.network_model import dense_model
from dpnotes.core.schema import Array, Numeric, Schema

# In rows. It settles inputs that repeat each other, as a category's levels do, and hardly moves the others.
PLAIN_RIDGE = 0.1


def scaled_labels(target: Numeric, y: Array) -> Array:
    return (target.clip(y) - target.lower) / target.width * 2 - 1


def linear_model(encoding: Encoding, weights: Array, bias: float) -> ArrayModel:
    """The model that predicts in the label's own units, from one that predicts scaled labels."""
    target = encoding.schema.target
    half_width = target.width / 2
    return dense_model(encoding, [half_width * weights[:, None], np.array([target.lower + half_width * (bias + 1)])])


def solved(gram: Array, moments: Array, floor: float) -> Array:
    """The least-squares weights, with each of `gram`'s eigenvalues raised to at least `floor`.

    That is a ridge on just those directions that noise could have flattened, or turned upside down.
    """
    values, vectors = np.linalg.eigh(gram)
    return vectors @ (vectors.T @ moments / np.maximum(values, floor))


def least_squares(schema: Schema, X: Array, y: Array) -> ArrayModel:
    """Without privacy."""
    encoding, rows = Encoding(schema), max(1, len(y))
    inputs, labels = encoding(X), scaled_labels(schema.target, y)
    centre, mean = inputs.sum(axis=0) / rows, labels.sum() / rows
    inputs -= centre
    scale = np.where(encoding.numeric, np.sqrt(np.einsum("ij,ij->j", inputs, inputs) / rows) + 1e-9, 1)
    inputs /= scale
    weights = solved(inputs.T @ inputs, inputs.T @ (labels - mean), PLAIN_RIDGE) / scale
    return linear_model(encoding, weights, mean - centre @ weights)
