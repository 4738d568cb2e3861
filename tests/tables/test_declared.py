"""What a format stores or declares is believed, cell by cell."""

import gzip

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from scipy.io import arff

from bayes_pp import InputError, read_table
from bayes_pp.core.cells.numbers import Notation
from bayes_pp.tables.grid import Hints
from bayes_pp.tables.sources import open_grid

X = np.random.default_rng(0).uniform(100, 200, 24).round(3)
FRAME = pd.DataFrame({"x": X, "outcome": ["oak", "elm"] * 12})
HEAD = "@relation r\n@attribute x integer\n@attribute 'a b' {u,'v \\'w\\''}\n@data\n"


def opened(path, **hints):
    """The grid, and each of its columns as text."""
    with open_grid(path, Hints(**hints)) as grid:
        cells = grid.whole(grid.names)
        return grid, {name: cells.text(name).to_pylist() for name in grid.names}


def test_stored_numbers_among_decimal_commas(tmp_path):
    frame = FRAME.astype(object).assign(lead=["1,5", 2.125, "<0,5", 3.5] * 6)
    frame.loc[1, "x"] = "NA"
    frame.to_excel(tmp_path / "book.xlsx", index=False)
    table = read_table(tmp_path / "book.xlsx", label="outcome", include="lead")
    np.testing.assert_array_equal(table.X.x, np.where(np.arange(24) == 1, np.nan, X))
    assert list(table.X.lead[:4]) == [1.5, 2.125, "<0.5", 3.5]
    FRAME.iloc[:, ::-1].to_parquet(tmp_path / "data.parquet")
    np.testing.assert_array_equal(read_table(tmp_path / "data.parquet", decimal=",").X.x, X)


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_a_code_without_a_label_changes_one_cell(tmp_path, write):
    labels = {"smoker": {1: "never", 2: "current"}}
    write(pd.DataFrame({"smoker": [1.0, 2, 3]}), tmp_path / "data", variable_value_labels=labels)
    grid, text = opened(tmp_path / "data")
    assert text["smoker"] == ["never", "current", "3"]
    assert grid.value_labels == {"smoker": {"1": "never", "2": "current"}}
    assert opened(tmp_path / "data", missing="2")[1]["smoker"] == ["never", "3"]


def test_a_scale_with_labelled_ends_stays_numbers(tmp_path):
    labels = {"pain": {1: "none", 7: "worst"}}
    pyreadstat.write_sav(
        pd.DataFrame({"pain": [1.0, 4]}), tmp_path / "data", variable_value_labels=labels
    )
    assert opened(tmp_path / "data")[1]["pain"] == ["1", "4"]


def test_labelled_values_of_a_measurement(tmp_path):
    labels = {"age": {90: "90 or over", 998: "Not known", 999: "Keine Angabe", -1: "Entfällt"}}
    frame = FRAME.assign(age=[998.0, 999, -1, 90, *np.arange(20) ** 1.4 // 1 + 20])
    pyreadstat.write_dta(frame, tmp_path / "data", variable_value_labels=labels)
    table = read_table(tmp_path / "data", include="age")
    np.testing.assert_array_equal(table.X.age[:5], [np.nan, np.nan, np.nan, 90, 20])
    assert "998 ('Not known') in 'age' as missing" in str(table)


@pytest.mark.parametrize("form", ["%tdnn/dd/CCYY", "%tm", "%tq", "%tw", "%ty", "%tcHH:MM", "%d"])
def test_stata_dates(tmp_path, form):
    frame = FRAME.assign(when=2000.0)
    pyreadstat.write_dta(frame, tmp_path / "data", variable_format={"when": form})
    assert opened(tmp_path / "data")[0].dates == ["when"]


def test_what_spss_declares(tmp_path):
    path = tmp_path / "data.sav"
    frame = FRAME.assign(
        remark="x" * 600, n=2.0, site=[1.0, 2, 3] * 8, pain=[3.0, 1, 2] * 8, when=1.3e10
    )
    pyreadstat.write_sav(
        frame,
        path,
        variable_measure={"x": "nominal", "site": "nominal", "pain": "ordinal"},
        variable_value_labels={"pain": {1: "none", 2: "mild", 3: "severe"}},
        variable_format={"when": "MOYR8"},
    )
    data = bytearray(path.read_bytes())
    slots = [data[at : at + 32] for at in range(176, 8000, 4) if data[at : at + 4] == b"\2\0\0\0"]
    data[76] = [slot[24:] for slot in slots].index(b"N       ") + 1  # WEIGHT BY n
    path.write_bytes(data)
    grid, text = opened(path)
    assert (grid.categories, grid.dates, grid.weights) == (["site", "pain"], ["when"], "n")
    assert grid.orders == {"pain": ["none", "mild", "severe"]}
    assert text["when"][0].startswith("1994-")


def test_parquet_categories(tmp_path):
    pain = pd.Categorical(["mild", "none"] * 12, ["none", "mild"], ordered=True)
    grade = pd.Categorical([10, 2] * 12, ordered=True)
    frame = FRAME.assign(pain=pain, grade=grade, site=pd.Categorical([1, 2, 3] * 8))
    frame.to_parquet(tmp_path / "data")
    grid, _ = opened(tmp_path / "data")
    assert grid.categories == ["pain", "grade", "site"]
    assert grid.orders == {"pain": ["none", "mild"], "grade": ["2", "10"]}


def test_missing_code_in_single_precision(tmp_path):
    frame = FRAME.assign(x=np.float32([-9.9, -9.9, *X[2:]]))
    frame.to_stata(tmp_path / "data.dta", write_index=False)
    frame.to_parquet(tmp_path / "data.parquet")
    for path in tmp_path.iterdir():
        assert read_table(path, missing="-9.9").X.x.isna().sum() == 2


def test_arff_agrees_with_scipy(tmp_path):
    path = tmp_path / "data.arff"
    head = "@relation r\n@attribute x integer\n@attribute outcome {oak,elm}\n@data\n"
    path.write_text(head + FRAME.to_csv(header=False, index=False) + "?,oak\n")
    np.testing.assert_array_equal(read_table(path).X.x, arff.loadarff(path)[0]["x"])


def test_arff_tabs_quotes_sparse_rows_and_weights(tmp_path):
    path = tmp_path / "data.arff"
    path.write_text(HEAD + "0.25\tu % one\n?, \"v 'w'\", {2}\n{0 7}\n{1 'v \\'w\\''},{0.5}\n{}\n")
    grid, text = opened(path)
    assert text["x"] == ["0.25", "", "7", "0", "0"]
    assert text["a b"] == ["u", "v 'w'", "u", "v 'w'", "u"]
    assert text[grid.weights] == ["1", "2", "1", "0.5", "1"]


@pytest.mark.parametrize("row", ["1,z", "one,u", "1,'u", "1,u,2", "{2 1}", "{0}", "1,u,{x}"])
def test_invalid_arff_names_its_line(tmp_path, row):
    (tmp_path / "data.arff").write_text(f"{HEAD}1,u\n{row}\n")
    with pytest.raises(InputError, match="line 6: not valid ARFF"):
        opened(tmp_path / "data.arff")


@pytest.mark.parametrize(
    "write",
    [
        pyreadstat.write_sav,
        pyreadstat.write_dta,
        pd.DataFrame.to_parquet,
        lambda frame, path: frame.to_excel(path, engine=openpyxl.__name__),
        lambda frame, path: path.write_bytes(gzip.compress(frame.to_csv().encode())),
    ],
)
def test_a_damaged_file_is_read_or_refused(tmp_path, write):
    path = tmp_path / "data.xlsx"
    write(FRAME, path)
    whole = path.read_bytes()
    refused = 0
    for at in range(16, len(whole), len(whole) // 12):
        for damaged in whole[:at], whole[:at] + b"\xff" * 8 + whole[at + 8 :]:
            path.write_bytes(damaged)
            try:
                opened(path)
            except InputError:
                refused += 1
    assert refused >= 12


def test_spellings_of_below_the_limit():
    cells = ["ND<0.5", "n.d. (<0,5)", "<LOD (0.5)", "Trace < 0.5", "TRACE", "n.n.", "nXnX", "2"]
    parsed = Notation(non_detect=("trace", "n.n.")).parse(pa.chunked_array([cells]))
    np.testing.assert_array_equal(parsed.values, [0.5] * 4 + [np.nan] * 3 + [2])
    assert list(parsed.below) == [True] * 6 + [False] * 2
    assert list(np.flatnonzero(parsed.words)) == [6]
    with pytest.raises(InputError, match="takes words"):
        Notation(non_detect=("0",))


@pytest.mark.parametrize(("cell", "message"), [("12%", "ambiguous"), ("trace", "non_detect=")])
def test_a_cell_in_doubt_says_why(tmp_path, cell, message):
    FRAME.assign(x=[cell, *X[1:]]).to_csv(tmp_path / "data.csv", index=False)
    with pytest.raises(InputError, match=f"line 2.*'{cell}'.*{message}"):
        read_table(tmp_path / "data.csv")


@pytest.mark.parametrize("write", [pd.DataFrame.to_csv, pd.DataFrame.to_excel])
@pytest.mark.parametrize("columns", [["outcome", *"abcx"], [*"abcx", "outcome"]])
def test_samples_in_columns(tmp_path, write, columns):
    frame = FRAME.assign(a=X * 2, b=X + 0.5, c=-X).rename(index="m{}".format)[columns]
    write(frame.T, tmp_path / "data.xlsx")
    with pytest.raises(InputError, match=r"looks transposed.*transpose=True"):
        read_table(tmp_path / "data.xlsx")
    _, text = opened(tmp_path / "data.xlsx", transpose=True)
    assert text["outcome"] == list(frame.outcome)
    assert list(map(float, text["x"])) == list(X)
