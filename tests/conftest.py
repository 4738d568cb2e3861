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


@pytest.fixture(scope="session")
def mixed():
    """Three classes, with categories, gaps, a detection limit and a feature of noise."""
    import pandas as pd

    rng, y = np.random.default_rng(3), np.arange(150) % 3
    dose = np.exp(rng.normal(0.7 * y - 0.5, 0.7))
    sites = np.where(rng.random(150) < 0.5, y, rng.integers(3, size=150))
    X = pd.DataFrame(
        {
            "site": pd.Categorical.from_codes(sites, ["east", "north", "west"]),
            "dose": pd.Series(dose, dtype=object).where(dose > 0.5, "<0.5"),
            "size": rng.normal(100 + 20 * (y == 1), 10),
            "smokes": rng.random(150) < 0.2 + 0.2 * y,
            "noise": rng.normal(size=150),
        }
    )
    X.loc[rng.random(150) < 0.1, "size"] = np.nan
    X.loc[rng.random(150) < 0.1, "site"] = np.nan
    return X, np.array(["a", "b", "c"])[y]
