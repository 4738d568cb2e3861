"""A tape gives what PyTensor itself gives, at points other than the one it was recorded at."""

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest

from bayes_pp import BayesianDiscriminant, InputError
from bayes_pp.mcmc.playback import instructions, kernel
from bayes_pp.mcmc.playback.interpreted import interpreted
from bayes_pp.mcmc.playback.tape import Tape


def positive_definite(m):
    return m @ m.mT + np.eye(3)


GRAPHS = {
    "arithmetic": lambda m: (m * m[0] - 1 / (2 + m**2) + abs(m) ** 1.5) / (3 - pt.tanh(m)),
    "logs": lambda m: pt.log1p(pt.exp(m)) + pt.sigmoid(m) * pt.log(pt.sqrt(1 + m**2)),
    "gamma": lambda m: pt.gammaln(m * 3) + pt.gammaln(pt.exp(4 * m)),
    "choices": lambda m: pt.where((m > 0) & ~(m >= 1) | pt.isnan(m), m, pt.maximum(m, -m[0])),
    "reductions": lambda m: m.prod(axis=1) + m.max(axis=(0, 2)) + pt.logsumexp(m, axis=2) + m.min(),
    "indexing": lambda m: m[[0, 0, 1], ::-1][:, 1:].set(m[1, 0]).T.reshape((9, 3))[2:].cumsum(0),
    "increments": lambda m: m[[1, 1], 0].inc(m[:, 2] ** 2),
    "joining": lambda m: pt.concatenate([m[0], pt.stack([m[1, 0, 0], 2.0, m.sum()])[None]]),
    "cholesky": lambda m: pt.linalg.cholesky(positive_definite(m)).diagonal(axis1=1, axis2=2),
    "lower": lambda m: pt.linalg.solve_triangular(positive_definite(m), m[0, 0], lower=True),
    "upper": lambda m: pt.linalg.solve_triangular(positive_definite(m), m[0], lower=False),
    "left to python": lambda m: pt.linalg.inv(positive_definite(m)) @ pt.erf(m[0, 0]),
    "moving index": lambda m: m.ravel()[m.argmax()] * m,
}


@pytest.mark.parametrize("name", GRAPHS)
def test_values_and_gradients(name):
    point, rng = pt.vector(shape=(18,)), np.random.default_rng(0)
    with interpreted():
        value = GRAPHS[name](point.reshape((2, 3, 3)))
        function = pytensor.function([point], [value, pt.grad((value**2).sum(), point)])
        play = Tape(function.maker.fgraph, [rng.normal(size=18)]).player()
    for x in rng.normal(size=(5, 18)):
        for found, expected in zip(play(x), function(x), strict=True):
            np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-11)


def test_a_size_that_depends_on_the_point_is_refused():
    point = pt.vector(shape=(2,))
    with interpreted():
        graph = pytensor.function([point], [point[point > 0].mean()]).maker.fgraph
        play = Tape(graph, [np.ones(2)]).player()
    with pytest.raises(InputError, match="depends on its parameters"):
        play(np.array([1.0, -1.0]))


def test_a_matrix_that_is_not_positive_definite_gives_nan():
    point = pt.vector(shape=(4,))
    with interpreted():
        graph = pytensor.function([point], [pt.linalg.cholesky(point.reshape((2, 2)))]).maker.fgraph
        play = Tape(graph, [np.eye(2).ravel()]).player()
    assert np.isnan(play(np.array([1.0, 2, 2, 1]))[0][1, 1])


def test_a_tape_that_disagrees_with_pytensor_stops_the_fit(monkeypatch, iris):
    monkeypatch.setitem(instructions._SCALAR, "Log", kernel.LOG1P)
    with pytest.raises(RuntimeError, match="disagrees with PyTensor"):
        BayesianDiscriminant("qda", inference="nuts").fit(*iris)
