"""The one reader of labelled tables."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import pandas as pd

from bayes_pp.classifier.columns import as_frame, notes_of
from bayes_pp.core.cells.cells import Cells
from bayes_pp.core.cells.door import judge, refuse_split_records
from bayes_pp.core.cells.kinds import IDENTIFIER_NAME, LABEL_NAME, is_named
from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.labels import declared_order, in_order
from bayes_pp.core.types import Floats
from bayes_pp.core.wording import counted
from bayes_pp.tables.grid import Grid, Hints, Source
from bayes_pp.tables.labels import (
    UNLABELLED_HINT,
    as_labels,
    as_series,
    choose_label,
    labelled_rows,
    read_groups,
    row_index,
)
from bayes_pp.tables.names import Names, loose, repeated, split
from bayes_pp.tables.sources import open_grid


@dataclass(frozen=True, repr=False)
class Table:
    """Labelled rows, ready for `fit` and `evaluate`. Printing it says what was read.

    Attributes
    ----------
    source : str
        The file's name.
    X : pandas.DataFrame of shape (row, feature)
        Floats, categories, and text such as "<0.5" among a column's numbers. NaN is missing. The
        index counts the file's data rows from 1. A fit uses all these columns, whatever they look
        like in its rows.
    y : pandas.Series of shape (row,)
        The labels as text; an ordered category if the file declares an order.
    groups : pandas.Series of shape (row,), or None
        Each row's subject, for the `groups` of `fit` and `evaluate`.
    weights : ndarray of shape (row,), or None
        Each row's frequency, for `sample_weight`.
    notices : tuple of str
        A sentence for each thing that was left out or assumed.
    by : pandas.Series of shape (row,), or None
        Each row's subgroup, for the `by` of `evaluate`.

    Examples
    --------
    >>> from bayes_pp import read_table
    >>> table = read_table("iris")
    >>> table.X.shape, table.classes
    ((150, 4), ['setosa', 'versicolor', 'virginica'])
    """

    source: str
    X: pd.DataFrame
    y: pd.Series
    groups: pd.Series | None
    weights: Floats | None
    notices: tuple[str, ...]
    by: pd.Series | None = None

    @property
    def features(self) -> list[str]:
        """The names of the columns of `X`."""
        return list(self.X.columns)

    @property
    def classes(self) -> list[str]:
        """The distinct labels: sorted, or in their declared order."""
        return in_order(sorted(self.y.unique()), declared_order(self.y))

    @property
    def categories(self) -> dict[str, list[str]]:
        """The features that are categories, with their levels."""
        return {n: list(c.cat.categories) for n, c in self.X.select_dtypes("category").items()}

    def __repr__(self) -> str:
        sizes = [f"{name!r} ({size:,})" for name, size in sorted(self.y.value_counts().items())]
        missing = int(self.X.size - self.X.count().sum())
        lines = [
            f"Read {counted(len(self.y), 'row')} from {self.source}"
            + (f", with {counted(missing, 'cell')} missing." if missing else "."),
            f"{counted(len(self.features), 'feature')}: {listing(self.features, 6)}.",
            f"{counted(len(sizes), 'class')} in {self.y.name!r}: {', '.join(sizes[:6])}"
            + (f" and {len(sizes) - 6} more." if len(sizes) > 6 else "."),
        ]
        limited = self.X.columns[self.X.dtypes == "object"]
        for title, names in [("Categories", self.categories), ("With detection limits", limited)]:
            lines[-1:-1] = [f"{title}: {listing(names, 6)}."] if len(names) else []
        return "\n  ".join([*lines, *self.notices])


def read_table(
    source: Source,
    *,
    label: str | None = None,
    features: Names | None = None,
    include: Names | None = None,
    exclude: Names | None = None,
    categorical: Names | None = None,
    classes: Names | None = None,
    groups: str | Literal[False] | None = None,
    weights: str | None = None,
    by: str | None = None,
    like: Table | None = None,
    sheet: str | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    missing: Names | None = None,
    spellings: str | None = None,
    encoding: str | None = None,
    transpose: bool = False,
    non_detect: Names | None = None,
) -> Table:
    """Read labelled rows from CSV, TSV, spaced text, Excel, Parquet, SPSS, Stata or ARFF.

    Parameters
    ----------
    source : str or path
        A file, "-" for standard input, or "iris", "wine" or "breast-cancer".
    label : str, optional
        The column of classes. Needed unless one column alone is named as one, or can be one.
    features : str or list of str, optional
        Exactly these columns, as a list or as "a,b". By default all but counters, identifiers,
        dates, free text and copies of the label.
    include, exclude : str or list of str, optional
        Columns to add to that default, or to take from it.
    categorical : str or list of str, optional
        Features whose numbers are codes.
    classes : str or list of str, optional
        Keep only the rows with these labels.
    groups : str or False, optional
        The column of subjects. By default an identifier that repeats; False for none.
    weights : str, optional
        The column of frequencies. By default the one that the file declares.
    by : str, optional
        The column of subgroups or sites. Naming it does not change whether it is a feature.
    like : Table, optional
        A training table, whose label, features and spellings this one must share.
    sheet : str, optional
        The sheet of a workbook that has several tables.
    header : bool, optional
        Whether the first row holds names.
    decimal : {".", ","}, optional
        The decimal mark, where the file does not show it.
    missing : str or list of str, optional
        Further spellings of a missing value, such as "-999", in features and labels.
    spellings : {"merge", "keep"}, optional
        What to do with values that differ only in case or the like. By default they are an error.
    encoding : str, optional
        Of a text file that is neither Unicode nor Western European, such as "cp1251".
    transpose : bool
        Whether each column, and not each row, is a sample.
    non_detect : str or list of str, optional
        Further words for a value below the detection limit.

    Returns
    -------
    Table
        `X` of shape (row, feature), `y` of shape (row,), any groups and weights, and notices.

    Raises
    ------
    InputError
        If the file can be read in two ways. The message names the argument that settles it.

    Examples
    --------
    >>> from bayes_pp import read_table
    >>> table = read_table("iris", classes="setosa,virginica", exclude="sepal width")
    >>> table.features
    ['sepal_length', 'petal_length', 'petal_width']
    >>> len(table.y)
    100
    """
    expected = like.features if like else split(features)
    hints = Hints(
        sheet, header, decimal, missing, spellings, encoding, expected, transpose, non_detect
    )
    with open_grid(source, hints) as grid:
        if len(grid.names) == 1:
            raise InputError(
                f"{grid.source} has one column only, {grid.names[0][:60]!r}, and needs a label and "
                "a feature. Separate columns with commas, semicolons, tabs or spaces, and put no "
                "quotes round whole lines."
            )
        strict = bool(groups)
        stem = ""
        if grid.weights not in grid.find(features) + grid.find(include) + grid.find(exclude):
            weights = weights or grid.weights
        if like:
            label = str(like.y.name)
            features = grid.match(like.features)
            if groups is None:
                groups, stem = _groups_like(grid, like)
        label, subject, weights = (grid.find([n])[0] if n else "" for n in (label, groups, weights))
        chosen, added, dropped, coded = map(grid.find, (features, include, exclude, categorical))
        added += [name for name in coded if name not in chosen + added]
        free = _free_columns(grid, [label, subject, weights, *chosen, *added, *dropped])

        cells, label = _read_cells(grid, label, free, [*coded, subject])
        free = [name for name in free if name != label]
        if not like:
            labelled = ~cells.levels(label).as_category().among([""])
            refuse_split_records(cells, chosen or added + free, labelled)
        known = like.classes if like else []
        hint = "" if like else UNLABELLED_HINT
        cells, labels = labelled_rows(cells, label, spellings, known, classes, hint)
        subjects = read_groups(cells, subject, strict, stem) if subject else None
        if like:
            columns = dict(zip(like.features, chosen, strict=True))
            categories = like.categories
            value_labels = notes_of(like.X)[1]
        else:
            names = [name for name in grid.names if name not in (label, subject, weights)]
            given: Any = None if subjects is None else pd.factorize(subjects, sort=True)[0]
            given = False if groups is False else given
            roles = judge(cells, names, labels, given, {*chosen, *added}, set(dropped), not chosen)
            roles.ask()
            grid.notices.extend(filter(None, [roles.groups_notice, roles.features_notice]))
            if subjects is None and roles.subject:
                subjects = read_groups(cells, roles.subject, False, roles.stem)
            columns = {name: name for name in (chosen + added if chosen else roles.features)}
            categories = {name: [] for name in coded} | roles.categories
            value_labels = grid.value_labels
        X = as_frame(cells, columns, categories, row_index(cells), value_labels, spellings)
        frequencies = read_weights(cells, weights) if weights else None
        y = as_labels(labels, cells)
        subgroups = read_subgroups(grid, cells, by) if by else None
        return Table(grid.source, X, y, subjects, frequencies, tuple(grid.notices), subgroups)


def _groups_like(grid: Grid, like: Table) -> tuple[str, str]:
    """The column of the other table's groups, if this one has it, and the pattern of its stems."""
    if like.groups is None or loose(str(like.groups.name)) not in map(loose, grid.names):
        return "", ""
    return str(like.groups.name), like.groups.attrs.get("stem", "")


def _free_columns(grid: Grid, given: Sequence[str | None]) -> list[str]:
    if twice := repeated(given):
        raise InputError(
            f"The column {twice[0]!r} is named twice. Give each column one role: "
            "label, feature, groups, weights or excluded."
        )
    taken = set(given)
    return [name for name in grid.names if name not in taken]


def _read_cells(
    grid: Grid, label: str, free: Sequence[str], as_typed: Sequence[str]
) -> tuple[Cells, str]:
    """The cells and the label's column, in which 01 must not have become 1."""
    ends = [*free[:20], *free[-20:]]
    named = [name for name in ends if is_named(LABEL_NAME, name)]
    likely = [label] if label else named or free[-1:]
    cells = grid.whole([*as_typed, *likely, *(n for n in ends if is_named(IDENTIFIER_NAME, n))])
    label = label or choose_label(cells, free)
    if label not in cells.texts:
        cells = grid.whole([*cells.texts, label])
    return cells, label


def read_subgroups(grid: Grid, cells: Cells, name: str) -> pd.Series:
    """Text, in which a missing value is blank."""
    (name,) = grid.find([name])
    levels = cells.levels(name).as_category()
    return as_series(levels.decoded(grid.value_labels.get(name, {})), cells)


def read_weights(cells: Cells, name: str) -> Floats:
    weights = cells.numbers([name])[:, 0]
    cells.refuse(~(weights >= 0), name, "is no weight. Give how often the row occurs, 0 or more.")
    return weights
