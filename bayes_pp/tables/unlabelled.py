"""The reader of rows without labels."""

import warnings
from collections.abc import Sequence
from itertools import compress
from typing import Any

import pandas as pd

from bayes_pp.classifier.columns import as_frame, notes_of
from bayes_pp.core.cells.cells import Cells
from bayes_pp.tables.grid import Hints, Source
from bayes_pp.tables.labels import row_index, without_non_answers
from bayes_pp.tables.names import loose
from bayes_pp.tables.sources import open_grid
from bayes_pp.tables.table import Table


def read_unlabelled(source: Source, like: Table, **reading: Any) -> pd.DataFrame:
    """Read rows for the `unlabelled` of `fit`, `evaluate` and `compare`.

    If the file has the label's column and some of its cells are empty, only those rows are read.
    So it can be the very file that holds the labelled rows. Otherwise every row is read, and any
    labels are ignored.

    Parameters
    ----------
    source : str or path
        A file, as for `read_table`.
    like : Table
        The labelled rows, whose features and spellings these must share.
    **reading
        `sheet`, `header`, `decimal`, `missing`, `spellings`, `encoding`, `transpose` and
        `non_detect`, as for `read_table`.

    Returns
    -------
    pandas.DataFrame of shape (row, feature)
        Like `like.X`. The index counts the file's data rows from 1.

    Examples
    --------
    >>> from bayes_pp import read_table, read_unlabelled
    >>> iris = read_table("iris")
    >>> iris.X.assign(species=iris.y[:120]).to_csv("partly.csv", index=False)
    >>> read_unlabelled("partly.csv", like=read_table("partly.csv")).shape
    (30, 4)
    """
    hints = Hints(**reading, expected=like.features)
    with open_grid(source, hints) as grid:
        columns = dict(zip(like.features, grid.match(like.features), strict=True))
        label = _named(grid.names, str(like.y.name))
        coded = compress(columns.values(), (name in like.categories for name in columns))
        cells = grid.whole([*coded, *label]).without_blank_rows()
        cells = without_labelled_rows(cells, str(like.y.name), like.classes)
        value_labels = notes_of(like.X)[1]
        X = as_frame(
            cells, columns, like.categories, row_index(cells), value_labels, hints.spellings
        )
        for notice in grid.notices:
            warnings.warn(f"{grid.source}: {notice}", stacklevel=2)
        return X


def without_labelled_rows(cells: Cells, label: str, classes: Sequence[str]) -> Cells:
    """The rows whose label is empty; or all, if there are none or the table lacks that column."""
    for name in _named(cells.grid.names, label):
        is_empty = without_non_answers(cells.levels(name), cells, classes).among([""])
        if is_empty.any():
            return cells.keep(is_empty)
        cells.grid.notices.append("Every row has a label, so all are taken without theirs.")
    return cells


def _named(names: Sequence[str], label: str) -> list[str]:
    return [name for name in names if label and loose(name) == loose(label)][:1]
