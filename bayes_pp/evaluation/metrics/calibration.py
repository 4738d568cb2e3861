"""Whether events happen as often as the probabilities say."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayes_pp.evaluation.metrics.estimates import Estimate, as_json
from bayes_pp.evaluation.metrics.predictions import Predictions
from bayes_pp.evaluation.metrics.rates import rate


@dataclass(frozen=True)
class Calibration:
    """How often an event happened, against the probability given to it, in non-empty bins.

    It is of the test rows, whatever the given prevalence.

    Attributes
    ----------
    event : str
        The positive class, the second of two, or else that the most probable class is right.
    predicted : list of float
        The mean probability in each bin.
    observed : list of Estimate
        The share of each bin's rows in which the event happened.
    counts : list of float
        The rows in each bin.

    Examples
    --------
    >>> from bayes_pp import score
    >>> truth = [1] * 40 + [0] * 60
    >>> risk = [0.8] * 30 + [0.3] * 20 + [0.1] * 44 + [0.6] * 6
    >>> result = score(truth, risk, positive=1)
    >>> result.calibration.event, result.calibration.counts
    ('the class is 1', [44, 20, 6, 30])
    """

    event: str
    predicted: list[float]
    observed: list[Estimate]
    counts: list[float]

    def to_dict(self) -> dict[str, Any]:
        """The attributes as JSON values.

        Returns
        -------
        dict

        Examples
        --------
        >>> from bayes_pp import score
        >>> truth = [1] * 40 + [0] * 60
        >>> risk = [0.8] * 30 + [0.3] * 20 + [0.1] * 44 + [0.6] * 6
        >>> result = score(truth, risk, positive=1)
        >>> list(result.calibration.to_dict())
        ['event', 'predicted', 'observed', 'counts']
        """
        return as_json(vars(self))


def calibration(held: Predictions) -> Calibration:
    proba = held.probabilities
    if held.event is None:
        event = "the most probable class is right"
        claimed = proba.max(axis=1)
        happened = held.truth == proba.argmax(axis=1)
    else:
        event = f"the class is {held.labels[held.event]}"
        claimed = proba[:, held.event]
        happened = held.truth == held.event
    n_bins = 5 if held.n_rows < 200 else 10
    bins = np.minimum((claimed * n_bins).astype(np.intp), n_bins - 1)
    filled = [bins == index for index in np.flatnonzero(np.bincount(bins))]
    return Calibration(
        event,
        [float(claimed[inside].mean()) for inside in filled],
        [rate(held, happened, entries=np.flatnonzero(inside)) for inside in filled],
        [held.per_repeat(inside) for inside in filled],
    )
