import numpy as np
import pandas as pd
import pytest
from support import rows_for_release

from dpnotes.tables.declaration import read_schema
from dpnotes.tables.loading import load_table
from dpnotes.tables.reading import Reading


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
    def load(source, schema_file=None, *, seed=0, label="outcome", **choices):
        reading, rng = Reading(label=label, **choices), np.random.default_rng(seed)
        return load_table(source, reading, schema_file, rng=rng)

    return load


@pytest.fixture
def review(save):
    def review(schema_file, addition=""):
        text = schema_file.to_toml().replace("public = false", "public = true")
        return read_schema(save(text.replace("\n[reading]", f"\n[reading]\n{addition}"), "schema.toml"))

    return review


@pytest.fixture
def release():
    return rows_for_release
