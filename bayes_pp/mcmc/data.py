"""What a model function is given."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike

from bayes_pp.core.density import DIMS
from bayes_pp.core.errors import InputError
from bayes_pp.core.observations import Observations, Rows
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.densities.draws import coordinates
from bayes_pp.densities.gaussian.conditional import bounds_and_sides
from bayes_pp.densities.own import FeatureLayout
from bayes_pp.mcmc.censored import BEYOND_LIMIT, add_depths_that_follow
from bayes_pp.mcmc.density import Classes, Tensor, held
from bayes_pp.mcmc.likelihood import all_log_densities, own_log_densities, total_log_density
from bayes_pp.mcmc.observed import observe_gaussians, observe_labels, observe_own
from bayes_pp.mcmc.own.code import UserCode
from bayes_pp.mcmc.own.rows import ClassRows, in_training
from bayes_pp.mcmc.units import standard_units, with_censored_rows_repeated
from bayes_pp.mcmc.unlabelled import observe_unlabelled

INTEGRATED = "_integrated_"  # starts the names that `predict_with` adds


@dataclass
class Usage:
    """What a model function did with its TrainingData."""

    used: set[str] = field(default_factory=set)
    # Adds the variables that were integrated out of the likelihood, given the draws of the others.
    draw_rest: Callable[[dict[str, Floats], np.random.Generator], dict[str, Floats]] | None = None
    code: UserCode | None = None
    arguments: dict[str, str] = field(default_factory=dict)  # of `code`, with their variables
    row_densities: Tensor = None  # what `code` gives for the training rows


@dataclass(frozen=True)
class TrainingData:
    """What a model function is given: the training rows, and the usual likelihoods.

    Everything that it gives and takes is in standard units, `(x - centre) / scale`, in which a
    measurement has mean 0 and a spread of about 1 within a class. A feature here is a
    measurement: the probabilities of the categories are added to every model.

    Attributes
    ----------
    centre, scale : ndarray of shape (feature,)
        The standard units.

    Examples
    --------
    Gaussian classes with one width each:

    >>> import numpy as np
    >>> import pymc as pm
    >>> from sklearn.datasets import load_iris
    >>> from bayes_pp import BayesianDiscriminant
    >>> def spherical(data):
    ...     with pm.Model(coords=data.coords) as model:
    ...         class_prior = pm.Dirichlet("class_prior", np.ones(data.n_classes))
    ...         mean = pm.Normal("_mean", 0, 10, dims=("class_label", "feature"))
    ...         width = pm.LogNormal("width", 0, 1, dims="class_label")
    ...         data.observe(class_prior, mean, width[:, None, None] ** 2 * np.eye(data.n_features))
    ...     return model
    >>> model = BayesianDiscriminant(spherical).to_pymc(*load_iris(return_X_y=True))
    >>> [variable.name for variable in model.observed_RVs]
    ['y', 'x']
    """

    table: Rows  # measurements and categories, as they were given
    centre: Floats
    scale: Floats
    typical: Mask  # (row,) False for a gross outlier
    condensed: bool  # whether `observe` sums the rows up for speed, or shows each one
    latent_censored: bool  # whether each censored value is a parameter, or is integrated out
    usage: Usage = field(default_factory=Usage, repr=False)
    unlabelled: Observations | None = field(default=None, repr=False)  # with the table's features

    @classmethod
    def of(
        cls,
        table: Rows,
        condensed: bool,
        latent_censored: bool = True,
        unlabelled: Observations | None = None,
    ) -> Self:
        """Find the standard units of these rows.

        :meta private:
        """
        if latent_censored:
            table = with_censored_rows_repeated(table)
        measurements = table.select(np.flatnonzero(table.level_counts == 0))
        return cls(
            table, *standard_units(measurements), condensed, latent_censored, unlabelled=unlabelled
        )

    @cached_property
    def rows(self) -> Rows:
        """The measurements, in the data's own units."""
        return self.table.select(self.layout.measured)

    @cached_property
    def standardised(self) -> Rows:
        """The measurements and their censoring bounds, in standard units."""
        rows = self.rows
        plain = rows.bounds is None or not rows.censored.any()
        bounds = None if plain else (np.asarray(rows.bounds) - self.centre) / self.scale
        return replace(rows, X=(rows.X - self.centre) / self.scale, bounds=bounds)

    @property
    def X(self) -> Floats:
        """(row, feature) in standard units; NaN marks a missing or censored value."""
        return self.standardised.X

    @property
    def y(self) -> Integers:
        """(row,) positions in `coords["class_label"]`."""
        return self.rows.y

    @property
    def weights(self) -> Floats:
        """(row,) how many times each row counts."""
        self.usage.used.add("weights")
        return self.rows.frequencies

    @property
    def levels(self) -> dict[str, tuple[str, ...]]:
        """The levels of each category, by its name."""
        named = zip(self.table.features, self.table.levels, strict=False)
        return {name: levels for name, levels in named if levels}

    @property
    def categories(self) -> dict[str, Integers]:
        """Each row's position among a category's levels; -1 if it is missing."""
        return self._class_rows().categories

    @property
    def complete(self) -> bool:
        """Whether each row has all its values or none, and no row is unlabelled."""
        if self.unlabelled is not None:
            return False
        missing = np.isnan(self.X)
        return self.standardised.bounds is None and (missing.any(1) == missing.all(1)).all()

    @property
    def n_classes(self) -> int:
        """The number of classes."""
        return len(self.rows.labels)

    @property
    def n_features(self) -> int:
        """The number of measurements."""
        return len(self.rows.features)

    @property
    def coords(self) -> dict[str, list]:
        """The dimensions `class_label`, `feature`, `row` and others, for `pm.Model(coords=...)`."""
        return coordinates(self.table)

    @property
    def layout(self) -> FeatureLayout:
        """The features and their units, which a fitted density keeps.

        :meta private:
        """
        is_category = self.table.level_counts > 0
        return FeatureLayout(
            self.table.features, is_category, self.centre, self.scale, len(self.table.labels)
        )

    def observe(
        self, class_prior: Tensor, mean: Tensor, cov: Tensor, nu: Tensor | None = None
    ) -> None:
        """`declare` the parameters and add the likelihood of the labels and the features.

        Weights count as frequencies. Missing and censored values are integrated out exactly.

        Parameters
        ----------
        class_prior : tensor of shape (class,)
            The class probabilities.
        mean : tensor of shape (class, feature)
            The class means.
        cov : tensor of shape (class, feature, feature) or (feature, feature)
            A covariance for each class, or one for all.
        nu : tensor of shape () or (class,), optional
            Degrees of freedom. The classes are then Student-t, with scale matrix `cov`.

        Examples
        --------
        >>> import pymc as pm
        >>> from bayes_pp import BayesianDiscriminant
        >>> def function(data):
        ...     with pm.Model(coords=data.coords) as model:
        ...         class_prior = pm.Dirichlet("class_prior", [1, 1])
        ...         mean = pm.Normal("_mean", 0, 10, dims=("class_label", "feature"))
        ...         data.observe(class_prior, mean, [[1.0]])
        ...     return model
        >>> model = BayesianDiscriminant(function).to_pymc([[0], [2], [7], [9]], list("aabb"))
        >>> [variable.name for variable in model.observed_RVs]
        ['y', 'x']
        """
        classes = self._classes(mean, cov, nu)
        self.declare(class_prior, classes.mean, classes.spread, nu)
        self.observe_labels(class_prior)
        model = pm.modelcontext(None)
        depths = self._depths(classes if self.condensed else None)
        if not self.condensed:
            nu = model.named_vars.get("nu")
            return observe_gaussians(self.rows, model["mu"], model["cov"], nu, depths, self.scale)
        bounded = self.rows.censored.any(axis=1)
        plain = self.standardised.take(~bounded)
        censored = self.standardised.take(bounded)
        total = total_log_density(plain.X, plain.y, plain.frequencies, classes)
        if depths is not None:
            moves = depths[held(np.flatnonzero(bounded))]
            total += own_log_densities(censored.at_limits, censored.y, classes, moves).sum()
            total += abs(depths).sum()
        pm.Potential("likelihood", pt.as_tensor(total))
        return None

    def observe_density(
        self,
        class_prior: Tensor,
        log_density: Callable[..., Tensor],
        simulate: Callable[..., Any] | None = None,
        /,
        **parameters: Tensor,
    ) -> None:
        """Add the likelihood of classes of any shape, which then predict as that shape.

        Parameters
        ----------
        class_prior : tensor of shape (class,)
            The class probabilities.
        log_density : function
            `log_density(rows, **parameters)` gives a tensor of shape (row,) for the `ClassRows`.
        simulate : function, optional
            `simulate(rows, rng, **parameters)` gives (row, feature) measurements in the data's
            units, from one draw as NumPy arrays. Predictive checks and atypicality need it.
        **parameters : tensor
            The variables that the two functions take. See `ClassRows` for an example.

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
        >>> model = BayesianDiscriminant(function).to_pymc([[0], [2], [7], [9]], list("aabb"))
        >>> [variable.name for variable in model.observed_RVs]
        ['y', 'x']
        """
        if not callable(log_density) or not parameters or self.usage.used & {"observe", "declare"}:
            raise InputError(
                "Call `data.observe_density(class_prior, log_density, simulate, name=variable, "
                "...)` once, with at least one variable, in place of `observe` and `declare`."
            )
        self.observe_labels(class_prior)
        model = pm.modelcontext(None)
        code = UserCode(log_density, simulate)
        for name, value in parameters.items():
            is_named = model.named_vars.get(getattr(value, "name", None)) is value
            if not is_named or value in model.data_vars:  # so that the draws hold it
                hidden = f"_{name}" if f"_{name}" not in model.named_vars else f"_{name}_argument"
                value = pm.Deterministic(hidden, pt.as_tensor(value).astype("float64"))
            self.usage.arguments[name] = value.name
        self.usage.code = code
        given = {name: model[variable] for name, variable in self.usage.arguments.items()}
        self._observe_unlabelled(lambda rows: rows.scored(log_density, given))
        rows = replace(self._class_rows(), depths=self._depths())
        if self.condensed:
            self.usage.row_densities = rows.scored(log_density, given)
            pm.Potential("likelihood", (self.weights * self.usage.row_densities).sum())
        else:
            observe_own(self.table, self.layout, rows, code, given)

    def observe_labels(self, class_prior: Tensor) -> None:
        """Add the likelihood of the labels alone.

        Parameters
        ----------
        class_prior : tensor of shape (class,)
            The class probabilities.

        Examples
        --------
        >>> import pymc as pm
        >>> from bayes_pp import BayesianDiscriminant
        >>> def function(data):
        ...     with pm.Model(coords=data.coords) as model:
        ...         class_prior = pm.Dirichlet("class_prior", [1, 1])
        ...         data.observe_labels(class_prior)
        ...     return model
        >>> model = BayesianDiscriminant(function).to_pymc([[0], [2], [7], [9]], list("aabb"))
        >>> [variable.name for variable in model.observed_RVs]
        ['y']
        """
        self.usage.used |= {"weights", "observe"}
        self._name("class_prior", pt.as_tensor(class_prior))
        class_prior = pm.modelcontext(None)["class_prior"]
        if self.condensed:
            pm.Potential("labels", (held(self.rows.class_counts) * pt.log(class_prior)).sum())
        else:
            observe_labels(self.rows, class_prior)

    def declare(
        self, class_prior: Tensor, mean: Tensor, cov: Tensor, nu: Tensor | None = None
    ) -> None:
        """Add the variables that predictions use, in the data's units, but no likelihood.

        Only that of any `unlabelled` rows is added, with their class summed out.

        Parameters
        ----------
        class_prior, mean, cov, nu : tensor
            As for `observe`. They become `class_prior`, `mu`, `cov` and `nu`.

        Examples
        --------
        >>> import pymc as pm
        >>> from bayes_pp import BayesianDiscriminant
        >>> def function(data):
        ...     with pm.Model(coords=data.coords) as model:
        ...         class_prior = pm.Dirichlet("class_prior", [1, 1])
        ...         mean = pm.Normal("_mean", 0, 10, dims=("class_label", "feature"))
        ...         data.declare(class_prior, mean, [[1.0]])
        ...         by_class = data.log_density(mean, [[1.0]]) + pm.math.log(class_prior)
        ...         pm.Potential("rows", by_class[range(len(data.y)), data.y])
        ...     return model
        >>> model = BayesianDiscriminant(function).to_pymc([[0], [2], [7], [9]], list("aabb"))
        >>> [variable.name for variable in model.deterministics]
        ['mu', 'cov']
        """
        classes = self._classes(mean, cov, nu)
        self.usage.used |= {"declare", "gaussian" if classes.nu is None else "student-t"}
        given = {"class_prior": pt.as_tensor(class_prior), **self._in_own_units(classes)}
        for name, value in given.items():
            self._name(name, value)
        self._observe_unlabelled(lambda rows: rows.gaussian(classes.mean, classes.spread, nu))

    def log_density(self, mean: Tensor, cov: Tensor, nu: Tensor | None = None) -> Tensor:
        """Score each row under each class, for a likelihood of your own to go with `declare`.

        Parameters
        ----------
        mean, cov, nu : tensor
            As for `observe`.

        Returns
        -------
        tensor of shape (row, class)
            Log densities, with missing and censored values accounted for.

        Examples
        --------
        >>> import pymc as pm
        >>> from bayes_pp import BayesianDiscriminant
        >>> def function(data):
        ...     with pm.Model(coords=data.coords) as model:
        ...         class_prior = pm.Dirichlet("class_prior", [1, 1])
        ...         mean = pm.Normal("_mean", 0, 10, dims=("class_label", "feature"))
        ...         data.declare(class_prior, mean, [[1.0]])
        ...         by_class = data.log_density(mean, [[1.0]]) + pm.math.log(class_prior)
        ...         pm.Potential("rows", by_class[range(len(data.y)), data.y])
        ...     return model
        >>> model = BayesianDiscriminant(function).to_pymc([[0], [2], [7], [9]], list("aabb"))
        >>> model["rows"].ndim
        1
        """
        classes = self._classes(mean, cov, nu)
        depths = self._depths()
        densities = all_log_densities(self.standardised.at_limits, classes, depths)
        return densities if depths is None else densities + abs(depths).sum(axis=1)[:, None]

    def predict_with(self, mean: Tensor, cov: Tensor, nu: Tensor | None = None) -> None:
        """Give a new row's distribution with some parameters integrated out analytically.

        Predictions then average this over the draws, which has less Monte Carlo error.

        Parameters
        ----------
        mean, cov, nu : tensor
            As for `observe`.

        Examples
        --------
        >>> import pymc as pm
        >>> from bayes_pp import BayesianDiscriminant
        >>> def function(data):
        ...     with pm.Model(coords=data.coords) as model:
        ...         class_prior = pm.Dirichlet("class_prior", [1, 1])
        ...         mean = pm.Flat("_mean", dims=("class_label", "feature"))
        ...         data.observe(class_prior, mean, [[1.0]])
        ...         # With two rows a class, a new row is around their mean with variance 1 + 1/2.
        ...         centres = [data.X[data.y == k].mean(axis=0) for k in (0, 1)]
        ...         data.predict_with(data.held(centres), [[1.5]])
        ...     return model
        >>> model = BayesianDiscriminant(function).to_pymc([[0], [2], [7], [9]], list("aabb"))
        >>> [variable.name for variable in model.observed_RVs]
        ['y', 'x']
        """
        if self.condensed:
            for name, value in self._in_own_units(self._classes(mean, cov, nu)).items():
                pm.Deterministic(INTEGRATED + name, value)

    def held(self, values: ArrayLike) -> Tensor:
        """Wrap numbers that come from the rows, so that other folds reuse the compiled model.

        Parameters
        ----------
        values : array-like
            Such as `np.log(data.centre)`.

        Returns
        -------
        tensor
            Of the same shape.

        Examples
        --------
        >>> import pymc as pm
        >>> from bayes_pp import BayesianDiscriminant
        >>> def log_density(rows, rate):
        ...     return rows.independent(pm.Poisson.dist(rate[rows.y]))
        >>> def function(data):
        ...     with pm.Model(coords=data.coords) as model:
        ...         class_prior = pm.Dirichlet("class_prior", [1, 1])
        ...         usual = data.held(data.centre)  # the mean count
        ...         rate = pm.Exponential("rate", 1 / usual, dims=("class_label", "feature"))
        ...         data.observe_density(class_prior, log_density, rate=rate)
        ...     return model
        >>> model = BayesianDiscriminant(function).to_pymc([[0], [2], [7], [9]], list("aabb"))
        >>> [variable.name for variable in model.observed_RVs]
        ['y', 'x']
        """
        return held(values) if self.condensed else pt.as_tensor(np.asarray(values))

    def _depths(self, following: Classes | None = None) -> Tensor | None:
        """(row, feature) moves from the limits to the censored values."""
        if self.standardised.bounds is None:
            return None
        self.usage.used.add("limits")
        if not self.latent_censored:
            return None
        sides = bounds_and_sides(self.standardised.bounds)[1]
        model = pm.modelcontext(None)
        if BEYOND_LIMIT not in model.named_vars:
            if following is None:
                pm.Exponential(BEYOND_LIMIT, 1.0, shape=(np.count_nonzero(sides),))
            else:
                add_depths_that_follow(self.standardised, following)
        places = (np.cumsum(sides != 0) - 1).reshape(sides.shape)
        return -self.held(sides) * model[BEYOND_LIMIT][self.held(places)]

    def _observe_unlabelled(self, log_density: Callable[[ClassRows], Tensor]) -> None:
        if self.unlabelled is not None and "unlabelled" not in self.usage.used:
            self.usage.used.add("unlabelled")
            observe_unlabelled(self.unlabelled, self.table, self.layout, log_density)

    def _class_rows(self) -> ClassRows:
        return ClassRows.of(self.layout, self.table, self.y, in_training)

    def _classes(self, mean: Tensor, cov: Tensor, nu: Tensor | None) -> Classes:
        return Classes.of((self.n_classes, self.n_features), mean, cov, nu)

    def _name(self, name: str, value: Tensor) -> None:
        model = pm.modelcontext(None)
        if name not in model.named_vars:
            dims = DIMS.get(name, ["class_label"] * value.ndim)
            pm.Deterministic(name, value, dims=dims if set(dims) <= set(model.coords) else None)
            self.usage.used.add(name)
        elif model[name] is not value and name not in self.usage.used:
            raise InputError(
                f"The name {name!r} is taken: `observe` and `declare` add {name!r} themselves, "
                f"in the data's units. Call your own variable '_{name}'."
            )

    def _in_own_units(self, classes: Classes) -> dict[str, Tensor]:
        factor = np.outer(self.scale, self.scale) * np.ones((self.n_classes, 1, 1))
        return {
            "mu": self.held(self.centre) + self.held(self.scale) * classes.mean,
            "cov": self.held(factor) * classes.spread.cov,
            **({} if classes.nu is None else {"nu": classes.nu}),
        }
