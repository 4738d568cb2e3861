import numpy as np
import pymc as pm
import pytest

from bayes_pp import BayesianDiscriminant, InputError, evaluate
from bayes_pp.mcmc import ConvergenceWarning
from bayes_pp.mcmc.backends.flat import FlatModel


def spherical(finish):
    """A model function whose last step is `finish(data, class_prior, mean, cov)`."""

    def model(data):
        with pm.Model(coords=data.coords) as built:
            class_prior = pm.Dirichlet("class_prior", np.ones(data.n_classes), dims="class_label")
            mean = pm.Normal("_mean", 0, 10, dims=("class_label", "feature"))
            finish(data, class_prior, mean, np.eye(data.n_features))
        return built

    return model


def by_hand(data, class_prior, mean, cov):
    data.declare(class_prior, mean, cov)
    pm.Categorical("y", class_prior, observed=data.y)
    pm.Normal("x", mean[data.y], 1, observed=data.X)


def unconverted(data, class_prior, mean, cov):
    pm.Deterministic("mu", mean)
    pm.Deterministic("cov", pm.math.stack([cov] * data.n_classes))
    pm.Normal("x", mean[data.y], 1, observed=data.X)


def wrong_shape(data, class_prior, mean, cov):
    pm.Deterministic("mu", mean[0])
    pm.Deterministic("cov", mean)
    pm.Normal("x", mean[data.y], 1, observed=data.X)


def in_batches(data, class_prior, mean, cov):
    data.declare(class_prior, mean, cov)
    X, y = pm.Minibatch(data.X, data.y, batch_size=10)
    pm.Normal("x", mean[y], 1, observed=X, total_size=len(data.y))


def two_humps(data, class_prior, mean, cov):
    data.declare(class_prior, mean, cov)
    apart = pm.Normal("apart", shape=data.n_features)
    humps = [data.log_density(mean + side * apart, cov) for side in (-1, 1)]
    pm.Potential("x", pm.math.logaddexp(*humps)[np.arange(len(data.y)), data.y].sum())


def with_variable(make):
    return spherical(lambda data, *parameters: (make(), data.observe(*parameters)))


BROKEN = {
    "returned NoneType": lambda data: None,
    "must take one argument": lambda X, y: None,
    "no variable called 'mu', 'cov'": spherical(lambda *_: None),
    "no likelihood": spherical(lambda data, *parameters: data.declare(*parameters)),
    r"mean has shape \(4, 3\)": spherical(lambda data, p, mean, cov: data.observe(p, mean.T, cov)),
    r"'mu' has shape \(4,\)": spherical(wrong_shape),
    "not finite": spherical(lambda data, p, mean, cov: data.observe(p, mean, -cov)),
    "'mu' is taken": with_variable(lambda: pm.Normal("mu")),
    "'nu' means Student-t": with_variable(lambda: pm.Exponential("nu", 1)),
    "discrete 'z'": with_variable(lambda: pm.Bernoulli("z", 0.5)),
    "pm.Minibatch": spherical(in_batches),
    "trained as one thing and predict as another": spherical(two_humps),
    "in standard units": spherical(unconverted),
}


@pytest.mark.parametrize("message", BROKEN)
def test_a_broken_model_is_told_what_is_wrong(message, iris):
    with pytest.raises(InputError, match=message):
        BayesianDiscriminant(BROKEN[message], sampler={"chains": 1, "draws": 50}).fit(*iris)


@pytest.mark.parametrize(
    ("text", "message"),
    [(None, "does not exist"), ("x = 1", "no function called `model`"), ("def", "cannot be run")],
)
def test_a_broken_file(text, message, iris, tmp_path):
    path = tmp_path / "mine.py"
    if text:
        path.write_text(text)
    with pytest.raises(InputError, match=message):
        BayesianDiscriminant(path).fit(*iris)


def test_weights_are_never_ignored(iris):
    with pytest.raises(InputError, match="ignores sample_weight"):
        BayesianDiscriminant(spherical(by_hand)).fit(*iris, sample_weight=1 + iris[1])


def test_rows_built_into_a_graph_never_reach_another_fit(iris, short_fit):
    X, y = iris
    for rows in (X, X[::-1]):
        draws = short_fit(spherical(by_hand), rows, y).fitted_.stack.posterior.density.draws
        np.testing.assert_allclose(draws.mu.mean(axis=0)[0], rows[:50].mean(axis=0), atol=0.05)


@pytest.mark.parametrize("model", ["student-t", "models/label_noise.py"])
def test_ten_folds_compile_once(model, gaussian_classes, monkeypatch, request):
    compiled, original = [], FlatModel._compile
    monkeypatch.setattr(FlatModel, "_compile", lambda self: compiled.append(1) or original(self))
    source = request.config.rootpath / model if model.endswith(".py") else model
    classifier = BayesianDiscriminant(source, sampler={"chains": 1, "tune": 30, "draws": 20})
    X, y = gaussian_classes(sizes=(21, 26), features=6)
    with pytest.warns(ConvergenceWarning):
        assert evaluate(classifier, X, y, cv=10, random_state=0).n_test == 47
    assert len(compiled) == 1


@pytest.mark.parametrize(
    ("sampler", "message"),
    [
        ({"draw": 5}, "Did you mean 'draws'"),
        ({"chains": 0}, "at least 1"),
        ({"tune": 1.5}, "whole number"),
        ({"target_accept": 1}, "between 0 and 1"),
        ({"adaptation": "dense"}, "'diag', 'low_rank'"),
        ({"draws": 10**8}, "over the limit"),
        (1000, "must be a dict"),
    ],
)
def test_bad_settings(sampler, message, iris):
    with pytest.raises(InputError, match=message):
        BayesianDiscriminant("hierarchical", sampler=sampler).fit(*iris)


def test_hundreds_of_features_are_refused(gaussian_classes):
    with pytest.raises(InputError, match=r"at most 100 features.*'stacked'"):
        BayesianDiscriminant("student-t").fit(*gaussian_classes(features=300))
