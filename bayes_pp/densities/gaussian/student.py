"""The predictive Student-t density of a class, and its plug-in Gaussian.

Throughout, `scale` is the scale matrix of the inverse-Wishart posterior, `distance` is
(x - mean)' scale^-1 (x - mean), `log_det` is log |scale|, and `size` counts the observed features.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import betainc, betaincinv, gammaln, log_ndtr, stdtr

from bayes_pp.core.types import Floats

_STEPS = 200  # in a table of tail probabilities


@dataclass(frozen=True)
class StudentT:
    """The parameters of the predictive density that no marginalisation changes.

    With c = mean_weight / (mean_weight + 1), the density is proportional to
    |scale|^(-1/2) (1 + c distance)^(-(df + size) / 2). Arrays broadcast to (member, class, row).
    """

    df: Floats  # degrees of freedom of the predictive Student-t
    mean_weight: Floats  # how many rows the posterior of the mean is worth
    divisor: Floats  # the plug-in covariance is scale / divisor

    @cached_property
    def discount(self) -> Floats:
        """The factor c, by which the uncertainty of the mean shortens a distance."""
        return self.mean_weight / (self.mean_weight + 1)

    def log_density(
        self, distance: Floats, log_det: Floats, size: Floats | int, plug_in: bool
    ) -> Floats:
        """Log density of `size` features. Overwrites `distance`."""
        if plug_in:
            distance *= -0.5 * self.divisor
            distance += 0.5 * (size * np.log(self.divisor / (2 * np.pi)) - log_det)
            return distance
        distance *= self.discount
        distance += 1  # log1p takes twice as long, for a gain under df * 1e-16
        return self.student_t(np.log(distance, out=distance), log_det, size)

    def student_t(
        self, log_growth: Floats, log_det: Floats, size: Floats | int, factors: Floats | int = 1
    ) -> Floats:
        """Log of a product of `factors` Student-t densities, each of `size` features.

        `log_growth`, the sum of their log(1 + discount * distance), is overwritten.
        """
        power = (self.df + size) / 2
        constant = gammaln(power) - gammaln(self.df / 2) + size / 2 * np.log(self.discount / np.pi)
        log_growth *= -power
        log_growth += factors * constant - log_det / 2
        return log_growth

    def tail(self, distance: Floats, size: Floats | int) -> Floats:
        """Predictive probability of a larger distance, which has an F distribution."""
        ratio = self.discount * np.maximum(distance, 0) * (size > 0)
        return betainc(self.df / 2, np.maximum(size, 1) / 2, 1 / (1 + ratio))

    def largest_tail(self, distance: Floats, size: int) -> Floats:
        """(member, row) `tail` of the class where it is largest.

        The incomplete beta function is slow, so a table of bounds first rules most classes out.
        """
        scale = self.discount * self.df
        step = (3 * np.sqrt(size) + 10) / _STEPS
        edges = np.append(np.arange(_STEPS + 1) * step, 1e100)
        table = self.tail(np.square(edges) / scale, size)
        table[..., -1] = 0
        radius = np.sqrt(np.maximum(distance, 0) * scale)
        at = np.fmin(radius / step, _STEPS).astype(np.intp)
        at += np.arange(0, table.size, len(edges)).reshape(scale.shape)
        rivals = table.take(at) >= table.take(at + 1).max(axis=1, keepdims=True)
        df = np.broadcast_to(self.df, at.shape)[rivals]
        mean_weight = np.broadcast_to(self.mean_weight, at.shape)[rivals]
        tails = np.zeros(at.shape)
        tails[rivals] = StudentT(df, mean_weight, self.divisor).tail(distance[rivals], size)
        return tails.max(axis=1)

    def reach(self, tail: float, size: Floats | int) -> Floats:
        """The distance whose tail probability is `tail`."""
        with np.errstate(divide="ignore"):
            return (1 / betaincinv(self.df / 2, np.maximum(size, 1) / 2, tail) - 1) / self.discount

    def given(
        self, distance: Floats | float, size: Floats | int, plug_in: bool
    ) -> tuple[Floats, Floats | None]:
        """The conditional Student-t of further features, given `size` at this distance.

        Returns the factor on the Schur complement of `scale`, and the degrees of freedom, which
        are None for the plug-in Gaussian.
        """
        if plug_in:
            return 1 / self.divisor, None
        return (1 / self.discount + distance) / (self.df + size), self.df + size

    def variance(self, distance: Floats, size: Floats | int, shared: bool = False) -> Floats:
        """The posterior variance of the Gaussian log density, once the row has joined the class.

        This is the delta method, with one term for the mean and one for the covariance. That of a
        `shared` covariance depends on two classes, so the caller adds it.
        """
        squared = distance * (self.df + size) / (1 + self.discount * distance)
        weight = self.mean_weight + 1
        of_mean = (squared + size / (2 * weight)) / weight
        if shared:
            return of_mean
        return of_mean + (squared * (squared - 2) + size) / (2 * (self.df + size))


def log_cdf(t: Floats, df: Floats | None) -> Floats:
    """The log distribution function of Student's t, or of the Gaussian if `df` is None."""
    if df is None:
        return log_ndtr(t)
    below = stdtr(df, t)
    # Past the range of floats, only the leading term of the logarithm matters.
    far = -df / 2 * np.log1p(t * t / df)
    return np.where(below > 1e-300, np.log(np.maximum(below, 1e-300)), np.minimum(far, -690))
