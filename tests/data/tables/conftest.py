import numpy as np
import pandas as pd
import pytest

from dpnotes.data.tables import Reading, load_table


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "age": rng.integers(18, 80, 60),
            "income": rng.normal(30_000, 9_000, 60).round(2),
            "city": np.resize(["Köln", "New York", "Paris"], 60),
            "outcome": np.resize(["bad", "good"], 60),
        }
    )


@pytest.fixture
def save(tmp_path):
    def save(content, name="people.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def load():
    def load(source, schema_file=None, *, seed=0, for_release=False, label="outcome", **choices):
        reading, rng = Reading(label=label, **choices), np.random.default_rng(seed)
        return load_table(source, reading, schema_file, rng=rng, for_release=for_release)

    return load
