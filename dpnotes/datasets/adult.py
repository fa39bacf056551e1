"""Census income, which comes with the package. Its credit is in `adult.md`."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from dpnotes.core.schema import Categorical, Numeric, Schema
from dpnotes.datasets.preparation import NamedData, Prepared

if TYPE_CHECKING:
    import pandas as pd


def _categorical(name: str, categories: str) -> Categorical:
    return Categorical(name, tuple(categories.split()))


SCHEMA = Schema(
    columns=(
        Numeric("age", 15, 90),
        _categorical(
            "workclass",
            "Private Self-emp-not-inc Self-emp-inc Federal-gov Local-gov State-gov Without-pay Never-worked",
        ),
        _categorical(
            "education",
            """Preschool 1st-4th 5th-6th 7th-8th 9th 10th 11th 12th HS-grad Some-college Assoc-voc
            Assoc-acdm Bachelors Masters Prof-school Doctorate""",
        ),
        Numeric("education-num", 1, 16),
        _categorical(
            "marital-status",
            """Married-civ-spouse Divorced Never-married Separated Widowed Married-spouse-absent
            Married-AF-spouse""",
        ),
        _categorical(
            "occupation",
            """Tech-support Craft-repair Other-service Sales Exec-managerial Prof-specialty
            Handlers-cleaners Machine-op-inspct Adm-clerical Farming-fishing Transport-moving
            Priv-house-serv Protective-serv Armed-Forces""",
        ),
        _categorical("relationship", "Wife Own-child Husband Not-in-family Other-relative Unmarried"),
        _categorical("race", "White Asian-Pac-Islander Amer-Indian-Eskimo Other Black"),
        _categorical("sex", "Female Male"),
        Numeric("capital-gain", 0, 100_000),
        Numeric("capital-loss", 0, 5_000),
        Numeric("hours-per-week", 0, 100),
        _categorical(
            "native-country",
            """United-States Cambodia England Puerto-Rico Canada Germany Outlying-US(Guam-USVI-etc) India
            Japan Greece South China Cuba Iran Honduras Philippines Italy Poland Jamaica Vietnam Mexico
            Portugal Ireland France Dominican-Republic Laos Ecuador Taiwan Haiti Columbia Hungary
            Guatemala Nicaragua Scotland Thailand Yugoslavia El-Salvador Trinadad&Tobago Peru Hong
            Holand-Netherlands""",
        ),
    ),
    classes=("<=50K", ">50K"),
    label="income",
    source="built in: Adult's documented categories, and round bounds",
)


def adult_frame() -> "pd.DataFrame":
    """Adult as a table of 48,842 rows, with categories as text and missing values as NaN."""
    import pandas as pd

    return pd.read_csv(Path(__file__).with_name("adult.csv.gz"))


def load(_: str) -> Prepared:
    frame = adult_frame()
    for column in SCHEMA.columns:
        if isinstance(column, Categorical):
            codes = {category: code for code, category in enumerate(column.categories)}
            frame[column.name] = frame[column.name].map(codes).fillna(column.missing_code)
    y = frame[SCHEMA.label].map(SCHEMA.classes.index).to_numpy(np.int64, copy=True)
    return Prepared(np.array(frame[SCHEMA.names], dtype=np.float64, order="C"), SCHEMA, labels={2: y})


ENTRY = NamedData(load, default_classes=(2,), valid_classes=(2,))
