"""Formats other than plain text, and encodings."""

import uuid
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from pyarrow import parquet

from bayes_pp import InputError, read_table

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame({"x": RNG.normal(size=16).round(2), "class": ["oak"] * 8 + ["elm"] * 8})


def test_merged_cells_and_hidden_sheets(tmp_path):
    book = openpyxl.Workbook()
    for sheet in book.active, book.create_sheet("lists"):
        for row in [["x", "class"], ["cm", None], *FRAME.to_numpy().tolist()]:
            sheet.append(row)
    book["lists"].sheet_state = "hidden"
    for merged in "B1:B2", "B3:B10", "B11:B18":
        book.active.merge_cells(merged)
    book.save(tmp_path / "book.xlsx")
    table = read_table(tmp_path / "book.xlsx")
    assert (list(table.X.x), list(table.y)) == (list(FRAME.x), list(FRAME["class"]))


def test_parquet_index_times_and_uuids_are_no_features(tmp_path):
    hours = pd.to_timedelta(RNG.integers(3, size=16), unit="h")
    frame = FRAME.assign(waited=hours, seen=pd.Timestamp(2020, 1, 1, tz="UTC") + hours)
    table = pa.Table.from_pandas(frame.set_axis(pd.Index(RNG.random(16), name="tube")))
    keys = pa.array([uuid.UUID(int=2**127 + row).bytes for row in range(16)], pa.uuid())
    parquet.write_table(table.append_column("key", keys), tmp_path / "data.parquet")
    assert read_table(tmp_path / "data.parquet").features == ["x"]


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_value_labels(tmp_path, write):
    frame = pd.DataFrame({"x": FRAME.x, "sex": [1, 2, 2, np.nan] * 4, "outcome": [0] * 8 + [1] * 8})
    labels = {"sex": {1: "male", 2: "female"}, "outcome": {0: "well", 1: "ill"}}
    write(frame, tmp_path / "data", variable_value_labels=labels)
    table = read_table(tmp_path / "data")
    assert (table.classes, table.categories) == (["ill", "well"], {"sex": ["female", "male"]})
    assert (list(table.X.x), table.X.sex.isna().sum()) == (list(FRAME.x), 4)


def test_older_stata(tmp_path):
    FRAME.set_axis(["x", "kind"], axis=1).to_stata(tmp_path / "data.dta", write_index=False)
    assert list(read_table(tmp_path / "data.dta").y) == list(FRAME["class"])


def test_arff(tmp_path):
    head = """% Trees
@RELATION trees
@attribute 'leaf length' real
@attribute soil {1,2}
@attribute seen date "yyyy-MM-dd"
@attribute class {chêne,'wych elm'}
@data
"""
    rows = "1.5,1,2020-01-01,chêne\n?,2,2020-01-02,chêne\n2.5, 1, 2020-01-01, 'wych elm'\n" * 3
    path = tmp_path / "trees.arff"
    path.write_text(head + rows, encoding="utf-8")
    table = read_table(path)
    assert (table.features, table.classes) == (["leaf length", "soil"], ["chêne", "wych elm"])
    assert (table.categories, table.X.isna().sum().sum()) == ({"soil": ["1", "2"]}, 3)
    path.write_text(head + rows + "1,1,chêne\n", encoding="utf-8")
    with pytest.raises(InputError, match="line 17"):
        read_table(path)


def test_encodings(tmp_path):
    path = tmp_path / "data.csv"
    FRAME.replace({"oak": "дуб"}).to_csv(path, index=False, encoding="cp1251")
    assert "cp1252 (Western European) was assumed" in str(read_table(path))
    table = read_table(path, encoding="windows-1251")
    assert (table.classes, table.notices) == (["elm", "дуб"], ())
    for wrong in "utf-8", "klingon":
        with pytest.raises(InputError, match="encoding="):
            read_table(path, encoding=wrong)


def test_open_document(tmp_path):
    def row(x, label):
        kind = f'"float" office:value="{x}"' if isinstance(x, float) else '"string"'
        cells = (
            f"<table:table-cell office:value-type={each}><text:p>{text}</text:p></table:table-cell>"
            for each, text in [(kind, x), ('"string"', label)]
        )
        return f"<table:table-row>{''.join(cells)}</table:table-row>"

    rows = "".join(row(*cells) for cells in [list(FRAME), *FRAME.to_numpy().tolist()])
    with zipfile.ZipFile(tmp_path / "book.ods", "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        book.writestr("content.xml", f'<table:table table:name="Trees">{rows}</table:table>')
    assert list(read_table(tmp_path / "book.ods").X.x) == list(FRAME.x)
