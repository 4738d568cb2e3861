"""The likelihood of labelled rows, in a form to read and in a form to sample fast."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayes_pp.core.observations import Rows
from bayes_pp.mcmc.density import Spread, Tensor, held, log_density
from bayes_pp.mcmc.packing import Packed, pack


def has_gaps(rows: Rows) -> bool:
    """Whether some row is partly missing; one with nothing observed says nothing of a density."""
    missing = np.isnan(rows.X)
    return bool((missing.any(axis=1) != missing.all(axis=1)).any())


def total_log_likelihood(
    rows: Rows, class_prior: Tensor, mean: Tensor, spread: Spread, nu: Tensor | None
) -> Tensor:
    """One number. Gaussian classes cost the same for any number of rows."""
    classes, size = len(rows.labels), len(rows.features)
    counts = np.bincount(rows.y, rows.frequencies, classes)
    packed = pack(rows.take(~np.isnan(rows.X).all(axis=1)), condense=nu is None)
    membership = held(packed.membership)

    def by_block(matrices: Tensor) -> Tensor:
        # A product with one-hot rows has a far cheaper gradient than indexing has.
        if matrices.ndim == 2:
            return matrices
        height = matrices.type.shape[1] or size
        return (membership @ matrices.reshape((classes, -1))).reshape((-1, height, size))

    if nu is not None and nu.ndim:
        nu = membership @ nu
    by_class = spread.map(by_block)
    densities = _block_densities(packed, membership @ mean, by_class, nu, has_gaps(rows))
    return (held(packed.weights) * densities).sum() + (held(counts) * pt.log(class_prior)).sum()


def class_log_densities(rows: Rows, mean: Tensor, spread: Spread, nu: Tensor | None) -> Tensor:
    """(row, class): every row under every class."""
    packed = pack(Rows(rows.X, np.zeros_like(rows.y), None, rows.labels, rows.features))
    by_class = spread.map(lambda matrices: matrices[..., None, :, :])
    nu = None if nu is None else nu[..., None]
    densities = _block_densities(packed, mean[:, None], by_class, nu, np.isnan(rows.X).any())
    return densities.reshape((len(rows.labels), -1)).T[held(packed.slots)]


def _block_densities(
    packed: Packed, mean: Tensor, spread: Spread, nu: Tensor | None, gaps: bool | np.bool_
) -> Tensor:
    seen = held(packed.seen)
    residuals = held(packed.points) - mean[..., None, :]
    if gaps:
        residuals *= seen[:, None]
        spread = spread.of_seen(seen, packed.seen.shape[1])
    return log_density(residuals, spread, seen.sum(axis=1), nu)


def observe_rows(
    rows: Rows, class_prior: Tensor, mu: Tensor, cov: Tensor, nu: Tensor | None
) -> None:
    """Add the observed variables `y` and `x`, in the data's units, to the current model."""
    size, seen = len(rows.features), ~np.isnan(rows.X)
    tails = [] if nu is None else [nu[rows.y] if nu.ndim else nu]
    parameters = [mu[rows.y], pt.linalg.cholesky(cov)[rows.y], *tails]
    family = pm.MvNormal if nu is None else pm.MvStudentT
    dims = ("row", "feature")
    if rows.weights is None and seen.all():
        pm.Categorical("y", class_prior, observed=rows.y, dims="row")
        named = dict(zip(("mu", "chol", "nu"), parameters, strict=False))
        family("x", **named, observed=rows.X, dims=dims)
        return

    def features(mu: Tensor, chol: Tensor, *tails_and_size: Tensor) -> Tensor:
        return family.dist(*tails_and_size[:-1], mu=mu, chol=chol)

    def features_logp(x: Tensor, mu: Tensor, chol: Tensor, nu: Tensor | None = None) -> Tensor:
        spread = Spread.of_cov(chol @ chol.mT, size).of_seen(seen.astype(float), size)
        residuals = ((x - mu) * seen)[:, None]
        return rows.frequencies * log_density(residuals, spread, seen.sum(axis=1), nu)[:, 0]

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
    # PyMC would turn each NaN into a parameter, so a gap holds a zero that the density ignores.
    pm.Data("x_is_observed", seen, dims=dims)
    pm.CustomDist(
        "x",
        *parameters,
        dist=features,
        logp=features_logp,
        signature="(d),(d,d)" + ",()" * len(tails) + "->(d)",
        class_name=f"Weighted{family.__name__}",
        observed=np.nan_to_num(rows.X),
        dims=dims,
    )
