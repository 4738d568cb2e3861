"""What a user's `log_density` and `simulate` are given."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike

from bayes_pp.core.errors import InputError, listing, suggestion
from bayes_pp.core.observations import Observations
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.densities.own import FeatureLayout
from bayes_pp.mcmc.density import Classes, Tensor
from bayes_pp.mcmc.likelihood import own_log_densities

_SMALLEST_SURVIVAL = 1e-12  # that 1 - cdf still gives to four digits
_SMALLEST_LOG_CDF = -600.0

type Scorer = Callable[["ClassRows", Classes, Tensor | None], Tensor]


@dataclass(frozen=True)
class ClassRows:
    """Rows, each taken to be of the class `y`: in training its own, in prediction each in turn.

    The density is that of the measurements, in the data's own units, given the class and the
    categories. The categories' own probabilities are added for you.

    Attributes
    ----------
    values : tensor of shape (row, feature)
        In the data's units. Only those that are `seen` mean anything.
    y : ndarray of shape (row,)
        The position of each row's class.
    categories : dict of ndarray of shape (row,)
        By name, each row's position among the levels; -1 if it is missing or was never seen.
    features : tuple of str
        The names of the measurements.
    centre, scale : ndarray of shape (feature,)
        Standard units are `(values - centre) / scale`.
    n_classes : int
        The number of classes.

    Examples
    --------
    Independent Poisson counts:

    >>> import pymc as pm
    >>> from bayes_pp import BayesianDiscriminant
    >>> def log_density(rows, rate):
    ...     return rows.independent(pm.Poisson.dist(rate[rows.y]))
    >>> def counts(data):
    ...     with pm.Model(coords=data.coords) as model:
    ...         class_prior = pm.Dirichlet("class_prior", [1, 1])
    ...         rate = pm.Exponential("rate", 0.1, dims=("class_label", "feature"))
    ...         data.observe_density(class_prior, log_density, rate=rate)
    ...     return model
    >>> model = BayesianDiscriminant(counts).to_pymc([[0], [2], [7], [9]], ["a", "a", "b", "b"])
    >>> [variable.name for variable in model.free_RVs]
    ['class_prior', 'rate']
    """

    y: Integers
    categories: dict[str, Integers]
    features: tuple[str, ...]
    centre: Floats
    scale: Floats
    n_classes: int
    cells: Observations = field(repr=False)
    values: Tensor = field(repr=False)  # `cells` at their limits, with zeros where missing
    depths: Tensor | None = field(repr=False)  # in training, how far beyond its limit each value is
    scorer: Scorer = field(repr=False)
    handled: set[tuple[str, str]] = field(default_factory=set, repr=False)

    @classmethod
    def of(cls, layout: FeatureLayout, rows: Observations, y: Integers, scorer: Scorer) -> Self:
        """Split rows into their measurements and their categories.

        :meta private:
        """
        cells = rows.select(layout.measured)
        names = np.array(layout.names)
        codes = np.nan_to_num(rows.X[:, layout.is_category], nan=-1).astype(int)
        return cls(
            y,
            dict(zip(names[layout.is_category].tolist(), codes.T, strict=True)),
            tuple(names[layout.measured].tolist()),
            layout.centre,
            layout.scale,
            layout.classes,
            cells,
            pt.as_tensor(np.nan_to_num(cells.at_limits)),
            None,
            scorer,
        )

    def __len__(self) -> int:
        return len(self.y)

    @property
    def seen(self) -> Mask:
        """(row, feature) False for a missing value, which your formula must leave out."""
        self._note("missing")
        return ~np.isnan(self.cells.X)

    def select(self, features: Sequence[str]) -> Self:
        """Take some of the measurements, to give each kind its own density.

        Parameters
        ----------
        features : list of str
            Their names.

        Returns
        -------
        ClassRows
            With those measurements, in the order given.

        Examples
        --------
        >>> import pymc as pm
        >>> from bayes_pp import BayesianDiscriminant
        >>> def log_density(rows, rate):
        ...     counts = rows.select(["0"]).independent(pm.Poisson.dist(rate[rows.y, :1]))
        ...     times = rows.select(["1"]).independent(pm.Exponential.dist(rate[rows.y, 1:]))
        ...     return counts + times
        >>> X = [[0, 0.5], [2, 1.5], [7, 0.1], [9, 0.3]]
        >>> def function(data):
        ...     with pm.Model(coords=data.coords) as model:
        ...         class_prior = pm.Dirichlet("class_prior", [1, 1])
        ...         rate = pm.Exponential("rate", 0.1, dims=("class_label", "feature"))
        ...         data.observe_density(class_prior, log_density, rate=rate)
        ...     return model
        >>> model = BayesianDiscriminant(function).to_pymc(X, list("aabb"))
        >>> [variable.name for variable in model.observed_RVs]
        ['y', 'x']
        """
        for name in features:
            if name not in self.features:
                raise InputError(f"No measurement {name!r}. {suggestion(name, self.features)}")
        kept = [self.features.index(name) for name in features]
        bounds = self.cells.bounds
        return replace(
            self,
            features=tuple(features),
            centre=self.centre[kept],
            scale=self.scale[kept],
            cells=Observations(
                self.cells.X[:, kept], bounds=None if bounds is None else bounds[..., kept]
            ),
            values=self.values[:, kept],
            depths=None if self.depths is None else self.depths[:, kept],
        )

    def gaussian(
        self, mean: Tensor, cov: Tensor, nu: Tensor | None = None, shift: Tensor | None = None
    ) -> Tensor:
        """Score the rows under Gaussian or Student-t classes.

        Parameters
        ----------
        mean, cov, nu : tensor
            As for `TrainingData.observe`, in standard units.
        shift : tensor of shape (row, feature), optional
            Added to each row's mean.

        Returns
        -------
        tensor of shape (row,)
            Log densities in the data's units, with missing and censored values accounted for.

        Examples
        --------
        >>> import pymc as pm
        >>> from bayes_pp import BayesianDiscriminant
        >>> def log_density(rows, mean):
        ...     return rows.gaussian(mean, [[1.0]], nu=4.0)
        >>> def function(data):
        ...     with pm.Model(coords=data.coords) as model:
        ...         class_prior = pm.Dirichlet("class_prior", [1, 1])
        ...         mean = pm.Normal("_mean", 0, 10, dims=("class_label", "feature"))
        ...         data.observe_density(class_prior, log_density, mean=mean)
        ...     return model
        >>> model = BayesianDiscriminant(function).to_pymc([[0], [2], [7], [9]], list("aabb"))
        >>> [variable.name for variable in model.observed_RVs]
        ['y', 'x']
        """
        self._note("missing", "censored")
        classes = Classes.of((self.n_classes, len(self.features)), mean, cov, nu)
        shift = None if shift is None else pt.as_tensor(shift) + np.zeros(self.cells.X.shape)
        return self.scorer(self, classes, shift) - self.seen @ np.log(self.scale)

    def independent(self, distribution: Tensor) -> Tensor:
        """Score the rows' features as independent under a PyMC distribution.

        Parameters
        ----------
        distribution : tensor
            A `.dist` in the data's units, whose parameters broadcast against (row, feature).

        Returns
        -------
        tensor of shape (row,)
            Log densities. A missing value adds nothing, and a censored one the log probability
            of its range.

        Examples
        --------
        >>> import pymc as pm
        >>> from bayes_pp import BayesianDiscriminant
        >>> def log_density(rows, rate):
        ...     return rows.independent(pm.Poisson.dist(rate[rows.y]))
        >>> def function(data):
        ...     with pm.Model(coords=data.coords) as model:
        ...         class_prior = pm.Dirichlet("class_prior", [1, 1])
        ...         rate = pm.Exponential("rate", 0.1, dims=("class_label", "feature"))
        ...         data.observe_density(class_prior, log_density, rate=rate)
        ...     return model
        >>> model = BayesianDiscriminant(function).to_pymc([[0], [2], [7], [">=9"]], list("aabb"))
        >>> [variable.name for variable in model.observed_RVs]
        ['y', 'x']
        """
        self._note("missing", "censored")
        counted = distribution.dtype.startswith("int")
        known = self.cells.X[self.seen]
        if counted and self.scorer is in_training and (known % 1).any():
            raise InputError(
                f"A model of counts needs whole numbers, not {known[known % 1 > 0][0]:g}."
            )
        # A missing cell takes a value that is allowed, or its gradient would be NaN.
        usual = pt.where(np.isnan(self.cells.at_limits), self.centre, self.values)
        usual = pt.round(usual) if counted else usual
        terms = pt.where(self.seen, pm.logp(distribution, usual), 0)
        if self.cells.censored.any():
            above, below = np.isfinite(self.cells.bounds)  # type: ignore[arg-type]
            limits = pt.where(above | below, self.values, self.centre)
            # Each range is told by its first value, and by a step that leads farther into it.
            step = np.where(below, -1, 1) * (1 if counted else 1e-3 * self.scale)
            if counted:
                limits = pt.where(below, pt.ceil(limits), pt.floor(limits)) + step
            terms += pt.where(above | below, _log_tail(distribution, limits, step, counted), 0)
        return terms.sum(axis=1)

    def draw_gaussian(
        self, rng: np.random.Generator, mean: ArrayLike, cov: ArrayLike, nu: Any = None
    ) -> Floats:
        """Draw Gaussian or Student-t measurements, for a `simulate` function.

        Parameters
        ----------
        rng : numpy.random.Generator
            The one that `simulate` was given.
        mean : array of shape (row, feature)
            In standard units.
        cov : array of shape (row, feature, feature) or (feature, feature)
            In standard units.
        nu : float or array of shape (row,), optional
            Degrees of freedom, for Student-t rows.

        Returns
        -------
        ndarray of shape (row, feature)
            In the data's units.

        Examples
        --------
        >>> import pymc as pm
        >>> from bayes_pp import BayesianDiscriminant
        >>> def log_density(rows, mean):
        ...     return rows.gaussian(mean, [[1.0]], nu=4.0)
        >>> def simulate(rows, rng, mean):
        ...     return rows.draw_gaussian(rng, mean[rows.y], [[1.0]], nu=4.0)
        >>> def function(data):
        ...     with pm.Model(coords=data.coords) as model:
        ...         class_prior = pm.Dirichlet("class_prior", [1, 1])
        ...         mean = pm.Normal("_mean", 0, 10, dims=("class_label", "feature"))
        ...         data.observe_density(class_prior, log_density, simulate, mean=mean)
        ...     return model
        >>> model = BayesianDiscriminant(function).to_pymc([[0], [2], [7], [9]], list("aabb"))
        >>> pm.draw(model["x"], mode="FAST_COMPILE").shape
        (4, 1)
        """
        noise = np.matvec(np.linalg.cholesky(np.asarray(cov)), rng.normal(size=self.cells.X.shape))
        if nu is not None:
            noise *= np.sqrt(nu / rng.chisquare(nu, len(self)))[:, None]
        return self.centre + self.scale * (mean + noise)

    def scored(self, log_density: Callable[..., Tensor], parameters: dict[str, Tensor]) -> Tensor:
        """The user's function of these rows, if it has dealt with missing and censored values.

        :meta private:
        """
        result = pt.as_tensor(log_density(self, **parameters))
        if result.ndim != 1:
            raise InputError(
                f"log_density must return one number a row, not an array of {result.ndim} "
                "dimensions. Index the parameters by `rows.y`, and sum over the features."
            )
        censored = self.cells.censored
        missing = np.isnan(self.cells.X) & ~censored
        for kind, cells in ("censored", censored), ("missing", missing):
            names = np.array(self.features)[cells.any(axis=0)].tolist()
            if left := [name for name in names if (kind, name) not in self.handled]:
                or_else = ", or leave them out with `rows.seen`" * (kind == "missing")
                raise InputError(
                    f"The model's log_density does not deal with the {kind} values of "
                    f"{listing(left)}. Use `rows.gaussian` or `rows.independent`{or_else}."
                )
        return result

    def _note(self, *kinds: str) -> None:
        self.handled.update((kind, name) for kind in kinds for name in self.features)


def _log_tail(distribution: Tensor, first: Tensor, step: Floats, counted: bool) -> Tensor:
    """Log probability of the values from `first` on, in the direction of `step`.

    Far out, 1 - cdf rounds to zero and the cdf underflows. There the density decays almost
    geometrically, so the tail is the sum of that series.
    """
    downwards = step < 0
    log_cdf = pm.logcdf(distribution, first - counted * ~downwards)
    log_survival = pt.log1mexp(pt.minimum(log_cdf, -_SMALLEST_SURVIVAL))
    is_far = pt.where(downwards, log_cdf < _SMALLEST_LOG_CDF, log_cdf > -_SMALLEST_SURVIVAL)
    log_first = pm.logp(distribution, first)
    log_ratio = pm.logp(distribution, first + step) - log_first
    log_ratio = pt.where(is_far & (log_ratio < 0), log_ratio, -1e3)
    log_series = log_first + np.log(abs(step)) - pt.log1mexp(log_ratio)
    return pt.where(is_far, log_series, pt.where(downwards, log_cdf, log_survival))


def in_training(rows: ClassRows, classes: Classes, shift: Tensor | None) -> Tensor:
    """The graph that NUTS differentiates."""
    points = (rows.values - rows.centre) / rows.scale - (0 if shift is None else shift)
    pattern = 0 * rows.cells.at_limits
    if rows.depths is None:
        return own_log_densities(pattern, rows.y, classes, points)
    densities = own_log_densities(pattern, rows.y, classes, points + rows.depths)
    return densities + abs(rows.depths).sum(axis=1)
