"""The reference prior, and when its posterior is proper."""

from collections.abc import Sequence

import numpy as np

from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.types import Floats
from bayes_pp.core.wording import option
from bayes_pp.densities.gaussian.conjugate import NormalWishart, Structure, pooled


def reference_prior(structure: Structure, classes: int, features: int) -> NormalWishart:
    """The flat limit, p(mu, cov) proportional to |cov|^(-(d + 1) / 2) (Geisser, 1964)."""
    dof = pooled(structure, np.full(classes, -1.0))
    scale = np.zeros(
        (len(dof), features) if structure == "naive" else (len(dof), features, features)
    )
    nothing = np.zeros(classes)
    return NormalWishart(structure, nothing, np.zeros((classes, features)), nothing, dof, scale)


def require_proper(posterior: NormalWishart, labels: Sequence[str]) -> None:
    """Refuse a reference posterior that does not integrate to one."""
    size = posterior.matrix_size
    for k, label in enumerate(labels):
        if posterior.mean_weight[k] <= 0:
            raise _improper(f"class {label!r} has no rows")
    for k, (dof, scale) in enumerate(zip(posterior.dof, posterior.scale, strict=True)):
        shared = posterior.structure == "lda"
        who = (
            f"the classes {listing(labels)} together have" if shared else f"class {labels[k]!r} has"
        )
        if dof <= max(size - 1, 0):
            means = len(labels) if shared else 1
            raise _improper(f"{who} too few rows: {dof + means:g}, where {size + means} are needed")
        if (posterior.diagonal[k] <= 0).any():
            raise _improper(f"{who} a feature that does not vary within a class")
        if posterior.structure != "naive" and not is_positive_definite(scale):
            raise _improper(f"{who} collinear features")


def is_positive_definite(matrix: Floats) -> bool:
    """Whether each feature keeps more than rounding error of its variance, given those before."""
    try:
        pivots = np.linalg.cholesky(matrix).diagonal()
    except np.linalg.LinAlgError:
        return False
    return bool((pivots**2 > 1e-12 * matrix.diagonal()).all())


def _improper(cause: str) -> InputError:
    return InputError(
        f"The reference prior has no proper posterior: {cause}. Use {option('prior', 'auto')}, "
        "which always has one, or fewer features."
    )
