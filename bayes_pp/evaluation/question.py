"""What the user asks of the rules beyond their PCC, checked against the labels."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Self

import numpy as np

from bayes_pp.classifier.decisions import cost_matrix
from bayes_pp.core.codes import label_array
from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.labels import positions_of
from bayes_pp.core.types import Floats, Integers
from bayes_pp.core.wording import option
from bayes_pp.evaluation.metrics.predictions import Predictions, prevalence_shares
from bayes_pp.evaluation.metrics.thresholds import FORMS, is_aim

type Costs = Mapping[tuple[Any, Any], float] | None
type Prevalence = Mapping[Any, float] | float | None


@dataclass(frozen=True, eq=False)
class Question:
    positive: int | None = None  # a position among the labels
    threshold: float | str | None = None  # on the positive class's probability, or an aim
    costs: Floats | None = None  # (true, decided)
    prevalence: Mapping[Any, float] | None = None

    @classmethod
    def of(
        cls, labels: list[Any], positive: Any, threshold: Any, costs: Costs, prevalence: Any
    ) -> Self:
        is_probability = isinstance(threshold, Real) and 0 <= float(threshold) <= 1
        if not (threshold is None or is_probability or is_aim(threshold)):
            raise InputError(f"`threshold` is {threshold!r}. Give a probability, or {FORMS}.")
        one_share = isinstance(prevalence, Real)
        place = positive_place(labels, positive, needed=threshold is not None or one_share)
        if isinstance(prevalence, Real) and len(labels) == 2:
            share = float(prevalence)
            prevalence = {each: share if k == place else 1 - share for k, each in enumerate(labels)}
        if prevalence is not None:
            prevalence_shares(labels, prevalence)  # refuses bad shares before anything is fitted
        return cls(place, threshold, cost_matrix(costs, label_array(labels)), prevalence)

    def applied(self, held: Predictions) -> Predictions:
        """The predictions, with what their metrics need of these settings."""
        costs = held.costs if self.costs is None else self.costs
        return replace(held, positive=self.positive, costs=costs, prevalence=self.prevalence)

    def decide(self, proba: Floats, threshold: float | Floats | None) -> Integers:
        """The positive class from the threshold up; otherwise the cheapest or likeliest class."""
        risks = -proba if self.costs is None else proba @ self.costs
        if threshold is not None:
            risks[:, self.positive] = np.where(
                proba[:, self.positive] >= threshold, -np.inf, np.inf
            )
        return risks.argmin(axis=1)


def positive_place(labels: list[Any], positive: Any, needed: bool) -> int | None:
    """Of 0 and 1, or False and True, the second goes without saying."""
    if positive is not None:
        return positions_of([positive], labels, "`positive`")[0]
    if not needed:
        return None
    if [str(label).lower() for label in labels] in (["0", "1"], ["0.0", "1.0"], ["false", "true"]):
        return 1
    raise InputError(
        f"Which of {listing(labels)} is the positive class? Name it, as in "
        f"{option('positive', str(labels[-1]))}."
    )
