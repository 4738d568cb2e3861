"""The PyMC models that a researcher would write without bayes_pp, on standardised features.

Run as a module, it is the hand-written counterpart of `bayes-pp evaluate DATA`.
"""

import sys

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.distributions.transforms import CholeskyCovTransform
from scipy.special import logsumexp
from scipy.stats import beta, multivariate_normal
from sklearn import datasets
from sklearn.model_selection import train_test_split


def sample(model, draws=1000):
    return pm.sample(draws, chains=4, nuts_sampler="nutpie", random_seed=0, quiet=True, model=model)


def lkj(X, y):
    size = X.shape[1]
    with pm.Model() as model:
        pm.Categorical("y", pm.Dirichlet("class_prior", np.ones(y.max() + 1)), observed=y)
        for k in np.unique(y):
            sd = pm.Exponential.dist(1.0, shape=size)
            chol, _, _ = pm.LKJCholeskyCov(f"chol{k}", n=size, eta=2, sd_dist=sd)
            pm.Deterministic(f"cov{k}", chol @ chol.T)
            mu = pm.Normal(f"mu{k}", 0, 3, shape=size)
            pm.MvNormal(f"x{k}", mu, chol=chol, observed=X[y == k])
    return model


def conjugate(X, y, prior):
    """`prior` is the NormalWishart that bayes_pp uses."""
    with pm.Model() as model:
        pm.Categorical("y", pm.Dirichlet("class_prior", prior.class_counts), observed=y)
        if prior.structure == "naive":
            variance = pm.InverseGamma("cov", prior.dof[:, None] / 2, prior.scale / 2)
            mu = pm.Normal("mu", prior.mean, pt.sqrt(variance / prior.mean_weight[:, None]))
            pm.Normal("x", mu[y], pt.sqrt(variance)[y], observed=X)
            return model
        precisions = [
            _precision(k, pt.as_tensor(dof), np.linalg.inv(scale), len(scale))
            for k, (dof, scale) in enumerate(zip(prior.dof, prior.scale, strict=True))
        ]
        for k in np.unique(y):
            tau = precisions[k % len(precisions)]
            mu = pm.MvNormal(f"mu{k}", prior.mean[k], tau=prior.mean_weight[k] * tau)
            pm.MvNormal(f"x{k}", mu, tau=tau, observed=X[y == k])
    return model


def hierarchical(X, y, heavy_tails):
    size = X.shape[1]
    with pm.Model() as model:
        pm.Categorical("y", pm.Dirichlet("class_prior", np.ones(y.max() + 1)), observed=y)
        shared = pm.Wishart("shared", pt.as_tensor(1.5 * size + 1), V=np.eye(size) * 2 / size)
        dof = size + 1 + pm.LogNormal("pooling", np.log(4 * size), 1.5)
        nu = pm.Gamma("nu", 2, 0.1) if heavy_tails else None
        for k in np.unique(y):
            tau = _precision(k, dof, shared / dof, size)
            mu = pm.MvNormal(f"mu{k}", np.zeros(size), tau=0.001 * tau)
            if heavy_tails:
                pm.MvStudentT(f"x{k}", nu, mu=mu, tau=tau, observed=X[y == k])
            else:
                pm.MvNormal(f"x{k}", mu, tau=tau, observed=X[y == k])
    return model


def mixture(X, y, ends):
    """The model of models/mixture.py."""
    size = X.shape[1]
    with pm.Model() as model:
        pm.Categorical("y", pm.Dirichlet("class_prior", np.ones(y.max() + 1)), observed=y)
        for k in np.unique(y):
            mean = pm.Normal(f"mean{k}", ends[:, k], 2)
            scale = pm.LogNormal(f"scale{k}", -0.5, 0.7, shape=size)
            scale = scale * pm.LogNormal(f"size{k}", 0, 0.2, shape=2)[:, None]
            root = scale[..., None] * pm.LKJCorr(f"root{k}", n=size, eta=2)
            parts = [pm.MvNormal.dist(mean[j], chol=root[j]) for j in range(2)]
            share = pm.Dirichlet(f"share{k}", [8.0, 8.0])
            pm.Mixture(f"x{k}", share, parts, observed=X[y == k])
            pm.Deterministic(f"mu{k}", share @ mean)
    return model


def counts(X, y):
    """The model of models/counts.py."""
    with pm.Model() as model:
        pm.Categorical("y", pm.Dirichlet("class_prior", np.ones(y.max() + 1)), observed=y)
        rate = pm.LogNormal("rate", np.log(X.mean(axis=0)), 1.5, shape=(y.max() + 1, X.shape[1]))
        shape = pm.LogNormal("shape", 1.5, 1.5, shape=X.shape[1])
        pm.NegativeBinomial("x", mu=rate[y], alpha=shape, observed=X)
    return model


def site_effect(X, y, site):
    """The model of models/site_effect.py."""
    size = X.shape[1]
    with pm.Model() as model:
        pm.Categorical("y", pm.Dirichlet("class_prior", np.ones(y.max() + 1)), observed=y)
        mean = pm.Normal("_mean", 0, 10, shape=(y.max() + 1, size))
        root = pm.LogNormal("scale", 0, 1, shape=size)[:, None] * pm.LKJCorr("root", n=size, eta=2)
        offset = pm.ZeroSumNormal("offset", shape=(size, site.max() + 1))
        effect = pm.Deterministic("effect", pm.Gamma("spread", 2, 3, shape=size) * offset.T)
        pm.MvNormal("x", mean[y] + effect[site], chol=root, observed=X)
    return model


def _precision(k, dof, scale, size):
    # The default transform fails where the scale is random, as it reads its size from there.
    transform = CholeskyCovTransform(size)
    precision = pm.Wishart(f"precision{k}", dof, V=scale, default_transform=transform)
    pm.Deterministic(f"cov{k}", pt.linalg.inv(precision))
    return precision


def halves(name):
    """Training and test halves of a data set, standardised by the first."""
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    train, test, y_train, y_test = train_test_split(X, y, test_size=0.5, stratify=y, random_state=0)
    mean, sd = train.mean(axis=0), train.std(axis=0)
    return (train - mean) / sd, y_train, (test - mean) / sd, y_test


def main(name):
    X, y, X_test, y_test = halves(name)
    draws = sample(lkj(X, y))["posterior"].isel(draw=slice(None, None, 20))
    scores = []
    for k in np.unique(y):
        parts = draws["class_prior"][..., k], draws[f"mu{k}"], draws[f"cov{k}"]
        flat = (part.to_numpy().reshape(-1, *part.shape[2:]) for part in parts)
        terms = [
            np.log(share) + multivariate_normal.logpdf(X_test, mu, cov)
            for share, mu, cov in zip(*flat, strict=True)
        ]
        scores.append(logsumexp(terms, axis=0))
    right = (np.argmax(scores, axis=0) == y_test).sum()
    print(right, "of", len(y_test), beta.interval(0.95, 1 + right, 1 + len(y_test) - right))


if __name__ == "__main__":
    main(sys.argv[1])
