import csv
import io

import pandas as pd
import pytest

from dpnotes.tables.csv_text import csv_text


def cells(frame):
    return list(csv.reader(io.StringIO(csv_text(frame), newline="")))


@pytest.mark.parametrize("dtype", ["str", object, "category"])
@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\tx", "\r=1", " =1"])
def test_a_formula_stays_text_in_headers_and_cells(text, dtype):
    assert cells(pd.DataFrame({text: pd.Series([text], dtype=dtype)})) == [[f"'{text}"]] * 2


@pytest.mark.parametrize("text", ["-1", "+2.5e-3", "-", "<=50K", "a=b", 'a\r=1,"b"\r\nc'])
def test_harmless_text_is_unchanged(text):
    assert cells(pd.DataFrame({text: [text]})) == [[text]] * 2


def test_numbers_and_blanks_are_unchanged_and_so_is_the_frame():
    frame = pd.DataFrame({"a": [-1.5, None], "b": ["=x", None], "c": [-1, 2]}, index=[7, 7])
    assert csv_text(frame) == "a,b,c\n-1.5,'=x,-1\n,,2\n"
    assert frame.b.iloc[0] == "=x"
