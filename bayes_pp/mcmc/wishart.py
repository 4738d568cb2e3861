"""The normal-inverse-Wishart prior, batched over classes and sampled in whitened coordinates.

PyMC's Wishart takes one whole number of degrees of freedom, so it cannot serve here. The
transforms use rough statistics of the rows to make the posterior look like independent standard
normals. They change how fast NUTS moves, never the distribution that it samples.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform

from bayes_pp.core.types import Floats
from bayes_pp.mcmc.density import Spread, Tensor, held, inverse_root, log_diagonal


def inverse_wishart(
    name: str,
    dof: Tensor,
    scale: Tensor,
    evidence: tuple[Floats, Floats],
    *,
    proper: bool = True,
    log_det: Tensor | None = None,
) -> Spread:
    """cov ~ InverseWishart(dof, scale). The variable `name` is the upper root of its inverse.

    `evidence` is about what the rows will add to `dof` and to `scale`, and sets the batch shape.
    `log_det` of `scale` saves a factorisation where it is known.
    """
    *batch, size, _ = evidence[1].shape
    transform = _Bartlett(size, tuple(batch))
    if log_det is None:
        log_det = -2 * log_diagonal(inverse_root(scale, size)).sum(axis=-1) if proper else 0.0

    def logp(root: Tensor, dof: Tensor, scale: Tensor, log_det: Tensor, *_: Tensor) -> Tensor:
        each = _diagonal_dof(dof, size)
        kernel = ((each - 1) * log_diagonal(root)).sum(axis=-1)
        kernel -= 0.5 * ((scale @ root) * root).sum(axis=(-2, -1))
        if not proper:
            return kernel
        constant = size * np.log(2) - size * (size - 1) / 4 * np.log(np.pi)
        normaliser = 0.5 * dof * (log_det - size * np.log(2)) - pt.gammaln(each / 2).sum(axis=-1)
        return kernel + normaliser + constant

    def draw(dof: Tensor, scale: Tensor, *_: Tensor) -> Tensor:
        squares = pm.ChiSquared.dist(_diagonal_dof(dof, size), shape=(*batch, size))
        above = pm.Normal.dist(shape=(*batch, size, size)) * np.tri(size, k=-1).T
        return inverse_root(scale, size) @ (above + pt.sqrt(squares)[..., None] * np.eye(size))

    origin = np.zeros((*batch, size * (size + 1) // 2))
    root = pm.CustomDist(
        name,
        *(pt.as_tensor(parameter).astype("float64") for parameter in (dof, scale, log_det)),
        *map(held, evidence),
        dist=draw if proper else None,
        logp=logp,
        support_point=lambda _, __, *given: transform.backward(pt.as_tensor(origin), *given),
        signature="(),(d,d),(),(),(d,d)->(d,d)",
        class_name="WishartRoot" if proper else "FlatRoot",
        default_transform=transform,
        shape=(*batch, size, size),
    )
    return Spread.of_root(pt.specify_shape(root, (*batch, size, size)), size)


def normal_mean(
    name: str, centre: Floats, weight: Floats, spread: Spread, guess: tuple[Floats, Floats]
) -> Tensor:
    """mean ~ Normal(centre, cov / weight), or its flat limit if `weight` is zero.

    `guess` is about the posterior's mean (label, feature) and covariance.
    """
    classes, size = guess[0].shape
    proper = bool(weight.all())

    def logp(mean: Tensor, centre: Tensor, root: Tensor, weight: Tensor, *_: Tensor) -> Tensor:
        log_root = log_diagonal(root).sum(axis=-1)
        if not proper:
            return log_root + pt.zeros_like(weight)
        distance = pt.square((mean - centre)[:, None] @ root).sum(axis=(-2, -1))
        return log_root + size / 2 * pt.log(weight / (2 * np.pi)) - weight / 2 * distance

    def draw(centre: Tensor, root: Tensor, weight: Tensor, *_: Tensor) -> Tensor:
        noise = pm.Normal.dist(shape=(classes, 1, size)) @ pt.linalg.inv(root)
        return centre + noise[:, 0] / pt.sqrt(weight)[:, None]

    return pm.CustomDist(
        name,
        held(centre),
        spread.root,
        held(weight),
        held(guess[0]),
        held(np.linalg.cholesky(guess[1]).mT),
        dist=draw if proper else None,
        logp=logp,
        support_point=lambda *given: given[-2].copy(),
        signature="(d),(d,d),(),(d),(d,d)->(d)",
        class_name="NormalMean" if proper else "FlatMean",
        default_transform=_Whitening(),
        shape=(classes, size),
        dims=("label", "feature"),
    )


def _diagonal_dof(dof: Tensor, size: int) -> Tensor:
    """Of the chi-squared variables on the diagonal of Bartlett's upper factor."""
    return dof[..., None] + np.arange(1.0 - size, 1.0)


def _parameters(inputs: tuple[Tensor, ...]) -> list[Tensor]:
    """A random variable's inputs, without its size and its generators."""
    return [x for x in inputs if getattr(x, "dtype", None) == "float64"]


class _Bartlett(Transform):
    """Standardises Bartlett's factor of the conditional posterior, whatever the hyperparameters.

    That removes the funnel between a learned prior and the matrices drawn from it.
    """

    name = "bartlett"
    ndim_supp = 1

    def __init__(self, size: int, batch: tuple[int, ...]) -> None:
        self.size, self.batch = size, batch
        rows, columns = np.triu_indices(size, k=1)
        self.positions = np.r_[np.arange(size) * (size + 1), rows * size + columns]

    def _posterior(self, inputs: tuple[Tensor, ...]) -> tuple[Tensor, Tensor]:
        dof, scale, _, count, scatter = _parameters(inputs)
        each = _diagonal_dof(dof + count, self.size)
        return pt.sqrt(each), inverse_root(scale + scatter, self.size)

    def backward(self, value: Tensor, *inputs: Tensor) -> Tensor:
        typical, root = self._posterior(inputs)
        diagonal = typical * pt.exp(value[..., : self.size] * (np.sqrt(0.5) / typical))
        entries = value[..., : self.size].set(diagonal)
        factor = pt.zeros((*self.batch, self.size**2))[..., self.positions].set(entries)
        return root @ factor.reshape((*self.batch, self.size, self.size))

    def forward(self, value: Tensor, *inputs: Tensor) -> Tensor:
        typical, root = self._posterior(inputs)
        entries = (pt.linalg.inv(root) @ value).reshape((*self.batch, -1))[..., self.positions]
        diagonal = entries[..., : self.size]
        return diagonal.set(pt.log(diagonal / typical) * typical * np.sqrt(2))

    def log_jac_det(self, value: Tensor, *inputs: Tensor) -> Tensor:
        typical, root = self._posterior(inputs)
        stretch = value[..., : self.size] * (np.sqrt(0.5) / typical) - np.log(2) / 2
        return (stretch + np.arange(self.size, 0.0, -1) * log_diagonal(root)).sum(axis=-1)


class _Whitening(Transform):
    name = "whitened"
    ndim_supp = 1

    def backward(self, value: Tensor, *inputs: Tensor) -> Tensor:
        *_, offset, factor = _parameters(inputs)
        return offset + (value[:, None] @ factor)[:, 0]

    def forward(self, value: Tensor, *inputs: Tensor) -> Tensor:
        *_, offset, factor = _parameters(inputs)
        return ((value - offset)[:, None] @ pt.linalg.inv(factor))[:, 0]

    def log_jac_det(self, value: Tensor, *inputs: Tensor) -> Tensor:
        return log_diagonal(_parameters(inputs)[-1]).sum(axis=-1)
