"""One covariance for all classes: a few common factors, plus each feature's own noise.

It has (FACTORS + 1) parameters a feature, where a full covariance has one for every pair.

    bayes-pp evaluate wine --model models/factor.py
"""

import numpy as np
import pymc as pm

from bayes_pp import TrainingData

FACTORS = 3


def model(data: TrainingData) -> pm.Model:
    with pm.Model(coords=data.coords | {"factor": range(FACTORS)}) as factor:
        class_prior = pm.Dirichlet("class_prior", np.ones(data.n_classes), dims="class_label")
        # With many features most differences between classes are small, so their size is learned.
        separation = pm.HalfNormal("separation", 2)
        mean = pm.Normal("_mean", 0, separation, dims=("class_label", "feature"))
        # Rotating the loadings changes nothing, so only the covariance is checked for convergence.
        loadings = pm.Normal("_loadings", 0, FACTORS**-0.5, dims=("feature", "factor"))
        noise = pm.InverseGamma("_noise", 2, 0.5, dims="feature")
        data.observe(class_prior, mean, loadings @ loadings.T + noise * np.eye(data.n_features))
    return factor
