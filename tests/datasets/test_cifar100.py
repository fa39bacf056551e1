import hashlib
import io
import tarfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import numpy as np
import pytest

import dpnotes
from dpnotes.datasets import cifar100, load_named
from dpnotes.messages import InputError

FINE = np.arange(100)
PIXELS = np.random.default_rng(0).integers(0, 256, (100, 3072))


@pytest.fixture
def archive(tmp_path):
    records = np.column_stack([FINE // 5, FINE, PIXELS]).astype(np.uint8).tobytes()
    path = tmp_path / cifar100.ARCHIVE
    with tarfile.open(path, "w:gz") as tar:
        for name, content in [("test.bin", records[:3074]), ("train.bin", records)]:
            member = tarfile.TarInfo(f"cifar-100-binary/{name}")
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    return path


@pytest.fixture
def served(archive, monkeypatch):
    """The archive, on a loopback server that stands in for its publisher."""
    handler = partial(SimpleHTTPRequestHandler, directory=archive.parent)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(cifar100, "URL", f"http://127.0.0.1:{server.server_port}/{archive.name}")
        yield archive
        server.shutdown()


def test_an_archive_gives_principal_components(archive):
    coarse, fine = load_named(f"cifar100={archive}", [20, 100])
    assert np.array_equal(coarse.y, FINE // 5)
    assert np.array_equal(fine.y, FINE)
    assert fine.X.mean(axis=0) == pytest.approx(np.zeros(50), abs=1e-4)
    by_svd = np.linalg.svd(PIXELS - PIXELS.mean(axis=0), full_matrices=False)[0][:, :50]
    assert np.abs(np.diag(np.corrcoef(fine.X.T, by_svd.T), 50)) == pytest.approx(np.ones(50))
    assert "not that of the official" in fine.notices[0]


def test_a_prepared_file_keeps_its_zero_and_gives_the_bounds(tmp_path):
    features = np.tile([[-2], [0], [6]], 50).astype(np.float16)
    np.savez(tmp_path / "c.npz", features=features, coarse=[0, 1, 19], fine=[0, 5, 99])
    (data,) = load_named(f"cifar100={tmp_path}/c.npz")
    assert data.X[:, 7].tolist() == [-2, 0, 6]
    assert (data.schema.columns[7].lower, data.schema.columns[7].upper) == (-2, 6)
    assert (data.y.tolist(), len(data.schema.classes)) == ([0, 1, 19], 20)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"fine": [0, 100]}, "from 0 to 99"),
        ({"coarse": [0]}, "each image needs"),
        ({"features": np.full((2, 50), np.nan)}, "finite"),
        ({"features": np.eye(2, 50, dtype=object)}, "allow_pickle"),
    ],
)
def test_a_bad_prepared_file_is_refused(change, message, tmp_path):
    np.savez(tmp_path / "c.npz", **{"features": np.eye(2, 50), "coarse": [0, 1], "fine": [0, 1]} | change)
    with pytest.raises(InputError, match=message):
        load_named(f"cifar100={tmp_path}/c.npz")


def test_a_download_is_fetched_once(served, monkeypatch):
    monkeypatch.setattr(cifar100, "SHA256", hashlib.sha256(served.read_bytes()).hexdigest())
    (first,) = load_named("cifar100=download")
    served.unlink()
    assert load_named("cifar100=download")[0].fingerprint == first.fingerprint
    assert first.notices == ()


def test_a_wrong_or_failed_download_leaves_nothing(served, cache):
    with pytest.raises(InputError, match="wrong checksum"):
        load_named("cifar100=download")
    served.unlink()
    with pytest.raises(InputError, match="Cannot fetch"):
        load_named("cifar100=download")
    assert list(cache.iterdir()) == []


def test_a_study_takes_a_prepared_file_as_named_data_and_not_as_arrays(tmp_path):
    labels = np.arange(400) % 100
    np.savez(tmp_path / "c.npz", features=np.random.default_rng(0).random((400, 50)), coarse=labels // 5, fine=labels)
    grid = {"methods": "s3-nb", "epsilons": 1, "repeats": 1, "attacks": "none", "train_size": 200, "jobs": 1}
    assert set(dpnotes.study(f"cifar100={tmp_path}/c.npz", classes=20, **grid).table["classes"]) == {20}
