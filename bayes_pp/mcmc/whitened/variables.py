"""One definition of a random variable, shown in the data's units or left as the sampler has it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform

from bayes_pp.mcmc.data import TrainingData
from bayes_pp.mcmc.density import UNREPORTED, Tensor


@dataclass(frozen=True)
class Distribution:
    """A distribution over one array, in standard units. The functions take the `parameters`."""

    name: str
    shape: tuple[int, ...]
    parameters: Sequence[Tensor]
    logp: Callable[..., Tensor]  # one number for the whole array
    draw: Callable[..., Tensor] | None  # None if it is improper
    transform: Transform
    free_shape: tuple[int, ...]  # of the unconstrained value, which starts at zero


@dataclass(frozen=True)
class ChangeOfVariables:
    """From the sampler's form of a variable to the one that a reader expects, and back."""

    dims: Sequence[str] | None = None
    show: Callable[[Tensor], Tensor] = pt.as_tensor
    hide: Callable[[Tensor], Tensor] = pt.as_tensor
    log_jacobian: Callable[[Tensor], Tensor | float] = lambda _: 0.0  # of `show`


def variable(
    data: TrainingData, name: str, distribution: Distribution, change: ChangeOfVariables
) -> Tensor:
    """Add the variable to the current model, and return it in standard units.

    In the model that `to_pymc` returns, the free variable is the one shown. PyMC would otherwise
    ignore `mu` and `cov` in a posterior that lacks their parents, and simulate from the prior.
    """
    if data.condensed:
        name = UNREPORTED + name
        change = ChangeOfVariables()
    data.usage.used.add(name)
    transform = _Composed(distribution.transform, change)
    parameters = [
        pt.as_tensor(parameter).astype("float64") for parameter in distribution.parameters
    ]

    def draw(*parameters: Tensor) -> Tensor:
        if distribution.draw is None:
            return change.show(pm.Flat.dist(shape=distribution.shape))
        return change.show(distribution.draw(*parameters))

    def logp(shown: Tensor, *parameters: Tensor) -> Tensor:
        value = change.hide(shown)
        return distribution.logp(value, *parameters) - change.log_jacobian(value)

    origin = pt.zeros(distribution.free_shape)
    axes = iter("abcdefghijklmnopqrstuvwxyz")
    cores = [x.ndim for x in (*parameters, change.show(pt.zeros(distribution.shape)))]
    *given, result = (f"({','.join(next(axes) for _ in range(ndim))})" for ndim in cores)
    shown = pm.CustomDist(
        name,
        *parameters,
        dist=draw,
        logp=logp,
        support_point=lambda _, __, *parameters: transform.backward(origin, *parameters),
        signature=f"{','.join(given)}->{result}",
        class_name=distribution.name,
        default_transform=transform,
        dims=change.dims,
    )
    return pt.specify_shape(change.hide(shown), distribution.shape)


class _Composed(Transform):
    def __init__(self, inner: Transform, change: ChangeOfVariables) -> None:
        self.name = inner.name
        self.inner = inner
        self.change = change

    def backward(self, value: Tensor, *inputs: Tensor) -> Tensor:
        return self.change.show(self.inner.backward(value, *_parameters(inputs)))

    def forward(self, value: Tensor, *inputs: Tensor) -> Tensor:
        return self.inner.forward(self.change.hide(value), *_parameters(inputs))

    def log_jac_det(self, value: Tensor, *inputs: Tensor) -> Tensor:
        given = _parameters(inputs)
        inner = self.inner.log_jac_det(value, *given).sum()
        return inner + self.change.log_jacobian(self.inner.backward(value, *given))


def _parameters(inputs: tuple[Tensor, ...]) -> list[Tensor]:
    """A random variable's inputs, without its size and its generators."""
    return [x for x in inputs if getattr(x, "dtype", None) == np.dtype(float).name]
