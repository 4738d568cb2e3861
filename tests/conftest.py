import numpy as np
import pytest
from hypothesis import settings
from sklearn.datasets import load_iris

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def iris():
    return load_iris(return_X_y=True)


@pytest.fixture(scope="session")
def gaussian_classes():
    """Make overlapping classes of the given sizes, each with its own covariance."""

    def make(sizes=(8, 12, 30), features=3, seed=0, gaps=0.0):
        rng = np.random.default_rng(seed)
        y = np.repeat(np.arange(len(sizes)), sizes)
        shapes = np.eye(features) + rng.normal(size=(len(sizes), features, features)) / features
        noise = np.einsum("nij,nj->ni", shapes[y], rng.normal(size=(len(y), features)))
        X = noise + rng.normal(size=(len(sizes), features))[y] * 1.5 / np.sqrt(features)
        X[rng.random(X.shape) < gaps] = np.nan
        return X, y

    return make
