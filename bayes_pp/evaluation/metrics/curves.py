"""A score at every threshold: ROC, precision against recall, and net benefit."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import special

from bayes_pp.core.types import Floats, Mask
from bayes_pp.evaluation.metrics.combining import UNSEEN_UNITS
from bayes_pp.evaluation.metrics.estimates import Estimate, at_scores, from_draws, normal_lattice
from bayes_pp.evaluation.metrics.losses import mean_loss
from bayes_pp.evaluation.metrics.predictions import Predictions
from bayes_pp.evaluation.metrics.rates import precision_of, rate

SIGNS = {"higher": 1.0, "lower": -1.0}  # of a marker, by the values that speak for the positive
GRID = np.array([1, 2, 3, *range(5, 100, 5), 97, 98, 99]) / 100
OVERLAP = 0.92  # the staircase is itself ragged, which the band would otherwise count twice


@dataclass(frozen=True, eq=False, repr=False)
class Curve:
    """A ROC, precision-recall or decision curve, with a pointwise 95% band.

    Attributes
    ----------
    x_name, y_name : str
        What the axes show.
    x, y, thresholds : ndarray of shape (point,)
        The observed points, and the threshold of each.
    band : dict of {float: Estimate}
        `y` at round values of `x`, from 0.01 to 0.99.

    Examples
    --------
    >>> from bayes_pp import score
    >>> truth = [1] * 40 + [0] * 60
    >>> risk = [0.8] * 30 + [0.3] * 20 + [0.1] * 44 + [0.6] * 6
    >>> result = score(truth, risk, positive=1)
    >>> result.roc.thresholds.tolist()
    [inf, 0.8, 0.6, 0.3, 0.1]
    >>> result.roc.band[0.2]
    0.900 [0.740, 0.952]
    """

    x_name: str
    y_name: str
    x: Floats
    y: Floats
    thresholds: Floats
    band: dict[float, Estimate]

    def to_dict(self) -> dict[str, Any]:
        """The axes' names and the band, as JSON values.

        Returns
        -------
        dict

        Examples
        --------
        >>> from bayes_pp import score
        >>> truth = [1] * 40 + [0] * 60
        >>> risk = [0.8] * 30 + [0.3] * 20 + [0.1] * 44 + [0.6] * 6
        >>> result = score(truth, risk, positive=1)
        >>> result.roc.to_dict()["y"]
        'sensitivity'
        """
        band = [{"at": at} | value.to_dict() for at, value in self.band.items()]
        return {"x": self.x_name, "y": self.y_name, "band": band}

    def __repr__(self) -> str:
        lines = (f"{at:.2f}  {value}" for at, value in self.band.items())
        return "\n".join([f"{self.y_name} by {self.x_name}, with 95% intervals", *lines])


def staircase(scores: Floats, actual: Mask, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """Thresholds from infinity down, and the shares of positives and negatives that reach each."""
    order = np.argsort(-scores)
    ordered = scores[order]
    ends = np.flatnonzero(np.append(ordered[1:] != ordered[:-1], True))
    hits, alarms = (
        np.append(0, np.cumsum((weights * kind)[order])[ends]) for kind in (actual, ~actual)
    )
    return np.append(np.inf, ordered[ends]), hits / hits[-1], alarms / alarms[-1]


class Ranking:
    """Scores for one class against the rest. Both must have test rows.

    `sign` is -1 where the scores are a marker's values negated.
    """

    def __init__(self, held: Predictions, sign: float) -> None:
        self.held = held
        self.scores = scores = held.scores(held.event)
        self.actual = actual = held.truth == held.event
        weights = held.weights
        thresholds, self.hits, self.alarms = staircase(scores, actual, weights)
        self.thresholds = sign * thresholds
        # The likeness of a group's rows is judged by which half of their class they fall in.
        self.positives, self.negatives = (
            held.effective_size(weights * kind, (scores > np.median(scores[kind])).astype(float))
            for kind in (actual, ~actual)
        )
        self.prevalence = float(np.average(actual, weights=weights))

    def roc(self) -> Curve:
        band = {}
        for at in GRID.tolist():
            found, draws = _height(self.alarms, self.hits, at, self.negatives, self.positives)
            band[at] = Estimate(found, from_draws(draws), "eti")
        return Curve(
            "1 - specificity", "sensitivity", self.alarms, self.hits, self.thresholds, band
        )

    def precision_recall(self) -> Curve:
        known = rate(self.held, self.actual).quantile if self.held.shares is None else None
        prevalence = self.prevalence if known is None else at_scores(known, normal_lattice()[2])
        band = {}
        for at in GRID.tolist():
            found, draws = _height(self.hits, self.alarms, at, self.positives, self.negatives)
            posterior = from_draws(precision_of(prevalence, at, draws))
            band[at] = Estimate(precision_of(self.prevalence, at, found), posterior, "eti")
        hits = self.hits[1:]  # at the first threshold no row is called positive
        with np.errstate(invalid="ignore"):
            precision = precision_of(self.prevalence, hits, self.alarms[1:])
        return Curve("sensitivity", "PPV", hits, precision, self.thresholds[1:], band)


def net_benefit(held: Predictions, rival: Predictions | None = None) -> Curve:
    """The decision curve; with a `rival`, how far it lies above that rule's on the same rows."""
    is_positive = np.arange(len(held.labels)) == held.event
    band = {}
    for at in GRID.tolist():
        gain = np.where(is_positive, 1, -at / (1 - at))
        treated = 1.0 * (held.scores(held.event) >= at)
        prior = [(np.minimum(gain, 0), 0.5), (np.maximum(gain, 0), 0.5)]
        if rival:
            treated -= rival.scores(held.event) >= at
            # Where a group's rows differ, one odd row moves the group's mean that much less.
            ones = np.ones(len(treated))
            most = np.abs(gain) * held.effective_size(ones) / held.effective_size(ones, treated)
            prior = [(-most, UNSEEN_UNITS), (most, UNSEEN_UNITS)]
        found = mean_loss(held, gain[held.truth] * treated, prior)
        band[at] = replace(found, kind="eti") if rival else found
    heights = np.array([value.estimate for value in band.values()])
    return Curve(
        "threshold", "difference in " * bool(rival) + "net benefit", GRID, heights, GRID, band
    )


def _height(x: Floats, y: Floats, at: float, n_x: float, n_y: float) -> tuple[float, Floats]:
    """The staircase's height at `at`, and draws of the true one.

    The threshold that truly gives `at` falls at an uncertain place among the `n_x` rows, and the
    share of the `n_y` rows beyond that place is uncertain too.
    """
    along, across, _ = normal_lattice() * OVERLAP
    place = at_scores(
        lambda mass: special.betaincinv(n_x * at + 0.5, n_x * (1 - at) + 0.5, mass), along
    )
    # Between two rows the curve is unknown, so it is read as rising evenly from one to the next.
    steps = np.flatnonzero(np.diff(x) > 0)
    middles = ((x[steps] + x[steps + 1]) / 2 * n_x + 0.5) / (n_x + 1)
    heights = (y[steps] + y[steps + 1]) / 2
    seen = np.interp(place, [0, *middles, 1], [0, *heights, 1])
    angle = np.arcsin(np.sqrt((n_y * seen + 0.375) / (n_y + 0.75))) + across / np.sqrt(4 * n_y + 2)
    return float(np.interp(at, x, y)), np.sin(angle.clip(0, np.pi / 2)) ** 2
