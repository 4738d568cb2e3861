"""Whether events happen as often as the probabilities say."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from bayes_pp.core.types import Floats, Mask
from bayes_pp.evaluation.metrics.estimates import Estimate, as_json
from bayes_pp.evaluation.metrics.logistic import Recalibration
from bayes_pp.evaluation.metrics.losses import SMALLEST_PROBABILITY, mean_loss
from bayes_pp.evaluation.metrics.predictions import Predictions

POINTS = 41
BINS = 50  # of the histogram
REACHES = 0.02, 0.1, 0.2, 0.4, 1.0  # where a plot's axes may end
RAREST = 0.001  # the curve does not tell smaller probabilities apart
BUMPS = np.arange(-2, 3)  # where the curve may bend, in standard deviations of the log odds
PRIOR_SD = np.array([3, 1, *[0.7] * len(BUMPS)])  # of its shift, its slope and each bend
ONE_OUTCOME = Estimate(None, withheld="the event happened in every test row, or in none")


@dataclass(frozen=True)
class Calibration:
    """A smooth curve of how often an event happens, against the probability given to it.

    It is of the test rows, whatever the given prevalence.

    Attributes
    ----------
    event : str
        The positive class, the second of two, or else that the most probable class is right.
    predicted : list of float
        Evenly spaced probabilities, over the central 98% of those given, and further if that misses
        over a quarter of the events.
    observed : list of Estimate
        The event's frequency at each, with a pointwise 95% band.
    counts : list of float
        The rows whose probability is nearest to each.
    histogram : ndarray of shape (2, 50)
        The rows with the event, and those without, in equal bins of probability up to `reach`.
        The last bin also holds those beyond.
    reach : float
        A round probability above the curve and its band: 1, or less for a rare event.

    References
    ----------
    Van Calster and others (2016). A calibration hierarchy for risk models was defined: from
    utopia to empirical data. Journal of Clinical Epidemiology 74.

    Examples
    --------
    >>> from bayes_pp import score
    >>> truth = [1] * 40 + [0] * 60
    >>> risk = [0.8] * 30 + [0.3] * 20 + [0.1] * 44 + [0.6] * 6
    >>> curve = score(truth, risk, positive=1).calibration
    >>> curve.event, curve.predicted[-1], sum(curve.counts)
    ('the class is 1', 0.8, 100.0)
    """

    event: str
    predicted: list[float]
    observed: list[Estimate]
    counts: list[float]
    histogram: Floats
    reach: float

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
        ['event', 'predicted', 'observed', 'counts', 'histogram', 'reach']
        """
        return as_json(vars(self))


def event_of(held: Predictions) -> str:
    if held.event is None:
        return "the most probable class is right"
    return f"the class is {held.labels[held.event]}"


def _claims(held: Predictions) -> tuple[Floats, Mask]:
    """(entry,) the probability given to the event, and whether it happened."""
    proba = held.probabilities
    if held.event is None:
        return proba.max(axis=1), held.truth == proba.argmax(axis=1)
    return proba[:, held.event], held.truth == held.event


def _log_odds(claimed: Floats, least: float = SMALLEST_PROBABILITY) -> Floats:
    return special.logit(claimed.clip(least, 1 - least))


def _in_the_large(held: Predictions) -> Predictions:
    """A fit matches its rows' share of events, so cross-validation adds less variance to that."""
    return replace(held, prevalence=None, test_to_train=held.test_to_train / 2)


def calibration_slope(held: Predictions) -> Estimate:
    """The slope of a logistic regression of the event on its predicted log odds; ideally 1.

    Under 1, the probabilities are too extreme. The event is that of `calibration`.

    References
    ----------
    Cox (1958). Two further applications of a model for binary regression. Biometrika 45.

    Examples
    --------
    >>> from bayes_pp import score
    >>> truth = [1] * 40 + [0] * 60
    >>> risk = [0.8] * 30 + [0.3] * 20 + [0.1] * 44 + [0.6] * 6
    >>> round(score(truth, risk, positive=1).calibration_slope.estimate, 2)
    1.72
    """
    claimed, happened = _claims(held)
    if happened.all() or not happened.any():
        return ONE_OUTCOME
    log_odds = _log_odds(claimed)
    events = log_odds[happened]
    others = log_odds[~happened]
    if min(events.max() - others.min(), others.max() - events.min()) < 1e-6:
        return Estimate(
            None, withheld="the probabilities with and without the event do not overlap"
        )
    centre = log_odds.mean()
    line = Recalibration(held, log_odds, happened, lambda x: np.vander(x - centre, 2), np.zeros(2))
    return line.estimate(np.array([1, 0]), partial(np.add, 1))


def calibration_intercept(held: Predictions) -> Estimate:
    """The shift in log odds that makes the mean probability right, with the slope held at 1.

    This is calibration in the large, ideally 0. Under 0, the probabilities are too high.

    Examples
    --------
    >>> from bayes_pp import score
    >>> truth = [1] * 40 + [0] * 60
    >>> risk = [0.8] * 30 + [0.3] * 20 + [0.1] * 44 + [0.6] * 6
    >>> round(score(truth, risk, positive=1).calibration_intercept.estimate, 2)
    0.14
    """
    claimed, happened = _claims(held)
    if happened.all() or not happened.any():
        return ONE_OUTCOME
    constant = partial(np.vander, N=1)
    shift = Recalibration(_in_the_large(held), _log_odds(claimed), happened, constant, np.zeros(1))
    return shift.estimate(np.ones(1), np.positive)


def observed_expected(held: Predictions) -> Estimate:
    """The number of events over the sum of their probabilities; ideally 1.

    Examples
    --------
    >>> from bayes_pp import score
    >>> truth = [1] * 40 + [0] * 60
    >>> risk = [0.8] * 30 + [0.3] * 20 + [0.1] * 44 + [0.6] * 6
    >>> round(score(truth, risk, positive=1).observed_expected.estimate, 3)
    1.053
    """
    claimed, happened = _claims(held)
    expected = claimed.mean()
    if expected < SMALLEST_PROBABILITY:
        return Estimate(None, withheld="no event was expected")
    ratio = happened.mean() / expected
    # The ratio, linearised in each row; and the two most surprising rows that might have come.
    parts = ratio + (happened - ratio * claimed) / expected
    lowest = ratio - ratio * claimed.max() / expected
    highest = ratio + max(1 - ratio * claimed.min(), 0) / expected
    found = mean_loss(_in_the_large(held), parts, [(lowest, 0.5), (highest, 0.5)], least=0)
    return replace(found, estimate=float(ratio), kind="eti")


def _smooth_terms(centre: float, spread: float, log_odds: Floats) -> Floats:
    """(row, term) a line, and the bumps that bend it."""
    centred = log_odds - centre
    bumps = np.exp(-((centred[:, None] / spread - BUMPS) ** 2))
    return np.column_stack([np.ones(len(centred)), centred, bumps])


def _shifted(log_odds: float, shift: Floats) -> Floats:
    return special.expit(log_odds + shift)


def calibration(held: Predictions) -> Calibration:
    claimed, happened = _claims(held)
    log_odds = _log_odds(claimed, RAREST)
    # Probabilities that hardly vary, as those of a constant rule between folds, get no bends.
    terms = partial(_smooth_terms, log_odds.mean(), max(log_odds.std(), 0.5))
    smooth = Recalibration(held, log_odds, happened, terms, PRIOR_SD**-2)
    lowest, highest = np.quantile(claimed, [0.01, 0.99])
    if happened.any():  # the rows of a rare event may all lie in the top 1%
        highest = max(highest, np.quantile(claimed[happened], 0.75))
    points = np.unique(np.linspace(lowest, highest, POINTS))
    places = _log_odds(points, RAREST)
    observed = [
        smooth.estimate(contrast, partial(_shifted, place))
        for place, contrast in zip(places, terms(places), strict=True)
    ]
    per_repeat = held.n_rows / len(held.rows)
    nearest = np.searchsorted((points[1:] + points[:-1]) / 2, claimed)
    counts = np.bincount(nearest, minlength=len(points)) * per_repeat
    top = max(highest, *(each.upper or 0 for each in observed))
    reach = next((each for each in REACHES if each >= top), 1.0)
    shown = claimed.clip(max=reach)
    bars = [np.histogram(shown[kind], BINS, (0, reach))[0] for kind in (happened, ~happened)]
    return Calibration(
        event_of(held),
        points.tolist(),
        observed,
        counts.tolist(),
        per_repeat * np.array(bars, float),
        reach,
    )
