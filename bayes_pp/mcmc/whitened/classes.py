"""Normal-inverse-Wishart classes, in the form that NUTS samples fastest for these rows.

Rough statistics of the rows say about where the posterior is, and so which coordinates whiten it.
Whatever is conjugate given the other parameters is integrated out of predictions.
"""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from scipy.linalg.blas import dtrsm

from bayes_pp.core.blocks import row_blocks
from bayes_pp.core.types import Floats
from bayes_pp.densities.gaussian.conjugate import NormalWishart, Structure
from bayes_pp.mcmc.data import INTEGRATED, TrainingData
from bayes_pp.mcmc.density import Covariance, Tensor
from bayes_pp.mcmc.units import rough_statistics
from bayes_pp.mcmc.whitened.wishart import (
    diagonal_dof,
    inverse_wishart,
    log_normaliser,
    normal_mean,
)


@dataclass(frozen=True)
class InverseWishart:
    """Arrays are laid out as in NormalWishart. A learned `dof` and `scale` serve every class."""

    dof: Tensor
    scale: Tensor
    structure: Structure = "qda"

    @property
    def learned(self) -> bool:
        return not isinstance(self.scale, np.ndarray)


@dataclass(frozen=True)
class Normal:
    """Class means around `centre`, with covariance `cov / weight`; flat if `weight` is zero."""

    centre: Floats  # (class, feature)
    cov: InverseWishart
    weight: Floats  # (class,)


def in_standard_units(prior: NormalWishart, data: TrainingData) -> NormalWishart:
    units = data.scale**2 if prior.structure == "naive" else np.outer(data.scale, data.scale)
    return replace(prior, mean=(prior.mean - data.centre) / data.scale, scale=prior.scale / units)


def dirichlet(data: TrainingData, name: str, counts: Floats) -> Tensor:
    """Counts of zero give the improper limit."""
    if counts.all():
        return pm.Dirichlet(name, data.held(counts), dims="class_label")
    shares = pm.Dirichlet(name, np.ones(len(counts)), dims="class_label")
    pm.Potential("dirichlet_zero", -pt.log(shares).sum())
    return shares


def shared_covariance(data: TrainingData, prior: InverseWishart, outliers: bool) -> Tensor:
    """`shared_cov`, the matrix around which those of the classes are drawn."""
    rough = rough_statistics(data.standardised.take(data.typical if outliers else slice(None)))
    # A class tells the shared matrix no more than its own rows do, nor than the pooling allows.
    share = 5 * data.n_features / (5 * data.n_features + rough.counts)
    evidence = np.asarray(share @ rough.counts), np.tensordot(share, rough.scatter, 1)
    dof = data.held(prior.dof[0])
    scale = data.held(prior.scale[0])
    shared = inverse_wishart(data, "shared_cov", dof, scale, evidence).cov
    if data.condensed:
        own_units = data.held(np.outer(data.scale, data.scale)) * shared
        pm.Deterministic("shared_cov", own_units, dims=("feature", "feature_bis"))
    return shared


def observe_classes(
    data: TrainingData, class_prior: Tensor, mu: Normal, nu: Tensor | None = None
) -> None:
    """Add `mu` and `cov`, and the likelihood of Gaussian rows or, with `nu`, Student-t ones."""
    cov = mu.cov
    added = _added_by_rows(data, mu, outliers=nu is not None)
    conjugate = data.condensed and nu is None and data.complete
    if conjugate and cov.learned:
        return _observe_collapsed(data, class_prior, cov.dof, cov.scale, added)
    if cov.learned:
        spread = inverse_wishart(data, "cov", cov.dof, cov.scale, (added.dof, added.scale))
        size = data.n_features
        pooled = (added.scale.sum(axis=0) + np.eye(size)) / (added.dof.sum() + 1)
        dof = added.dof + size
        scale = added.scale + size * pooled
    else:
        spread = _fixed_covariances(data, cov, added, proper=bool(mu.weight.all()))
        dof = added.dof + cov.dof
        scale = added.scale + cov.scale
    guess = added.mean, (scale.T / (dof * added.mean_weight)).T
    data.observe(class_prior, normal_mean(data, mu.centre, mu.weight, spread, guess), spread, nu)
    if conjugate:
        widening = data.held(1 + 1 / added.mean_weight)[:, None, None]
        data.predict_with(data.held(added.mean), widening * spread.cov)
    return None


def _added_by_rows(data: TrainingData, mu: Normal, outliers: bool) -> NormalWishart:
    """The posterior of the means, with what the rows add to the covariances' dof and scale."""
    classes, size = mu.centre.shape
    scale = np.zeros((classes, size, size) if mu.cov.learned else mu.cov.scale.shape)
    nothing = np.zeros(len(scale))
    empty = NormalWishart(mu.cov.structure, np.zeros(classes), mu.centre, mu.weight, nothing, scale)
    rows = data.standardised.take(data.typical if outliers else slice(None))
    return empty.update(rough_statistics(rows))


def _fixed_covariances(
    data: TrainingData, prior: InverseWishart, added: NormalWishart, proper: bool
) -> Covariance:
    dof = np.array([prior.dof, added.dof])
    scale = np.array([prior.scale, added.scale])
    if prior.structure == "lda":
        dof = dof[:, 0]
        scale = scale[:, 0]
    elif prior.structure == "naive":
        dof = np.broadcast_to(dof[..., None], scale.shape)
        scale = scale[..., None, None]
    given = data.held(dof[0]), data.held(scale[0])
    return inverse_wishart(data, "cov", *given, (dof[1], scale[1]), proper=proper)


def _observe_collapsed(
    data: TrainingData, class_prior: Tensor, dof: Tensor, scale: Tensor, added: NormalWishart
) -> None:
    """Complete Gaussian rows under a learned prior: NUTS moves that prior's parameters alone.

    In each class, cov ~ InverseWishart(dof, scale), to which its rows add those of `added`. The
    means and covariances are integrated out of the likelihood, and drawn exactly afterwards.
    """
    size = data.n_features
    dof_after = dof + data.held(added.dof)
    scale_after = scale + data.held(added.scale)
    before = log_normaliser(dof, scale, size)
    after = log_normaliser(dof_after, scale_after, size)
    data.observe_labels(class_prior)
    pm.Potential("likelihood", (before - after).sum())
    tails = dof_after - size + 1
    widening = (data.held(1 + 1 / added.mean_weight) / tails)[:, None, None]
    data.predict_with(data.held(added.mean), widening * scale_after, tails)
    data.usage.draw_rest = partial(_means_and_covariances, added.mean_weight)


def _means_and_covariances(
    weight: Floats, variables: dict[str, Floats], rng: np.random.Generator
) -> dict[str, Floats]:
    """Draw `mu` and `cov` given each NUTS draw, by Bartlett's decomposition.

    The draw holds a Student-t predictive, which determines its normal-inverse-Wishart.
    """
    centre, shape, tails = (variables[INTEGRATED + name] for name in ("mu", "cov", "nu"))
    size = centre.shape[-1]
    mu = np.empty(centre.shape)
    cov = np.empty(shape.shape)
    for chain in range(len(mu)):
        for draws in row_blocks(mu.shape[1], cov[0, 0].size):
            at = chain, draws
            roots = np.linalg.cholesky(shape[at])
            roots *= np.sqrt(tails[at] / (1 + 1 / weight))[..., None, None]
            factors = np.tril(rng.standard_normal(roots.shape))
            squares = rng.chisquare(diagonal_dof(tails[at] + size - 1, size))
            np.einsum("...ii->...i", factors)[:] = np.sqrt(squares)
            for one in np.ndindex(roots.shape[:2]):
                roots[one] = dtrsm(1.0, factors[one].T, roots[one].T).T
            noise = rng.standard_normal(centre[at].shape) / np.sqrt(weight)[:, None]
            mu[at] = centre[at] + np.matvec(roots, noise)
            cov[at] = roots @ roots.mT
    return {"mu": mu, "cov": cov}
