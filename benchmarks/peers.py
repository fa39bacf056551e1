"""Other libraries' training loops, each ready to run `STEPS` steps of Adam on batches of 200."""

import importlib.util
import warnings
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from dpnotes.core.methods.peers import keras_network
from dpnotes.core.methods.training import silenced, tensorflow

ROWS, BATCH, EPOCHS = 10_000, 200, 4
STEPS = EPOCHS * ROWS // BATCH
Work = Callable[[], object]


def keras_runs(
    name: str, sizes: tuple[int, ...], X: np.ndarray, y: np.ndarray, multiplier: float | None
) -> dict[str, Work]:
    """With and without XLA, an epoch to each call into the graph, and batches made by `tf.data`."""
    tf, runs = tensorflow(), {}
    batches = tf.data.Dataset.range(ROWS).shuffle(ROWS).batch(BATCH, drop_remainder=True)
    tensors = tf.constant(X), tf.constant(y)
    batches = batches.map(lambda rows: tuple(tf.gather(each, rows) for each in tensors)).repeat()
    for xla in (False, True):
        network = keras_network(sizes, multiplier, use_xla=xla)
        network.compile(
            network.optimizer, network.loss, steps_per_execution=ROWS // BATCH, jit_compile=xla and multiplier is None
        )

        def run(network=network):
            with silenced():
                network.fit(batches, steps_per_epoch=STEPS, verbose=0)

        runs[name + " with XLA" * xla] = run
    return runs


def private_runs(sizes: tuple[int, ...], X: np.ndarray, y: np.ndarray) -> dict[str, Work]:
    runs = {}
    if importlib.util.find_spec("tensorflow_privacy"):
        runs |= keras_runs("TF Privacy, fast clipping", sizes, X, y, 1.0)
    if importlib.util.find_spec("opacus"):
        runs["Opacus, ghost clipping"] = _opacus_run(sizes, X, y)
    return runs


def _opacus_run(sizes: tuple[int, ...], X: np.ndarray, y: np.ndarray) -> Work:
    """Poisson batches are cut straight from tensors, which spares Opacus its slow row-by-row loader."""
    import opacus
    import torch

    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    layers = [part for pair in pairwise(sizes) for part in (torch.nn.Linear(*pair), torch.nn.ReLU())]
    network, inputs, labels = torch.nn.Sequential(*layers[:-1]), torch.from_numpy(X), torch.from_numpy(y)
    network, optimiser, loss, _ = opacus.PrivacyEngine().make_private(
        module=network,
        optimizer=torch.optim.Adam(network.parameters(), 0.01, fused=True),
        criterion=torch.nn.CrossEntropyLoss(),
        data_loader=torch.utils.data.DataLoader(torch.utils.data.TensorDataset(inputs, labels), BATCH),
        noise_multiplier=1.0,
        max_grad_norm=1.0,
        grad_sample_mode="ghost",
    )

    def run() -> None:
        for _ in range(STEPS):
            rows = (torch.rand(ROWS) < BATCH / ROWS).nonzero()[:, 0]
            optimiser.zero_grad()
            loss(network(inputs[rows]), labels[rows]).backward()
            optimiser.step()

    return run


def bare_products(sizes: tuple[int, ...]) -> Work:
    """Only the matrix products of a step, forward and back, in one TensorFlow loop."""
    tf = tensorflow()
    weights = [tf.Variable(tf.random.normal(pair)) for pair in pairwise(sizes)]
    signals = [tf.Variable(tf.random.normal((BATCH, width))) for width in sizes]

    def step(index, total):
        for at, layer in enumerate(weights):
            products = [signals[at] @ layer, tf.matmul(signals[at], signals[at + 1], transpose_a=True)]
            products += [tf.matmul(signals[at + 1], layer, transpose_b=True)] if at else []
            total += tf.add_n([product[0, 0] for product in products])
        return index + 1, total

    return tf.function(lambda: tf.while_loop(lambda index, _: index < STEPS, step, (0, 0.0), parallel_iterations=1))
