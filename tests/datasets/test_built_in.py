import hashlib
import subprocess
import sys

import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB

from dpnotes.core.schema import Numeric
from dpnotes.datasets import DATASETS, is_named, load_named
from dpnotes.datasets.adult import adult_frame
from dpnotes.messages import InputError

NEED_A_FILE = [name for name, entry in DATASETS.items() if entry.obtain]


def test_adult_fits_its_schema_and_decodes_to_its_table():
    (adult,), frame = load_named("adult"), adult_frame()
    assert adult.X.shape == (48_842, 13)
    assert list(frame) == [*adult.schema.names, "income"]
    assert np.array(adult.schema.classes)[adult.y].tolist() == frame["income"].tolist()
    assert adult.y.sum() == 11_687
    for column, values in zip(adult.schema.columns, adult.X.T, strict=True):
        if isinstance(column, Numeric):
            assert np.array_equal(values.clip(column.lower, column.upper), frame[column.name])
        else:
            decoded = np.array([*column.categories, "missing"])[values.astype(int)]
            assert decoded.tolist() == frame[column.name].fillna("missing").tolist()
    assert frame.isna().any(axis=1).sum() == 48_842 - 45_222


def test_synthetic_is_pinned_because_published_results_are_keyed_by_it():
    two, ten = load_named("synthetic", [2, 10])
    assert two.X is ten.X
    assert (ten.name, ten.benchmark, ten.schema.classes) == ("synthetic", True, tuple(range(10)))
    checksums = [hashlib.sha256(array.tobytes()).hexdigest()[:12] for array in (two.X, two.y, ten.y)]
    assert checksums == ["db26ed34d164", "95295309660a", "4fed9aac411e"]
    model = GaussianNB().fit(two.X[:10_000], two.y[:10_000])
    assert model.score(two.X[10_000:20_000], two.y[10_000:20_000]) > 0.96


def test_names_are_told_from_files():
    assert all(map(is_named, ["adult", "cifar100", "baskets=a=b.csv#x,y,z"]))
    assert not any(map(is_named, ["adult.csv", "./adult", "year=2020/part.csv", ""]))


@pytest.mark.parametrize(
    ("spec", "classes", "message"),
    [
        ("adlut", None, "Did you mean 'adult'"),
        ("synthetic", [2, 3], "Choose from: 2, 5, 10, 20, 50, 100, 200"),
        ("synthetic", [], "cannot have no classes"),
        ("adult=adult.csv", None, "takes no file"),
    ],
)
def test_a_bad_request_says_what_is_valid(spec, classes, message):
    with pytest.raises(InputError, match=message):
        load_named(spec, classes)


@pytest.mark.parametrize("name", NEED_A_FILE)
@pytest.mark.parametrize("content", ["unnamed", "absent", b"", b"\x00\xff\xfe junk\r\x80\n"])
@pytest.mark.parametrize("suffix", [".csv", ".zip", ".tgz", ".gz", ".npz"])
def test_a_missing_or_foreign_file_gets_one_line_on_where_to_obtain_it(name, content, suffix, tmp_path):
    path = tmp_path / f"data{suffix}"
    if isinstance(content, bytes):
        path.write_bytes(content)
    with pytest.raises(InputError) as error:
        load_named(name if content == "unnamed" else f"{name}={path}")
    assert DATASETS[name].obtain in str(error.value)
    assert "\n" not in str(error.value)


def test_importing_loads_no_heavy_library():
    code = "import sys, dpnotes.datasets; print({'pandas', 'sklearn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
