import numpy as np
import pytest

from bayes_pp import BayesianDiscriminant
from bayes_pp.core.observations import Rows
from bayes_pp.mcmc import ConvergenceWarning


@pytest.fixture(scope="session")
def as_rows():
    def make(X, y, weights=None):
        labels, features = map(str, range(y.max() + 1)), map(str, range(X.shape[1]))
        return Rows(X, y, weights, tuple(labels), tuple(features))

    return make


@pytest.fixture(scope="session")
def short_fit():
    """Too short to pass the convergence checks, which must say so."""

    def fit(model, X, y, sample_weight=None, **options):
        sampler = {"chains": 1, "tune": 150, "draws": 120}
        options = {"inference": "nuts", "sampler": sampler, "random_state": 0} | options
        with pytest.warns(ConvergenceWarning):
            return BayesianDiscriminant(model, **options).fit(X, y, sample_weight)

    return fit


@pytest.fixture(scope="session")
def heavy_tailed(gaussian_classes):
    """A default `student-t` fit to rows with gaps, in awkward units."""
    X, y = gaussian_classes(gaps=0.1)
    X = X * [1e-6, 1, 1e6] + [0, 1e4, 0]
    X[0] = np.nan
    return BayesianDiscriminant("student-t", random_state=0).fit(X, y), X, y
