"""The model of own.nc, which needs it to load."""

import numpy as np
import pymc as pm


def log_density(rows, mean, width):
    return rows.gaussian(mean, width[:, None, None] ** 2 * np.eye(1))


def simulate(rows, rng, mean, width):
    return rows.draw_gaussian(rng, mean[rows.y], width[rows.y, None, None] ** 2)


def model(data):
    with pm.Model(coords=data.coords) as own:
        class_prior = pm.Dirichlet("class_prior", np.ones(data.n_classes), dims="class_label")
        mean = pm.Normal("mean", 0, 10, dims=("class_label", "feature"))
        width = pm.LogNormal("width", 0, 1, dims="class_label")
        data.observe_density(class_prior, log_density, simulate, mean=mean, width=width)
    return own
