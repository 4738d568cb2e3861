"""Every kind of posterior is held to the one contract."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from bayes_pp import BayesianDiscriminant, InputError, load
from bayes_pp.core.density import Density
from bayes_pp.core.observations import Observations
from bayes_pp.densities.posterior import Posterior

SAVED = Path(__file__).parents[1] / "storage"


@pytest.fixture(scope="module")
def stacks():
    rng = np.random.default_rng(0)
    y = np.arange(120) % 2
    frame = pd.DataFrame(rng.normal(size=(120, 3)) + y[:, None], columns=list("abc"))
    mixed = frame.assign(smoker=rng.random(120) < 0.3 + 0.4 * y)
    fits = {
        "conjugate": BayesianDiscriminant("qda").fit(frame, y),
        "naive": BayesianDiscriminant("naive").fit(frame, y),
        "categories": BayesianDiscriminant("lda").fit(mixed, y),
        "stacked": BayesianDiscriminant().fit(mixed, y),
        "sampled": load(SAVED / "format_1" / "nuts.nc"),
        "own": load(SAVED / "format_2" / "own.nc", SAVED / "format_2" / "own.py"),
    }
    found = {name: fit.fitted_.stack for name, fit in fits.items()}
    return found | {"marginal": found["sampled"].marginal(np.array([1]))}


ELLIPTICAL = ["conjugate", "naive", "categories", "stacked", "sampled", "marginal"]


def test_every_kind_is_listed(stacks):
    assert {type(one.posterior) for one in stacks.values()} == set(Posterior.__subclasses__())


def test_a_density_knows_nothing_of_it():
    assert not {"parameters", "estimates", "source", "trace", "diagnostics"} & set(dir(Density))


@pytest.mark.parametrize("kind", ELLIPTICAL)
def test_draws_and_estimates_describe_the_rows_that_the_density_simulates(stacks, kind):
    posterior = stacks[kind].posterior
    rng = np.random.default_rng(0)
    drawn = posterior.draw(2000, rng)
    assert posterior.is_elliptical
    for name, estimate in posterior.estimates().items():
        assert (abs(estimate - drawn[name].mean(axis=0)) <= 0.2 * drawn[name].std(axis=0)).all()
    X = stacks[kind].feature_model.simulate(np.ones((2000, 1), dtype=int), rng)[:, 0]
    measured = drawn["mu"].shape[2]
    error = X[:, :measured].mean(axis=0) - drawn["mu"][:, 1].mean(axis=0)
    assert (abs(error) < 4 * X[:, :measured].std(axis=0) / np.sqrt(2000)).all()
    if posterior.categories:
        assert X[:, -1].mean() == pytest.approx(
            drawn["level_probability"][:, 1, 1].mean(), abs=0.05
        )


@pytest.mark.parametrize("kind", ["conjugate", "categories", "sampled", "own"])
def test_only_a_sampler_leaves_a_trace_and_only_a_conjugate_model_a_prior(stacks, kind):
    posterior = stacks[kind].posterior
    sampled = kind in ("sampled", "own")
    assert (posterior.trace is not None) == (posterior.diagnostics is not None) == sampled
    assert (posterior.prior is None) == sampled
    assert posterior.is_elliptical == (kind != "own")
    rows = Observations(np.zeros((2, stacks[kind].density.shape[2])))
    if sampled:
        assert (posterior.effective_draws(rows) >= 1).all()
    else:
        with pytest.raises(InputError, match="no draws"):
            posterior.effective_draws(rows)


@pytest.mark.parametrize("kind", ["sampled", "own"])
def test_rows_simulated_under_the_draws_are_likeliest_in_their_own_class(stacks, kind):
    posterior = stacks[kind].posterior
    variables = posterior.trace["posterior"].to_dataset().isel(chain=[0], draw=slice(3))
    _, classes, features = stacks[kind].density.shape
    y = np.tile(np.arange(classes).repeat(50), (3, 1))
    X = np.zeros((*y.shape, features))  # any categories come last, and keep their first level
    measurements = posterior.simulate(variables, X, y, np.random.default_rng(0))
    X[..., : measurements.shape[2]] = measurements
    logs = posterior.log_densities(variables, Observations(X[0]))
    assert logs.shape == (y.shape[1], classes, 3)
    assert np.mean(logs[..., 0].argmax(axis=1) == y[0]) > 1.5 / classes
