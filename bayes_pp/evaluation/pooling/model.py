"""The hierarchical model of several sources: in PyMC, and its posterior by quadrature.

On the scale of the link, source i has the true value theta[i] ~ Normal(mu, tau).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy import special

from bayes_pp.core.types import Floats
from bayes_pp.evaluation.metrics.estimates import DRAWS, Estimate, normal_lattice
from bayes_pp.evaluation.metrics.metric import Bounds, Link
from bayes_pp.evaluation.pooling.grids import invert, zoom
from bayes_pp.evaluation.pooling.likelihoods import BinomialLikelihood, NormalLikelihood

if TYPE_CHECKING:
    import pymc as pm

INVERSES: dict[str, Any] = {"logit": special.expit, "log": np.exp, "identity": np.positive}
# The half-Student-t prior of tau, chosen on pilot seeds of the coverage study. Logits and logs
# have no unit. Anything else is measured in its typical standard error, with a heavy tail.
UNITLESS_PRIOR = 4, 1.0  # degrees of freedom, scale
STANDARD_ERROR_PRIOR = 1, 2.0
LOGIT_SCALE = 2  # of the logistic prior of mu, which has the tails of Jeffreys' prior of a share
FAR = 1_000  # times the largest plausible tau


@dataclass(frozen=True)
class RandomEffects:
    likelihood: NormalLikelihood | BinomialLikelihood
    link: Link
    bounds: Bounds  # of the metric; a true value beyond one is taken to lie on it

    @classmethod
    def of(cls, estimates: Sequence[Estimate], link: Link, bounds: Bounds) -> Self:
        read: Any = {
            "logit": BinomialLikelihood.of,
            "log": NormalLikelihood.of_logs,
            "identity": NormalLikelihood.of,
        }[link]
        return cls(read(estimates), link, bounds)

    @property
    def tau_prior(self) -> tuple[float, float]:
        """Degrees of freedom and scale."""
        if self.link != "identity":
            return UNITLESS_PRIOR
        nu, multiple = STANDARD_ERROR_PRIOR
        return nu, multiple * float(np.median(self.likelihood.errors))

    def to_pymc(self, sources: Sequence[str]) -> "pm.Model":
        import pymc as pm

        data = self.likelihood
        unlinked = {"logit": pm.math.sigmoid, "log": pm.math.exp}.get(self.link, lambda x: x)

        def inverse(theta: Any) -> Any:
            return pm.math.clip(unlinked(theta), *self.bounds)

        nu, scale = self.tau_prior
        with pm.Model(coords={"source": sources}) as model:
            mu = pm.Logistic("mu", 0, LOGIT_SCALE) if self.link == "logit" else pm.Flat("mu")
            tau = pm.HalfStudentT("tau", nu=nu, sigma=scale)
            theta = mu + tau * pm.Normal("offset", dims="source")
            if isinstance(data, BinomialLikelihood):
                hits = {"observed": data.hits, "dims": "source"}
                pm.CustomDist("hits", theta, data.trials, logp=_binomial_logp, **hits)
            else:
                pm.Normal("estimate", theta, data.errors, observed=data.values, dims="source")
            pm.Deterministic("mean", inverse(mu))
            pm.Deterministic("spread", (inverse(mu + tau) - inverse(mu - tau)) / 2)
            pm.Deterministic("new", inverse(mu + tau * pm.Normal("new_offset")))
            pm.Deterministic("each", inverse(theta), dims="source")
        return model

    @cached_property
    def population(self) -> dict[str, Floats]:
        """(draw,) values of the PyMC model's scalars, from a lattice in place of random numbers."""
        half = normal_lattice()[:, : DRAWS // 2]
        # Mirrored, so that swapping two rules only changes a sign.
        tau_scores, mu_scores, new_scores = np.hstack([half, half * [[1], [-1], [-1]]])
        data = self.likelihood
        # The grid is even in asinh(tau / unit): linear near 0, and logarithmic far from it.
        unit = min(data.errors.min(), self.tau_prior[1]) / 2
        largest = 20 if self.link != "identity" else FAR * (np.ptp(data.values) + data.errors.max())
        end = np.arcsinh(np.array([largest / unit]))
        (grid,), heights = zoom(partial(self._log_density_of_tau, unit), np.zeros(1), end, 40)
        shape = DRAWS, len(grid)
        places = invert(np.broadcast_to(grid, shape), np.broadcast_to(heights, shape), tau_scores)
        tau = unit * np.sinh(places)
        cells = np.abs(places[:, None] - grid).argmin(axis=1)
        mu_grid, mu_heights = self._mu_given(unit * np.sinh(grid))
        mu = invert(mu_grid[cells], mu_heights[cells], mu_scores)
        inverse = self._inverse
        return {
            "mu": mu,
            "tau": tau,
            "mean": inverse(mu),
            "spread": (inverse(mu + tau) - inverse(mu - tau)) / 2,
            "new": inverse(mu + tau * new_scores),
        }

    @cached_property
    def each(self) -> Floats:
        """(draw, source) true values, jointly with `population`."""
        rng = np.random.default_rng(0)
        mu = self.population["mu"]
        tau = self.population["tau"]
        thetas = [
            self.likelihood.true_value(source, mu, tau, rng.permutation(normal_lattice()[1]))
            for source in range(len(self.likelihood.values))
        ]
        return self._inverse(np.column_stack(thetas))

    def _inverse(self, theta: Floats) -> Floats:
        return INVERSES[self.link](theta).clip(*self.bounds)

    def _mu_given(self, tau: Floats) -> tuple[Floats, Floats]:
        """(tau, cell) grids of mu, and the log of its prior times the likelihood."""
        data = self.likelihood

        def log_density(mu: Floats) -> Floats:
            prior = -2 * np.log(np.cosh(mu / LOGIT_SCALE / 2)) if self.link == "logit" else 0
            return prior + data.log_marginal(mu[..., None], tau[:, None, None]).sum(axis=-1)

        # Where no source has an error, only the prior's long tail bounds mu.
        tail = 4 * LOGIT_SCALE if self.link == "logit" else 0
        reach = 6 * np.hypot(tau, data.errors.max()) + tail
        return zoom(log_density, data.values.min() - reach, data.values.max() + reach, size=32)

    def _log_density_of_tau(self, unit: float, places: Floats) -> Floats:
        tau = unit * np.sinh(places[0])
        grid, heights = self._mu_given(tau)
        evidence = special.logsumexp(heights, axis=1) + np.log(grid[:, 1] - grid[:, 0])
        nu, scale = self.tau_prior
        prior = -(nu + 1) / 2 * np.log1p((tau / scale) ** 2 / nu)
        return evidence + prior + np.log(np.cosh(places))


def _binomial_logp(hits: Any, logit: Any, trials: Any) -> Any:
    """Up to a constant. PyMC's own Binomial would round the effective counts."""
    import pymc as pm

    return hits * logit - trials * pm.math.log1pexp(logit)
