"""What is known of a metric beside its function. `Evaluation` holds the list of them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np

from bayes_pp.evaluation.metrics import paired
from bayes_pp.evaluation.metrics.combining import combine
from bayes_pp.evaluation.metrics.estimates import Estimate
from bayes_pp.evaluation.metrics.losses import RowLoss
from bayes_pp.evaluation.metrics.predictions import DIFFERENCE_CORRECTION, Predictions

type Link = Literal["logit", "log", "identity"]
type Bounds = tuple[float, float]

LINK_BOUNDS = {"logit": (0, 1), "log": (0, np.inf), "identity": (-np.inf, np.inf)}

METRICS: dict[str, "Metric"] = {}  # by attribute name, in the order of display

# What stands for a metric that lacks one of its needs.
LACKING = {
    "costs": None,
    "prevalence": None,
    "abstention": None,
    "sets": None,
    "positive": Estimate(None, withheld="no positive class was named"),
    "decisions": Estimate(None, withheld="a marker decides nothing without a threshold"),
    "probabilities": Estimate(None, withheld="the rule gives no probabilities"),
    "scores": Estimate(None, withheld="the rule gives no probabilities"),
}


@dataclass(eq=False, repr=False)
class Metric(cached_property[Any]):
    """An attribute of `Evaluation`, computed on first use, with its function's docstring.

    Attributes
    ----------
    function : callable
        From `Predictions` to an `Estimate`.
    title : str
        The name in sentences and tables.
    needs : str
        Keys of `LACKING`, separated by spaces. The function is called only if all are there.
    shown : {"always", "diagnostic", "full"}
        When an evaluation shows it. "diagnostic" is with a positive class, or in full.
    compared : {"always", "full", "decisive"}
        When a comparison that shows it also shows its paired differences.
    by_class : bool
        The attribute is {label: Estimate}, with each class as the positive one in turn.
    lower_is_better : bool
        It decides which rule wins a difference.
    at_prevalence : bool
        It moves to a given prevalence, and its title then says so.
    ideal : float, optional
        Its best value, if that is neither the highest nor the lowest.
    link : {"logit", "log", "identity"}
        The scale on which sources are pooled: of a share, a positive number, or any number.
    bounds : callable, optional
        From `Predictions` to its least and greatest value, if those are not the link's.
    margin : float
        The margin of practical equivalence, as a multiple of `rope`.
    row_loss : callable, optional
        If it is the mean of this loss, differences are taken row by row.
    correction : float, optional
        Its own correction for cross-validation, if a difference needs DIFFERENCE_CORRECTION in
        its place: what shifts both rules' errors between the classes cancels.
    """

    function: Callable[[Predictions], Estimate]
    title: str
    needs: str = "decisions"
    shown: Literal["always", "diagnostic", "full"] = "full"
    compared: Literal["always", "full", "decisive"] = "always"
    by_class: bool = False
    lower_is_better: bool = False
    at_prevalence: bool = False
    ideal: float | None = None
    link: Link = "logit"
    bounds: Callable[[Predictions], Bounds] | None = None
    margin: float = 1
    row_loss: RowLoss | None = None
    correction: float | None = None

    def __post_init__(self) -> None:
        super().__init__(self._of_result)
        self.__doc__ = self.function.__doc__

    def __set_name__(self, owner: type, name: str) -> None:
        super().__set_name__(owner, name)
        METRICS[name] = self

    def _of_result(self, result: Any) -> Any:
        is_pooled = self.needs == "scores" or self.ideal is not None  # see `ranked_on`
        held = result.ranking if is_pooled else result.predictions
        if held is None:
            return Estimate(None, withheld=result.unranked)
        if {"scores", "probabilities", "sets"}.isdisjoint(self.needs.split()):
            held = held.condensed
        if not self.by_class:
            return self.measure(held)
        return {
            label: self.measure(replace(held, positive=code))
            for code, label in enumerate(held.labels)
        }

    def lacks(self, held: Predictions) -> list[str]:
        has = {
            "costs": held.costs is not None,
            "prevalence": held.shares is not None,
            "abstention": held.decides and (held.may_decline or not held.answered.all()),
            "sets": held.sets is not None,
            "positive": held.positive is not None,
            "decisions": held.decides,
            "probabilities": held.proba is not None,
            "scores": held.scores(0) is not None,
        }
        return [need for need in self.needs.split() if not has[need]]

    def range(self, held: Predictions) -> Bounds:
        return self.bounds(held) if self.bounds else LINK_BOUNDS[self.link]

    def measure(self, held: Predictions) -> Any:
        if lacking := self.lacks(held):
            return LACKING[lacking[0]]
        return (self.at_prevalence and held.absent) or self.function(held)

    def subtract(self, first: Any, second: Any, label: Any) -> Estimate:
        """The posterior of one evaluation's value less another's, on the same rows."""
        name = self.attrname
        one, other = first.predictions, second.predictions
        values = [each.metric(name, label) for each in (first, second)]
        if self.ideal is not None:
            why = f"it is best at {self.ideal:g}, so read each rule's own, or compare log loss"
            return Estimate(None, withheld=why)
        if name == "pcc" and one.decides and other.decides:
            return paired.pcc_difference(one, other)
        if self.row_loss and all(each.estimate is not None for each in values):
            return paired.loss_difference(one, other, self.row_loss)
        if name == "expected_cost" and not paired.same_costs(one, other):
            return Estimate(None, withheld="the rules have no costs in common")
        names_winner = name in ("expected_cost", "pcc_at_prevalence")
        if names_winner and not np.array_equal(one.answered, other.answered):
            # Each counts only its answered rows, so declining the hard ones would win.
            return Estimate(
                None, withheld="the rules decline different rows, and that has no price"
            )
        if self.correction and one.fits is not None and not (first.aim or second.aim):
            ratio = one.test_to_train * DIFFERENCE_CORRECTION / self.correction
            values = [
                each.with_predictions(test_to_train=ratio).metric(name, label)
                for each in (first, second)
            ]
        return combine(np.subtract, values[0], values[1], stepwise="decisions" in self.needs)
