"""Counts, such as cells, reads or events: negative binomial, and independent within a class.

bayes-pp evaluate counts.csv --model models/counts.py
"""

import numpy as np
import pymc as pm

from bayes_pp import ClassRows, TrainingData


def log_density(rows: ClassRows, rate, shape):
    return rows.independent(pm.NegativeBinomial.dist(mu=rate[rows.y], alpha=shape))


def simulate(rows: ClassRows, rng, rate, shape):
    return rng.negative_binomial(shape, shape / (shape + rate[rows.y]))


def model(data: TrainingData) -> pm.Model:
    with pm.Model(coords=data.coords) as counts:
        class_prior = pm.Dirichlet("class_prior", np.ones(data.n_classes), dims="class_label")
        # Counts have no standard units. `data.centre` is each feature's mean count.
        usual = data.held(np.log(data.centre.clip(0.1)))
        rate = pm.LogNormal("rate", usual, 1.5, dims=("class_label", "feature"))
        # The variance is rate + rate**2 / shape, so a large shape is a Poisson.
        shape = pm.LogNormal("shape", 1.5, 1.5, dims="feature")
        data.observe_density(class_prior, log_density, simulate, rate=rate, shape=shape)
    return counts
