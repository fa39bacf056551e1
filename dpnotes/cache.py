"""Arrays that are slow to compute, kept on disk."""

import hashlib
import io
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dpnotes.files import cache_folder, replacing


def cached(name: str, compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
    """The array stored under `name`, computed afresh if it is absent or damaged.

    The file is a `.npy` followed by its SHA-256. A cache that cannot be written only costs time.
    """
    with suppress(OSError):
        stored = (cache_folder() / f"{name}.npy").read_bytes()
        if hashlib.sha256(stored[:-32]).digest() == stored[-32:]:
            return np.load(io.BytesIO(stored), allow_pickle=False)
    array, buffer = compute(), io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    with suppress(OSError), replacing(cache_folder() / f"{name}.npy") as stream:
        stream.write(buffer.getvalue() + hashlib.sha256(buffer.getvalue()).digest())
    return array
