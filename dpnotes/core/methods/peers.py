"""Other libraries' methods, called as a careful user would call them: diffprivlib's, and TensorFlow Privacy's."""

import threading
import warnings
from typing import Any

import numpy as np
from sklearn.naive_bayes import GaussianNB

from dpnotes.core.methods.base import PrivateClassifier, PrivateEstimator, PrivateRegressor, Task
from dpnotes.core.methods.declared import EstimatorModel
from dpnotes.core.methods.linear_regression import least_squares, linear_model, scaled_labels
from dpnotes.core.methods.models import Model
from dpnotes.core.methods.naive_bayes import from_gaussian_nb
from dpnotes.core.methods.network_model import NetworkModel
from dpnotes.core.methods.paper import HIDDEN, LEARNING_RATE
from dpnotes.core.methods.training import silenced, tensorflow
from dpnotes.core.privacy import dpsgd
from dpnotes.core.privacy.guarantee import LIBRARY, Guarantee
from dpnotes.core.privacy.noise import Noise
from dpnotes.core.schema import Array

BATCHES_AN_EPOCH, EPOCHS = 10, 15
# Keras has one seed and one session for the whole process.
_KERAS = threading.Lock()


def _settings(task: Task, noise: Noise) -> dict[str, Any]:
    from diffprivlib import BudgetAccountant

    width = task.plain_encoding.width
    return {
        "epsilon": task.epsilon,
        "bounds": (np.zeros(width), np.ones(width)),
        "random_state": int(noise.rng.integers(2**31)),
        "accountant": BudgetAccountant(),  # the default one is global, and grows with every fit
    }


class Diffprivlib(PrivateEstimator):
    """Its guarantee is that library's claim, less the `gaps` that we know of."""

    extra = "diffprivlib"
    gaps: tuple[str, ...]

    def promise(self, task: Task) -> Guarantee:
        return task.guarantee(
            delta=0.0,
            standing=LIBRARY,
            adjacency="one row, as diffprivlib defines it",
            accountant="diffprivlib's own",
            not_covered=(*self.gaps, "its noise comes from a 31-bit seed"),
        )


class DiffprivlibNaiveBayes(PrivateClassifier, Diffprivlib):
    """`diffprivlib.models.GaussianNB`. Without privacy, it is scikit-learn's `GaussianNB`."""

    gaps = (
        "its priors reveal the exact number of rows",
        "it takes the list of classes from the private rows",
        "its sensitivities do not allow for a row that changes class",
    )
    # diffprivlib takes the number of rows as public, and its priors show it: dropping a row is unfair.
    audit_plan = ("equal-counts", 900)

    def train(self, task: Task, X: Array, y: Array, noise: Noise) -> Model:
        from diffprivlib import models

        encoding = task.plain_encoding
        estimator = models.GaussianNB(**_settings(task, noise)) if task.private else GaussianNB()
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore", category=FutureWarning):
            return from_gaussian_nb(encoding, estimator.fit(encoding(X), y))


class DiffprivlibForest(PrivateClassifier, Diffprivlib):
    """`diffprivlib.models.RandomForestClassifier`, at its defaults: 10 random trees of depth 5."""

    gaps = ("the fitted forest keeps the seeds of its noise",)
    audit_plan = ("outlier", 600)

    def train(self, task: Task, X: Array, y: Array, noise: Noise) -> Model:
        from diffprivlib import models

        encoding = task.plain_encoding
        forest = models.RandomForestClassifier(classes=np.arange(task.classes), **_settings(task, noise))
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            return EstimatorModel(encoding, forest.fit(encoding(X), y), encoding)


class DiffprivlibLinearRegression(PrivateRegressor, Diffprivlib):
    """`diffprivlib.models.LinearRegression`. Without privacy, it is least squares, as for our linear regressions.

    It adds Laplace noise to each term of the squared error, with no ridge. Where that leaves the error without a
    minimum, its weights run off, and only the label's bounds hold its predictions.
    """

    gaps = (
        "it divides by the exact number of rows",
        "its sensitivity for an input's square looks only at the lower bound, so can be far too small",
        "it spends its share for the means twice, once on the inputs and once on the label",
    )
    audit_plan = ("number-crowd", 300)

    def train(self, task: Task, X: Array, y: Array, noise: Noise) -> Model:
        from diffprivlib import models

        if not task.private:
            return least_squares(task, X, y)
        encoding = task.plain_encoding
        settings = _settings(task, noise)
        estimator = models.LinearRegression(bounds_X=settings.pop("bounds"), bounds_y=(-1, 1), **settings)
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            estimator.fit(encoding(X), scaled_labels(task.schema.target, y))
        return linear_model(encoding, estimator.coef_, float(estimator.intercept_))


def keras_network(sizes: tuple[int, ...], noise_multiplier: float | None, *, use_xla: bool = False) -> Any:
    """A compiled Keras network. With a multiplier, it is a `DPSequential` that uses fast clipping to norm 1."""
    keras = tensorflow().keras
    layers = [keras.Input(sizes[:1])]
    layers += [keras.layers.Dense(width, activation="relu") for width in sizes[1:-1]]
    layers.append(keras.layers.Dense(sizes[-1]))
    if noise_multiplier is None:
        network = keras.Sequential(layers)
    else:
        with silenced():
            from tensorflow_privacy.privacy.fast_gradient_clipping import layer_registry
            from tensorflow_privacy.privacy.keras_models.dp_keras_model import DPSequential

        registry = layer_registry.make_default_layer_registry()
        network = DPSequential(1.0, noise_multiplier, use_xla=use_xla, layer_registry=registry, layers=layers)
    # Keras 2 keeps its quicker, fused Adam under `legacy`.
    adam = (keras.optimizers.legacy if tensorflow().__version__ < "2.16" else keras.optimizers).Adam
    network.compile(adam(LEARNING_RATE), keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    return network


class TfPrivacyNetwork(PrivateClassifier):
    """The paper's network as a `DPSequential`: 15 epochs of 10 shuffled batches, Adam at 0.01, clipping to 1.

    Its noise is calibrated by Rényi DP as if the batches were Poisson samples. They are not, so its true ε may be
    larger.
    """

    extra = "tensorflow-privacy"
    audit_plan = ("small-crowd", 36)

    def _run(self, task: Task) -> dpsgd.DpSgd:
        run = dpsgd.DpSgd(rate=1 / BATCHES_AN_EPOCH, steps=BATCHES_AN_EPOCH * EPOCHS)
        return dpsgd.calibrated(run, task.epsilon, task.delta, "rdp")

    def train(self, task: Task, X: Array, y: Array, noise: Noise) -> Model:
        encoding, keras = task.plain_encoding, tensorflow().keras
        batch_size = max(1, len(y) // BATCHES_AN_EPOCH)
        used = batch_size * BATCHES_AN_EPOCH  # a short last batch would be an unpriced step
        with _KERAS:
            keras.backend.clear_session()
            keras.utils.set_random_seed(int(noise.rng.integers(2**31)))
            multiplier = self._run(task).noise_multiplier if task.private else None
            network = keras_network((encoding.width, *HIDDEN, task.classes), multiplier)
            network.fit(encoding(X[:used], np.float32), y[:used], batch_size=batch_size, epochs=EPOCHS, verbose=0)
            return NetworkModel.of(encoding, network.get_weights())

    def promise(self, task: Task) -> Guarantee:
        return task.guarantee(
            standing=LIBRARY,
            adjacency="one row added or removed",
            accountant=dpsgd.ACCOUNTANTS["rdp"],
            not_covered=(
                "batches are shuffled but priced as Poisson samples, so the true ε may be larger",
                "the batch size, and which rows fill whole batches, follow from the number of rows",
                "its noise comes from TensorFlow's generator and a 31-bit seed",
            ),
        )
