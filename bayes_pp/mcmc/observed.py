"""The observed variables of the model that `to_pymc` returns: row by row, in the data's units."""

from dataclasses import replace
from itertools import count

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayes_pp.core.observations import Rows
from bayes_pp.core.types import Floats
from bayes_pp.densities.own import FeatureLayout
from bayes_pp.mcmc.censored import log_probability_of_ranges
from bayes_pp.mcmc.density import Covariance, Tensor, log_density
from bayes_pp.mcmc.own.code import UserCode
from bayes_pp.mcmc.own.rows import ClassRows

_DIMS = ("row", "feature")


def observe_labels(rows: Rows, class_prior: Tensor) -> None:
    """Observe `y`, with each row's log probability multiplied by its weight."""
    if rows.weights is None:
        pm.Categorical("y", class_prior, observed=rows.y, dims="row")
        return
    pm.CustomDist(
        "y",
        class_prior,
        dist=lambda p, size: pm.Categorical.dist(p, size=size),
        logp=lambda y, p: rows.frequencies * pm.logp(pm.Categorical.dist(p), y),
        signature="(k)->()",
        class_name="WeightedCategorical",
        observed=rows.y,
        dims="row",
    )


def observe_gaussians(
    rows: Rows, mu: Tensor, cov: Tensor, nu: Tensor | None, depths: Tensor | None, scale: Floats
) -> None:
    """Observe `x` as Gaussian or Student-t rows.

    `depths`, in units of `scale`, move the censored values from their limits. Without them, the
    censored values are integrated out.
    """
    size = len(rows.features)
    latent = rows.censored & (depths is not None)
    seen = ~np.isnan(rows.X) | latent
    family = pm.MvNormal if nu is None else pm.MvStudentT
    given = {"mu": mu[rows.y], "chol": pt.linalg.cholesky(cov)[rows.y]}
    if nu is not None:
        given["nu"] = nu[rows.y] if nu.ndim else nu
    if rows.weights is None and not rows.has_missing:
        family("x", **given, observed=rows.X, dims=_DIMS)
        return

    def draw(_: Tensor, *values_and_size: Tensor) -> Tensor:
        return family.dist(**dict(zip(given, values_and_size, strict=False)))

    def logp(x: Tensor, depth: Tensor, mu: Tensor, chol: Tensor, nu: Tensor = None) -> Tensor:
        spread = Covariance.of_cov(chol @ chol.mT, size).of_seen(seen.astype(float), size)
        residuals = ((x + depth * scale - mu) * seen)[:, None]
        density = log_density(residuals, spread, seen.sum(axis=1), nu)[:, 0]
        if depths is None and rows.censored.any():
            density += log_probability_of_ranges(rows, x, mu, chol @ chol.mT, spread)
        return rows.frequencies * density + abs(depth).sum(axis=-1) + latent @ np.log(scale)

    pm.CustomDist(
        "x",
        np.zeros(seen.shape) if depths is None else depths,
        *given.values(),
        dist=draw,
        logp=logp,
        signature="(d),(d),(d,d)" + ",()" * (nu is not None) + "->(d)",
        class_name=f"Weighted{family.__name__}",
        observed=_shown(rows),
        dims=_DIMS,
    )


def observe_own(
    table: Rows, layout: FeatureLayout, rows: ClassRows, code: UserCode, given: dict[str, Tensor]
) -> None:
    """Observe `x` under the user's `code`, whose arguments are the variables `given`."""

    def random(_: Floats, *values: Floats, rng: np.random.Generator, size: object) -> Floats:
        draw = dict(zip(given, values, strict=True))
        return code.simulated(layout, table.X, table.y, draw, rng)

    def logp(x: Tensor, depths: Tensor, *values: Tensor) -> Tensor:
        symbolic = replace(rows, values=x, depths=None if rows.depths is None else depths)
        parameters = dict(zip(given, values, strict=True))
        return table.frequencies * symbolic.scored(code.log_density, parameters)

    axes = (f"a{number}" for number in count())
    cores = [f"({','.join(next(axes) for _ in range(value.ndim))})" for value in given.values()]
    pm.CustomDist(
        "x",
        np.zeros(rows.cells.X.shape) if rows.depths is None else rows.depths,
        *given.values(),
        random=random,
        logp=logp,
        signature=f"(n,d),{','.join(cores)}->(n,d)",
        class_name=getattr(code.log_density, "__name__", "OwnDensity"),
        observed=_shown(table.select(layout.measured)),
        dims=_DIMS,
    )


def _shown(rows: Rows) -> Floats:
    """PyMC would turn each NaN into a parameter, so a missing value is an ignored zero."""
    if rows.has_missing:
        pm.Data("x_is_observed", ~np.isnan(rows.X), dims=_DIMS)
    return np.nan_to_num(rows.at_limits)
