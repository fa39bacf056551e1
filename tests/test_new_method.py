"""The manual's promise, tried on a copy of the package: a method is one file and one line."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import dpnotes

FILE = """
import numpy as np

from dpnotes.core.methods.encoding import Encoding
from dpnotes.core.methods.models import ArrayModel
from dpnotes.core.methods.naive_bayes import S3NaiveBayes


class BiasModel(ArrayModel):
    kind = "bias"

    def logits(self, X):
        return np.tile(self.arrays["bias"], (len(X), 1))


class BiasOnly(S3NaiveBayes):
    audit_plan = ("outlier", 60)

    def learn(self, task, *others):
        return BiasModel(Encoding(task.schema), {"bias": super().learn(task, *others).arrays["bias"]})
"""
LINE = '    Method("s3-bias", "s3_bias:BiasOnly", "sound", "S3", "bias", "#123456", "A constant"),\n'
USE = """
import numpy as np, pandas as pd, dpnotes
from dpbook.plans import PLANS

table = pd.DataFrame({"x": np.random.default_rng(0).random(400), "label": ["a", "b"] * 200})
dpnotes.study(table, label="label", methods="s3-bias", epsilons=1, repeats=1, jobs=1, out="study")
assert "#123456" in open("study/report.html").read()
schema = dpnotes.Schema([dpnotes.Numeric("x", 0, 1)], ["a", "b"])
dpnotes.release(table, schema=schema, method="s3-bias", epsilon=1, unit="row", out="model")
table.to_csv("table.csv", index=False)
assert (dpnotes.audit("s3-bias", 1, jobs=1).design, dpnotes.audit("s3-bias", 1, jobs=1).runs) == ("outlier", 60)
assert "not estimated: s3-bias" in repr(dpnotes.estimate(rows=1000, features=10, classes=2))
assert not any("s3-bias" in plan.method_names for plan in PLANS)
"""


@pytest.mark.slow
def test_one_file_and_one_line_make_a_method_that_is_studied_released_and_audited(tmp_path):
    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        done = subprocess.run(
            [sys.executable, *arguments], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    methods = Path(shutil.copytree(Path(dpnotes.__file__).parent, tmp_path / "dpnotes"), "core", "methods")
    (methods / "s3_bias.py").write_text(FILE)
    table = (methods / "registry.py").read_text()
    (methods / "registry.py").write_text(table.replace('    Method("s3-lr"', f'{LINE}    Method("s3-lr"'))
    python("-c", USE)
    assert len(python("-m", "dpnotes", "predict", "model", "table.csv").splitlines()) == 401
