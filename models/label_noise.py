"""Some training labels are wrong. `suspect` is each row's probability of being one of them.

draws = BayesianDiscriminant("models/label_noise.py").fit(X, y).sample_posterior()
draws["posterior"]["suspect"].mean(("chain", "draw"))
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayes_pp import TrainingData


def model(data: TrainingData) -> pm.Model:
    classes, same = data.n_classes, np.eye(data.n_classes)
    # NUTS starts at the prior's centre. Putting it where the labels point keeps
    # the classes from trading places.
    start = [np.nan_to_num(data.X[data.y == k]).mean(axis=0) for k in range(classes)]
    with pm.Model(coords=data.coords) as label_noise:
        class_prior = pm.Dirichlet("class_prior", np.ones(classes), dims="class_label")
        mean = pm.Normal("_mean", data.held(start), 10, dims=("class_label", "feature"))
        # One covariance for all: with its own, a class could stretch to cover its wrong rows.
        scale = pm.LogNormal("_scale", 0, 1, dims="feature")
        d = data.n_features  # LKJCorr needs two, so a lone feature takes its corner
        root = scale[:, None] * pm.LKJCorr("_root", n=max(d, 2), eta=2)[..., :d, :d]
        cov = root @ root.T
        data.declare(class_prior, mean, cov)

        error_rate = pm.Beta("error_rate", 1, 9)
        recorded_as = pm.Deterministic(
            "recorded_as", (1 - error_rate) * same + error_rate * (1 - same) / (classes - 1)
        )
        # (row, true class): the row's features and its recorded label, had it been of that class.
        label = pm.Data("label_of_row", same[data.y])
        joint = data.log_density(mean, cov) + pt.log(class_prior * (label @ recorded_as.T))
        each_row = pt.logsumexp(joint, axis=1)
        pm.Potential("likelihood", (pm.Data("weight", data.weights) * each_row).sum())
        right = pt.exp((label * joint).sum(axis=1) - each_row)
        pm.Deterministic("suspect", 1 - right, dims="row")
    return label_noise
