import gzip
import tarfile
import zipfile

import numpy as np
import pandas as pd
import pytest

from dpnotes.core.schema import Categorical, Numeric
from dpnotes.datasets import load_named, person_item
from dpnotes.messages import InputError
from dpnotes.tables import delimited


@pytest.fixture
def lines():
    """Sixty people's ratings of twelve items, of which the first are the most often rated."""
    rng = np.random.default_rng(0)
    people, items = np.nonzero(rng.random((60, 12)) < np.linspace(0.9, 0.1, 12))
    return pd.DataFrame({"person": people + 1, "item": items + 1, "value": rng.integers(1, 6, len(items))})


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(person_item, "CHUNK_LINES", 97)
    monkeypatch.setattr(delimited, "BATCH_CELLS", 291)


def load(spec):
    return load_named(spec, [2])[0]


def rows_of(dataset):
    return sorted(dataset.X.tolist())


def expected_rows(lines, dataset):
    """The same table by pandas' own pivot."""
    items = [int(name.removeprefix("item ")) for name in dataset.schema.names]
    table = lines.pivot(index="person", columns="item", values="value")[items]
    return sorted(table.dropna(how="all").fillna(0).to_numpy().tolist())


def test_ratings_keep_the_most_rated_items_and_those_who_rated_one(lines, tmp_path, monkeypatch):
    monkeypatch.setattr(person_item, "RATING_ITEMS", 3)
    lines.loc[len(lines)] = 999, 12, 5
    lines.to_csv(tmp_path / "r.csv", index=False)
    data = load(f"ratings={tmp_path}/r.csv")
    assert set(data.schema.columns) == {
        Numeric(f"item {i}", 0, 5, closed=True) for i in lines.item.value_counts().index[:3]
    }
    assert rows_of(data) == expected_rows(lines, data)
    assert data.X.dtype == np.float32
    assert data.notices == ("Kept the 3 most frequent of 12 items.",)
    assert "saw all rows" in data.schema.source


def test_a_sample_holds_whole_people_whatever_the_order_of_lines(lines, tmp_path, monkeypatch):
    lines.to_csv(tmp_path / "sorted.csv", index=False)
    lines.sample(frac=1, random_state=0).to_csv(tmp_path / "shuffled.csv", index=False)
    everyone = load(f"ratings={tmp_path}/sorted.csv")
    monkeypatch.setattr(person_item, "RATING_PEOPLE", 20)
    for name in ("sorted", "shuffled"):
        assert np.array_equal(load(f"ratings={tmp_path}/{name}.csv").X, everyone.X[:20])


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("r.csv.gz", {"header": False}),
        ("r.zip", {"sep": ";", "decimal": ",", "lineterminator": "\r\n"}),
        ("r#1.tsv", {"sep": "\t", "encoding": "utf-8-sig"}),
        ("r.txt", {"sep": "|", "encoding": "utf-16"}),
        ("from-r.csv", {"index": True, "index_label": False}),
    ],
)
def test_common_dialects_give_the_same_rows(name, options, lines, tmp_path):
    lines["value"] = lines["value"].clip(upper=4.5)
    lines.to_csv(tmp_path / name, **{"index": False} | options)
    data = load(f"ratings={tmp_path / name}")
    assert rows_of(data) == expected_rows(lines, data)


def test_a_title_is_skipped_and_told_of_once(lines, tmp_path, capsys):
    (tmp_path / "r.csv").write_text("Ratings in May\n\n" + lines.to_csv(index=False))
    data = load(f"ratings={tmp_path}/r.csv")
    assert rows_of(data) == expected_rows(lines, data)
    assert capsys.readouterr().err.count("Skipped 1 title row") == 1


def test_columns_can_be_named(lines, tmp_path):
    lines.assign(day="Monday")[["value", "day", "item", "person"]].to_csv(tmp_path / "b.csv", index=False)
    data = load(f"baskets={tmp_path}/b.csv#person,item,value")
    assert rows_of(data) == expected_rows(lines.assign(value=1), data)
    assert data.schema.columns[0] == Categorical(data.schema.names[0], ("no", "yes"), closed=True)


@pytest.mark.parametrize(
    ("text", "columns", "message"),
    [
        ("who,what,stars\n1,1,7\n", "", "from 1 to 5"),
        ("who,what,stars\n1,1,good\n", "", "Cannot read"),
        ('who,what,stars,note\n1,1,5,"so\n2,1,4,so\n3,1,4,5"\n', "", "quoting of data row 1"),
        ("who,what,stars\n", "", "no line with a person"),
        ("who,what,stars\n1,1,5\n", "#who,what", "three different columns"),
        ("who,what,stars\n1,1,5\n", "#who,what,star", "Did you mean 'stars'"),
    ],
)
def test_a_bad_table_is_refused(text, columns, message, tmp_path):
    (tmp_path / "r.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        load(f"ratings={tmp_path}/r.csv{columns}")


def test_raw_purchases_become_bits_and_a_return_is_not_one(lines, tmp_path):
    header = "id,chain,dept,category,company,brand,date,productsize,productmeasure,purchasequantity,"
    bought = [*lines.to_numpy().tolist() * 2, (999, 1, -1)]
    text = "".join(f"{who},205,7,{what},10787,125,2012-03-02,12,OZ,{n},7.59\n" for who, what, n in bought)
    path = tmp_path / "transactions.csv.gz"
    path.write_bytes(gzip.compress(f"{header}purchaseamount\n{text}".encode()))
    data = load(f"purchase={path}")
    assert rows_of(data) == expected_rows(lines.assign(value=1), data)
    assert data.notices[0].startswith("Skipped 1 line")

    path.write_bytes(path.read_bytes()[:-50])
    with pytest.raises(InputError, match="Cannot read"):
        load(f"purchase={path}")


def test_purchase_100_keeps_its_own_labels(tmp_path):
    bits, labels = np.random.default_rng(0).integers(0, 2, (100, 600)), np.arange(100)
    np.savetxt(tmp_path / "dataset_purchase", np.column_stack([labels + 1, bits]), "%d", ",")
    with tarfile.open(tmp_path / "dataset_purchase.tgz", "w:gz") as tar:
        tar.add(tmp_path / "dataset_purchase", "dataset_purchase")
    two, hundred = load_named(f"purchase={tmp_path}/dataset_purchase.tgz", [2, 100])
    assert np.array_equal(hundred.X, bits)
    assert np.array_equal(hundred.y, labels)
    assert set(two.y) == {0, 1}

    np.savetxt(tmp_path / "from_zero", np.column_stack([labels, bits]), "%d", ",")
    with pytest.raises(InputError, match="label from 1 to 100"):
        load(f"purchase={tmp_path}/from_zero")


def test_netflix_layouts_agree(lines, tmp_path):
    films = [
        f"{film}:\n" + "".join(f"{row.person},{row.value},2005-09-06\n" for row in rated.itertuples())
        for film, rated in lines.groupby("item")
    ]
    (tmp_path / "films/training_set").mkdir(parents=True)
    for number, text in enumerate([*films, "13:\n"], 1):
        (tmp_path / f"films/training_set/mv_{number:07}.txt").write_text(text)
    (tmp_path / "combined_data_1.txt").write_text("".join(films[:7]))
    (tmp_path / "combined_data_2.txt").write_text("".join(films[7:]))
    combined = load(f"netflix={tmp_path}")
    assert rows_of(combined) == expected_rows(lines, combined)
    assert load(f"netflix={tmp_path}/films").fingerprint == combined.fingerprint
    assert load(f"netflix={tmp_path}/combined_data_1.txt").X.shape[1] == 7


def test_ta_feng_uses_subclasses_under_its_own_name(lines, tmp_path):
    text = '\ufeff"TRANSACTION_DT","CUSTOMER_ID","PRODUCT_SUBCLASS","PRODUCT_ID","AMOUNT"\r\n'
    text += "".join(f'"11/1/2000","{who:08}","{what}","47","{n}"\r\n' for who, what, n in lines.to_numpy())
    with zipfile.ZipFile(tmp_path / "ta_feng.csv.zip", "w") as archive:
        archive.writestr("ta_feng_all_months_merged.csv", text)
    data = load(f"ta-feng={tmp_path}/ta_feng.csv.zip")
    assert data.name == "ta-feng"
    assert rows_of(data) == expected_rows(lines.assign(value=1), data)


@pytest.mark.parametrize("name", ["jester-data-1.zip", "jester-data-1.xlsx"])
def test_jester_maps_ratings_onto_1_to_5(name, tmp_path):
    table = pd.DataFrame([[100] + [-10] * 100, [100] + [10] * 100, [50] + [2.5] * 50 + [99] * 50])
    write = table.to_excel if name.endswith("xlsx") else table.to_csv
    write(tmp_path / name, header=False, index=False)
    assert rows_of(load(f"jester={tmp_path / name}")) == [[1] * 100, [3.5] * 50 + [0] * 50, [5] * 100]
