"""The chapter on public features, and its support code. The encoders need a network, so stand-ins take their place."""

import io
import math
import re
import sys
import tarfile
import zlib
from pathlib import Path
from types import SimpleNamespace

import jupytext
import numpy as np
import pandas as pd
import pytest
from support import definitions_in

import dpnotes
from dpbook import encoders, features

CHAPTER = Path(__file__).parents[2] / "notebooks" / "features.py"
TOPICS = ["card_arrival", "exchange_rate", "lost_or_stolen_card"]


class WordEncoder:
    """Texts that share words get similar vectors."""

    def __init__(self, name):
        assert name == encoders.TEXT_ENCODER

    def encode(self, texts, **_):
        def vector(word):
            return np.random.default_rng(zlib.crc32(word.encode())).normal(size=384)

        sums = np.array([sum(map(vector, ["", *text.split()])) for text in texts])
        return sums / np.linalg.norm(sums, axis=1, keepdims=True)


@pytest.fixture
def messages(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "sentence_transformers", SimpleNamespace(SentenceTransformer=WordEncoder))
    monkeypatch.chdir(tmp_path)
    topics = np.resize(TOPICS, 900)
    return pd.DataFrame({"text": [f'about, "my"\n{topic.replace("_", " ")}' for topic in topics], "topic": topics})


def test_one_digit_moves_the_class_sums_by_at_most_their_sensitivity():
    sums = definitions_in("features").noisy_class_sums
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(50, 12)) * 10.0 ** rng.integers(-3, 6, (50, 1)), rng.integers(10, size=50)
    moves = [sums(X, y, math.inf, 0) - sums(np.delete(X, row, 0), np.delete(y, row), math.inf, 0) for row in range(50)]
    assert np.linalg.norm(moves, axis=(1, 2)) == pytest.approx(1)


def test_the_archive_is_read_as_colour_planes_with_two_labels_in_front(tmp_path):
    images = np.random.default_rng(0).integers(256, size=(3, 32, 32, 3), dtype=np.uint8)
    records = [
        bytes([at, 90 + at]) + b"".join(each[..., c].tobytes() for c in range(3)) for at, each in enumerate(images)
    ]
    with tarfile.open(tmp_path / "cifar.tar.gz", "w:gz") as tar:
        for part, content in {"test": records[2], "train": records[0] + records[1]}.items():
            member = tarfile.TarInfo(f"cifar-100-binary/{part}.bin")
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    arrays = encoders.read_cifar100(tmp_path / "cifar.tar.gz")
    assert np.array_equal(arrays["images"], images)
    assert (arrays["coarse"].tolist(), arrays["fine"].tolist()) == ([0, 1, 2], [90, 91, 92])


def test_messages_become_a_data_set_and_a_zero_shot_score(messages, tmp_path):
    messages.loc[:89, "text"] = "exchange rate"  # wrong for two thirds of those
    messages.rename(columns={"topic": "category"}).to_csv("train.csv", index=False)
    np.savez("banking77.npz", **encoders.banking77_features(Path("train.csv")))
    data = features.encoded_dataset("banking77", "banking77.npz", 77)
    assert data.y[:4].tolist() == [0, 1, 2, 0]
    assert np.linalg.norm(data.X, axis=1) == pytest.approx(1, abs=1e-5)
    features.remake_zero_shot(tmp_path, "banking77.npz")
    assert pd.read_csv(features.ZERO_SHOT_FILE)[["right", "rows"]].values.tolist() == [[840, 900]]


def test_the_lines_for_a_readers_text_release_a_model_that_has_learnt(messages):
    messages.to_csv("messages.csv", index=False)
    prose = "\n".join(cell.source for cell in jupytext.read(CHAPTER).cells if cell.cell_type == "markdown")
    (lines,), names = re.findall(r"(?s)```python\n(.*?)```", prose), {}
    exec(lines, names)
    assert dpnotes.load("model").predict(names["encode"](messages["text"][:3])).tolist() == TOPICS
