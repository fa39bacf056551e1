import numpy as np
import pytest

from dpnotes.datasets import preparation
from dpnotes.datasets.preparation import cluster_labels
from dpnotes.messages import InputError

ROWS = np.random.default_rng(0).random((200, 4))


def test_labels_are_cached_by_content(monkeypatch):
    (first,) = cluster_labels(ROWS, [5])
    monkeypatch.setattr(preparation, "_k_means", lambda X, *_: np.full(len(X), 9))
    assert np.array_equal(cluster_labels(ROWS.copy(), [5])[0], first)
    assert set(cluster_labels(ROWS[::-1], [5])[0]) == {9}
    assert set(cluster_labels(ROWS, [5], unit_length=True)[0]) == {9}


@pytest.mark.parametrize("damage", [lambda b: b"", lambda b: b[:-40], lambda b: b[:200] + b"\7" + b[201:]])
def test_a_damaged_cache_is_recomputed(damage, cache):
    (first,) = cluster_labels(ROWS, [5])
    (path,) = cache.iterdir()
    whole = path.read_bytes()
    path.write_bytes(damage(whole))
    assert np.array_equal(cluster_labels(ROWS, [5])[0], first)
    assert path.read_bytes() == whole


def test_a_cache_that_cannot_be_written_is_done_without(cache):
    cache.write_text("a file, not a folder")
    assert set(cluster_labels(ROWS, [5])[0]) == set(range(5))


def test_unit_length_groups_rows_by_direction_and_leaves_them_unchanged():
    rows = np.array([[1.0, 0], [100, 0], [0, 1], [0, 100], [1, 0.1], [0.1, 1]])
    (labels,) = cluster_labels(rows, [2], unit_length=True)
    assert labels[0] == labels[1] == labels[4] != labels[2] == labels[3] == labels[5]
    assert rows.max() == 100


def test_too_few_different_rows_are_refused():
    with pytest.raises(InputError, match="the data has 3"):
        cluster_labels(np.tile(np.eye(3), (10, 1)), [10])
