import copy
from dataclasses import replace

import matplotlib
import pytest
from matplotlib import pyplot

from bayes_pp import BayesianDiscriminant, compare, evaluate, learning_curve, read_table
from bayes_pp.densities.diagnostics import Diagnostics
from bayes_pp.densities.sampled import Sampled
from bayes_pp.evaluation import default_rules

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    pyplot.close("all")


@pytest.fixture(scope="session")
def sepals():
    table = read_table("iris", classes="versicolor,virginica", features="sepal_length,sepal_width")
    return table.X, table.y


@pytest.fixture(scope="session")
def textbook(sepals):
    X, y = sepals
    rule = BayesianDiscriminant("qda", prior="reference", rule="plug-in", class_prior="equal")
    return evaluate(rule, X[::2], y[::2], test=(X[1::2], y[1::2]), random_state=7)


@pytest.fixture(scope="session")
def comparison(sepals):
    return compare(default_rules(), *sepals, random_state=0)


@pytest.fixture(scope="session")
def curve(sepals):
    rules = {name: default_rules()[name] for name in ("textbook", "predictive")}
    return learning_curve(rules, *sepals, sizes=[4, 20, 60], repeats=1, random_state=0)


@pytest.fixture(scope="session")
def odd_labels():
    return ["<b>[red]$x_$", "=1+1", "_espèce"]


@pytest.fixture(scope="session")
def odd_table(odd_labels):
    table = read_table("iris", features="sepal_length,petal_width")
    labels = dict(zip(table.classes, odd_labels, strict=True))
    return table.X.set_axis(["$a_$", "_<i>b"], axis=1), table.y.map(labels)


@pytest.fixture(scope="session")
def as_sampled():
    """Turn an exact fit into one that holds draws, as NUTS gives, without compiling a model."""

    def convert(classifier, divergences=0, nu=None):
        trace = classifier.sample_posterior(250, 2, random_state=0)
        if nu is not None:
            trace["posterior"]["nu"] = trace["posterior"]["class_prior"] * 0 + nu
        sampled = copy.copy(classifier)
        diagnostics = Diagnostics(2, 250, divergences, 1.001, 500.0, "mu", 400.0)
        stack = replace(
            classifier.fitted_.stack.member(), density=Sampled(trace, None, diagnostics)
        )
        sampled._fitted = replace(classifier.fitted_, stack=stack, inference="nuts")
        return sampled

    return convert
