import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dpnotes.core.privacy.noise import Noise

SCHEMA = Path(__file__).parents[1] / "fixtures" / "model-v1-additive" / "schema.toml"


@pytest.fixture
def release_options(tmp_path):
    """Those of `dpnotes.release`, for a small table in `tmp_path`."""
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=300)
    columns = {"weight": rng.normal(60 + 25 * y, 6).round(1), "colour": rng.choice(["red", "blue"], 300)}
    pd.DataFrame(columns | {"label": np.array(["no", "yes"])[y]}).to_csv(tmp_path / "people.csv", index=False)
    (tmp_path / "schema.toml").write_text(re.sub("from_data = .*", "", SCHEMA.read_text()))
    return {
        "data": tmp_path / "people.csv",
        "schema": tmp_path / "schema.toml",
        "unit": "row",
        "method": "s3-nb",
        "epsilon": 1,
        "out": tmp_path / "model",
    }


@pytest.fixture
def seeded(monkeypatch):
    monkeypatch.setattr("dpnotes.api.releasing.SecureNoise", lambda: Noise(0))
