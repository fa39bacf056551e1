"""The TensorFlow loop that trains every network of ours, with or without privacy. TensorFlow loads on first use."""

import atexit
import gc
import logging
import os
import sys
import threading
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import islice, pairwise
from typing import Any

import numpy as np

from dpnotes.checks import number_between
from dpnotes.core.privacy.budget import Budget
from dpnotes.core.privacy.noise import Noise
from dpnotes.core.schema import Array
from dpnotes.plugins import check_extra

# Calling TensorFlow costs about as much as a step, so each call runs several.
STEPS_A_CALL = 10
# Clipping stops just short of the norm, to absorb float32 rounding.
CLIP_MARGIN = 1 - 1e-5


@contextmanager
def silenced() -> Iterator[None]:
    """Discard standard error at the descriptor, where TensorFlow's C++ writes whatever its log level."""
    sys.stderr.flush()
    saved = os.dup(2)
    sink = os.open(os.devnull, os.O_WRONLY)
    try:
        os.dup2(sink, 2)
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)
        os.close(sink)


@cache
def tensorflow() -> Any:
    check_extra("tensorflow", "Training by gradient descent")
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # several workers may share one GPU
    with silenced():
        import tensorflow as tf

        tf.config.list_physical_devices()
    tf.get_logger().setLevel(logging.ERROR)
    # Recent GPUs round products to 10 bits by default, which could carry a gradient past its clipping norm.
    tf.config.experimental.enable_tensor_float_32_execution(False)
    return tf


@dataclass(frozen=True, kw_only=True)
class Schedule:
    """A network's shape and how Adam trains it.

    Attributes:
        batch_size: What each gradient sum is divided by: the expected size, never the drawn one.
        averaged: The final fraction of training whose weights are averaged, which smooths out noise.
    """

    hidden: tuple[int, ...]
    steps: int
    batch_size: float
    learning_rate: float
    averaged: float = 0.0


@dataclass(frozen=True, kw_only=True)
class Clipping:
    """Each row's gradient is clipped to `norm`, and the sum gets noise of `norm` x `noise_multiplier`.

    Attributes:
        count_deviation: If given, the norm follows the median gradient norm, by a count of the unclipped
            rows with this much Gaussian noise.
    """

    noise_multiplier: float
    norm: float = 1.0
    count_deviation: float | None = None


def checked_clipping_norm(norm: object) -> float:
    """Gradients and their noise are float32. Past these limits a square would vanish, and with it the noise."""
    return number_between("clipping_norm", norm, 1e-9, 1e12, "1")


def shuffled_batches(rows: int, batch_size: int, rng: np.random.Generator) -> Iterator[Array]:
    """Endless epochs, each a fresh shuffle cut into whole batches."""
    while True:
        order = rng.permutation(rows)
        yield from (order[start : start + batch_size] for start in range(0, max(1, rows - batch_size + 1), batch_size))


def initial_parameters(sizes: tuple[int, ...], rng: np.random.Generator) -> list[Array]:
    """Glorot uniform weights and zero biases. With no hidden layer there is no symmetry to break."""
    parameters = []
    for inputs, outputs in pairwise(sizes):
        limit = np.sqrt(6 / (inputs + outputs)) if len(sizes) > 2 else 0
        parameters += [rng.uniform(-limit, limit, (inputs, outputs)), np.zeros(outputs)]
    return [array.astype(np.float32) for array in parameters]


def gradient_sums(parameters: list[Any], inputs: Any, labels: Any, norm: Any = None) -> tuple[list[Any], Any]:
    """The batch's summed cross-entropy gradients, each row's clipped to `norm`, and the rows' own norms.

    No row's gradient is ever built. For a dense layer it is the outer product of the layer's input and
    its output's gradient, beside that gradient for the bias, so its squared norm is
    (|input|² + 1) |output gradient|², and scaling the output gradient scales all of it.
    """
    tf = tensorflow()
    weights, biases = parameters[::2], parameters[1::2]
    signals = [inputs]
    for layer, bias in zip(weights[:-1], biases[:-1], strict=True):
        signals.append(tf.nn.relu(tf.nn.bias_add(signals[-1] @ layer, bias)))
    logits = tf.nn.bias_add(signals[-1] @ weights[-1], biases[-1])
    errors = [tf.nn.softmax(logits) - tf.one_hot(labels, logits.shape[1])]
    for layer, signal in zip(weights[:0:-1], signals[:0:-1], strict=True):
        passed_back = tf.matmul(errors[0], layer, transpose_b=True)
        errors.insert(0, tf.raw_ops.ReluGrad(gradients=passed_back, features=signal))
    row_norms = None
    if norm is not None:
        squares = [
            (tf.reduce_sum(tf.square(signal), 1) + 1) * tf.reduce_sum(tf.square(error), 1)
            for signal, error in zip(signals, errors, strict=True)
        ]
        row_norms = tf.sqrt(tf.add_n(squares))
        factors = (CLIP_MARGIN * norm / tf.maximum(row_norms, CLIP_MARGIN * norm))[:, None]
        errors = [error * factors for error in errors]
    sums = []
    for signal, error in zip(signals, errors, strict=True):
        sums += [tf.matmul(signal, error, transpose_a=True), tf.reduce_sum(error, 0)]
    return sums, row_norms


class Loop:
    """Variables and a traced graph for one shape of network, reused by every fit of that shape."""

    def __init__(self, sizes: tuple[int, ...], *, clipped: bool, adaptive: bool) -> None:
        tf = tensorflow()
        self.clipped, self.adaptive = clipped, adaptive
        self.lock = threading.Lock()
        self.shapes = [shape for pair in pairwise(sizes) for shape in (pair, pair[1:])]
        self.parameters, self.momenta, self.squares = (
            [tf.Variable(tf.zeros(shape)) for shape in self.shapes] for _ in range(3)
        )
        numbers, integers = tf.TensorSpec([None]), tf.TensorSpec([None], tf.int32)
        scalar = tf.TensorSpec([])
        noise = [tf.TensorSpec([None, *shape]) for shape in self.shapes] if clipped else []
        signature = [tf.TensorSpec([None, sizes[0]]), integers, integers, integers, noise, numbers, *[scalar] * 4]
        self.run = tf.function(self._run, autograph=False).get_concrete_function(*signature)

    def reset(self, parameters: list[Array]) -> None:
        for variable, value in zip(self.parameters, parameters, strict=True):
            variable.assign(value)
        for moment in self.momenta + self.squares:
            moment.assign(np.zeros(moment.shape))

    def _run(
        self, inputs: Any, labels: Any, rows: Any, ends: Any, noise: Any, count_noise: Any,
        norm: Any, steps_done: Any, learning_rate: Any, batch_size: Any,
    ) -> Any:  # fmt: skip
        """One step for each batch `rows[ends[i]:ends[i + 1]]`. Returns the clipping norm after them."""
        tf = tensorflow()

        def step(index: Any, norm: Any) -> tuple[Any, Any]:
            batch = rows[ends[index] : ends[index + 1]]
            sums, row_norms = gradient_sums(
                self.parameters, tf.gather(inputs, batch), tf.gather(labels, batch), norm if self.clipped else None
            )
            if self.clipped:
                sums = [
                    total + (norm * drawn[index] if self.adaptive else drawn[index])
                    for total, drawn in zip(sums, noise, strict=True)
                ]
            if self.adaptive:
                excess = tf.reduce_sum(tf.cast(row_norms <= norm, tf.float32) - 0.5) + count_noise[index]
                norm = tf.clip_by_value(norm * tf.exp(-0.2 * excess / batch_size), 1e-3, 1e3)
            count = steps_done + tf.cast(index + 1, tf.float32)
            # Adam on sums, with its epsilon scaled up, is Adam on sums divided by the batch size.
            adam = {"beta1": 0.9, "beta2": 0.999, "epsilon": 1e-7 * batch_size, "lr": learning_rate}
            adam |= {"beta1_power": 0.9**count, "beta2_power": 0.999**count}
            with tf.control_dependencies(sums):  # updating while a product still reads a weight would copy it
                for variable, momentum, square, total in zip(
                    self.parameters, self.momenta, self.squares, sums, strict=True
                ):
                    tf.raw_ops.ResourceApplyAdam(
                        var=variable.handle, m=momentum.handle, v=square.handle, grad=total, **adam
                    )
            return index + 1, norm

        return tf.while_loop(lambda index, _: index < tf.size(ends) - 1, step, (0, norm), parallel_iterations=1)[1]


traced_loop = lru_cache(maxsize=8)(Loop)


@atexit.register
def _free_graphs() -> None:
    """TensorFlow prints errors for graphs that outlive its own modules."""
    if "tensorflow" in sys.modules:
        traced_loop.cache_clear()
        gc.collect()


def train_network(
    inputs: Array,
    labels: Array,
    classes: int,
    schedule: Schedule,
    batches: Iterable[Array],
    noise: Budget | Noise,
    clipping: Clipping | None = None,
) -> list[Array]:
    """Weights and biases, layer by layer. An empty batch is a step like any other, noise included."""
    tf = tensorflow()
    sizes = (inputs.shape[1], *schedule.hidden, classes)
    count_deviation = clipping.count_deviation if clipping else None
    loop = traced_loop(sizes, clipped=clipping is not None, adaptive=count_deviation is not None)
    table = tf.constant(inputs, tf.float32), tf.constant(labels, tf.int32)
    norm = tf.constant(clipping.norm if clipping else 0, tf.float32)
    rates = tf.constant(schedule.learning_rate, tf.float32), tf.constant(schedule.batch_size, tf.float32)
    batches = iter(batches)
    snapshots = []
    with loop.lock:
        loop.reset(initial_parameters(sizes, noise.rng))
        for done in range(0, schedule.steps, STEPS_A_CALL):
            chunk = list(islice(batches, min(STEPS_A_CALL, schedule.steps - done)))
            rows, ends = np.concatenate(chunk), np.cumsum([0, *map(len, chunk)])
            drawn: tuple[list[Array], Array] = [], np.zeros(0, np.float32)
            if clipping:
                unit = 1 if loop.adaptive else clipping.norm  # an adaptive norm changes in the graph, which scales this
                drawn = noise.step_noise(len(chunk), loop.shapes, unit, clipping.noise_multiplier, count_deviation)
            fed = (rows.astype(np.int32), ends.astype(np.int32), *drawn)
            norm = loop.run(*table, *fed, norm, np.float32(done), *rates)
            if done + len(chunk) >= (1 - schedule.averaged) * schedule.steps:
                snapshots.append([variable.numpy() for variable in loop.parameters])
    return [np.mean(values, axis=0) for values in zip(*snapshots, strict=True)]
