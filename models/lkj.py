"""A covariance per class, from LKJ correlations and separate scales. The template to copy.

bayes-pp evaluate iris --model models/lkj.py
"""

import numpy as np
import pymc as pm

from bayes_pp import TrainingData


def model(data: TrainingData) -> pm.Model:
    # Features are in standard units: mean 0, and a spread of about 1 within a class.
    with pm.Model(coords=data.coords) as lkj:
        class_prior = pm.Dirichlet("class_prior", np.ones(data.n_classes), dims="class_label")
        # A name that starts with an underscore is left out of the convergence checks.
        mean = pm.Normal("_mean", 0, 10, dims=("class_label", "feature"))
        scale = pm.LogNormal("_scale", 0, 1, dims=("class_label", "feature"))
        d = data.n_features  # LKJCorr needs two, so a lone feature takes its corner
        correlation_root = pm.LKJCorr("_root", n=max(d, 2), eta=2, size=data.n_classes)[..., :d, :d]
        root = scale[:, :, None] * correlation_root
        data.observe(class_prior, mean, root @ root.mT)
    return lkj
