"""Complete Gaussian rows under a learned prior: NUTS moves that prior's parameters alone.

The class means and covariances are integrated out of the likelihood, and drawn exactly afterwards.
"""

from functools import partial

import numpy as np
import pymc as pm
from scipy.linalg.blas import dtrsm

from bayes_pp.core.blocks import row_blocks
from bayes_pp.core.types import Floats
from bayes_pp.densities.gaussian.conjugate import NormalWishart
from bayes_pp.mcmc.data import INTEGRATED, TrainingData
from bayes_pp.mcmc.density import Tensor
from bayes_pp.mcmc.whitened.transforms import diagonal_dof
from bayes_pp.mcmc.whitened.wishart import log_normaliser


def observe_collapsed(
    data: TrainingData, class_prior: Tensor, dof: Tensor, scale: Tensor, added: NormalWishart
) -> None:
    """cov ~ InverseWishart(dof, scale) in each class, to which its rows add those of `added`."""
    size = data.n_features
    dof_after, scale_after = dof + data.held(added.dof), scale + data.held(added.scale)
    before, after = log_normaliser(dof, scale, size), log_normaliser(dof_after, scale_after, size)
    data.observe_labels(class_prior)
    pm.Potential("likelihood", (before - after).sum())
    tails = dof_after - size + 1
    widening = (data.held(1 + 1 / added.mean_weight) / tails)[:, None, None]
    data.predict_with(data.held(added.mean), widening * scale_after, tails)
    data.notes.draw_rest = partial(_means_and_covariances, added.mean_weight)


def _means_and_covariances(
    weight: Floats, variables: dict[str, Floats], rng: np.random.Generator
) -> dict[str, Floats]:
    """Given each draw, from the normal-inverse-Wishart whose predictive that draw holds."""
    centre, shape, tails = (variables[INTEGRATED + name] for name in ("mu", "cov", "nu"))
    size = centre.shape[-1]
    mu, cov = np.empty(centre.shape), np.empty(shape.shape)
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
            mu[at], cov[at] = centre[at] + np.matvec(roots, noise), roots @ roots.mT
    return {"mu": mu, "cov": cov}
