"""What a study is made of, to try one at a time: the data, the methods, their mechanisms, and the attacks."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.utils.validation import check_is_fitted

from dpnotes.checks import checked_delta, checked_epsilon, positive_number, whole_number
from dpnotes.core.attacks.attribute import MOST_COLUMNS
from dpnotes.core.attacks.registry import check_can_do, find_attack
from dpnotes.core.attacks.target import FEWEST_ROWS, Target, log_proba_of
from dpnotes.core.methods.base import PrivateEstimator, Task
from dpnotes.core.methods.declared import AlreadyFitted
from dpnotes.core.methods.models import Model
from dpnotes.core.methods.registry import METHODS, Method
from dpnotes.core.methods.training import checked_clipping_norm, gradient_sums, tensorflow
from dpnotes.core.privacy import dpsgd
from dpnotes.core.privacy.accounting import gaussian_multiplier
from dpnotes.core.privacy.guarantee import Guarantee, default_delta
from dpnotes.core.privacy.mechanisms import Mechanism
from dpnotes.core.privacy.noise import SecureNoise, noise_source
from dpnotes.core.schema import Array, Dataset, Numeric, unit_cube
from dpnotes.core.tasks import CLASSIFICATION, REGRESSION
from dpnotes.datasets import load_named
from dpnotes.messages import InputError


def dataset(name: str, *, classes: int | None = None) -> Dataset:
    """A built-in data set, with its public schema.

    Args:
        name: Such as "adult" or "synthetic", or `NAME=PATH` for data that needs a file.
        classes: How many classes, for data that can have several numbers of them.
    """
    return load_named(name, None if classes is None else [classes])[0]


def list_methods(epsilon: float = 1.0) -> pd.DataFrame:
    """Each method, with the guarantee that it gives at `epsilon` on 10,000 rows of 50 numbers in 10 classes.

    `tasks` lists those of "classification" and "regression" that it can do.
    """
    epsilon, noise, cube = checked_epsilon(epsilon), SecureNoise(), unit_cube(50, 10, "public")
    schemas = {CLASSIFICATION: cube, REGRESSION: replace(cube, classes=(), outcome=Numeric("label", 0, 1))}

    def guarantee(method: Method) -> Guarantee:
        task = Task(schemas[method.tasks[0]], 10_000, epsilon, default_delta(10_000))
        return method.make(task.epsilon, task.delta, task.schema, noise).guarantee(task, noise)

    return pd.DataFrame(
        {"method": name, "group": method.group, "stage": method.stage, "summary": method.summary}
        | {"guarantee": guarantee(method), "tasks": method.tasks}
        for name, method in METHODS.items()
    )


def laplace_mechanism(
    values: ArrayLike, *, sensitivity: float, epsilon: float, random_state: int | None = None
) -> Array:
    """Return `values` plus Laplace noise of scale `sensitivity` / ε on each.

    The result is ε-DP if one person can change `values` by at most `sensitivity` in the L1 norm, that is, summed
    over all of them. Nothing here can check that.

    Args:
        random_state: None draws from OpenDP's exact sampler, with system randomness. A seed makes the noise
            repeatable, and so removable.
    """
    mechanism = Mechanism(1, 1 / checked_epsilon(epsilon))
    return mechanism.add(
        _numbers("values", values), positive_number("sensitivity", sensitivity), noise_source(random_state)
    )


def gaussian_mechanism(
    values: ArrayLike, *, sensitivity: float, epsilon: float, delta: float, random_state: int | None = None
) -> Array:
    """Return `values` plus the least Gaussian noise that meets (ε, δ), by the exact privacy curve.

    The result is (ε, δ)-DP if one person can change `values` by at most `sensitivity` in the L2 norm, that is, in
    Euclidean length. Nothing here can check that.

    Args:
        random_state: As for `laplace_mechanism`.
    """
    epsilon, delta = checked_epsilon(epsilon), checked_delta(delta)
    if delta == 0:
        raise InputError("Gaussian noise needs δ above 0. For δ = 0, use laplace_mechanism.")
    mechanism = Mechanism(2, gaussian_multiplier(epsilon, delta) if math.isfinite(epsilon) else 0.0)
    return mechanism.add(
        _numbers("values", values), positive_number("sensitivity", sensitivity), noise_source(random_state)
    )


def dp_sgd_gradient(
    parameters: Sequence[ArrayLike], X: ArrayLike, y: ArrayLike, *, clipping_norm: float, noise_multiplier: float,
    random_state: int | None = None,
) -> list[Array]:  # fmt: skip
    """Return one DP-SGD step's noisy sum of clipped cross-entropy gradients, in the shapes of `parameters`.

    Each row's whole gradient is clipped to `clipping_norm`, so one row moves the sum by at most that. The noise has
    deviation `clipping_norm` x `noise_multiplier`. It is drawn in floating point, not by an exact sampler.

    Args:
        parameters: Weights (inputs x outputs) and biases of a ReLU network, layer by layer. One of each is
            logistic regression.
        X: The batch, rows x inputs.
        y: Each row's class, from 0.
        noise_multiplier: From `dp_sgd_noise_multiplier`. With 0 there is no noise, and no privacy.
        random_state: None draws fresh system randomness.
    """
    tf, noise, norm = tensorflow(), noise_source(random_state), checked_clipping_norm(clipping_norm)
    deviation = 0.0 if noise_multiplier == 0 else norm * positive_number("noise_multiplier", noise_multiplier)
    arrays, inputs, labels = [_numbers("parameters", each) for each in parameters], _numbers("X", X), np.asarray(y)
    widths = [*inputs.shape[1:2], *(bias.size for bias in arrays[1::2])]
    shapes = [shape for pair in pairwise(widths) for shape in (pair, pair[1:])]
    if inputs.ndim != 2 or not arrays or [array.shape for array in arrays] != shapes:
        raise InputError("X must be rows x inputs, and parameters the weights and the bias of each layer that follows.")
    if labels.shape != inputs.shape[:1] or not np.isin(labels, range(widths[-1])).all():
        raise InputError(f"y needs a class from 0 to {widths[-1] - 1} for each row of X.")
    tensors = [tf.constant(array, tf.float32) for array in (inputs, *arrays)]
    sums, _ = gradient_sums(tensors[1:], tensors[0], labels.astype(int), norm)
    return [total.numpy() + noise.gradient_noise(tuple(total.shape), deviation) for total in sums]


def dp_sgd_noise_multiplier(
    *, epsilon: float, delta: float, sampling_rate: float, steps: int, accountant: str = "best"
) -> float:
    """Return the least noise multiplier with which a run of DP-SGD is (ε, δ)-DP.

    That is for a row against a blank, and only if each step takes each row independently, with probability
    `sampling_rate`. Shuffled batches are not covered.

    Args:
        accountant: How the steps' costs are added up: "pld", "rdp", "advanced" or "plain". "best" is "pld" where
            that works, and otherwise "rdp".
    """
    if positive_number("sampling_rate", sampling_rate) > 1:
        raise InputError(f"sampling_rate is a probability, so is at most 1, not {sampling_rate!r}.")
    run = dpsgd.DpSgd(rate=sampling_rate, steps=whole_number("steps", steps, 1))
    epsilon, delta = checked_epsilon(epsilon), checked_delta(delta)
    return dpsgd.calibrated(run, epsilon, delta, accountant).noise_multiplier if math.isfinite(epsilon) else 0.0


def attack(
    name: Any, model: Any, *, members: tuple[Any, Any], non_members: tuple[Any, Any], secret: str | None = None,
    random_state: int = 0,
) -> pd.Series:  # fmt: skip
    """Run one attack on a fitted estimator, and return its figures: `advantage`, its standard error `se`, and more.

    A low advantage shows that this attack failed, never that the model is safe.

    Args:
        name: "salem-mi" or "yeom-mi" for membership; "yeom-ai", "salem-ai" or "impute-ai" for attributes; or your own,
            as `module:name`, a function or an `Attack`. Attacks that train reference models run in a `study`. For
            regression there is "yeom-mi", by squared error.
        model: Any fitted scikit-learn classifier or regressor, ours included.
        members: (X, y) of rows that it trained on, in the form that it takes and in no particular order.
        non_members: (X, y) of as many similar rows that it never saw.
        secret: The column that attribute inference tries to recover. An array's columns are x1, x2, ... unless the
            model has a schema. By default, up to 20 at random.
    """
    name, chosen = find_attack(name)
    if chosen.needs_references:
        raise InputError(f"{name} trains reference models, so it runs in a study: give it to dpnotes.study(attacks=).")
    fitted, ((seen, seen_labels), (unseen, unseen_labels)) = _fitted_model(model, [members, non_members])
    schema, rng = fitted.encoding.schema, np.random.default_rng(random_state)
    check_can_do(name, chosen, schema.task)
    if not FEWEST_ROWS <= len(seen) == len(unseen):
        raise InputError(
            f"Give as many non-members as members, and at least {FEWEST_ROWS}, not {len(unseen)} and {len(seen)}."
        )
    X, y = np.concatenate([seen, unseen]), np.concatenate([seen_labels, unseen_labels])
    secrets = rng.permutation(X.shape[1])[:MOST_COLUMNS].tolist() if secret is None else [schema.position(str(secret))]
    target = Target(fitted, schema, X, y, log_proba_of(fitted, schema, X), tuple(secrets), attribute_rows=len(seen))
    figures = chosen.figures(name, target, rng)
    figures.pop("roc", None)
    return pd.Series(figures, dtype=float, name=name)


def _fitted_model(estimator: Any, sides: list[tuple[Any, Any]]) -> tuple[Model, list[tuple[Array, Array]]]:
    """What an attack queries, and each (X, y) as it takes them."""
    if not all(isinstance(side, tuple | list) and len(side) == 2 for side in sides):
        raise InputError("members and non_members must each be a pair (X, y).")
    if isinstance(estimator, BaseEstimator) and (is_classifier(estimator) or is_regressor(estimator)):
        check_is_fitted(estimator)
    elif not hasattr(estimator, "classes_"):
        raise InputError(f"The model must be a fitted classifier or regressor, not a {type(estimator).__name__}.")
    if isinstance(estimator, PrivateEstimator):
        return estimator.model_, [estimator.encoded(*side) for side in sides]
    return AlreadyFitted.with_rows(estimator, sides)


def _numbers(name: str, values: ArrayLike) -> Array:
    array = np.asarray(values)
    if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
        raise InputError(f"{name} must hold finite numbers only.")
    return array.astype(float)
