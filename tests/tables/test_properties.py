import csv
import io
import math
import tomllib

import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st
from support import quick_properties

from dpnotes.core.schema import Categorical, Numeric, Schema
from dpnotes.messages import InputError
from dpnotes.tables.declaration import read_schema
from dpnotes.tables.drafting import rounded_bounds
from dpnotes.tables.matrix import encode_frame
from dpnotes.tables.new_rows import read_for_prediction
from dpnotes.tables.schema_file import SchemaFile

finite = st.floats(-1e100, 1e100)
awkward = st.one_of(
    st.sampled_from(["1,234", "1.234", "1,5", "01/02/1970", "13/02/1970", "a", "A.", "?", "true", None]),
    st.text("0123456789.,-e ", max_size=6),
    st.text(max_size=4),
    st.floats(),
    st.integers(),
)


@quick_properties
@given(st.lists(awkward, min_size=2, max_size=6))
def test_a_cell_is_encoded_the_same_whatever_the_other_rows_hold(cells):
    columns = (Numeric("number", 0, 99), Numeric("date", 0, 99), Categorical("category", ("a", "1", "1.234")))
    plain = SchemaFile.of(Schema(columns, (0, 1)))
    schema_file = SchemaFile(plain.schema, plain.reading, dates=frozenset({"date"}))
    frame = pd.DataFrame(dict.fromkeys(plain.schema.names, cells), dtype=object)
    alone = [encode_frame(frame[row : row + 1], schema_file)[0] for row in range(len(cells))]
    np.testing.assert_array_equal(encode_frame(frame, schema_file), alone)


@quick_properties
@given(
    rows=st.lists(st.tuples(finite, st.text('aé ,;|\t"\n', max_size=6)), min_size=1, max_size=8),
    separator=st.sampled_from(",;\t|"),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_what_a_csv_writer_wrote_is_read_back(rows, separator, line_end, encoding, save):
    stream = io.StringIO()
    writer = csv.writer(stream, delimiter=separator, lineterminator=line_end, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows([("x", "remark"), *((f"{number:.17e}", f"<{text}>") for number, text in rows)])
    schema_file = SchemaFile.of(Schema((Numeric("x", 0, 1),), (0, 1)))
    X, kept = read_for_prediction(save(stream.getvalue().encode(encoding)), schema_file, keep=["remark"])
    assert list(zip(X[:, 0], kept.remark, strict=True)) == [(number, f"<{text}>") for number, text in rows]


@quick_properties
@given(
    st.lists(st.tuples(st.integers(0, 1400), st.text(',;"\n\r\0é-1 ', max_size=3) | st.binary(max_size=2)), max_size=5)
)
def test_a_damaged_file_is_read_or_refused_in_one_line(frame, save, load, edits):
    data = bytearray(frame.to_csv(index=False).encode())
    for position, piece in edits:
        data[position : position + 2] = piece.encode() if isinstance(piece, str) else piece
    try:
        dataset, _ = load(save(bytes(data)))
    except InputError as error:
        assert "\n" not in str(error)
    else:
        assert dataset.X.shape == (len(dataset.y), len(dataset.schema.columns))


@quick_properties
@given(finite, finite)
def test_rounded_bounds_hold_the_values(first, second):
    lower, upper = rounded_bounds(min(first, second), max(first, second))
    assert lower <= min(first, second) <= max(first, second) <= upper
    assert lower < upper and math.isfinite(upper - lower)


@quick_properties
@given(
    names=st.lists(st.text(), min_size=3, max_size=3, unique=True),
    bounds=st.lists(finite, min_size=2, max_size=2, unique=True).map(sorted),
    categories=st.lists(st.text(), max_size=4, unique=True),
    classes=st.one_of(st.lists(kind, min_size=2, max_size=4, unique=True) for kind in (st.text(), st.integers())),
    public=st.booleans(),
)
def test_a_schema_survives_its_file(names, bounds, categories, classes, public, save):
    columns = (Numeric(names[0], *bounds), Categorical(names[1], tuple(categories)))
    schema_file = SchemaFile.of(Schema(columns, tuple(classes), names[2], public=public))
    text = schema_file.to_toml()
    assert read_schema(save(text, "schema.toml")) == schema_file
    assert tomllib.loads(text)["label"]["classes"] == classes
