"""`score`: the same report for predictions that came from anywhere."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from bayes_pp.classifier.decisions import cost_matrix, decide
from bayes_pp.core.codes import (
    factorise,
    factorise_complete,
    label_array,
    merge_labels,
    recode,
)
from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.types import Floats, Integers
from bayes_pp.evaluation.metrics.predictions import Predictions, named_index
from bayes_pp.evaluation.metrics.rates import prevalence_shares
from bayes_pp.evaluation.results.comparison import Comparison
from bayes_pp.evaluation.results.contest import DEFAULT_ROPE, check_rope
from bayes_pp.evaluation.results.evaluation import Evaluation
from bayes_pp.evaluation.running import named_rules
from bayes_pp.evaluation.splits.design import Design

# Probabilities that were written with two decimals may each be off by this much.
ROUNDING = 0.005


@dataclass(frozen=True)
class _Answers:
    """One rule's output: decisions, or probabilities, over its own labels."""

    labels: list[Any]
    decided: Integers | None = None
    proba: Floats | None = None


def score(
    y_true: Any,
    y_pred: Any,
    *,
    labels: Sequence[Any] | None = None,
    groups: Any = None,
    costs: Mapping[tuple[Any, Any], float] | None = None,
    prevalence: Mapping[Any, float] | None = None,
    rope: float = DEFAULT_ROPE,
) -> Any:
    """Measure predictions of rows that their rule was not trained on.

    Parameters
    ----------
    y_true : (row,) labels.
    y_pred : (row,) labels, where None or NaN declines a row; or (row, class) probabilities; or
        (row,) probabilities of the second of two classes. A dict of {name: predictions} gives a
        paired `Comparison` in place of an `Evaluation`.
    labels : the class of each column of probabilities. By default a table's column names, or
        else the sorted labels of `y_true`.
    groups : (row,) subjects; one's rows count as one in the intervals.
    costs : {(true, decided): cost}; other errors cost 1. Probabilities then decide by least cost.
    prevalence, rope : as in `evaluate` and `compare`.
    """
    known, truth = factorise_complete(y_true, "y_true", None)
    known, n_rows = merge_labels(known), len(truth)
    several = isinstance(y_pred, Mapping)
    rules = named_rules(y_pred) if several else {"": y_pred}
    answers = {name: _read(found, known, labels, n_rows) for name, found in rules.items()}
    everything = merge_labels(known, *(found.labels for found in answers.values()))
    truth = recode(truth, known, everything)
    names, units = ([], None) if groups is None else factorise_complete(groups, "groups", n_rows)
    design = Design("predictions", "Given predictions", n_groups=len(names) or None)
    matrix = cost_matrix(costs, label_array(everything))
    if prevalence is not None:
        prevalence_shares(everything, prevalence)
    check_rope(rope)
    results, rows, index = {}, np.arange(n_rows), named_index(y_true)
    for name, found in answers.items():
        predicted, proba = _spread(found, everything, matrix)
        held = Predictions(everything, truth, predicted, proba, rows, units, index=index)
        unknown = [] if proba is None else [each for each in known if each not in found.labels]
        results[name] = Evaluation(
            held, design, costs=matrix, prevalence=prevalence, untrained=unknown
        )
    return Comparison(results, {}, rope) if several else results[""]


def _read(y_pred: Any, known: list[Any], labels: Sequence[Any] | None, n_rows: int) -> _Answers:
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
    distinct, codes = factorise(y_pred, "y_pred")
    classes = set(columns or known)
    strange = [value for value in distinct if value not in classes]
    numbers = [value for value in strange if isinstance(value, float)]
    certain = numbers and len(classes) == 2 and set(distinct) <= {0, 1}
    if certain and columns is None:
        raise InputError(
            f"y_pred holds only 0 and 1, but the classes are {listing(known)}. Give those labels, "
            "or name the two in labels if these are probabilities of the second."
        )
    if not certain and all(value.is_integer() for value in numbers):
        if strange == distinct and len({isinstance(each, str) for each in strange + known}) > 1:
            raise InputError(
                f"y_pred holds {listing(strange)}, but y_true holds {listing(known)}. "
                "Spell the labels alike."
            )
        return _Answers(distinct, decided=codes)
    if len(classes) != 2:
        raise InputError(
            f"One column of probabilities needs two classes, not {len(classes):,}. Give a column "
            "for each class, or name the two in labels."
        )
    second = _numbers(y_pred).reshape(-1)
    return _probabilities(np.column_stack([1 - second, second]), columns or known)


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
        return np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"The probabilities are not all numbers: {error}.") from error


def _probabilities(values: Any, columns: list[Any]) -> _Answers:
    proba = _numbers(values)
    if proba.shape[1] != len(columns):
        raise InputError(
            f"There are {proba.shape[1]:,} columns of probabilities for the {len(columns):,} "
            f"classes {listing(columns)}. Give each column's class in labels."
        )
    totals = proba @ np.ones(len(columns))
    tolerance = min(ROUNDING * len(columns), 0.1) + 1e-9
    if not (proba.min() >= 0 and np.abs(totals - 1).max() <= tolerance):
        row = np.argmin((proba >= 0).all(axis=1) & (np.abs(totals - 1) <= tolerance))
        raise InputError(
            f"Row {row:,} (from 0) holds {listing(proba[row])}. Probabilities lie between 0 and 1 "
            "and sum to 1; give those, or predicted labels."
        )
    # Rescaling rows that are right to the last bits would only break ties between them.
    return _Answers(columns, proba=proba / np.where(np.abs(totals - 1) < 1e-9, 1, totals)[:, None])


def _spread(
    answers: _Answers, labels: list[Any], costs: Floats | None
) -> tuple[Integers, Floats | None]:
    """Decisions and probabilities over all the `labels`."""
    if answers.decided is not None:
        return recode(answers.decided, answers.labels, labels), None
    proba = answers.proba
    assert proba is not None
    if answers.labels != labels:
        proba = np.zeros((len(proba), len(labels)))
        proba[:, [labels.index(label) for label in answers.labels]] = answers.proba
    return decide(proba, costs, None), proba
