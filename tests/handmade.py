"""Released models of every kind, with random parameters, for tests of what is handed over."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from dpnotes.core.methods.encoding import Encoding
from dpnotes.core.methods.forest import _random_splits
from dpnotes.core.methods.models import AdditiveModel
from dpnotes.core.methods.network_model import dense_model
from dpnotes.core.methods.trees import NUMBER_BINS, ForestModel, TreeModel, bin_count
from dpnotes.core.schema import Categorical, Numeric, Schema
from dpnotes.releases import folder
from dpnotes.tables.reading import Reading
from dpnotes.tables.schema_file import SchemaFile

OLD = Path(__file__).parent / "fixtures" / "model-v1-additive"
COLUMNS = (
    Numeric("âge", 0, 100),
    Categorical("probabilities", ("red", "Dark green", "=1+1", "<b>青</b>", "3", "NA")),
    Numeric("prediction", 1e9, 1e9 + 1),
    Categorical("_Add1", ("no", "yes"), closed=True),
    Numeric("joined", 10_000, 20_000),
    Numeric("lap", 0, 600, closed=True),
    Categorical("one", ("only",)),
)
MARKERS = (("âge", "99"), ("âge", "-1"), ("âge", "refused"), ("probabilities", "n/k"), ("joined", "2000-01-01"))
OUTCOMES = {"two": ("no", "yes"), "many": (3, 1, 2), "number": Numeric("price", -1e5, 3e5)}


def linear(encoding, outputs, rng):
    return dense_model(encoding, [rng.normal(size=(encoding.width, outputs)), rng.normal(size=outputs)])


def quadratic(encoding, outputs, rng):
    """As in Naive Bayes with small variances, the logits are huge and differ by little."""
    arrays = linear(encoding, outputs, rng).arrays
    common = -1e7 * rng.random((encoding.width, 1)) if outputs > 1 else 0
    return AdditiveModel(encoding, arrays | {"quadratic": common + rng.normal(size=arrays["linear"].shape)})


def network(encoding, outputs, rng):
    shapes = [(encoding.width, 16), 16, (16, 16), 16, (16, outputs), outputs]
    return dense_model(encoding, [rng.normal(size=shape) / 2 for shape in shapes])


def forest(encoding, outputs, rng):
    values = {"votes": rng.normal(size=(9, 16, outputs)) / 2, "bias": rng.normal(size=outputs)}
    return ForestModel(encoding, _random_splits(encoding, 9, 4, rng) | values)


def trees(encoding, outputs, rng, count=300):
    columns = encoding.schema.columns
    lower, upper = encoding.bounds[:, :, None]
    edges = lower + (upper - lower) * np.sort(rng.integers(41, size=(len(columns), NUMBER_BINS - 1))) / 40
    edges[1::2, 20:] = np.inf
    bins = [bin_count(column) for column in columns]
    arrays = {
        "edges": edges,
        "curves": rng.normal(size=(sum(bins), outputs)).round(),
        "tree_columns": rng.integers(len(columns), size=(count, 3)),
        "goes_right": rng.random((count, 3, max(bins))) < 0.5,
        "leaves": rng.normal(size=(count, 8, outputs)) / 20,
        "bias": rng.normal(size=outputs),
    }
    return TreeModel(encoding, arrays)


def curves(encoding, outputs, rng):
    return trees(encoding, outputs, rng, count=0)


ADDITIVE = (linear, quadratic, curves)
KINDS = (*ADDITIVE, network, forest, trees)


def handmade(kind, outcome=OUTCOMES["two"], columns=COLUMNS, **fields):
    schema = Schema(columns, outcome=outcome)
    model = kind(Encoding(schema), len(schema.classes) or 1, np.random.default_rng(0))
    if not schema.classes:
        *_, bias = (name for name in model.arrays if name.startswith("bias"))
        last = {"linear", "quadratic", "curves", "leaves", "votes", bias.replace("bias", "weights"), bias}
        arrays = {name: 4e4 * each if name in last else each for name, each in model.arrays.items()}
        model = type(model)(model.encoding, arrays | {bias: arrays[bias] + 1e5})
    schema_file = SchemaFile.of(schema)
    if columns is COLUMNS:
        reading = Reading(label=schema.label, missing=MARKERS)
        schema_file = SchemaFile(schema, reading, dates=frozenset({"joined"}), durations=frozenset({"lap"}))
    return replace(folder.load(OLD), model=model, schema_file=schema_file, **fields)


def awkward_rows(count=600):
    """Rows as `predict` takes them, and as an export does. Many values are exactly on an edge of `trees`."""
    rng = np.random.default_rng(1)
    words = ["", "?", "NA", "na", "N/A", "NaN", "N.A.", "n/k", "N/K", " red", "RED", "dark green", "3.0", "mauve"]
    plain = pd.DataFrame(
        {
            "âge": rng.choice([*np.arange(0, 101, 2.5), np.nan, np.inf, -np.inf, 1e305, 1e200, -5, 99, -1], count),
            "probabilities": rng.choice([*COLUMNS[1].categories, *words], count),
            "prediction": 1e9 + rng.integers(-2, 43, count) / 40,
            "_Add1": rng.choice(["no", "yes", "Yes"], count),
            "joined": rng.choice([*range(9_500, 21_000, 250), 10_957, 15_000.5, np.nan], count),
            "lap": rng.integers(45, size=count) * 15.0,
            "one": rng.choice(["only", "", "another"], count),
        }
    )
    dated = {"joined": pd.to_datetime(plain["joined"], unit="D"), "lap": pd.to_timedelta(plain["lap"], unit="s")}
    return plain.assign(**dated), plain
