"""A measured value with its posterior, and the families of posterior in use."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np
from scipy import special

from bayes_pp.core.types import Floats

LEVEL = 0.95
DRAWS = 4_000
GRID = (np.arange(DRAWS) + 0.5) / DRAWS

type Quantile = Callable[[Floats], Floats]


@dataclass(frozen=True, repr=False)
class Estimate:
    """An observed value and its 95% interval, or the reason why there is none."""

    estimate: float | None
    quantile: Quantile | None = None
    kind: Literal["hdi", "eti"] = "hdi"  # highest-density or equal-tailed
    withheld: str | None = None

    @cached_property
    def _ends(self) -> tuple[float, float] | tuple[None, None]:
        if self.quantile is None:
            return None, None
        below = _shortest_start(self.quantile) if self.kind == "hdi" else (1 - LEVEL) / 2
        lower, upper = self.quantile(np.array([below, min(below + LEVEL, 1)]))
        return float(lower), float(upper)

    @property
    def lower(self) -> float | None:
        return self._ends[0]

    @property
    def upper(self) -> float | None:
        return self._ends[1]

    @cached_property
    def draws(self) -> Floats:
        """Evenly spaced quantiles of the posterior, in order; NaN if it is withheld."""
        return np.full(DRAWS, np.nan) if self.quantile is None else self.quantile(GRID)

    def to_dict(self) -> dict[str, Any]:
        reason = {"withheld": self.withheld} if self.withheld else {}
        return {"estimate": self.estimate, "lower": self.lower, "upper": self.upper} | reason

    def cells(self, sign: str = "") -> tuple[str, str]:
        """The value and the interval as text, with the digits that tell the ends apart."""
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


def _shortest_start(quantile: Quantile) -> float:
    """The mass below the shortest interval, by zooming in on a grid that includes both edges."""
    low, high = 0.0, 1 - LEVEL
    for _ in range(5):
        starts = np.linspace(low, high, 17)
        lower, upper = quantile(np.minimum([starts, starts + LEVEL], 1))
        best = int(np.argmin(upper - lower))
        low, high = starts[max(best - 1, 0)], starts[min(best + 1, 16)]
    return float(starts[best])


def beta_rate(rate: float, n: float) -> Estimate:
    """A share observed on `n` independent trials: Beta(1 + successes, 1 + failures)."""
    rate = min(float(rate), 1.0)
    return Estimate(rate, partial(special.betaincinv, 1 + n * rate, 1 + n * (1 - rate)))


def from_draws(draws: Floats) -> Quantile:
    """The quantile function of a sample."""
    return partial(np.interp, xp=(np.arange(len(draws)) + 0.5) / len(draws), fp=np.sort(draws))


def dirichlet_mean(values: Floats, counts: Floats) -> Quantile:
    """The posterior of a mean of `values` whose shares are Dirichlet(`counts`).

    This is Rubin's Bayesian bootstrap without simulation: its first three moments are exact,
    and a shifted gamma distribution is matched to them.
    """
    total = counts.sum()
    mean = counts @ values / total
    centred = values - mean
    squares = counts * centred**2 / total
    sd = np.sqrt(squares.sum() / (total + 1))
    skew = 2 * (squares @ centred) / ((total + 1) * (total + 2) * sd**3)
    return partial(_shifted_gamma, mean, sd, skew, (values.min(), values.max()))


def _shifted_gamma(
    mean: float, sd: float, skew: float, limits: tuple[float, float], mass: Floats
) -> Floats:
    shape = 4 / max(skew**2, 1e-4)
    inverse, sign = (special.gammaincinv, 1) if skew >= 0 else (special.gammainccinv, -1)
    return np.clip(mean + sign * sd * (inverse(shape, mass) - shape) / np.sqrt(shape), *limits)


def share_difference(first: float, second: float, rest: float) -> Quantile:
    """The posterior of the first share less the second, under Dirichlet(first, second, rest).

    Their sum and their ratio are independent Betas, which a lattice integrates over. The lattice
    is symmetric, so swapping the two only changes the sign.
    """
    half = DRAWS // 2
    order = np.argsort(np.arange(1, half + 1) * (np.sqrt(5) - 1) / 2 % 1)
    either = special.betaincinv(first + second, rest, (np.arange(half) + 0.5) / half)[order]
    lead = 2 * special.betaincinv(first, second, GRID) - 1
    return from_draws(np.concatenate([either, either[::-1]]) * lead)
