"""The one reader of labelled tables."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.types import Floats
from bayes_pp.core.wording import counted, option
from bayes_pp.tables.grid import Cells, Grid, Hints, Source
from bayes_pp.tables.labels import Labels
from bayes_pp.tables.names import Names, find, placeholder, split
from bayes_pp.tables.roles import (
    choose_label,
    label_candidates,
    reason_to_leave_out,
    refuse_gap_codes,
)
from bayes_pp.tables.sources import open_grid


@dataclass(frozen=True, repr=False)
class Table:
    """Labelled rows, ready for `fit` and `evaluate`. Printing it says what was read."""

    source: str
    X: pd.DataFrame  # numbers, with NaN in the gaps; the index counts the file's data rows from 1
    y: pd.Series  # labels as text
    groups: pd.Series | None
    weights: Floats | None
    notices: tuple[str, ...]

    @property
    def features(self) -> list[str]:
        return list(self.X.columns)

    @property
    def classes(self) -> list[str]:
        return sorted(self.y.unique())

    def __repr__(self) -> str:
        sizes = [f"{name!r} ({size:,})" for name, size in sorted(self.y.value_counts().items())]
        gaps = int(self.X.size - self.X.count().sum())
        lines = [
            f"Read {counted(len(self.y), 'row')} from {self.source}"
            + (f", with {counted(gaps, 'cell')} missing." if gaps else "."),
            f"{counted(len(self.features), 'feature')}: {listing(self.features, 6)}.",
            f"{counted(len(sizes), 'class')} in {self.y.name!r}: {', '.join(sizes[:6])}"
            + (f" and {len(sizes) - 6} more." if len(sizes) > 6 else "."),
        ]
        return "\n  ".join([*lines, *self.notices])


def read_table(
    source: Source,
    *,
    label: str | None = None,
    features: Names | None = None,
    include: Names | None = None,
    exclude: Names | None = None,
    classes: Names | None = None,
    groups: str | None = None,
    weights: str | None = None,
    like: Table | None = None,
    sheet: str | None = None,
    header: bool | None = None,
    decimal: str | None = None,
    missing: Names | None = None,
    spellings: str | None = None,
) -> Table:
    """Read labelled rows from CSV, TSV, spaced text, Excel or Parquet.

    Parameters
    ----------
    source : a path, "-" for standard input, or "iris", "wine" or "breast-cancer".
    label : the column of classes. By default the last, unless another is plainly the label.
    features : exactly these columns. By default all numbers but counters, IDs and dates.
    include, exclude : columns to add to that default, or to take from it.
    classes : keep only the rows with these labels.
    groups, weights : the columns of subjects and of frequencies.
    like : a training table, whose label, features and spellings this one must share.
    sheet, header, decimal : the sheet, whether there is a header, and the decimal mark.
    missing : further spellings of a gap, such as "-999", in features and labels.
    spellings : "merge" labels that differ only in case or the like, or "keep" them as typed.
    """
    expected = like.features if like else split(features)
    hints = Hints(sheet, header, decimal, missing, spellings, expected)
    with open_grid(source, hints) as grid:
        if len(grid.names) == 1:
            raise InputError(
                f"{grid.source} has one column only, {grid.names[0][:60]!r}, and needs a label and "
                "a feature. Separate columns with commas, semicolons, tabs or spaces, and put no "
                "quotes round whole lines."
            )
        if like:
            label, features = str(like.y.name), match_features(grid, like.features)
        label, groups, weights = (n and grid.find([n])[0] for n in (label, groups, weights))
        chosen, added, dropped = grid.find(features), grid.find(include), grid.find(exclude)
        roles = [name for name in (label, groups, weights, *chosen, *added, *dropped) if name]
        if twice := [name for name, count in Counter(roles).items() if count > 1]:
            raise InputError(
                f"The column {twice[0]!r} is named twice. Give each column one role: "
                "label, feature, groups, weights or excluded."
            )
        taken = set(roles)
        free = [name for name in grid.names if name not in taken]
        candidates = [label] if label else label_candidates(free)
        cells = grid.whole(as_typed=[*candidates, *filter(None, [groups])])
        label = label or choose_label(cells, free, candidates)
        known = like.classes if like else []
        cells, labels = labelled_rows(cells, label, spellings, known, classes)
        if chosen:
            X = pd.DataFrame(cells.numbers(chosen + added), columns=chosen + added, copy=False)
        else:
            X = _find_features(cells, labels, (taken | {label}) - set(added), added)
        if like:
            X.columns = like.X.columns
        y = labels.to_series()
        X.index = y.index = cells.index
        subjects = read_groups(cells, groups) if groups else None
        frequencies = _read_weights(cells, weights) if weights else None
        return Table(grid.source, X, y, subjects, frequencies, tuple(grid.notices))


def match_features(grid: Grid, features: Sequence[str]) -> list[str]:
    """The columns of a second file that hold a model's features."""
    if not any(grid.header) and set(features).isdisjoint(map(placeholder, range(len(grid.names)))):
        raise InputError(
            f"{grid.source} has no header, and columns are matched by name. "
            f"Add a first line that names {listing(features)}."
        )
    return find(features, grid.names, "column for the feature", grid.source)


def labelled_rows(
    cells: Cells, label: str, spellings: str | None, known: Sequence[str], classes: Names | None
) -> tuple[Cells, Labels]:
    """The rows that have a label, of a wanted class."""
    grid, labels = cells.grid, Labels.read(cells, label)
    if not labels.counts or not (known or classes):
        labels.require_classes(grid.source)
    labels = labels.settled(cells, spellings, known)
    if spellings != "keep" and not classes:
        labels = labels.without_gaps(cells, known)
    keep = ~labels.among([""])
    if not keep.all():
        grid.notices.append(f"Left out {counted(int((~keep).sum()), 'row')} without a label.")
    if classes:
        present = sorted({*labels.counts, *known})
        wanted = labels.among(find(split(classes, present), present, "class", grid.source))
        if others := int((keep & ~wanted).sum()):
            grid.notices.append(f"Left out {counted(others, 'row')} of other classes.")
        if not (keep := wanted).any():
            raise InputError(
                f"{grid.source} has no rows of those classes. Check {option('classes')}."
            )
    cells, labels = cells.keep(keep), labels.keep(keep)
    if not known:
        labels.note_typos(cells)
    return cells, labels


def read_groups(cells: Cells, name: str) -> pd.Series:
    groups = Labels.read(cells, name)
    unknown = groups.among(["", "NA", "NaN", "nan"])
    cells.refuse(unknown, name, "names no group. Give the row its subject, or one of its own.")
    return groups.to_series().set_axis(cells.index)


def _read_weights(cells: Cells, name: str) -> Floats:
    weights = cells.numbers([name])[:, 0]
    cells.refuse(~(weights >= 0), name, "is no weight. Give how often the row occurs, 0 or more.")
    return weights


def _find_features(
    cells: Cells, labels: Labels, taken: set[str], added: Sequence[str]
) -> pd.DataFrame:
    grid = cells.grid
    free = [name for name in grid.names if name not in taken]
    named = {name for name, typed in zip(grid.names, grid.header, strict=True) if typed.strip()}
    features, left_out = {}, defaultdict(list)
    otherwise = f", or leave the column out with {option('exclude')}"
    for name, parsed in zip(free, cells.parse(free), strict=True):
        reason = None if name in added else reason_to_leave_out(cells, name, parsed, labels)
        if reason is None:
            features[name] = cells.checked(name, parsed, otherwise)
            if name not in added:
                refuse_gap_codes(cells, name, parsed.values)
        elif reason != "empty" or name in named:
            left_out[reason].append(name)
    told = [f"{listing(columns, 6)} ({reason})" for reason, columns in left_out.items()]
    notice = f"Left out {', '.join(told[:8])}{' and more' if len(told) > 8 else ''}."
    if any(reason.startswith("a") for reason in left_out):
        notice += f" {option('include')} makes a column of numbers a feature."
    if not features:
        raise InputError(
            f"{grid.source} has no column of numbers to use as a feature. "
            + (notice if told else "Give it one beside the label.")
        )
    grid.notices += [notice] if told else []
    if len(features) > len(cells):  # pandas is slow to take many columns one by one
        return pd.DataFrame(np.array(list(features.values())).T, columns=list(features), copy=False)
    return pd.DataFrame(features, copy=False)
