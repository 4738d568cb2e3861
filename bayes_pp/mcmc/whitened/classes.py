"""Normal-inverse-Wishart classes, in the form that NUTS samples fastest for these rows.

Rough statistics of the rows say about where the posterior is, and so which coordinates whiten it.
Whatever is conjugate given the other parameters is integrated out of predictions.
"""

from dataclasses import dataclass, replace

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayes_pp.core.types import Floats
from bayes_pp.densities.gaussian.conjugate import NormalWishart, Structure
from bayes_pp.mcmc.data import TrainingData
from bayes_pp.mcmc.density import Spread, Tensor
from bayes_pp.mcmc.units import rough_statistics
from bayes_pp.mcmc.whitened.collapsed import observe_collapsed
from bayes_pp.mcmc.whitened.wishart import inverse_wishart, normal_mean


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
    dof, scale = data.held(prior.dof[0]), data.held(prior.scale[0])
    shared = inverse_wishart(data, "shared_cov", dof, scale, evidence).cov
    if data.condensed:
        own_units = data.held(np.outer(data.scale, data.scale)) * shared
        pm.Deterministic("shared_cov", own_units, dims=("feature", "feature_bis"))
    return shared


def observe_classes(
    data: TrainingData, class_prior: Tensor, mu: Normal, nu: Tensor | None = None
) -> None:
    """Add `mu` and `cov`, and the likelihood of Gaussian rows or, with `nu`, Student-t ones."""
    cov, added = mu.cov, _added_by_rows(data, mu, outliers=nu is not None)
    conjugate = data.condensed and nu is None and data.complete
    if conjugate and cov.learned:
        return observe_collapsed(data, class_prior, cov.dof, cov.scale, added)
    if cov.learned:
        spread = inverse_wishart(data, "cov", cov.dof, cov.scale, (added.dof, added.scale))
        size = data.n_features
        pooled = (added.scale.sum(axis=0) + np.eye(size)) / (added.dof.sum() + 1)
        dof, scale = added.dof + size, added.scale + size * pooled
    else:
        spread = _fixed_covariances(data, cov, added, proper=bool(mu.weight.all()))
        dof, scale = added.dof + cov.dof, added.scale + cov.scale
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
) -> Spread:
    dof, scale = np.array([prior.dof, added.dof]), np.array([prior.scale, added.scale])
    if prior.structure == "lda":
        dof, scale = dof[:, 0], scale[:, 0]
    elif prior.structure == "naive":
        dof, scale = np.broadcast_to(dof[..., None], scale.shape), scale[..., None, None]
    given = data.held(dof[0]), data.held(scale[0])
    return inverse_wishart(data, "cov", *given, (dof[1], scale[1]), proper=proper)
