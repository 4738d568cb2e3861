"""What score reads: true labels beside predictions that came from anywhere."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.wording import counted
from bayes_pp.evaluation.markers import ranked
from bayes_pp.tables.grid import Cells, Hints, Source
from bayes_pp.tables.groups import find_groups, read_groups
from bayes_pp.tables.labels import as_series, labelled_rows, settled, without_gaps
from bayes_pp.tables.names import Names, loose, split
from bayes_pp.tables.sources import open_grid

_PROBABILITY_OF = re.compile(r"\.?(?:p|pr|prob|proba|probability|pred)(?:[_ .](.+)|\((.+)\))", re.I)
_YES_OR_NO = [["0", "1"], ["-1", "1"], ["false", "true"], ["no", "yes"]]


@dataclass(frozen=True, repr=False)
class PredictionFile:
    source: str
    truth: pd.Series
    rules: dict[str, Any]  # labels, where a gap declines; or probabilities, a column a class
    groups: pd.Series | None
    notices: tuple[str, ...]

    @property
    def classes(self) -> list[str]:
        named = (rule.columns for rule in self.rules.values() if isinstance(rule, pd.DataFrame))
        return sorted(set(self.truth.unique()).union(*named))

    def __repr__(self) -> str:
        read = f"Read {counted(len(self.truth), 'row')} from {self.source}."
        return "\n  ".join([read, *self.notices])


def read_predictions(
    source: Source,
    truth: str,
    predicted: Names,
    of: Names | None,
    groups: str | Literal[False] | None,
    hints: Hints,
    markers: bool = False,
    positive: str | None = None,
) -> PredictionFile:
    """`of` names the class of each column of probabilities, or the one class of them all.

    Where nothing else tells, that is `positive`. With `markers` the columns are raw scores.
    """
    with open_grid(source, replace(hints, expected=[truth])) as grid:
        truth, columns = grid.find([truth])[0], grid.find(predicted)
        groups = groups and grid.find([groups])[0]
        if not columns or len({truth, *columns}) <= len(columns):
            flag = "--marker" if markers else "--predicted"
            raise InputError(f"Give --truth one column, and {flag} one or more others.")
        cells = grid.whole(as_typed=[truth, *columns, groups or truth])
        cells, labels = labelled_rows(cells, truth, hints.spellings, [], None)
        classes = sorted(labels.counts)
        if markers:
            rules: dict[str, Any] = {
                name: pd.Series(ranked(cells.checked(name))) for name in columns
            }
        else:
            rules = _rules(cells, columns, classes, split(of, classes), positive, hints.spellings)
        subjects = read_groups(cells, groups) if groups else None
        if groups is None:
            subjects = find_groups(cells, [n for n in grid.names if n not in (truth, *columns)])
        true_labels = as_series(labels, cells)
        return PredictionFile(grid.source, true_labels, rules, subjects, tuple(grid.notices))


def _rules(
    cells: Cells,
    columns: list[str],
    classes: list[str],
    stated: list[str],
    positive: str | None,
    spellings: str | None,
) -> dict[str, Any]:
    every_class = len(columns) > 1 and all(_class_in(name, classes) for name in columns)
    numeric = [name for name in columns if _has_fractions(cells, name, classes)]
    if (stated or every_class) and not numeric:
        numeric = columns
    rules: dict[str, Any] = {
        name: _decisions(cells, name, classes, spellings)
        for name in columns
        if name not in numeric and not every_class
    }
    if numeric:
        rules |= _probabilities(
            cells, columns if every_class else numeric, classes, stated, positive
        )
    return rules


def _has_fractions(cells: Cells, name: str, classes: Sequence[str]) -> bool:
    start = cells.text(name)[:1000]
    values = cells.grid.notation.parse(start).values
    fractions = np.flatnonzero(values > np.floor(values))
    return any(start[int(row)].as_py().strip() not in classes for row in fractions)


def _decisions(cells: Cells, name: str, classes: list[str], spellings: str | None) -> pd.Series:
    labels = settled(cells.levels(name), cells, spellings, classes)
    if spellings != "keep":
        labels = without_gaps(labels, cells, classes)
    if labels.counts and labels.counts.keys().isdisjoint(classes):
        raise InputError(
            f"{name!r} holds {listing(labels.counts, 4)}, but the true labels are "
            f"{listing(classes, 4)}. Code them alike; for a score or a grade use --marker."
        )
    return as_series(labels, cells).reset_index(drop=True).mask(labels.among([""]))


def _class_in(name: str, classes: Sequence[str]) -> str | None:
    """The class that a column of probabilities is named for, as in p_oak or P(oak)."""
    if name in classes:
        return name
    if match := _PROBABILITY_OF.fullmatch(name):
        name = match[1] or match[2]
    alike = [label for label in classes if loose(label) == loose(name)]
    return name if name in classes else alike[0] if len(alike) == 1 else None


def _probabilities(
    cells: Cells, columns: list[str], classes: list[str], stated: list[str], positive: str | None
) -> dict[str, pd.DataFrame]:
    values = cells.numbers(columns)
    for name, column in zip(columns, values.T, strict=True):
        outside = ~((column >= 0) & (column <= 1))
        cells.refuse(outside, name, "is no probability. For a raw score use --marker.")
    named = stated or _classes_by_name(columns, classes, positive)
    if not stated and len(named) < len(columns) and np.allclose(values.sum(axis=1), 1, atol=0.02):
        named = []  # one rule's probabilities of each class, in an order that nothing tells
    if len(named) == 1 and len(classes) == 2 and named[0] in classes:
        order = [named[0], *(label for label in classes if label != named[0])]
        cells.grid.notices.append(f"Read {listing(columns)} as the probability of {named[0]!r}.")
        return {
            name: pd.DataFrame(np.column_stack([column, 1 - column]), columns=order)
            for name, column in zip(columns, values.T, strict=True)
        }
    if len(columns) == 1 or len(set(named)) != len(columns) or set(named).isdisjoint(classes):
        raise InputError(
            f"Cannot tell which of the classes {listing(classes)} the probabilities in "
            f"{listing(columns)} are of. Give a column for each class and name their classes in "
            "order, as in --probability-of A,B,C; of two classes, one is enough."
        )
    return {"probabilities": pd.DataFrame(values, columns=named)}


def _classes_by_name(columns: list[str], classes: list[str], positive: str | None) -> list[str]:
    found = [_class_in(name, classes) for name in columns]
    if not any(found) and positive is not None:
        return [_class_in(positive, classes) or positive]
    if not any(found):
        return classes[1:] if [label.lower() for label in classes] in _YES_OR_NO else []
    # A column beside those of known classes is of a class that the true labels lack.
    matches = map(_PROBABILITY_OF.fullmatch, columns)
    bare = [match[1] or match[2] if match else None for match in matches]
    return [label or rest or name for label, rest, name in zip(found, bare, columns, strict=True)]
