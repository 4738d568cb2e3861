"""The user's own prior."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.labels import by_class
from bayes_pp.core.limits import MAX_WEIGHT
from bayes_pp.core.types import Floats, Integers
from bayes_pp.densities.gaussian.conjugate import (
    NormalWishart,
    Structure,
    is_positive_definite,
    matrix_size,
)


@dataclass(frozen=True, eq=False)
class Prior:
    """A conjugate prior of your own, in the data's units.

    With d features and m = `covariance_weight`, each class has::

        cov ~ InverseWishart(d + 1 + m, m * covariance)
        mu | cov ~ Normal(mean, cov / mean_weight)

    Each of the first five parameters is one value for all classes, or `{label: value}`.

    Parameters
    ----------
    mean : float or array of shape (feature,)
        The expected class mean.
    covariance : float, array of shape (feature,) or (feature, feature)
        The expected covariance within a class, or its diagonal. `lda` takes one for all classes,
        and `naive` uses only the diagonal. A feature with a variance of zero takes no part.
    mean_weight : float, default 1
        How many rows the belief about the mean is worth.
    covariance_weight : float, default 1
        How many rows the belief about the covariance is worth.
    class_counts : float, default 1
        The Dirichlet counts of the class probabilities.
    features : list of str, optional
        The order of the features above, if it is not that of the training columns. A pandas
        Series or DataFrame is matched by its own names.
    pooling : float, optional
        For `hierarchical` and `student-t`, the prior median of `pooling`. Under those models
        `covariance` is the shared one, and it and `mean` may be left out.
    nu : float, optional
        For `student-t`, the prior mean of the degrees of freedom.

    References
    ----------
    Gelman et al. (2013), Bayesian Data Analysis, 3rd edition, section 3.6.

    Examples
    --------
    A belief that is worth two rows moves the mean of two rows half way.

    >>> from bayes_pp import BayesianDiscriminant, Prior
    >>> prior = Prior(mean={"healthy": 5, "ill": 9}, covariance=1, mean_weight=2)
    >>> X, y = [[3], [3], [7], [7]], ["healthy", "healthy", "ill", "ill"]
    >>> clf = BayesianDiscriminant("lda", prior).fit(X, y)
    >>> clf.predict_proba([[6]]).round(2)  # midway between the posterior means, 4 and 8
    array([[0.5, 0.5]])
    """

    mean: ArrayLike | Mapping[Any, ArrayLike] | None = None
    covariance: ArrayLike | Mapping[Any, ArrayLike] | None = None
    mean_weight: float | Mapping[Any, float] = 1.0
    covariance_weight: float | Mapping[Any, float] = 1.0
    class_counts: float | Mapping[Any, float] = 1.0
    features: Sequence[str] | None = None
    pooling: float | None = None
    nu: float | None = None

    def conjugate_part(self) -> "Prior":
        """For `hierarchical` and `student-t`: with stand-ins for what is left to the default.

        :meta private:
        """
        for name in ("pooling", "nu"):
            if getattr(self, name) is not None:
                _weight(getattr(self, name), f"The prior's {name}")
        stand_ins: dict[str, Any] = {}
        for name in ("mean", "covariance"):
            if getattr(self, name) is None:
                if not np.array_equal(getattr(self, f"{name}_weight"), 1):
                    raise InputError(f"The prior's {name}_weight needs the {name} that it weighs.")
                stand_ins[name] = 1.0
        return replace(self, **stand_ins, pooling=None, nu=None)


def explicit_prior(
    prior: Prior, structure: Structure, classes: Sequence[Any], features: Sequence[str]
) -> NormalWishart:
    """Check a user's prior against the training classes and features."""
    if prior.mean is None or prior.covariance is None or (prior.pooling, prior.nu) != (None, None):
        raise InputError(
            f"The prior of {structure} needs a mean and a covariance, and takes no pooling or nu. "
            "Those are for hierarchical and student-t."
        )

    def per_class(field: str, read: Callable[[Any, str], Floats]) -> Floats:
        value = getattr(prior, field)
        what = f"The prior's {field}"
        shared = structure == "lda" and field.startswith("covariance")
        if field != "covariance" and hasattr(value, "iterrows"):
            value = dict(value.iterrows())
        elif field not in ("mean", "covariance") and hasattr(value, "items"):
            value = dict(value.items())
        if not isinstance(value, Mapping):
            return np.array([read(value, what)] * (1 if shared else len(classes)))
        if shared:
            raise InputError(
                f"This model expects one covariance for all classes, so give one {field}."
            )
        return np.array([read(one, what) for one in by_class(value, classes, what)])

    def vector(value: Any, what: str, axes: tuple[int, ...] = (1,)) -> Floats:
        array = _numbers(value, what)
        if array.ndim == 0:
            return np.full(len(features), array)
        if array.ndim not in axes or set(array.shape) != {len(features)}:
            raise InputError(
                f"{what} has shape {array.shape}, but there are {len(features)} features. "
                "Give values by class as {label: value}."
            )
        names = getattr(value, "axes", [prior.features] * array.ndim)
        return array[np.ix_(*[_order(axis, features, what) for axis in names])]

    def covariance(value: Any, what: str) -> Floats:
        array = vector(value, what, axes=(1, 2))
        variances = array if array.ndim == 1 else _checked_matrix(array, what).diagonal()
        if (variances < 0).any():
            raise InputError(f"{what} has a negative variance.")
        if structure == "naive":
            return variances
        return np.diag(array) if array.ndim == 1 else array

    strength = per_class("covariance_weight", _weight)
    expected = per_class("covariance", covariance)
    hyperparameters = NormalWishart(
        structure,
        per_class("class_counts", _weight),
        per_class("mean", vector),
        per_class("mean_weight", _weight),
        matrix_size(structure, len(features)) + 1 + strength,
        (strength * expected.T).T,
    )
    positive = hyperparameters.diagonal > 0
    if (positive != positive[0]).any():
        raise InputError("A variance in the prior is zero for some classes only. Make it positive.")
    return hyperparameters


def as_prior(
    hyperparameters: NormalWishart, classes: Sequence[Any], used: Integers, names: Sequence[str]
) -> Prior:
    """The inverse of `explicit_prior`, for a prior on the `used` of the features `names`."""
    strength = hyperparameters.dof - hyperparameters.matrix_size - 1
    mean = np.zeros((len(classes), len(names)))
    mean[:, used] = hyperparameters.mean
    axes = hyperparameters.scale.ndim - 1
    covariance = np.zeros((len(strength), *[len(names)] * axes))
    covariance[np.ix_(np.arange(len(strength)), *[used] * axes)] = (
        hyperparameters.scale.T / strength
    ).T

    def by_label(values: Floats) -> Any:
        plain = [value if value.ndim else float(value) for value in values]
        return plain[0] if (values == values[0]).all() else dict(zip(classes, plain, strict=True))

    weights = (hyperparameters.mean_weight, strength, hyperparameters.class_counts)
    return Prior(*map(by_label, (mean, covariance, *weights)), features=list(names))  # type: ignore[misc]


def _numbers(value: Any, what: str) -> Floats:
    try:
        array = np.asarray(value, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must hold numbers: {error}") from error
    if not np.isfinite(array).all():
        raise InputError(f"{what} must hold finite numbers.")
    return array


def _weight(value: Any, what: str) -> Floats:
    number = _numbers(value, what)
    if number.ndim or not 0 < number <= MAX_WEIGHT:
        raise InputError(
            f"{what} must be a number above 0 and at most {MAX_WEIGHT:g}, "
            f"or {{label: number}}; got {value!r}."
        )
    return number


def _order(names: Sequence[Any] | None, features: Sequence[str], what: str) -> list[int]:
    """Where each training feature stands among `names`."""
    given = [] if names is None else [str(name) for name in names]
    if sorted(given) == sorted(features):
        positions = {name: position for position, name in enumerate(given)}
        return [positions[name] for name in features]
    if given in ([], [str(position) for position in range(len(features))]):
        return list(range(len(features)))
    raise InputError(f"{what} is for {listing(given)}, but the features are {listing(features)}.")


def _checked_matrix(matrix: Floats, what: str) -> Floats:
    varying = np.flatnonzero(matrix.any(axis=0))
    deviations = np.sqrt(abs(matrix.diagonal()))
    symmetric = (abs(matrix - matrix.T) <= 1e-9 * np.outer(deviations, deviations)).all()
    if not (symmetric and is_positive_definite(matrix[np.ix_(varying, varying)])):
        raise InputError(f"{what} must be symmetric and positive definite.")
    return matrix
