"""A measured value with its posterior, and the families of posterior in use."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property, partial
from typing import Any, Literal

import numpy as np
from scipy import special

from bayes_pp.core.codes import json_label
from bayes_pp.core.types import Floats

LEVEL = 0.95
DRAWS = 4_000
MOST_VALUES = 4_096

type Quantile = Callable[[Floats], Floats]


@dataclass(frozen=True, repr=False)
class Estimate:
    """An observed value and its 95% interval, or the reason why there is none.

    Attributes
    ----------
    estimate : float or None
        The value in the test rows.
    quantile : callable or None
        The quantile function of the posterior.
    kind : {"hdi", "eti"}
        Whether the interval is the highest-density or the equal-tailed one.
    withheld : str or None
        Why there is no interval.
    influence : callable or None
        Gives how far each unit of test rows moves the estimate, and so how two estimates covary.

    Examples
    --------
    >>> from bayes_pp import score
    >>> result = score([1] * 50, [1] * 37 + [0] * 13)
    >>> result.pcc
    0.740 [0.610, 0.846]
    >>> result.pcc.estimate
    0.74
    """

    estimate: float | None
    quantile: Quantile | None = None
    kind: Literal["hdi", "eti"] = "hdi"
    withheld: str | None = None
    influence: Callable[[], Floats] | None = field(default=None, compare=False)

    @cached_property
    def _ends(self) -> tuple[float, float] | tuple[None, None]:
        if self.quantile is None or self.estimate is None:
            return None, None
        below = _shortest_start(self.quantile) if self.kind == "hdi" else (1 - LEVEL) / 2
        lower, upper = self.quantile(np.array([below, min(below + LEVEL, 1)]))
        # A prior pulls the posterior off an estimate at the very end of its range.
        return min(float(lower), self.estimate), max(float(upper), self.estimate)

    @property
    def lower(self) -> float | None:
        """The lower end of the 95% interval, or None if it is withheld.

        Examples
        --------
        >>> from bayes_pp import score
        >>> result = score([1] * 50, [1] * 37 + [0] * 13)
        >>> round(result.pcc.lower, 3)
        0.61
        """
        return self._ends[0]

    @property
    def upper(self) -> float | None:
        """The upper end of the 95% interval, or None if it is withheld.

        Examples
        --------
        >>> from bayes_pp import score
        >>> result = score([1] * 50, [1] * 37 + [0] * 13)
        >>> round(result.pcc.upper, 3)
        0.846
        """
        return self._ends[1]

    @cached_property
    def draws(self) -> Floats:
        """Evenly spaced quantiles of the posterior, in order; NaN if it is withheld.

        Examples
        --------
        >>> from bayes_pp import score
        >>> result = score([1] * 50, [1] * 37 + [0] * 13)
        >>> result.pcc.draws.shape
        (4000,)
        """
        return np.full(DRAWS, np.nan) if self.quantile is None else self.quantile(_evenly(DRAWS))

    def to_dict(self) -> dict[str, Any]:
        """The value and the interval as strict JSON values, in which infinity is "inf".

        Returns
        -------
        dict

        Examples
        --------
        >>> from bayes_pp import score
        >>> result = score([1] * 50, [1] * 37 + [0] * 13)
        >>> list(result.pcc.to_dict())
        ['estimate', 'lower', 'upper']
        """
        values = {"estimate": self.estimate, "lower": self.lower, "upper": self.upper}
        return as_json(values | {"withheld": self.withheld} if self.withheld else values)

    def cells(self, sign: str = "") -> tuple[str, str]:
        """The value and the interval as text, with the digits that tell the ends apart.

        Parameters
        ----------
        sign : str
            "+" shows the sign of positive numbers too.

        Returns
        -------
        tuple of two str

        Examples
        --------
        >>> from bayes_pp import score
        >>> result = score([1] * 50, [1] * 37 + [0] * 13)
        >>> result.pcc.cells()
        ('0.740', '[0.610, 0.846]')
        """
        lower, upper = self._ends
        if lower is None or upper is None:
            return "-" if self.estimate is None else f"{self.estimate:{sign}z.3f}", "withheld"
        digits = int(np.clip(1 - np.floor(np.log10(max(upper - lower, 1e-9))), 3, 7))
        style = f"{sign}z.{digits}f"
        return f"{self.estimate:{style}}", f"[{lower:{style}}, {upper:{style}}]"

    def __str__(self) -> str:
        return "-" if self.estimate is None else " ".join(self.cells()).replace("withheld", "[-]")

    def __repr__(self) -> str:
        return f"{self} ({self.withheld})" if self.withheld else str(self)


def as_json(value: Any) -> Any:
    """Nested results as strict JSON values. Keys, infinity and unusual labels become text."""
    if isinstance(value, dict):
        return {str(key): as_json(each) for key, each in value.items()}
    if isinstance(value, list):
        return [as_json(each) for each in value]
    if isinstance(value, np.ndarray):
        return value.tolist()
    if hasattr(value, "to_dict"):
        return value.to_dict()
    return json_label(value)


def _shortest_start(quantile: Quantile) -> float:
    """The mass below the shortest interval, by zooming in on a grid that includes both edges."""
    low, high = 0.0, 1 - LEVEL
    for _ in range(5):
        starts = np.linspace(low, high, 17)
        lower, upper = quantile(np.minimum([starts, starts + LEVEL], 1))
        best = int(np.argmin(upper - lower))
        low, high = starts[max(best - 1, 0)], starts[min(best + 1, 16)]
    return float(starts[best])


def beta_rate(
    rate: float, n: float, influence: Callable[[], Floats] | None = None, prior: float = 1
) -> Estimate:
    """A share observed on `n` independent trials: Beta(prior + successes, prior + failures)."""
    rate = min(float(rate), 1.0)
    posterior = partial(special.betaincinv, prior + n * rate, prior + n * (1 - rate))
    return Estimate(rate, posterior, influence=influence)


def from_draws(draws: Floats) -> Quantile:
    """The quantile function of a sample."""
    return partial(by_normal_score, special.ndtri(_evenly(len(draws))), np.sort(draws))


def dirichlet_mean(values: Floats, counts: Floats) -> Quantile:
    """The posterior of a mean of `values` whose shares are Dirichlet(`counts`).

    This is Rubin's Bayesian bootstrap without simulation. The saddlepoint approximation (r*) of
    its distribution function needs no root finding if it is traced by tilting the shares.
    """
    values, counts = binned(values, counts)
    total = counts.sum()
    mean = counts @ values / total
    centred = values - mean
    means = []
    scores = []
    for reach in centred.min(), centred.max():
        position = centred / reach
        slightest = 0.05 / np.sqrt(counts @ position**2)
        slack = np.exp(-np.geomspace(slightest, 30, 48))[:, None]
        tilt = 1 / (1 - position + slack * position)
        tilt /= (tilt @ counts / total)[:, None]
        r = np.sqrt(2 * (tilt - 1 - np.log(tilt)) @ counts)
        u = np.sqrt((tilt - 1) ** 2 @ counts)
        means.append(tilt @ (counts * values) / total)
        scores.append(np.sign(reach) * (r + np.log(u / r) / r))
    return partial(by_normal_score, np.sort(scores, axis=None), np.sort(means, axis=None))


def binned(values: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """Very many values as the means and counts of narrow bins."""
    if len(values) <= MOST_VALUES:
        return values, counts
    bins = ((values - values.min()) / (np.ptp(values) or 1) * MOST_VALUES).astype(np.intp)
    totals = np.bincount(bins, counts)
    sums = np.bincount(bins, counts * values)
    return sums[totals > 0] / totals[totals > 0], totals[totals > 0]


def by_normal_score(scores: Floats, values: Floats, mass: Floats) -> Floats:
    return np.interp(special.ndtri(mass), scores, values)


def _evenly(size: int) -> Floats:
    return (np.arange(size) + 0.5) / size


def at_scores(quantile: Quantile, scores: Floats) -> Floats:
    """The quantiles at these normal scores, interpolated because inverting each one is slow."""
    nodes = np.linspace(-4, 4, 201)
    return np.interp(scores, nodes, quantile(special.ndtr(nodes)))


@cache
def normal_lattice() -> Floats:
    """(3, draw) evenly spread, uncorrelated normal scores.

    The points are mirrored in the second score, so that swapping two rules only changes a sign.
    """
    half = DRAWS // 2
    steps = np.outer([(np.sqrt(5) - 1) / 2, 1 / half, np.sqrt(2)], np.arange(half)) % 1
    scores = special.ndtri(_evenly(half))[steps.argsort().argsort()]
    scores[1] = special.ndtri(_evenly(half) / 2)
    return np.hstack([scores, scores * [[1], [-1], [1]]])


def _beta_quantiles(a: float, b: float, size: int) -> Floats:
    return at_scores(partial(special.betaincinv, a, b), special.ndtri(_evenly(size)))


def share_difference(first: float, second: float, rest: float) -> Quantile:
    """The posterior of the first share less the second, under Dirichlet(first, second, rest).

    Their sum and their ratio are independent Betas, which a lattice integrates over. The lattice
    is symmetric, so swapping the two only changes the sign.
    """
    half = DRAWS // 2
    order = np.argsort(np.arange(1, half + 1) * (np.sqrt(5) - 1) / 2 % 1)
    either = _beta_quantiles(first + second, rest, half)[order]
    lead = 2 * _beta_quantiles(first, second, DRAWS) - 1
    return from_draws(np.concatenate([either, either[::-1]]) * lead)
