"""The normal-inverse-Wishart prior, batched over classes, and the coordinates that whiten it.

PyMC's Wishart takes one whole number of degrees of freedom, so it cannot serve here. The
coordinates come from rough statistics of the rows. They change how fast NUTS moves, never the
distribution that it samples.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform

from bayes_pp.core.density import DIMS
from bayes_pp.core.types import Floats
from bayes_pp.mcmc.data import TrainingData
from bayes_pp.mcmc.density import Covariance, Tensor, inverse_root, log_diagonal, triangular_inverse
from bayes_pp.mcmc.whitened.variables import ChangeOfVariables, Distribution, variable


def inverse_wishart(
    data: TrainingData,
    name: str,
    dof: Tensor,
    scale: Tensor,
    evidence: tuple[Floats, Floats],
    *,
    proper: bool = True,
) -> Covariance:
    """A covariance ~ InverseWishart(dof, scale), sampled as the upper root of its inverse.

    `evidence` is about what the rows will add to `dof` and to `scale`. Its shape says whether
    there is one matrix, one per class, or a 1 x 1 matrix per class and feature.
    """
    shape = evidence[1].shape
    *batch, size, _ = shape

    def logp(root: Tensor, dof: Tensor, scale: Tensor, *_: Tensor) -> Tensor:
        each = diagonal_dof(dof, size)
        kernel = ((each - 1) * log_diagonal(root)).sum(axis=-1)
        kernel -= 0.5 * ((scale @ root) * root).sum(axis=(-2, -1))
        constant = size * np.log(2) - size * (size - 1) / 4 * np.log(np.pi)
        return (kernel + log_normaliser(dof, scale, size) + constant if proper else kernel).sum()

    def draw(dof: Tensor, scale: Tensor, *_: Tensor) -> Tensor:
        squares = pm.ChiSquared.dist(diagonal_dof(dof, size), shape=shape[:-1])
        above = pm.Normal.dist(shape=shape) * np.tri(size, k=-1).T
        return inverse_root(scale, size) @ (above + pt.sqrt(squares)[..., None] * np.eye(size))

    distribution = Distribution(
        "InverseWishart" if proper else "FlatCovariance",
        shape,
        [dof, scale, *map(data.held, evidence)],
        logp,
        draw if proper else None,
        Bartlett(size, tuple(batch)),
        (*batch, size * (size + 1) // 2),
    )
    root = variable(data, name, distribution, _to_covariance(data, shape, by_label=name == "cov"))
    return _dense(root, shape)


def log_normaliser(dof: Tensor, scale: Tensor, size: int) -> Tensor:
    """The terms of the inverse-Wishart's log density that depend on its parameters alone."""
    log_det = 2 * log_diagonal(pt.linalg.cholesky(scale)).sum(axis=-1)
    gammas = pt.gammaln(diagonal_dof(dof, size) / 2).sum(axis=-1)
    return 0.5 * dof * (log_det - size * np.log(2)) - gammas


def _dense(root: Tensor, shape: tuple[int, ...]) -> Covariance:
    if len(shape) < 4:
        return Covariance.of_root(root, shape[-1])
    return Covariance.of_root(root.reshape((shape[0], 1, shape[1])), shape[1], diagonal=True)


def _to_covariance(data: TrainingData, shape: tuple[int, ...], by_label: bool) -> ChangeOfVariables:
    size = shape[-1]
    units = np.outer(data.scale, data.scale)
    copies = np.ones((data.n_classes, 1, 1)) if by_label else 1.0

    def hide(shown: Tensor) -> Tensor:
        cov = shown / units
        if len(shape) == 4:
            cov = pt.diagonal(cov, axis1=1, axis2=2)[..., None, None]
        return inverse_root(cov[0] if cov.ndim > len(shape) else cov, size)

    def log_jacobian(root: Tensor) -> Tensor:
        powers = np.arange(1.0, size + 1) - 2 * (size + 1)
        in_units = (size + 1) * np.log(data.scale).sum() * (shape[0] if shape[:-2] else 1)
        return (np.log(2) + powers * log_diagonal(root)).sum() + in_units

    dims = DIMS["cov"][0 if by_label else 1 :]
    return ChangeOfVariables(
        dims, lambda root: _dense(root, shape).cov * (units * copies), hide, log_jacobian
    )


def normal_mean(
    data: TrainingData,
    centre: Floats,
    weight: Floats,
    spread: Covariance,
    guess: tuple[Floats, Floats],
) -> Tensor:
    """The class means ~ Normal(centre, cov / weight), or its flat limit if `weight` is zero.

    `guess` is about the posterior's mean (class, feature), and its covariance or variances.
    """
    shape = classes, size = guess[0].shape
    proper = bool(weight.all())

    def logp(mean: Tensor, centre: Tensor, root: Tensor, weight: Tensor, *_: Tensor) -> Tensor:
        given = Covariance.of_root(root, size, spread.diagonal)
        log_root = given.log_root + np.zeros(classes)
        if not proper:
            return log_root.sum()
        distance = given.distance((mean - centre)[:, None])[:, 0]
        return (log_root + size / 2 * pt.log(weight / (2 * np.pi)) - weight / 2 * distance).sum()

    def draw(centre: Tensor, root: Tensor, weight: Tensor, *_: Tensor) -> Tensor:
        noise = pm.Normal.dist(shape=(classes, 1, size))
        noise = noise / root if spread.diagonal else noise @ triangular_inverse(root, size)
        return centre + noise[:, 0] / pt.sqrt(weight)[:, None]

    factor = np.sqrt(guess[1]) if spread.diagonal else np.linalg.cholesky(guess[1]).mT
    whitening = data.held(guess[0]), data.held(factor)
    distribution = Distribution(
        "MvNormal" if proper else "FlatMean",
        shape,
        [data.held(centre), spread.root, data.held(weight), *whitening],
        logp,
        draw if proper else None,
        Whitening(),
        shape,
    )
    change = ChangeOfVariables(
        DIMS["mu"],
        lambda mean: data.centre + data.scale * mean,
        lambda mu: (mu - data.centre) / data.scale,
        lambda _: classes * np.log(data.scale).sum(),
    )
    return variable(data, "mu", distribution, change)


def diagonal_dof(dof: Tensor, size: int) -> Tensor:
    """Of the chi-squared variables on the diagonal of Bartlett's upper factor."""
    return dof[..., None] + np.arange(1.0 - size, 1.0)


class Bartlett(Transform):
    """Standardises Bartlett's factor of the conditional posterior, whatever the hyperparameters.

    That removes the funnel between a learned prior and the matrices drawn from it.
    """

    name = "bartlett"

    def __init__(self, size: int, batch: tuple[int, ...]) -> None:
        self.size = size
        self.batch = batch
        rows, columns = np.triu_indices(size, k=1)
        self.positions = np.r_[np.arange(size) * (size + 1), rows * size + columns]

    def _posterior(self, inputs: tuple[Tensor, ...]) -> tuple[Tensor, Tensor]:
        dof, scale, count, scatter = inputs
        each = diagonal_dof(dof + count, self.size)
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


class Whitening(Transform):
    """Its factor is a triangular matrix per class, or the diagonal of one."""

    name = "whitened"

    def backward(self, value: Tensor, *inputs: Tensor) -> Tensor:
        *_, offset, factor = inputs
        return offset + (value * factor if factor.ndim == 2 else (value[:, None] @ factor)[:, 0])

    def forward(self, value: Tensor, *inputs: Tensor) -> Tensor:
        *_, offset, factor = inputs
        if factor.ndim == 2:
            return (value - offset) / factor
        return ((value - offset)[:, None] @ pt.linalg.inv(factor))[:, 0]

    def log_jac_det(self, value: Tensor, *inputs: Tensor) -> Tensor:
        factor = inputs[-1]
        return (pt.log(factor) if factor.ndim == 2 else log_diagonal(factor)).sum(axis=-1)
