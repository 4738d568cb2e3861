"""The conjugate prior and posterior of the three exact models, and the prior's flat limit."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.linalg.blas import dtrsm

from bayes_pp.core.blocks import BLOCK_NUMBERS, map_blocks, row_blocks
from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.state import Saved
from bayes_pp.core.types import Floats, Integers
from bayes_pp.densities.gaussian.statistics import ClassStatistics, cut, diagonal_of

type Structure = Literal["qda", "lda", "naive"]
STRUCTURES = ("qda", "lda", "naive")


@dataclass(frozen=True)
class NormalWishart(Saved, kind="normal_wishart"):
    """class_prior ~ Dirichlet(class_counts), cov ~ InverseWishart(dof, scale) and
    mu | cov ~ Normal(mean, cov / mean_weight), in the data's units.

    `qda` has a covariance per class and `lda` one for all. `naive` has a one-dimensional
    inverse-Wishart, InverseGamma(dof / 2, scale / 2), per class and feature.
    """

    STATE = {
        "structure": (),
        "class_counts": ("class_label",),
        "mean": ("class_label", "feature"),
        "mean_weight": ("class_label",),
        "dof": ("matrix",),
        "scale": ("matrix", "feature", "feature_bis"),
    }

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
        # A scatter that is already summed over the classes counts once.
        scatter = scatter * (len(scatter) / len(self.mean))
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
        """Independent draws of mu and cov, with the draw as first axis."""
        classes, features = self.mean.shape
        # The draw is the last axis in memory, so that each step on the small matrices is one
        # long vector operation.
        mu = np.empty((classes, features, size))
        cov = np.zeros((classes, features, features, size))
        blocks = row_blocks(size, 2 * features**2, at_least=32)
        tasks = [(matrix, block) for matrix in range(len(self.scale)) for block in blocks]
        seeds = rng.integers(2**63, size=len(tasks))

        def fill(task: int) -> None:
            matrix, block = tasks[task]
            stream = np.random.Generator(np.random.SFC64(seeds[task]))
            own = slice(None) if self.structure == "lda" else slice(matrix, matrix + 1)
            matrices = cov[own, ..., block]
            noise = stream.standard_normal(mu[own, :, block].shape)
            if self.structure == "naive":
                variances = self.scale[matrix, :, None] / stream.chisquare(
                    self.dof[matrix], noise.shape
                )
                np.einsum("kiin->kin", matrices)[:] = variances
                noise *= np.sqrt(variances)
            else:
                _draw_inverse_wishart_roots(
                    self.dof[matrix], self.scale[matrix], matrices[0], stream
                )
                noise = np.einsum("ijn,kjn->kin", matrices[0], noise)
                _square(matrices[0])
                matrices[1:] = matrices[:1]
            noise /= np.sqrt(self.mean_weight[own, None, None])
            mu[own, :, block] = self.mean[own, :, None] + noise

        list(map_blocks(fill, range(len(tasks)), threaded=cov.size > BLOCK_NUMBERS))
        return {"mu": np.moveaxis(mu, -1, 0), "cov": np.moveaxis(cov, -1, 0)}

    def simulate(self, labels: Integers, rng: np.random.Generator) -> Floats:
        """(draw, row, feature) rows of the (draw, row) classes, with new parameters each draw."""
        size = self.mean.shape[1]
        own_class = np.arange(len(labels))[:, None], labels
        X = rng.standard_normal((*labels.shape, size))
        mean_errors = rng.standard_normal((len(labels), *self.mean.shape))
        X += (mean_errors / self.mean_weight[:, None] ** 0.5)[own_class]
        if self.structure == "naive":
            variances = self.scale / rng.chisquare(self.dof[:, None], mean_errors.shape)
            return X * np.sqrt(variances)[own_class] + self.mean[labels]
        # A triangular solve with Bartlett's factor takes d^2 steps a row, and forms no covariance.
        for matrix, root in enumerate(np.linalg.cholesky(self.scale)):
            own = (labels == matrix) | (self.structure == "lda")
            for draw in np.flatnonzero(own.any(axis=1) & (size > 0)):
                bartlett = rng.standard_normal((size, size)).T  # the solver reads one triangle
                np.fill_diagonal(bartlett, rng.chisquare(self.dof[matrix] - np.arange(size)) ** 0.5)
                solved = dtrsm(1, bartlett, X[draw, own[draw]], side=1, lower=1)
                X[draw, own[draw]] = solved @ root.T
        return X + self.mean[labels]


def reference_prior(structure: Structure, classes: int, features: int) -> NormalWishart:
    """The flat limit, p(mu, cov) proportional to |cov|^(-(d + 1) / 2) (Geisser, 1964)."""
    dof = pooled(structure, np.full(classes, -1.0))
    shape = (features,) if structure == "naive" else (features, features)
    scale = np.zeros((len(dof), *shape))
    no_rows = np.zeros(classes)
    return NormalWishart(structure, no_rows, np.zeros((classes, features)), no_rows, dof, scale)


def require_proper(posterior: NormalWishart, labels: Sequence[str]) -> None:
    """Refuse a reference posterior that does not integrate to one."""

    def refuse(cause: str) -> None:
        raise InputError(
            f"The reference prior has no proper posterior: {cause}. Use `prior='auto'`, "
            "which always has one, or fewer features."
        )

    for k in np.flatnonzero(posterior.mean_weight <= 0).tolist():
        refuse(f"class {labels[k]!r} has no rows")
    size = posterior.matrix_size
    shared = posterior.structure == "lda"
    means = len(labels) if shared else 1
    for k, dof in enumerate(posterior.dof):
        who = (
            f"the classes {listing(labels)} together have" if shared else f"class {labels[k]!r} has"
        )
        if dof <= max(size - 1, 0):
            refuse(f"{who} too few rows: {dof + means:g}, where {size + means} are needed")
        if (posterior.diagonal[k] <= 0).any():
            refuse(f"{who} a feature that does not vary within a class")
        if posterior.structure != "naive" and not is_positive_definite(posterior.scale[k]):
            refuse(f"{who} collinear features")


def is_positive_definite(matrix: Floats) -> bool:
    """Whether each feature keeps more than rounding error of its variance, given those before."""
    try:
        pivots = np.linalg.cholesky(matrix).diagonal()
    except np.linalg.LinAlgError:
        return False
    return bool((pivots**2 > 1e-12 * matrix.diagonal()).all())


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
