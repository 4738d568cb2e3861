"""Hamiltonian Monte Carlo for a small posterior, with many chains in one array (Neal, 2011)."""

from collections.abc import Callable

import numpy as np

from bayes_pp.core.types import Floats

type LogDensity = Callable[[Floats], tuple[Floats, Floats]]  # of (chain, size); and its gradient

CHAINS = 100
WARM_UP = 5  # the chains start from the normal approximation, so this only tunes the step
DRAWS = 20
LEAPFROGS = 3
ACCEPTANCE = 0.85


@np.errstate(all="ignore")  # a step that overflows is rejected
def sample(log_density: LogDensity, start: Floats, rng: np.random.Generator) -> Floats:
    """(chain x draw, size), chain after chain. The curvature at the mode is the mass matrix."""
    size = len(start)
    mode, root = _laplace(log_density, start)
    point = mode + rng.standard_normal((CHAINS, size)) @ root
    value, gradient = log_density(point)
    step = 0.5
    draws = []
    for iteration in range(WARM_UP + DRAWS):
        steps = step * rng.uniform(0.5, 1.5, (CHAINS, 1))
        momentum = rng.standard_normal(point.shape)
        energy = np.square(momentum).sum(axis=1) / 2 - value
        moved = point
        slope = gradient
        for _ in range(LEAPFROGS):
            momentum += steps / 2 * (slope @ root.T)
            moved = moved + steps * (momentum @ root)
            height, slope = log_density(moved)
            momentum += steps / 2 * (slope @ root.T)
        gain = energy + height - np.square(momentum).sum(axis=1) / 2
        accepted = gain > -rng.exponential(size=CHAINS)
        point[accepted] = moved[accepted]
        value[accepted] = height[accepted]
        gradient[accepted] = slope[accepted]
        if iteration < WARM_UP:
            step *= np.exp(accepted.mean() - ACCEPTANCE)
        draws.append(point.copy())
    return np.stack(draws[WARM_UP:], axis=1).reshape(-1, size)


def _laplace(log_density: LogDensity, start: Floats) -> tuple[Floats, Floats]:
    """The mode near `start`, and a root of the covariance of the normal approximation there."""
    from scipy.optimize import minimize

    size = len(start)

    def loss(point: Floats) -> tuple[float, Floats]:
        value, gradient = log_density(point[None])
        return -value[0], -gradient[0]

    mode = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=[(-15, 15)] * size).x
    curvature = (log_density(mode[None])[1] - log_density(mode + 1e-5 * np.eye(size))[1]) / 1e-5
    precisions, directions = np.linalg.eigh(curvature)
    return mode, (directions / np.sqrt(precisions.clip(0.3))).T
