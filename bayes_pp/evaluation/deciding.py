"""The positive class, threshold, costs and prevalence: checked, and applied to a result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Self

import numpy as np

from bayes_pp.classifier.decisions import cost_matrix
from bayes_pp.core.codes import MISSING, label_array
from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.labels import positions_of
from bayes_pp.core.types import Floats, Integers
from bayes_pp.evaluation.metrics.predictions import Predictions, prevalence_shares
from bayes_pp.evaluation.metrics.thresholds import FORMS, choose, is_aim
from bayes_pp.evaluation.results.evaluation import Evaluation
from bayes_pp.evaluation.splits.folds import inner_folds

FOLDS = 10  # to score a threshold on other rows than chose it
VARIANCE_INFLATION = 1.3  # a chosen threshold varies more between samples than a fitted rule does

type Costs = Mapping[tuple[Any, Any], float] | None
type ClassShares = Mapping[Any, float] | float | None


@dataclass(frozen=True, eq=False)
class DecisionSettings:
    positive: int | None = None  # a position among the labels
    threshold: float | str | None = None  # on the positive class's probability, or an aim
    costs: Floats | None = None  # (true, decided)
    prevalence: Mapping[Any, float] | None = None
    positives: list[int] = field(default_factory=list)  # of the rule's; several become one class

    @classmethod
    def of(
        cls, labels: list[Any], positive: Any, threshold: Any, costs: Costs, prevalence: Any
    ) -> Self:
        is_probability = isinstance(threshold, Real) and 0 <= float(threshold) <= 1
        if not (threshold is None or is_probability or is_aim(threshold)):
            raise InputError(f"`threshold` is {threshold!r}. Give a probability, or {FORMS}.")
        one_share = isinstance(prevalence, Real)
        places = positive_places(labels, positive, needed=threshold is not None or one_share)
        place = places[0] if places else None
        if len(places) > 1:
            labels = two_labels(labels, places)
            place = 1
        if isinstance(prevalence, Real) and len(labels) == 2:
            share = float(prevalence)
            prevalence = {each: share if k == place else 1 - share for k, each in enumerate(labels)}
        if prevalence is not None:
            prevalence_shares(labels, prevalence)  # refuses bad shares before anything is fitted
        return cls(place, threshold, cost_matrix(costs, label_array(labels)), prevalence, places)

    @property
    def aim(self) -> Any:
        """What the threshold is to be chosen for, or None if it is not to be chosen."""
        return self.threshold if is_aim(self.threshold) else None

    def apply(
        self, result: Evaluation, chosen: Sequence[float] = (), has_cut_off: bool = False
    ) -> Evaluation:
        """The result under these settings.

        A threshold overrides the rule's decisions. So do costs, unless the rule has costs or a
        cut-off of its own. `chosen` is each fit's threshold for the aim; without that, it is
        chosen from the test rows by cross-validation.
        """
        has_own = has_cut_off or result.costs is not None
        if len(self.positives) > 1:
            held = _as_two_classes(result.predictions, self.positives)
            if held.proba is not None and not has_own:
                # Two classes of 0.3 each outweigh the likeliest, of 0.4.
                likelier = np.where(held.answered, held.proba.argmax(axis=1), MISSING)
                held = replace(held, predicted=likelier)
            remark = f"Every figure is of two classes: {held.labels[1]}, and any other."
            result = replace(result, predictions=held, remarks=(*result.remarks, remark))
        costs = result.costs if self.costs is None else self.costs
        result = result.with_predictions(
            positive=self.positive, costs=costs, prevalence=self.prevalence
        )
        held = result.predictions
        if self.threshold is None:
            if self.costs is None or held.proba is None or has_own:
                return result
            return replace(result.with_predictions(predicted=self._decide(held)), by_cost=True)
        if held.scores(0) is None:
            raise InputError(
                f"`threshold` needs probabilities or a marker, and {result.model or 'a label'} "
                "gives none."
            )
        threshold: Any = self.threshold
        cuts = threshold
        if chosen:
            threshold = float(np.median(chosen))
            cuts = np.take(chosen, 0 if held.fits is None else held.fits)
        elif self.aim:
            # The scores themselves were not fitted, so they rank the rows as they stand.
            result = replace(result, ranked_on=result)
            threshold, cuts, ratio = _cross_validated(self.aim, held)
            result = result.with_predictions(test_to_train=ratio)
        result = result.with_predictions(predicted=self._decide(held, cuts))
        return replace(result, threshold=threshold, aim=self.aim)

    def _decide(self, held: Predictions, cuts: Any = None) -> Integers:
        """The positive class from the cut-off up; otherwise the cheapest or likeliest class."""
        positive = self.positive or 0
        if held.proba is None:
            return np.where(held.scores(positive) >= cuts, positive, 1 - positive)
        risks = -held.proba if self.costs is None else held.proba @ self.costs
        if cuts is not None:
            risks[:, positive] = np.where(held.scores(positive) >= cuts, -np.inf, np.inf)
        return np.where(held.answered, risks.argmin(axis=1), held.predicted)


def _cross_validated(aim: str, held: Predictions) -> tuple[float, Floats, float]:
    """The threshold of all rows; each row's, from the other folds; and the test-to-train ratio."""
    scores = held.scores(held.positive)
    actual = held.truth == held.positive
    overall = choose(aim, scores, actual)
    units = np.arange(len(scores)) if held.units is None else held.units
    folds = inner_folds(held.truth, units, FOLDS, seed=0)
    cuts = np.empty(len(scores))
    for train, test in folds:
        cuts[test] = choose(aim, scores[train], actual[train])
    return overall, cuts, VARIANCE_INFLATION * len(folds) / (len(folds) - 1)


def _as_two_classes(held: Predictions, positives: list[int]) -> Predictions:
    """The `positives` as one class, and the others as another."""
    is_positive = np.isin(np.arange(len(held.labels)), positives)
    codes = np.append(is_positive, MISSING)
    sides = np.column_stack([~is_positive, is_positive])
    return replace(
        held,
        labels=two_labels(held.labels, positives),
        truth=codes[held.truth],
        predicted=codes[held.predicted],
        proba=None if held.proba is None else held.proba @ sides,
        costs=None,
        ordered=False,
    )


def two_labels(labels: list[Any], positives: list[int]) -> list[Any]:
    return ["other", " or ".join(str(labels[at]) for at in positives)]


def positive_places(labels: list[Any], positive: Any, needed: bool) -> list[int]:
    """Of one class or several. Of 0 and 1, or False and True, the second goes without saying."""
    if positive is not None:
        is_label = isinstance(positive, str) or (isinstance(positive, tuple) and positive in labels)
        named = [positive] if is_label or not np.iterable(positive) else positive
        places = sorted(set(positions_of(named, labels, "`positive`")))
        if not places or 1 < len(places) == len(labels):
            raise InputError(f"`positive` must name some of {listing(labels)}, and not all.")
        return places
    if not needed:
        return []
    if [str(label).lower() for label in labels] in (["0", "1"], ["0.0", "1.0"], ["false", "true"]):
        return [1]
    raise InputError(
        f"Which of {listing(labels)} is the positive class? Name it, as in "
        f"`positive={str(labels[-1])!r}`."
    )
