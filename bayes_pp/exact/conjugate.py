"""The conjugate prior and posterior of the three exact models."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from bayes_pp.core.blocks import map_blocks, row_blocks
from bayes_pp.core.types import Floats, Integers
from bayes_pp.exact.statistics import ClassStatistics, cut, diagonal_of

type Structure = Literal["qda", "lda", "naive"]
STRUCTURES = ("qda", "lda", "naive")


@dataclass(frozen=True)
class NormalWishart:
    """class_prior ~ Dirichlet(class_counts), cov ~ InverseWishart(dof, scale) and
    mu | cov ~ Normal(mean, cov / mean_weight), in the data's units.

    `qda` has a covariance per class and `lda` one for all. `naive` has a one-dimensional
    inverse-Wishart, InverseGamma(dof / 2, scale / 2), per class and feature.
    """

    structure: Structure
    class_counts: Floats  # (class,)
    mean: Floats  # (class, feature)
    mean_weight: Floats  # (class,)
    dof: Floats  # (class,); lda: (1,)
    scale: Floats  # (class, feature, feature); lda: (1, feature, feature); naive: (class, feature)

    @property
    def proper(self) -> bool:
        """False for the reference prior."""
        return bool((self.mean_weight > 0).all())

    @property
    def matrix_size(self) -> int:
        return matrix_size(self.structure, self.mean.shape[1])

    @property
    def diagonal(self) -> Floats:
        return diagonal_of(self.scale)

    def select(self, features: Integers) -> "NormalWishart":
        """The marginal distribution of the parameters of some features."""
        if len(features) == self.mean.shape[1]:
            return self
        dof = self.dof - self.matrix_size + matrix_size(self.structure, len(features))
        return replace(self, mean=self.mean[:, features], dof=dof, scale=cut(self.scale, features))

    def update(self, statistics: ClassStatistics) -> "NormalWishart":
        """The posterior: the prior mean joins each class as `mean_weight` further rows."""
        scatter = statistics.diagonal if self.structure == "naive" else statistics.scatter
        pseudo_rows = ClassStatistics(self.mean_weight, self.mean, np.zeros_like(scatter))
        merged = ClassStatistics(statistics.counts, statistics.means, scatter).merge(pseudo_rows)
        return NormalWishart(
            self.structure,
            self.class_counts + statistics.counts,
            merged.means,
            merged.counts,
            self.dof + pooled(self.structure, statistics.counts),
            self.scale + pooled(self.structure, merged.scatter),
        )

    def draw(self, size: int, rng: np.random.Generator) -> dict[str, Floats]:
        """Independent draws of class_prior, mu and cov, with the draw as first axis."""
        classes, features = self.mean.shape
        # The draw is the last axis in memory, so that each step on the small matrices is one
        # long vector operation.
        mu, cov = np.empty((classes, features, size)), np.zeros((classes, features, features, size))
        blocks = row_blocks(size, 2 * features**2, at_least=32)
        tasks = [(matrix, block) for matrix in range(len(self.scale)) for block in blocks]
        seeds = rng.integers(2**63, size=len(tasks))

        def fill(task: int) -> None:
            (matrix, block), stream = tasks[task], np.random.Generator(np.random.SFC64(seeds[task]))
            own = slice(None) if self.structure == "lda" else slice(matrix, matrix + 1)
            dof, scale, matrices = self.dof[matrix], self.scale[matrix], cov[own, ..., block]
            noise = stream.standard_normal(mu[own, :, block].shape)
            if self.structure == "naive":
                variances = scale[:, None] / stream.chisquare(dof, noise.shape)
                np.einsum("kiin->kin", matrices)[:] = variances
                noise *= np.sqrt(variances)
            else:
                _draw_inverse_wishart_roots(dof, scale, matrices[0], stream)
                noise = np.einsum("ijn,kjn->kin", matrices[0], noise)
                _square(matrices[0])
                matrices[1:] = matrices[:1]
            noise /= np.sqrt(self.mean_weight[own, None, None])
            mu[own, :, block] = self.mean[own, :, None] + noise

        list(map_blocks(fill, range(len(tasks)), threaded=cov.size > 500_000))
        return {
            "class_prior": rng.dirichlet(self.class_counts, size),
            "mu": np.moveaxis(mu, -1, 0),
            "cov": np.moveaxis(cov, -1, 0),
        }


def matrix_size(structure: Structure, features: int) -> int:
    """The side of each inverse-Wishart matrix."""
    return 1 if structure == "naive" else features


def pooled(structure: Structure, by_class: Floats) -> Floats:
    """Sum over the classes where they share a covariance."""
    return by_class.sum(axis=0, keepdims=True) if structure == "lda" else by_class


def _draw_inverse_wishart_roots(
    dof: float, scale: Floats, roots: Floats, rng: np.random.Generator
) -> None:
    """Fill the zeros `roots`, (feature, feature, draw), with Cholesky factors.

    They solve roots @ bartlett = cholesky(scale), one column of Bartlett's factor at a time.
    """
    size, _, count = roots.shape
    target = np.linalg.cholesky(scale)
    for column in reversed(range(size)):
        normals = rng.standard_normal((size - 1 - column, count))
        solved = np.einsum("ijn,jn->in", roots[column:, column + 1 :], normals)
        solved += target[column:, column, None]
        scaling = 1 / np.sqrt(rng.chisquare(dof - size + 1 + column, count))
        np.multiply(solved, scaling, out=roots[column:, column])


def _square(roots: Floats) -> None:
    """Turn (feature, feature, draw) Cholesky factors into their matrices, in place."""
    for row in reversed(range(len(roots))):
        upto = slice(row + 1)
        products = np.einsum("jn,ijn->in", roots[row, upto], roots[upto, upto])
        roots[row, upto] = roots[upto, row] = products
