"""score: the columns of a file, as the labels, probabilities or markers that `score` takes."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bayes_pp import evaluation
from bayes_pp.classifier.columns import as_frame
from bayes_pp.cli import settings, terminal
from bayes_pp.cli.commands import Reading, Score, values
from bayes_pp.cli.findings import Findings
from bayes_pp.cli.paths import check_output
from bayes_pp.core.cells.cells import Cells
from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.wording import counted
from bayes_pp.evaluation.answers import holds_probabilities
from bayes_pp.evaluation.deciding import positive_places, two_labels
from bayes_pp.tables.grid import Hints
from bayes_pp.tables.labels import (
    as_labels,
    as_series,
    find_groups,
    labelled_rows,
    read_groups,
    row_index,
    without_non_answers,
)
from bayes_pp.tables.names import loose, split
from bayes_pp.tables.sources import open_grid
from bayes_pp.tables.table import read_subgroups, read_weights

_PROBABILITY_OF = re.compile(r"\.?(?:p|pr|prob|proba|probability|pred)(?:[_ .](.+)|\((.+)\))", re.I)
_YES_OR_NO = [["0", "1"], ["-1", "1"], ["false", "true"], ["no", "yes"]]


def score(run: Score) -> None:
    check_output(run.report, [run.predictions], ".html")
    if (run.predicted is None) == (run.marker is None):
        raise InputError("Give either --predicted, for labels or probabilities, or --marker.")
    with open_grid(run.predictions, Hints(**values(run, Reading), expected=[run.truth])) as grid:
        (label,) = grid.find([run.truth])
        columns = grid.find(run.predicted or run.marker)
        subject = run.grouping and grid.find([run.grouping])[0]
        counts = grid.find([run.weights])[0] if run.weights else grid.weights
        if not columns or len({label, *columns}) <= len(columns):
            raise InputError("Give --truth one column, and --predicted or --marker other ones.")
        cells = grid.whole(as_typed=[label, *columns, subject or label])
        cells, labels = labelled_rows(cells, label, run.spellings, [], None)
        if run.marker:
            markers = as_frame(cells, {name: name for name in columns}, {}, row_index(cells), {})
            rules = dict(markers.items())
        else:
            rules = _rules(cells, columns, sorted(labels.counts), run)
        groups = read_groups(cells, subject) if subject else None
        if subject is None:
            unused = [name for name in grid.names if name not in (label, counts, *columns)]
            groups = find_groups(cells, unused)
        weights = read_weights(cells, counts) if counts else None
        by = read_subgroups(grid, cells, run.by) if run.by else None
    read = f"Read {counted(len(cells), 'row')} from {grid.source}."
    terminal.note("\n  ".join([read, *grid.notices]) + "\n")
    truth = as_labels(labels, cells)
    named = (rule.columns for rule in rules.values() if rule.ndim == 2)
    classes = sorted(set(labels.counts).union(*named))
    question = settings.question(run, classes)
    if len(positives := question["positive"] or []) > 1:
        classes = two_labels(classes, positive_places(classes, positives, needed=True))
    first, *others = rules.values()
    result = evaluation.score(
        truth,
        None if run.marker else rules if others else first,
        marker=rules if run.marker else None,
        direction=settings.by_column(run.direction),
        sample_weight=weights,
        groups=groups,
        by=by,
        costs=settings.costs(run.costs, classes),
        rope=run.rope,
        **question,
    )
    sources = {"Data": (run.predictions, [truth, first, *others])}
    findings = Findings(result, sources, label, grid.notices)
    findings.plan_width(run.width)
    findings.deliver(run)


def _rules(cells: Cells, columns: list[str], classes: list[str], run: Score) -> dict[Any, Any]:
    """Each is labels, where a missing one declines; or probabilities, a column a class."""
    stated = split(run.probability_of, classes)
    coded = cells.grid.notation.parse(pa.chunked_array([classes])).values
    numeric = [n for n in columns if holds_probabilities(np.unique(cells.parse(n).values), coded)]
    every_class = len(columns) > 1 and all(_class_in(name, classes) for name in columns)
    if every_class or (stated and not numeric):
        numeric = columns
    decisions = {
        name: _decisions(cells, name, classes, run.spellings)
        for name in columns
        if name not in numeric
    }
    if not numeric:
        return decisions
    return decisions | _probabilities(cells, numeric, classes, stated, run.positive)


def _decisions(cells: Cells, name: str, classes: list[str], spellings: str | None) -> pd.Series:
    labels = cells.settled(cells.levels(name), spellings, classes)
    if spellings != "keep":
        labels = without_non_answers(labels, cells, classes)
    if labels.counts and labels.counts.keys().isdisjoint(classes):
        raise InputError(
            f"{name!r} holds {listing(labels.counts, 4)}, but the true labels are "
            f"{listing(classes, 4)}. Code them alike; for a score or a grade use --marker."
        )
    return as_series(labels, cells).reset_index(drop=True).mask(labels.among([""]))


def _bare(name: str) -> str:
    """Without what marks a probability: oak, from p_oak or P(oak)."""
    match = _PROBABILITY_OF.fullmatch(name)
    return match[1] or match[2] if match else name


def _class_in(name: str, classes: Sequence[str]) -> str | None:
    """The class that a column of probabilities is named for."""
    if name in classes:
        return name
    name = _bare(name)
    alike = [label for label in classes if loose(label) == loose(name)]
    return name if name in classes else alike[0] if len(alike) == 1 else None


def _probabilities(
    cells: Cells, columns: list[str], classes: list[str], stated: list[str], positive: str | None
) -> dict[str, pd.DataFrame]:
    proba = cells.numbers(columns)
    for name, column in zip(columns, proba.T, strict=True):
        outside = ~((column >= 0) & (column <= 1))
        cells.refuse(outside, name, "is no probability. For a raw score use --marker.")
    named = stated or _classes_by_name(columns, classes, positive)
    if not stated and len(named) < len(columns) and np.allclose(proba.sum(axis=1), 1, atol=0.02):
        named = []  # one rule's probabilities of each class, in an order that nothing tells
    if len(named) == 1 and len(classes) == 2 and named[0] in classes:
        order = [named[0], *(label for label in classes if label != named[0])]
        cells.grid.notices.append(f"Read {listing(columns)} as the probability of {named[0]!r}.")
        return {
            name: pd.DataFrame(np.column_stack([column, 1 - column]), columns=order)
            for name, column in zip(columns, proba.T, strict=True)
        }
    if len(columns) == 1 or len(set(named)) != len(columns) or set(named).isdisjoint(classes):
        raise InputError(
            f"Cannot tell which of the classes {listing(classes)} the probabilities in "
            f"{listing(columns)} are of. Give a column for each class and name their classes in "
            "order, as in --probability-of A,B,C; of two classes, one is enough."
        )
    return {"probabilities": pd.DataFrame(proba, columns=named)}


def _classes_by_name(columns: list[str], classes: list[str], positive: str | None) -> list[str]:
    if any(_class_in(name, classes) for name in columns):
        # A column beside those of known classes is of a class that the true labels lack.
        return [_class_in(name, classes) or _bare(name) for name in columns]
    if positive is not None:
        return [_class_in(positive, classes) or positive]
    return classes[1:] if [label.lower() for label in classes] in _YES_OR_NO else []
