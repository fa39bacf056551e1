"""TensorFlow, imported only when a network trains, and without its start-up chatter."""

import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any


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
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")  # several workers may share one GPU
    with silenced():
        import tensorflow as tf

        tf.config.list_physical_devices()
    tf.get_logger().setLevel(logging.ERROR)
    # Recent GPUs round products to 10 bits by default, which could carry a gradient past its clipping norm.
    tf.config.experimental.enable_tensor_float_32_execution(False)
    return tf
