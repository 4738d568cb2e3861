"""Labels or probabilities from anywhere, matched to the true labels."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from bayes_pp.core.codes import (
    as_column,
    factorise,
    factorise_complete,
)
from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.types import Floats, Integers
from bayes_pp.evaluation.deciding import positive_places

# Probabilities that were written with two decimals may each be off by this much.
ROUNDING = 0.005
GLANCE = 100  # rows that mostly show a column to hold probabilities, which spares sorting it


@dataclass(frozen=True)
class Answers:
    """One rule's output: decisions, or probabilities, over its own labels."""

    labels: list[Any]
    decided: Integers | None = None
    proba: Floats | None = None


def read_answers(
    y_pred: Any, known: list[Any], labels: Sequence[Any] | None, positive: Any, n_rows: int
) -> Answers:
    if not hasattr(y_pred, "__len__") or len(y_pred) != n_rows:
        raise InputError(f"y_true has {n_rows:,} rows, but y_pred does not. Give one for each row.")
    columns = None if labels is None else _in_given_order(labels)
    if columns is not None:
        _require_overlap(columns, known, "labels", "Spell them as in y_true.")
    if hasattr(y_pred, "shape"):
        is_matrix = len(y_pred.shape) == 2 and y_pred.shape[1] > 1
    else:
        is_label = isinstance(y_pred[0], tuple) and y_pred[0] in known
        is_matrix = not is_label and np.size(y_pred[0]) > 1
    if is_matrix:
        return _probabilities(y_pred, columns or _named_columns(y_pred, known) or known)
    classes = set(columns or known)
    values = as_column(y_pred, "y_pred")
    if holds_probabilities(values[:GLANCE].tolist(), classes):
        return _of_one_class(values, known, columns, positive)
    distinct, codes = factorise(values, "y_pred")
    strange = [value for value in distinct if value not in classes]
    numbers = [value for value in strange if isinstance(value, float)]
    certain = numbers and len(classes) == 2 and set(distinct) <= {0, 1}
    if certain and columns is None and positive is None:
        raise InputError(
            f"y_pred holds only 0 and 1, but the classes are {listing(known)}. Give those labels, "
            "or name the two in labels if these are probabilities of the second."
        )
    if not certain and all(value.is_integer() for value in numbers):
        if strange == distinct and len({isinstance(each, str) for each in strange + known}) > 1:
            raise InputError(
                f"y_pred holds {_kind(strange)} {listing(strange)}, but y_true holds "
                f"{_kind(known)} {listing(known)}. "
                "Give both as text, or both as numbers; a score or a grade goes in marker."
            )
        return Answers(distinct, decided=codes)
    return _of_one_class(values, known, columns, positive)


def holds_probabilities(values: Iterable[Any], classes: Container[Any]) -> bool:
    """As against labels: some value lies strictly between 0 and 1, and is no class."""
    return any(isinstance(each, float) and 0 < each < 1 and each not in classes for each in values)


def _of_one_class(
    values: Any, known: list[Any], columns: list[Any] | None, positive: Any
) -> Answers:
    if len(classes := columns or known) != 2:
        raise InputError(
            f"One column of probabilities needs two classes, not {len(classes):,}. Give a column "
            "for each class, or name the two in labels."
        )
    second = _numbers(values)
    if positive_places(classes, positive, needed=False) == [0]:
        classes = classes[::-1]
    proba = np.array([1 - second, second]).T
    in_range = second.min() >= 0 and second.max() <= 1
    return Answers(classes, proba=proba) if in_range else _probabilities(proba, classes)


def _kind(labels: list[Any]) -> str:
    return "the text" if isinstance(labels[0], str) else "the values"


def _in_given_order(labels: Sequence[Any]) -> list[Any]:
    distinct, codes = factorise_complete(labels, "labels", None)
    if len(distinct) != len(codes):
        raise InputError("labels names a class twice. Name each column's class once.")
    return [distinct[code] for code in codes]


def _named_columns(table: Any, known: list[Any]) -> list[Any] | None:
    """The classes that a table's column names stand for; pandas' default numbers name none."""
    if not nw.dependencies.is_into_dataframe(table):
        return None
    names = list(table.columns)
    spelled = {str(label): label for label in known}
    columns = [spelled.get(str(name), name) for name in names]
    if names == list(range(len(names))) and not set(known) <= set(columns):
        return None
    _require_overlap(columns, known, "columns", "Rename them, or give their classes in labels.")
    return _in_given_order(columns)


def _require_overlap(columns: list[Any], known: list[Any], what: str, remedy: str) -> None:
    if not set(known) & set(columns):
        raise InputError(
            f"The {what} {listing(columns)} name none of the classes {listing(known)}. {remedy}"
        )


def _numbers(values: Any) -> Floats:
    try:
        return np.array(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"The probabilities are not all numbers: {error}.") from error


def _probabilities(values: Any, columns: list[Any]) -> Answers:
    proba = _numbers(values)
    if proba.shape[1] != len(columns):
        raise InputError(
            f"There are {proba.shape[1]:,} columns of probabilities for the {len(columns):,} "
            f"classes {listing(columns)}. Give each column's class in labels."
        )
    totals = proba @ np.ones(len(columns))
    tolerance = min(ROUNDING * len(columns), 0.1) + 1e-9
    excess = np.abs(totals - 1).max()
    if not (proba.min() >= 0 and excess <= tolerance):
        row = np.argmin((proba >= 0).all(axis=1) & (np.abs(totals - 1) <= tolerance))
        raise InputError(
            f"Row {row:,} (from 0) holds {listing(proba[row])}. Probabilities lie between 0 and 1 "
            "and sum to 1; give those, or predicted labels. A raw score goes in marker."
        )
    # Rescaling rows that are right to the last bits would only break ties between them.
    if excess >= 1e-9:
        proba = proba / np.where(np.abs(totals - 1) < 1e-9, 1, totals)[:, None]
    return Answers(columns, proba=proba)


def spread(answers: Answers, labels: list[Any]) -> Floats | None:
    """The probabilities over all the `labels`."""
    if answers.proba is None or answers.labels == labels:
        return answers.proba
    proba = np.zeros((len(answers.proba), len(labels)))
    proba[:, [labels.index(label) for label in answers.labels]] = answers.proba
    return proba
