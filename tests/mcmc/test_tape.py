"""A tape gives what PyTensor itself gives, at points other than the one it was recorded at."""

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest

from bayes_pp.mcmc.backends.interpreted import interpreted
from bayes_pp.mcmc.backends.tape import Tape, Unrecordable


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
    "inverse": lambda m: pt.linalg.inv(m) @ m[0, 0] + pt.linalg.solve(m[0], m[1, 0]),
    "both triangles": lambda m: pt.linalg.solve(positive_definite(m[0]), m[1], assume_a="pos"),
    "upper cholesky": lambda m: pt.linalg.cholesky(positive_definite(m), lower=False),
    "large product": lambda m: m.reshape((6, 3)) @ m.reshape((3, 6)),
    "running": lambda m: m.cumsum(axis=1) + m.cumprod(axis=2) + m.clip(-0.5, 0.5) ** 5,
    "tails": lambda m: pt.erf(m) + pt.erfc(m) + pt.erfcx(30 * m**2) + pt.log1mexp(-(m**2)),
    "small": lambda m: pt.expm1(m),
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


@pytest.mark.parametrize("graph", [lambda x: x[x > 0].mean(), lambda x: x[x.argmax()], pt.i0])
def test_what_the_loop_cannot_do_is_not_recorded(graph):
    point = pt.vector(shape=(2,))
    with interpreted(), pytest.raises(Unrecordable, match="lacks the operation"):
        Tape(pytensor.function([point], [graph(point)]).maker.fgraph, [np.ones(2)])


def test_a_matrix_that_is_not_positive_definite_gives_nan():
    point = pt.vector(shape=(4,))
    with interpreted():
        graph = pytensor.function([point], [pt.linalg.cholesky(point.reshape((2, 2)))]).maker.fgraph
        play = Tape(graph, [np.eye(2).ravel()]).player()
    assert np.isnan(play(np.array([1.0, 2, 2, 1]))[0][1, 1])
