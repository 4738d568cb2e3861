"""A category, such as a site or a batch, shifts the means of all classes alike.

The shifts are partially pooled: a site with few rows is shifted little. The site is the table's
first category.

    bayes-pp evaluate trial.csv --model models/site_effect.py
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayes_pp import ClassRows, InputError, TrainingData


def log_density(rows: ClassRows, mean, cov, effect, spread):
    site = next(iter(rows.categories.values()))
    known = rows.gaussian(mean, cov, shift=effect[site])
    if (site >= 0).all():
        return known
    # A missing or new site has an effect of its own, which is integrated out.
    return pt.where(site >= 0, known, rows.gaussian(mean, cov + pt.diag(spread**2)))


def simulate(rows: ClassRows, rng, mean, cov, effect, spread):
    site = next(iter(rows.categories.values()))
    new = rng.normal(0, spread, (len(rows), len(spread)))
    shift = np.where(site[:, None] >= 0, effect[site], new)
    return rows.draw_gaussian(rng, mean[rows.y] + shift, cov)


def model(data: TrainingData) -> pm.Model:
    if not data.levels:
        raise InputError("This model needs a category, such as a site, among the features.")
    with pm.Model(coords=data.coords | {"site": next(iter(data.levels.values()))}) as sites:
        class_prior = pm.Dirichlet("class_prior", np.ones(data.n_classes), dims="class_label")
        mean = pm.Normal("_mean", 0, 10, dims=("class_label", "feature"))
        scale = pm.LogNormal("_scale", 0, 1, dims="feature")
        d = data.n_features  # LKJCorr needs two, so a lone feature takes its corner
        root = scale[:, None] * pm.LKJCorr("_root", n=max(d, 2), eta=2)[..., :d, :d]
        spread = pm.Gamma("spread", 2, 3, dims="feature")
        offset = pm.ZeroSumNormal("_offset", dims=("feature", "site"))
        effect = pm.Deterministic("effect", spread * offset.T, dims=("site", "feature"))
        parameters = {"mean": mean, "cov": root @ root.T, "effect": effect, "spread": spread}
        data.observe_density(class_prior, log_density, simulate, **parameters)
    return sites
