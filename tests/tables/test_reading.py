"""The same table, saved in the ways that people and programs save it."""

import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import datasets

from bayes_pp import InputError, read_table

FRAME = pd.DataFrame(
    np.random.default_rng(0).normal(5, 2, (16, 3)).round(2), columns=["length", "width", "depth"]
).assign(kind=["oak"] * 8 + ["elm"] * 8)
CSV = FRAME.to_csv(index=False, lineterminator="\n")
HEADER, *ROWS = CSV.splitlines()


def lines(*parts):
    return "\n".join(parts) + "\n"


def edited(line, text):
    return lines(*[text if at == line else old for at, old in enumerate([HEADER, *ROWS], 1)])


def assert_is_frame(table):
    np.testing.assert_array_equal(table.X, FRAME.iloc[:, :3])
    assert list(table.y) == list(FRAME.kind)


SAME = {
    "plain": CSV,
    "windows": CSV.replace("\n", "\r\n"),
    "old mac": CSV.replace("\n", "\r"),
    "no last line end": CSV.strip(),
    "bom": CSV.encode("utf-8-sig"),
    "utf-16 tabs": CSV.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "gzip": gzip.compress(CSV.encode()),
    "title and old mac": lines("Plot 7", "", HEADER, *ROWS).replace("\n", "\r"),
    "one doubled tab": CSV.replace(",", "\t").replace("\telm", "\t\telm", 1),
    "aligned with tabs": lines(HEADER.replace(",", "\t"), *(r.replace(",", "\t\t") for r in ROWS)),
    "semicolons": CSV.replace(",", ";"),
    "bars": CSV.replace(",", "|"),
    "spaces": CSV.replace(",", " "),
    "aligned": FRAME.to_string(index=False),
    "printed with its index": FRAME.to_string(),
    "decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "spaced decimal commas": FRAME.to_csv(index=False, sep=" ", decimal=","),
    "european title": (
        "Mesures d'été;;;\r\n;;;\r\n" + FRAME.to_csv(index=False, sep=";", decimal=",") + ";;;\r\n"
    ).encode("cp1252"),
    "all quoted": FRAME.to_csv(index=False, quoting=1),
    "space before quotes": FRAME.to_csv(index=False, quoting=1).replace(",", ", "),
    "padded": CSV.replace(",", " ,\N{NO-BREAK SPACE}"),
    "pandas index": FRAME.to_csv(),
    "r row names": FRAME.to_csv(index_label=False),
    "comments": lines("# exported, today", "", HEADER, *ROWS[:5], "# checked", "  ", *ROWS[5:]),
    "fenced": lines("```csv", HEADER, *ROWS, "```"),
    "sep line": lines("sep=,", HEADER, *ROWS),
    "details above": lines("Plot,7,,", "Device,calliper,,", ",,,", HEADER, *ROWS),
    "units": lines(HEADER, "cm,mm,m,", *ROWS),
    "two header rows": lines("Leaf,Leaf,Root,Tree", HEADER, *ROWS),
    "trailing separators": CSV.replace("\n", ",\n"),
    "trailing separators on rows only": lines(HEADER, *(row + "," for row in ROWS)),
    "one trailing separator": edited(4, ROWS[2] + ",,"),
    "empty rows": lines(HEADER, *ROWS[:3], ",,,", "", *ROWS[3:], ",,,"),
    "footer": lines(HEADER, *ROWS, "Source: field notes,,,"),
    "exponents": FRAME.to_csv(index=False, float_format="%+.2E").replace("E+00", "E0"),
    "label first": FRAME[["kind", "length", "width", "depth"]].to_csv(index=False),
    "remarks": FRAME.assign(remarks="checked, twice; fine").to_csv(index=False),
    "long remark": FRAME.assign(note=["one, two, three,\nfour, five"] + [""] * 15).to_csv(
        index=False
    ),
}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "data [1].csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


@pytest.mark.parametrize("name", SAME)
def test_everyday_forms_read_alike(read, name):
    table = read(SAME[name])
    assert table.features == ["length", "width", "depth"]
    np.testing.assert_allclose(table.X, FRAME.iloc[:, :3], atol=0.05 * (name == "exponents"))
    assert list(table.y) == list(FRAME.kind)


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
def test_first_row_may_be_data(read, separator):
    assert_is_frame(read(lines(*ROWS).replace(",", separator)))


def test_first_row_of_data_may_have_gaps_or_a_typo(read):
    assert len(read(lines("1.5,,,oak", *ROWS)).y) == 17
    assert len(read(lines(HEADER, "NA,NA,NA,oak", *ROWS)).y) == 17
    with pytest.raises(InputError, match=r"line 1.*'2\.\.9'"):
        read(lines("1.5,2..9,3,oak", *ROWS))


@pytest.mark.parametrize("names", ["400,410,425,class", "0,1,2,3"])
def test_header_may_be_numbers(read, names):
    table = read(lines(names, *ROWS))
    assert_is_frame(table)
    assert table.features == names.split(",")[:3]


def test_doubtful_first_row_asks(read):
    text = lines("400,410,425,tree", *ROWS)
    with pytest.raises(InputError, match=r"line 1.*header=True` or `header=False"):
        read(text)
    assert_is_frame(read(text, header=True))
    assert len(read(text, header=False).y) == 17


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (edited(10, "1.0,2..9,3.0,elm"), r"line 10, column 'width': '2\.\.9' is not a number"),
        ("title\n\n" + edited(10, "1.0,low,3.0,elm"), r"line 12.*'low'.*missing="),
        ("x,y\n2..9,1\n3,4\n5,6\n7,1\n", r"line 2.*'2\.\.9'"),
        (edited(3, "inf,2,3,oak"), "line 3.*infinite"),
        (edited(7, "5,7,2.8,4.5,oak"), "line 7.*5 cells"),
        (edited(2, "5,7,2.8,4.5,oak"), "line 2.*5 cells"),
        (edited(7, "2.8,4.5,oak"), "line 7.*3 cells"),
        (edited(12, '1,2,3,"elm'), "line 12.*quote"),
        (edited(12, '1,"2,3,elm'), "line 12.*quote"),
        (edited(1, 'length,"width,depth,kind'), "line 1.*quote"),
        (edited(1, '"length,width,depth,kind'), "line 1.*quote"),
        (edited(17, '1,2,3,"elm'), "line 17.*quote"),
        (edited(5, '1,2,3,"oak').replace(",", " "), "line 5.*quote"),
        (lines(HEADER, *ROWS[:5], '1,2,",oak', '1,2,",elm', *ROWS), "line 7.*quote"),
        (CSV.replace(".", ","), "line 2.*7 cells"),
        (CSV + CSV, "line 18.*'length'"),
        (HEADER, "no rows"),
        (lines(*(f'"{line}"' for line in [HEADER, *ROWS])), "one column only"),
        ("", "empty"),
        (bytes(range(256)) * 9, "not a table"),
        (b"PK\x03\x04 cut short", "workbook"),
        (b"PAR1 cut short", "Parquet"),
        (gzip.compress(CSV.encode())[:60], "damaged"),
    ],
    ids=lambda value: value[:25] if isinstance(value, str) else "bytes",
)
def test_faults_are_located(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


def column_of(cells, separator="\t", other="1"):
    rows = [separator.join([cell, other, "ab"[at % 2]]) for at, cell in enumerate(cells * 2)]
    return lines(separator.join(["x", "z", "class"]), *rows)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "987.25", "2,000", "1,000,000"], [1234.5, 987.25, 2000, 1e6]),
        (["1.234,5", "987,25", "2.000", "1.000.000"], [1234.5, 987.25, 2000, 1e6]),
        (["1 234,5", "1'234", "0,125", "1,125"], [1234.5, 1234, 0.125, 1.125]),
        (["\N{MINUS SIGN}1.5", "+2", ".5", "3."], [-1.5, 2, 0.5, 3]),
        (["12%", "7.5 %", "0"], [0.12, 0.075, 0]),
        (["1.234", "5.678", "2"], [1.234, 5.678, 2]),
        (["1.5", "?", "n/a", "#DIV/0!", "", "NaN"], [1.5] + [np.nan] * 5),
    ],
)
def test_number_spellings(read, cells, values):
    np.testing.assert_allclose(read(column_of(cells)).X.x[: len(cells)], values)


@pytest.mark.parametrize("cells", [["1,234", "950"], ["1.234", "950"], ["1,234", "1.25"]])
def test_thousands_or_fraction_asks(read, cells):
    with pytest.raises(InputError, match=r"line 2.*'1[.,]234'.*decimal="):
        read(column_of(cells))
    as_fraction, as_thousands = cells[0][1], ".,".replace(cells[0][1], "")
    assert read(column_of(cells), decimal=as_fraction).X.x[1] == 1.234
    assert read(column_of(cells), decimal=as_thousands).X.x[1] == 1234


@pytest.mark.parametrize("limit", [">1,234", "<=1,234", "+1,234"])
def test_thousands_after_a_sign_ask_among_small_numbers(read, limit):
    with pytest.raises(InputError, match=r"1,234.*decimal="):
        read(column_of([limit, "1.25", "-3.5", "<0.5"]))


def test_own_gap_markers(read):
    table = read(column_of(["1.5", "-999", "-999.0", "<LOD"]), missing="-999,<LOD")
    assert table.X.x.isna().sum() == 6
    assert "6 cells missing" in str(table)


def test_late_surprises_in_a_long_file(read):
    many = ROWS * 1000
    table = read(lines(HEADER, *many, "", " ", "1,2,3,chêne", *ROWS).encode("cp1252"))
    assert table.y[16_001] == "chêne"
    np.testing.assert_array_equal(table.X[-16:], FRAME.iloc[:, :3])
    assert len(table.y) == 16_017
    with pytest.raises(InputError, match="line 16003, column 'depth'"):
        read(lines(HEADER, "", *many, "1,2,x,oak"))


@pytest.mark.parametrize(
    "style",
    [{}, {"quoting": 2}, {"quoting": 1}, {"sep": ";", "decimal": ","}, {"lineterminator": "\r\n"}],
)
@pytest.mark.parametrize("label", ["007", 'a,"b"'])
def test_wide_files(read, style, label):
    X = np.random.default_rng(0).normal(size=(6, 600)).round(4)
    X[2, 300] = np.nan
    y = [label, "chêne"] * 3
    text = pd.DataFrame(X).add_prefix("x").assign(kind=y).to_csv(**style)
    table = read(text)
    np.testing.assert_array_equal(table.X, X)
    assert list(table.y) == y
    with pytest.raises(InputError, match="line 8"):
        read(text + style.get("sep", ",").join("123"))


def test_result_can_be_edited(read):
    table = read(CSV)
    table.X.iloc[0, 0] = 99
    assert table.X.length[1] == 99


def test_standard_input(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(CSV.encode())))
    assert_is_frame(read_table("-"))


def test_workbooks(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame(["Notes"]).to_excel(book, sheet_name="Read me", index=False, header=False)
        FRAME.to_excel(book, sheet_name="Trees", index=False, startrow=2, startcol=1)
    assert_is_frame(read_table(path))

    mixed = FRAME.astype({"width": object}).assign(kind=[1] * 8 + ["01x"] * 8)
    mixed.loc[:2, "width"] = [1.234, "2,5", "oops"]
    with pd.ExcelWriter(path, mode="a") as book:
        mixed.to_excel(book, sheet_name="Typed", index=False)
    with pytest.raises(InputError, match=r"'Trees', 'Typed'.*sheet="):
        read_table(path)
    with pytest.raises(InputError, match="sheet 'Typed', row 4, column 'width': 'oops'"):
        read_table(path, sheet="typed")
    table = read_table(path, sheet="Typed", missing="oops")
    assert list(table.X.width[:2]) == [1.234, 2.5]
    assert table.classes == ["01x", "1"]


def test_parquet(tmp_path):
    frame = FRAME.astype({"kind": "category"}).assign(
        day=pd.Timestamp("2020-01-01"), tags=[[1]] * 16
    )
    frame.set_axis(np.arange(16)[::-1] ** 2).to_parquet(tmp_path / "data.parquet")
    assert_is_frame(read_table(tmp_path / "data.parquet"))


@pytest.mark.parametrize("name", ["iris", "wine", "breast-cancer"])
def test_bundled_sets_equal_scikit_learn(name):
    table, theirs = read_table(name), getattr(datasets, "load_" + name.replace("-", "_"))()
    np.testing.assert_array_equal(table.X, theirs.data)
    assert list(table.y) == list(theirs.target_names[theirs.target])
    assert table.features == [
        n.replace(" (cm)", "").replace(" ", "_") for n in theirs.feature_names
    ]


def test_mistyped_source_gets_a_suggestion():
    with pytest.raises(InputError, match="Did you mean 'iris'"):
        read_table("irsi")


@settings(derandomize=True, max_examples=120, deadline=None)
@given(
    seed=st.integers(0, 1000),
    shape=st.tuples(st.integers(8, 40), st.integers(1, 6)),
    scale=st.sampled_from([1e-7, 1, 1e4]),
    dialect=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", "|.", " .", ",,"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    labels=st.permutations(["été", "a b", "x,y", "p;q", 'say "hi"', "01", "None", "=1+1", "µ"]),
)
def test_what_pandas_writes_comes_back(
    tmp_path_factory, seed, shape, scale, dialect, encoding, labels
):
    rng = np.random.default_rng(seed)
    X = np.where(rng.random(shape) < 0.05, np.nan, rng.normal(size=shape) * scale)
    X[0] = scale / 3
    y = np.resize(labels[:2], len(X))
    path = tmp_path_factory.getbasetemp() / "round_trip.txt"
    frame = pd.DataFrame(X).add_prefix("x").assign(label=y)
    separator, decimal = dialect
    frame.to_csv(path, index=False, sep=separator, decimal=decimal, encoding=encoding, na_rep="NA")
    table = read_table(path)
    np.testing.assert_array_equal(table.X, X)
    assert list(table.y) == list(y)


def test_table_of_words_alone(read):
    frame = pd.DataFrame(
        {"male": ["male", "female"] * 8, "a": list("yynn" * 4), "class": FRAME.kind}
    )
    assert read(frame.to_csv(index=False)).features == ["male", "a"]
    assert len(read(frame.to_csv(index=False, header=False), label="column_3").y) == 16


def test_rows_that_grow_shorter_and_a_late_limit(read, monkeypatch):
    monkeypatch.setattr("bayes_pp.tables.delimited.BLOCK_BYTES", 2**12)
    x = [*np.linspace(1, 2, 500), *[0.5] * 9000]
    text = pd.DataFrame({"x": x, "kind": ["a", "b"] * 4750}).to_csv(index=False)
    assert list(read(text).X.x) == x
    assert list(read(text + "<0.1,a\n").X.x) == [*x, "<0.1"]
