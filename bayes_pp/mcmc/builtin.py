"""The built-in PyMC models. Each is a function of TrainingData, like a user's own."""

from dataclasses import replace

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayes_pp.core.types import Floats
from bayes_pp.exact.conjugate import NormalWishart
from bayes_pp.exact.shrinkage import MEAN_WEIGHT
from bayes_pp.mcmc.data import TrainingData
from bayes_pp.mcmc.density import Spread, Tensor, log_diagonal
from bayes_pp.mcmc.likelihood import has_gaps
from bayes_pp.mcmc.units import rough_statistics
from bayes_pp.mcmc.wishart import inverse_wishart, normal_mean


def conjugate(data: TrainingData, prior: NormalWishart) -> pm.Model:
    """`qda`, `lda` or `naive`, under the prior that the exact engine uses."""
    units = data.scale**2 if prior.structure == "naive" else np.outer(data.scale, data.scale)
    prior = replace(prior, mean=(prior.mean - data.centre) / data.scale, scale=prior.scale / units)
    rough = prior.update(rough_statistics(data.standardised))
    with pm.Model(coords=data.coords, check_bounds=False) as model:
        if prior.proper:
            class_prior = pm.Dirichlet(
                "class_prior", data.held(prior.class_counts), dims="class_label"
            )
        else:
            class_prior = pm.Dirichlet("class_prior", np.ones(data.n_classes), dims="class_label")
            pm.Potential("dirichlet_zero", -pt.log(class_prior).sum())
        spread = _covariances(data, prior, rough)
        data.observe(class_prior, _class_means(data, prior, rough, spread), spread)
        if not has_gaps(data.rows):
            widening = data.held(1 + 1 / rough.mean_weight)[:, None, None]
            data.predict_with(data.held(rough.mean), widening * spread.cov)
    return model


def hierarchical(data: TrainingData, heavy_tails: bool = False) -> pm.Model:
    """Class covariances drawn around a shared one, which is worth `pooling` rows to each."""
    classes, size = data.n_classes, data.n_features
    zeros = np.zeros((classes, size, size))
    prior = NormalWishart(
        "qda", np.ones(classes), zeros[:, 0], np.full(classes, MEAN_WEIGHT), zeros[:, 0, 0], zeros
    )
    rows = data.standardised.take(data.typical) if heavy_tails else data.standardised
    rough = prior.update(rough_statistics(rows))
    # A class tells the shared matrix no more than its own rows do, nor than the pooling allows.
    share = 5 * size / (5 * size + rough.dof)
    pooled = np.asarray(share @ rough.dof), np.tensordot(share, rough.scale, 1)

    with pm.Model(coords=data.coords, check_bounds=False) as model:
        class_prior = pm.Dirichlet("class_prior", prior.class_counts, dims="class_label")
        shared = inverse_wishart(
            data, "shared_cov", 1.5 * size + 1, np.eye(size) * size / 2, pooled
        )
        if data.condensed:
            own_units = data.held(np.outer(data.scale, data.scale)) * shared.cov
            pm.Deterministic("shared_cov", own_units, dims=("feature", "feature_bis"))
        dof = size + 1 + pm.LogNormal("pooling", np.log(4.0 * size), 1.5)
        log_det = size * pt.log(dof) - 2 * log_diagonal(shared.root).sum()
        evidence = rough.dof, rough.scale
        spread = inverse_wishart(data, "cov", dof, dof * shared.cov, evidence, log_det=log_det)
        typical = replace(rough, dof=rough.dof + size, scale=rough.scale + size * _ratio(*pooled))
        nu = pm.Gamma("nu", 2.0, 0.1) if heavy_tails else None
        data.observe(class_prior, _class_means(data, prior, typical, spread), spread, nu)
        if not heavy_tails and not has_gaps(data.rows):
            tails = dof + data.held(rough.dof) - size + 1
            widening = (data.held(1 + 1 / rough.mean_weight) / tails)[:, None, None]
            scale = widening * (dof * shared.cov + data.held(rough.scale))
            data.predict_with(data.held(rough.mean), scale, tails)
    return model


def student_t(data: TrainingData) -> pm.Model:
    """`hierarchical` with Student-t classes, whose degrees of freedom `nu` are learned."""
    return hierarchical(data, heavy_tails=True)


def _ratio(count: Floats, scatter: Floats) -> Floats:
    """A covariance from a scatter in standard units, positive definite however few the rows."""
    return (scatter + np.eye(len(scatter))) / (count + 1)


def _class_means(
    data: TrainingData, prior: NormalWishart, rough: NormalWishart, spread: Spread
) -> Tensor:
    scale = rough.scale
    if prior.structure == "naive":
        scale = scale[:, None] * np.eye(scale.shape[1])
    guess = rough.mean, scale / (rough.dof * rough.mean_weight)[:, None, None]
    return normal_mean(data, prior.mean, prior.mean_weight, spread, guess)


def _covariances(data: TrainingData, prior: NormalWishart, rough: NormalWishart) -> Spread:
    dof, scale = np.array([prior.dof, rough.dof]), np.array([prior.scale, rough.scale])
    if prior.structure == "lda":
        dof, scale = dof[:, 0], scale[:, 0]
    elif prior.structure == "naive":
        dof, scale = np.broadcast_to(dof[..., None], scale.shape), scale[..., None, None]
    given, evidence = (
        (data.held(dof[0]), data.held(scale[0])),
        (dof[1] - dof[0], scale[1] - scale[0]),
    )
    return inverse_wishart(data, "cov", *given, evidence, proper=prior.proper)
