"""CIFAR-100's training images (Krizhevsky 2009), as 50 principal components."""

import hashlib
import tarfile
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from dpnotes.core.schema import Array, Schema, bounds_of
from dpnotes.datasets.preparation import NamedData, Prepared
from dpnotes.files import cache_folder, cached, write_bytes
from dpnotes.messages import InputError, notify

ARCHIVE = "cifar-100-binary.tar.gz"
URL = f"https://www.cs.toronto.edu/~kriz/{ARCHIVE}"
SHA256 = "58a81ae192c23a4be8b1804d68e518ed807d710a4eb253b1f2a199162a40d8ec"
ARCHIVE_BYTES = 168_513_733
IMAGES, PIXELS, COMPONENTS = 50_000, 3_072, 50
REVISION = 1  # raise it when the same archive would give other components
SOURCE = "a prepared benchmark: PCA and the bounds saw all rows, and are treated as public"


def load(location: str) -> Prepared:
    path = _download() if location == "download" else Path(location).expanduser()
    notices: tuple[str, ...] = ()
    if path.suffix.lower() == ".npz":
        features, coarse, fine = _read_prepared(path)
    else:
        checksum = _checksum(path)
        if checksum != SHA256:
            notices = ("The archive's checksum is not that of the official CIFAR-100.",)
        table = cached(f"cifar100-{REVISION}-{checksum[:24]}", lambda: _reduce_archive(path))
        features, coarse, fine = table[:, 2:], table[:, 0], table[:, 1]

    labels = {20: coarse, 100: fine}
    for count, y in labels.items():
        if y.shape != (len(features),) or not np.isin(y, range(count)).all():
            raise ValueError("each image needs a coarse label from 0 to 19 and a fine one from 0 to 99")
    X = features.astype(np.float32, order="C")
    columns = tuple(replace(column, closed=True) for column in bounds_of(X, (0, 1)).columns)
    return Prepared(X, Schema(columns, (0, 1), source=SOURCE), notices, labels)


def _read_prepared(path: Path) -> tuple[Array, Array, Array]:
    with path.open("rb") as stream:
        if not zipfile.is_zipfile(stream):
            raise ValueError("it is not a whole .npz file")
    with np.load(path, allow_pickle=False) as arrays:
        if not {"features", "coarse", "fine"} <= set(arrays):
            raise ValueError("it needs the arrays features, coarse and fine")
        features = arrays["features"].astype(np.float64)
        if features.shape[1:] != (COMPONENTS,) or not np.isfinite(features).all():
            raise ValueError(f"features must be {COMPONENTS} finite numbers an image")
        return features, arrays["coarse"], arrays["fine"]


def _reduce_archive(path: Path) -> Array:
    """A row an image: its coarse label, its fine label, then its components."""
    from sklearn.decomposition import PCA

    with tarfile.open(path, "r|*") as tar:
        member = next((item for item in tar if item.isfile() and Path(item.name).name == "train.bin"), None)
        if member is None or (stream := tar.extractfile(member)) is None:
            raise ValueError("it has no train.bin; the binary version is needed, not the Python one")
        images, spare = divmod(member.size, 2 + PIXELS)
        if spare or not COMPONENTS < images <= IMAGES:
            raise ValueError("train.bin must hold from 51 to 50,000 records of 3,074 bytes")
        records = np.frombuffer(stream.read(), np.uint8).reshape(images, -1)
    solver = "covariance_eigh" if images > PIXELS else "full"  # both are exact; this picks the quicker
    components = PCA(COMPONENTS, svd_solver=solver, copy=False).fit_transform(records[:, 2:] / 255)
    return np.column_stack([records[:, :2], components]).astype(np.float32)


def _checksum(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _download() -> Path:
    from http.client import HTTPException
    from urllib.request import urlopen

    path = cache_folder() / ARCHIVE
    if path.exists() and _checksum(path) == SHA256:
        return path
    notify(f"Fetching {URL} ({ARCHIVE_BYTES / 1e6:.0f} MB) into {path.parent}.")
    try:
        with urlopen(URL, timeout=60) as response:
            content = response.read(ARCHIVE_BYTES + 1)
    except (OSError, HTTPException) as error:
        raise InputError(f"Cannot fetch {URL} ({error}). Get it yourself, and write cifar100=PATH.") from error
    if hashlib.sha256(content).hexdigest() != SHA256:
        raise InputError(f"What came from {URL} has the wrong checksum, and was discarded. Try again.")
    write_bytes(path, content)
    return path


ENTRY = NamedData(
    load, default_classes=(20,), valid_classes=(20, 100), obtain=f"Write cifar100=download, or get {URL} yourself."
)
