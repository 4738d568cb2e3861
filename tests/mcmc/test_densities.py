"""The models' densities and transforms, against SciPy."""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.differentiate import jacobian
from scipy.integrate import quad

from bayes_pp import BayesianDiscriminant, TrainingData
from bayes_pp.core.observations import Observations
from bayes_pp.densities.draws import ClassDraws
from bayes_pp.mcmc.backends.flat import FlatModel
from bayes_pp.mcmc.backends.interpreted import interpreted
from bayes_pp.mcmc.backends.taped import Taped
from bayes_pp.mcmc.likelihood import pack
from bayes_pp.mcmc.units import standard_units
from bayes_pp.mcmc.whitened.wishart import inverse_wishart


def marginal_logpdf(x, mean, cov, nu):
    seen = ~np.isnan(x)
    if not seen.any():
        return 0.0
    part = x[seen], mean[seen], cov[np.ix_(seen, seen)]
    if nu is None:
        return stats.multivariate_normal.logpdf(*part)
    return stats.multivariate_t.logpdf(*part, df=nu)


@pytest.mark.parametrize("condensed", [True, False])
@pytest.mark.parametrize(
    ("nu", "gaps", "shared"),
    [(None, 0, False), (None, 0.3, True), (4.5, 0, True), (np.array([2, 5.5, 9]), 0.3, False)],
)
def test_the_likelihood_matches_scipy(nu, gaps, shared, condensed, gaussian_classes, as_rows):
    X, y = gaussian_classes(gaps=gaps)
    rng = np.random.default_rng(0)
    weights = rng.uniform(0.5, 3, len(y)) if gaps or nu is None else None
    data = TrainingData.of(as_rows(X, y, weights), condensed)
    prior, mean = np.array([0.2, 0.3, 0.5]), rng.normal(size=(3, 3))
    cov = stats.wishart.rvs(6, np.eye(3) / 6, 3, rng)[[0, 0, 0] if shared else [0, 1, 2]]
    tails = np.broadcast_to(nu, 3)
    each = np.array(
        [[marginal_logpdf(x, *p) for p in zip(mean, cov, tails, strict=True)] for x in data.X]
    )
    expected = np.log(prior[y]) + each[np.arange(len(y)), y]
    if not condensed:  # the rows are then in their own units
        expected -= ~np.isnan(X) @ np.log(data.scale)

    with interpreted(), pm.Model(coords=data.coords) as model:
        data.observe(prior, mean, cov[0] if shared else cov, nu)
        assert model.logp().eval() == pytest.approx(data.weights @ expected)
        by_class = data.log_density(mean, cov[0] if shared else cov, nu).eval()
    np.testing.assert_allclose(by_class, each, atol=1e-9)


def test_the_inverse_wishart_and_its_transform(gaussian_classes, as_rows):
    rng, upper = np.random.default_rng(0), np.triu_indices(3)
    scale, scatter = stats.wishart.rvs(5, np.eye(3), 2, rng)
    data = TrainingData.of(as_rows(*gaussian_classes()), condensed=False)
    with interpreted(), pm.Model(coords=data.coords) as model:
        inverse_wishart(data, "shared", 7.5, scale, (4.0, scatter))
        cov, scale = model["shared"], scale * np.outer(data.scale, data.scale)
        drawn = pm.draw(cov, 1000, random_seed=0)
        assert pm.logp(cov, drawn[0]).eval() == pytest.approx(
            stats.invwishart.logpdf(drawn[0], 7.5, scale)
        )
    variance = stats.invgamma(2.75, scale=scale[1, 1] / 2)
    assert stats.kstest(drawn[:, 1, 1], variance.cdf).pvalue > 0.01

    taped = Taped(FlatModel.of(model, ["shared"]))
    density, report = taped.density.player(), taped.report.player()
    point = rng.normal(size=6)
    slopes = jacobian(lambda x: np.apply_along_axis(lambda p: report(p)[0][upper], 0, x), point).df
    expected = stats.invwishart.logpdf(report(point)[0], 7.5, scale) + np.linalg.slogdet(slopes)[1]
    assert density(point)[0] == pytest.approx(expected)

    transform, inputs = model.rvs_to_transforms[cov], cov.owner.inputs
    with interpreted():
        again = transform.forward(transform.backward(pt.as_tensor(point), *inputs), *inputs).eval()
    np.testing.assert_allclose(again, point)


@given(st.integers(0, 10**6), st.integers(1, 5), st.booleans())
def test_densities_from_draws_match_scipy(seed, size, heavy):
    rng = np.random.default_rng(seed)
    units = 10.0 ** rng.integers(-9, 10, size)
    mu, X = rng.normal(size=(3, 2, size)), rng.normal(size=(6, size)) * 3
    X[rng.random(X.shape) < 0.4] = np.nan
    cov = stats.wishart.rvs(size + 2, np.eye(size), 6, rng).reshape(3, 2, size, size)
    nu = rng.uniform(1, 20, (3, 2)) if heavy else None
    draws = ClassDraws(np.full((3, 2), 0.5), mu * units, cov * np.outer(units, units), nu)
    found = (
        draws.log_densities(Observations(X * units)) + (~np.isnan(X) @ np.log(units))[:, None, None]
    )
    for row, k, s in np.ndindex(found.shape):
        expected = marginal_logpdf(X[row], mu[s, k], cov[s, k], nu[s, k] if heavy else None)
        assert found[row, k, s] == pytest.approx(expected, abs=1e-8)


def test_gaussian_rows_condense_to_a_size_of_their_own(gaussian_classes):
    X, y = gaussian_classes(sizes=(5000, 900, 30))
    assert pack(X, y, 3, condense=True).points.shape == (3, 4, 3)


def test_standard_units_ignore_gross_outliers_but_not_rare_flags(gaussian_classes, as_rows):
    X, y = gaussian_classes(sizes=(100, 100))
    clean = standard_units(as_rows(X, y))[1]
    X[::10] *= 1e4
    flag = np.arange(200) == 20
    _, scale, kept = standard_units(as_rows(np.c_[X, flag], y))
    assert not kept[::10].any()
    np.testing.assert_allclose(scale, [*clean, flag.std()], rtol=0.1)


@pytest.mark.parametrize("model", ["qda", "lda", "naive", "hierarchical", "student-t"])
def test_pymc_simulates_from_the_readable_model(model, iris):
    X, y = iris
    built = BayesianDiscriminant(model).to_pymc(X * 1000 + 1e6, y)
    assert tuple(built.named_vars_to_dims["cov"]) == ("class_label", "feature", "feature_bis")
    with interpreted():
        tree = pm.sample_prior_predictive(40, built, random_seed=0)
    simulated = tree["prior_predictive"]["x"]
    assert simulated.dims == ("chain", "draw", "row", "feature")
    assert float(simulated.median()) == pytest.approx(1e6, rel=0.02)
    spread = np.median(simulated[0, :, :50].std("row"), axis=0)
    np.testing.assert_allclose(np.log(spread / 1000 / X[50:100].std(axis=0)), 0, atol=1)


@pytest.mark.parametrize(
    ("model", "prior", "gaps", "limit"),
    [
        ("naive", "auto", 0, -np.inf),
        ("lda", "reference", 0, -np.inf),
        ("student-t", "auto", 0.1, -1),
        ("models/mixture.py", "auto", 0.1, -1),
    ],
)
def test_the_readable_model_is_the_one_that_is_sampled(
    model, prior, gaps, limit, gaussian_classes, monkeypatch, request
):
    X, y = gaussian_classes(gaps=gaps)
    table = (X * [1, 1e-9, 1e9] + [0, 0, 1e12]).astype(object)
    table[X[:, 0] < limit, 0] = f"<{limit}"
    source = request.config.rootpath / model if "/" in model else model
    # Both forms get the same coordinates for the censored values.
    depths = TrainingData._depths
    monkeypatch.setattr(TrainingData, "_depths", lambda data, following=None: depths(data))
    densities, original = [], TrainingData.of
    for condensed in (True, False):
        monkeypatch.setattr(TrainingData, "of", lambda rows, c=condensed, **_: original(rows, c))
        flat = FlatModel.of(BayesianDiscriminant(source, prior).to_pymc(table, y))
        points = np.random.default_rng(0).normal(size=(2, len(flat.start))) / 2
        densities.append(list(map(Taped(flat).density.player(), points)))
    (first, gradient), (second, _) = densities[0]
    (readable_first, readable_gradient), (readable_second, _) = densities[1]
    np.testing.assert_allclose(readable_gradient, gradient, atol=1e-7)
    assert readable_first - readable_second == pytest.approx(first - second)


@given(st.integers(0, 10**6), st.sampled_from([None, 3.0]))
def test_a_censored_value_counts_as_the_integral_over_its_range(seed, nu):
    rng = np.random.default_rng(seed)
    mu, cov, x = rng.normal(size=3), stats.wishart.rvs(6, np.eye(3), 1, rng), rng.normal(size=3)
    x[1], side = np.nan, rng.integers(2)
    bounds = np.tile([[[-np.inf]], [[np.inf]]], 3)
    bounds[side, 0, 2], x[2] = x[2], np.nan
    draws = ClassDraws(np.ones((1, 1)), mu[None, None], cov[None, None], nu and np.full((1, 1), nu))
    expected = quad(
        lambda z: np.exp(marginal_logpdf(np.r_[x[:2], z], mu, cov, nu)), *bounds[:, 0, 2]
    )[0]
    found = draws.log_densities(Observations(x[None], bounds=bounds))
    assert np.exp(found.item()) == pytest.approx(expected, rel=1e-5, abs=1e-8)


@pytest.mark.filterwarnings("error::pymc.exceptions.ImplicitFreezeWarning")
@pytest.mark.parametrize("model", ["stacked", "lda", "hierarchical", "models/lkj.py"])
def test_pymc_replicates_the_rows_from_our_draws(model, iris, short_fit, request):
    X, y = iris
    if model in ("stacked", "lda"):
        classifier = BayesianDiscriminant(model, random_state=0).fit(X, y)
    else:
        classifier = short_fit(request.config.rootpath / model if "/" in model else model, X, y)
    draws = classifier.sample_posterior(10, 1)
    with interpreted(), classifier.to_pymc(X, y):
        tree = pm.sample_posterior_predictive(draws, random_seed=0, progressbar=False)
    replicated = tree["posterior_predictive"]["x"].to_numpy().reshape(10, 3, 50, 4)
    np.testing.assert_allclose(
        replicated.mean(axis=(0, 2)), X.reshape(3, 50, 4).mean(axis=1), atol=0.2
    )


@pytest.mark.filterwarnings("ignore")
def test_pymc_samples_the_readable_model(gaussian_classes):
    X, y = gaussian_classes(sizes=(10, 10), features=2)
    with interpreted(), BayesianDiscriminant("lda").to_pymc(X + 50, y):
        options = {
            "tune": 10,
            "chains": 1,
            "nuts_sampler": "pymc",
            "nuts": {"max_treedepth": 2, "early_max_treedepth": 2},
        }
        tree = pm.sample(10, random_seed=0, quiet=True, **options)
    assert tree["posterior"]["mu"].std("draw").min() > 0
    assert float(tree["posterior"]["mu"].mean()) == pytest.approx(50 + X.mean(), abs=0.5)
