"""However a file is mangled, the reader gives every row or refuses."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayes_pp import InputError, read_table
from bayes_pp.tables import delimited

ROWS = 14
SLIPS = ['"', '""', '"x', 'x"', '5" pot', "'", '"a\nb"', "#", "\\", "x{0}", "{0}", '"x{0}y"', "\f"]


@settings(max_examples=400)
@given(
    separator=st.sampled_from(",;\t| "),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    above=st.sampled_from([[], ["Plot 7"], ["Plot 7", ""], ['"Plot 7'], ['5" pots', " "]]),
    header=st.booleans(),
    order=st.permutations(range(4)),
    slips=st.lists(st.tuples(st.integers(0, ROWS), st.sampled_from(SLIPS)), max_size=3),
    blank=st.lists(st.integers(1, ROWS), max_size=2),
    block=st.sampled_from([40, 2**20]),
)
def test_every_row_or_a_refusal(
    tmp_path_factory, separator, ending, above, header, order, slips, blank, block
):
    x, z = np.random.default_rng(0).normal(size=(2, ROWS)).round(2) + 0.0001
    y = ["oak", "elm"] * (ROWS // 2)
    rows = [["x", "z", "note", "class"], *map(list, zip(x, z, ["ok"] * ROWS, y, strict=True))]
    for row, slip in slips:
        rows[row][2] = slip.format(separator)
    lines = [separator.join(str(row[at]) for at in order) for row in rows[not header :]]
    for line in blank:
        lines.insert(line, "")
    path = tmp_path_factory.getbasetemp() / "mangled.txt"
    path.write_bytes(ending.join([*above, *lines, ""]).encode())
    names = rows[0] if header else [f"column_{order.index(at) + 1}" for at in range(4)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK_BYTES", block)
        try:
            table = read_table(path, label=names[3], features=names[:2])
        except InputError:
            assert slips or '"Plot 7' in above
            return
    np.testing.assert_array_equal(table.X.T, [x, z])
    assert list(table.y) == y
