"""`score`: the same report for predictions or markers that came from anywhere."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from bayes_pp.core.codes import MISSING, factorise_complete, merge_labels, recode
from bayes_pp.core.errors import InputError
from bayes_pp.core.labels import declared_order, in_order
from bayes_pp.core.types import Mask
from bayes_pp.evaluation.answers import read_answers, spread
from bayes_pp.evaluation.cases import as_cases
from bayes_pp.evaluation.deciding import ClassShares, Costs, DecisionSettings, positive_places
from bayes_pp.evaluation.markers import Marker, for_each
from bayes_pp.evaluation.metrics.predictions import Predictions, named_index
from bayes_pp.evaluation.pooling.subgroups import Subgroups
from bayes_pp.evaluation.results.comparison import DEFAULT_ROPE, Comparison, check_rope
from bayes_pp.evaluation.results.evaluation import Evaluation
from bayes_pp.evaluation.running import named_rules
from bayes_pp.evaluation.splits.design import Design
from bayes_pp.evaluation.text import count

GRADES = (
    "The predictions were read as labels. If they are grades or scores, this result means nothing: "
    "give them as `marker=`."
)


def score(
    y_true: Any,
    y_pred: Any = None,
    *,
    marker: Any = None,
    direction: str | Mapping[str, str] = "higher",
    labels: Sequence[Any] | None = None,
    sample_weight: Any = None,
    groups: Any = None,
    by: Any = None,
    positive: Any = None,
    threshold: Any = None,
    costs: Costs = None,
    prevalence: ClassShares = None,
    rope: float = DEFAULT_ROPE,
) -> Any:
    """Measure predictions of rows that their rule was not trained on, or a raw marker.

    Parameters
    ----------
    y_true : array of shape (row,)
        The true labels.
    y_pred : array of shape (row,) or (row, class), or dict of {name: array}
        Labels, where None or NaN declines a row; or each class's probability; or that of the
        positive class, or else of the second of two. Several rules in a dict are compared.
    marker : array of shape (row,), or a dict or table of several
        In place of `y_pred`: numbers on any scale, or ordered categories. Rows that lack any of
        the markers are left out.
    direction : {"higher", "lower"}, or dict of {name: direction}
        Which values of the marker speak for the positive class.
    labels : list, optional
        The class of each column of probabilities. By default a table's column names, or else the
        sorted labels of `y_true`.
    sample_weight : array of shape (row,), optional
        How many cases each row stands for, as whole numbers. The result is that of the table with
        a row for each case, up to ten million.
    groups : array of shape (row,), optional
        Each row's subject. The intervals allow for the likeness of a subject's rows.
    by : array of shape (row,), optional
        Each row's subgroup or site. `result.by` has each one's result, and shows them pooled.
    threshold : float, level or str, or dict of {name: threshold}, optional
        The probability or marker value from which a row is positive. Or "youden",
        "sensitivity=0.9" or "specificity=0.9", to choose one and score it on other rows.
    positive, costs, prevalence : optional
        As in `evaluate`.
    rope : float
        As in `compare`.

    Returns
    -------
    Evaluation or Comparison
        The second, if there are several rules.

    Examples
    --------
    >>> from bayes_pp import score
    >>> truth = ["ill", "well", "well", "ill"]
    >>> score(truth, ["ill", "well", "ill", "ill"]).pcc
    0.750 [0.330, 0.974]
    >>> score(truth, marker=[7.1, 2.0, 5.5, 4.8], positive="ill").auc.estimate
    0.75
    """
    if (y_pred is None) == (marker is None):
        raise InputError("Give either y_pred, for labels or probabilities, or marker.")
    check_rope(rope)
    y_true, y_pred, marker, groups, by = as_cases(sample_weight, y_true, y_pred, marker, groups, by)
    known, truth = factorise_complete(y_true, "y_true", None)
    n_rows = len(truth)
    subgroups = None if by is None else Subgroups.of(by, n_rows)
    groups = None if groups is False else groups
    units = None if groups is None else factorise_complete(groups, "groups", n_rows)[1]
    undecided = np.full(n_rows, MISSING)
    rows = np.arange(n_rows)
    held = Predictions(
        merge_labels(known), truth, undecided, None, rows, units, index=named_index(y_true)
    )
    order = declared_order(y_true)
    given = y_pred if marker is None else marker
    if nw.dependencies.is_into_dataframe(marker):
        given = {name: marker[name] for name in marker.columns}
    rules = (
        named_rules(given, 2 if marker is None else 1)
        if isinstance(given, Mapping)
        else {"": given}
    )
    thresholds = for_each(threshold, [*rules], "threshold")
    asked = {"costs": costs, "prevalence": prevalence}
    if marker is None:
        if direction != "higher":
            raise InputError("`direction` is for a marker. Leave it out.")
        results = _of_predictions(held, order, rules, labels, positive, thresholds, asked)
    else:
        directions = for_each(direction, [*rules], "direction", "higher")
        each_marker = zip(rules.values(), directions, thresholds, strict=True)
        results = _of_markers(
            held, order, [Marker.of(*each, n_rows) for each in each_marker], positive, asked
        )
    named = dict(zip(rules, results, strict=True))
    result = Comparison(named, {}, rope) if len(results) > 1 else results[0]
    return subgroups.split(result) if subgroups else result


def _evaluation(held: Predictions, name: str, **fields: Any) -> Evaluation:
    n_groups = None if held.units is None else held.n_units
    return Evaluation(held, Design("predictions", name, n_groups=n_groups), **fields)


def _of_predictions(
    held: Predictions,
    order: list[Any] | None,
    rules: dict[str, Any],
    columns: Sequence[Any] | None,
    positive: Any,
    thresholds: list[Any],
    asked: dict[str, Any],
) -> list[Evaluation]:
    known = held.labels
    answers = [read_answers(each, known, columns, positive, held.n_rows) for each in rules.values()]
    labels = merge_labels(known, *(found.labels for found in answers))
    if any(each is not None for each in thresholds):
        positive = [labels[at] for at in positive_places(labels, positive, needed=True)]
    held = _relabelled(held, labels, order)
    labels = held.labels
    results = []
    for found, threshold in zip(answers, thresholds, strict=True):
        remarks: tuple[str, ...] = ()
        unknown = []
        proba = spread(found, labels)
        if found.decided is not None:
            own = replace(held, predicted=recode(found.decided, found.labels, labels))
            remarks = (GRADES,) if _look_like_grades(found.labels, known) else ()
        else:
            own = replace(held, predicted=np.asarray(proba).argmax(axis=1), proba=proba)
            unknown = [label for label in known if label not in found.labels]
        result = _evaluation(own, "Given predictions", untrained=unknown, remarks=remarks)
        results.append(DecisionSettings.of(labels, positive, threshold, **asked).apply(result))
    return results


def _relabelled(held: Predictions, labels: list[Any], order: list[Any] | None) -> Predictions:
    """Unnamed columns of probabilities follow the sorted labels, so an order is applied last."""
    labels = in_order(labels, order)
    truth = recode(held.truth, held.labels, labels)
    return replace(held, labels=labels, truth=truth, ordered=order is not None)


def _look_like_grades(predicted: list[Any], known: list[Any]) -> bool:
    strange = [label for label in predicted if label not in known]
    return len(known) == 2 and len(strange) > 1 and all(str(each).isdecimal() for each in strange)


def _of_markers(
    held: Predictions, order: Any, markers: list[Marker], positive: Any, asked: dict[str, Any]
) -> list[Evaluation]:
    places = positive_places(held.labels, positive, needed=True)
    positive = [held.labels[at] for at in places]
    if len(places) == 1 and len(held.labels) != 2:
        labels = [f"not {positive[0]}", *positive]
        held = replace(held, labels=labels, truth=(held.truth == places[0]).astype(np.intp))
    else:
        held = _relabelled(held, held.labels, order)
    settings = DecisionSettings.of(held.labels, positive, None, **asked)
    complete = ~np.any([np.isnan(each.values) for each in markers], axis=0)
    remarks: tuple[str, ...] = ()
    if not complete.all():
        held = _only(held, complete)
        remarks = (f"{count(int(np.sum(~complete)), 'row')} without a marker value left out.",)
    results = []
    for marker in markers:
        own = replace(held, marker=marker.sign * marker.values[complete])
        result = _evaluation(own, "Given marker", direction=marker.direction, remarks=remarks)
        threshold: Any = marker.threshold
        oriented: Any = marker.sign * threshold if isinstance(threshold, Real) else threshold
        result = replace(settings, threshold=oriented).apply(result)
        if threshold is not None:
            result = replace(result, threshold=marker.as_given(result.threshold))
        results.append(result)
    return results


def _only(held: Predictions, kept: Mask) -> Predictions:
    if not kept.any():
        raise InputError("No row has a value of every marker. Score them one at a time.")
    units = None if held.units is None else np.unique(held.units[kept], return_inverse=True)[1]
    parts = {name: getattr(held, name)[kept] for name in ("truth", "predicted", "rows")}
    return replace(held, units=units, **parts)
