"""Each class is two Gaussians, so it can be skewed, curved or in two places.

bayes-pp evaluate iris --model models/mixture.py
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayes_pp import ClassRows, TrainingData


def log_density(rows: ClassRows, share, mean, cov):
    parts = [pt.log(share[rows.y, j]) + rows.gaussian(mean[j], cov[j]) for j in range(2)]
    return pt.logsumexp(parts, axis=0)


def simulate(rows: ClassRows, rng, share, mean, cov):
    part = rng.binomial(1, share[rows.y, 1])
    return rows.draw_gaussian(rng, mean[part, rows.y], cov[part, rows.y])


def model(data: TrainingData) -> pm.Model:
    by_part = ("part", "class_label", "feature")
    with pm.Model(coords=data.coords | {"part": [0, 1]}) as mixture:
        class_prior = pm.Dirichlet("class_prior", np.ones(data.n_classes), dims="class_label")
        # The two parts can trade places, which changes no density. A leading underscore leaves
        # their parameters out of the convergence checks, which look at the rows' densities.
        share = pm.Dirichlet("_share", [8.0, 8.0], dims=("class_label", "part"))
        mean = pm.Normal("_mean", data.held(ends(data)), 2, dims=by_part)
        # The parts of a class have one shape and much the same size, so neither can collapse.
        scale = pm.LogNormal("_scale", -0.5, 0.7, dims=("class_label", "feature"))
        size = pm.LogNormal("_size", 0, 0.2, dims=("part", "class_label"))
        d = data.n_features  # LKJCorr needs two, so a lone feature takes its corner
        correlation_root = pm.LKJCorr("_root", n=max(d, 2), eta=2, size=data.n_classes)[..., :d, :d]
        root = size[..., None, None] * scale[..., None] * correlation_root
        parameters = {"share": share, "mean": mean, "cov": root @ root.mT}
        data.observe_density(class_prior, log_density, simulate, **parameters)
    return mixture


def ends(data: TrainingData) -> np.ndarray:
    """(part, class, feature): a standard deviation to each side, along a class's longest axis."""
    found = []
    for k in range(data.n_classes):
        own = np.nan_to_num(data.X[data.y == k])
        _, lengths, axes = np.linalg.svd(own - own.mean(axis=0), full_matrices=False)
        found.append(own.mean(axis=0) + np.outer([-1, 1], axes[0]) * lengths[0] / len(own) ** 0.5)
    return np.stack(found, axis=1)
