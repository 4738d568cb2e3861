"""Whether events happen as often as the probabilities say."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayes_pp.core.types import Floats
from bayes_pp.evaluation.metrics.estimates import Estimate
from bayes_pp.evaluation.metrics.predictions import Predictions
from bayes_pp.evaluation.metrics.rates import rate


@dataclass(frozen=True)
class Calibration:
    """How often an event happened, against the probability given to it, in non-empty bins."""

    event: str
    predicted: list[float]  # the mean probability in each bin
    observed: list[Estimate]
    counts: list[float]

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"observed": [rate.to_dict() for rate in self.observed]}


def calibration(predictions: Predictions, proba: Floats, positive: int | None) -> Calibration:
    """Of the positive class, or the second of two, or else of the most probable class."""
    if positive is not None or len(predictions.labels) == 2:
        label = 1 if positive is None else positive
        event, claimed = f"the class is {predictions.labels[label]}", proba[:, label]
        happened = predictions.truth == label
    else:
        event, claimed = "the most probable class is right", proba.max(axis=1)
        happened = predictions.truth == proba.argmax(axis=1)
    n_bins = 5 if predictions.n_rows < 200 else 10
    bins = np.minimum((claimed * n_bins).astype(np.intp), n_bins - 1)
    filled = [bins == index for index in np.flatnonzero(np.bincount(bins))]
    return Calibration(
        event,
        [float(claimed[inside].mean()) for inside in filled],
        [rate(predictions, happened, entries=np.flatnonzero(inside)) for inside in filled],
        [predictions.per_repeat(inside) for inside in filled],
    )
