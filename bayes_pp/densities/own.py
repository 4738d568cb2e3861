"""Classes whose density a user wrote. Its code is never saved, only the names of its functions."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Protocol, Self

import numpy as np
from scipy.special import logsumexp

from bayes_pp.core.blocks import row_blocks
from bayes_pp.core.density import Density, Description, Parameters, reference_sample, simulated_tail
from bayes_pp.core.errors import InputError
from bayes_pp.core.observations import Observations
from bayes_pp.core.state import Saved
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.densities.categorical import Categorical
from bayes_pp.densities.diagnostics import Diagnostics
from bayes_pp.densities.draws import Draws, Tile, flattened
from bayes_pp.densities.product import Factorised
from bayes_pp.densities.sampled import FromDraws

if TYPE_CHECKING:
    from xarray import DataTree

MOST_DRAWS = 500  # behind a prediction
IMPOSSIBLE = -700.0  # stands for the log of zero, so that a row which no class allows is undecided


@dataclass(frozen=True)
class FeatureLayout(Saved, kind="layout"):
    """The features as a model function saw them."""

    STATE = {
        "names": (),
        "is_category": ("feature",),
        "centre": ("measurement",),
        "scale": ("measurement",),
        "classes": (),
    }

    names: tuple[str, ...]
    is_category: Mask
    centre: Floats
    scale: Floats
    classes: int

    @property
    def measured(self) -> Integers:
        return np.flatnonzero(~self.is_category)


class Code(Protocol):
    """A user's functions. `mcmc.own.code` runs them, so that this module needs no PyMC."""

    def log_densities(
        self, layout: FeatureLayout, rows: Observations, y: Integers, draws: Parameters
    ) -> Floats:
        """(row, draw) of the measurements, given the classes `y` and the categories."""

    def simulated(
        self,
        layout: FeatureLayout,
        X: Floats,
        y: Integers,
        draw: Parameters,
        rng: np.random.Generator,
    ) -> Floats:
        """(row, measurement), given the classes `y` and the categories in `X`."""


@dataclass(frozen=True)
class OwnDraws(Draws):
    """Draws of the density of the measurements, which takes rows with their categories."""

    values: Parameters
    layout: FeatureLayout
    code: Code

    def take(self, draws: Integers | slice) -> Self:
        values = {name: one[draws] for name, one in self.values.items()}
        return replace(self, class_prior=self.class_prior[draws], values=values)

    def of_classes(self, rows: Observations, y: Integers) -> Floats:
        """(row, draw) log densities, with each row in its class `y`."""
        return self.code.log_densities(self.layout, rows, y, self.values)

    def tiles(self, rows: Observations) -> Iterator[Tile]:
        classes = self.layout.classes
        # The blocks are large, since each builds the user's function anew.
        for block in row_blocks(len(rows), self.class_prior.size // 10):
            own = np.arange(len(rows))[block]
            y = np.tile(range(classes), len(own))
            found = self.of_classes(rows.take(own.repeat(classes)), y)
            if not (found < np.inf).all():
                raise InputError("The model's log_density is not a number for some of these rows.")
            found = found.reshape(len(own), classes, -1)
            floor = np.nan_to_num(found.max(axis=(1, 2)), neginf=0)[:, None] + IMPOSSIBLE
            for k in range(classes):
                yield Tile(k, own, slice(None), np.where(found[:, k] > -np.inf, found[:, k], floor))

    def simulated(self, X: Floats, draw: Integers, y: Integers, rng: np.random.Generator) -> Floats:
        """(draw, row, measurement), given (draw, row) classes and the categories in `X`."""
        each = ({name: stored[one] for name, stored in self.values.items()} for one in draw)
        given = zip(X, y, each, strict=True)
        return np.array([self.code.simulated(self.layout, *one, rng) for one in given])


@dataclass(frozen=True)
class GivenCategories(FromDraws):
    """The factor that the user wrote: the measurements, given the class and the categories."""

    stored: OwnDraws
    likeliest: int  # the draw of highest posterior density

    @property
    def draws(self) -> OwnDraws:
        return self.stored

    @property
    def predictive(self) -> OwnDraws:
        return self.stored.thinned(MOST_DRAWS)

    @property
    def plugged_in(self) -> OwnDraws:
        """The likeliest draw: under label switching, the posterior mean would describe nothing."""
        return self.stored.take(np.array([self.likeliest]))

    @property
    def shape(self) -> tuple[int, int, int]:
        return 1, self.stored.layout.classes, len(self.stored.layout.names)

    def simulate(
        self, labels: Integers, rng: np.random.Generator, X: Floats | None = None
    ) -> Floats:
        """Fill in the measurements of `X`, whose categories are by default missing."""
        X = np.full((*labels.shape, self.shape[2]), np.nan) if X is None else X
        chosen = rng.integers(len(self.stored), size=len(labels))
        X[..., self.stored.layout.measured] = self.stored.simulated(X, chosen, labels, rng)
        return X

    def describe(self) -> list[Description]:
        return [{"kind": "a density of your own, sampled by NUTS"}]


@dataclass(frozen=True)
class Own(Factorised, kind="own"):
    """The user's density of the measurements given the categories, times that of the categories."""

    STATE = dict.fromkeys(
        ("tree", "checks", "layout", "arguments", "functions", "categories"), ()
    ) | {"fingerprint": ("probe",)}

    tree: "DataTree"
    checks: Diagnostics
    layout: FeatureLayout
    arguments: dict[str, str]  # of the functions, each with its variable in the posterior
    functions: tuple[str, ...]  # the names of log_density and, if there is one, of simulate
    categories: Categorical | None
    fingerprint: Floats  # what the code gave for made-up rows when it was fitted
    code: Code | None = field(default=None, repr=False)

    def with_code(self, code: Code) -> Self:
        """For a model that was loaded. Code that gives other densities is refused."""
        runnable = replace(self, code=code)
        try:
            found = fingerprint(runnable.measurements.draws)
        except (TypeError, ValueError, IndexError) as error:
            raise InputError(
                f"This is not the code that the model was fitted with: {error}"
            ) from error
        if not np.allclose(found, self.fingerprint, rtol=1e-6, atol=1e-6, equal_nan=True):
            raise InputError(
                f"This {self.functions[0]} is not the one that the model was fitted with: it gives "
                "other densities. Use the model file as it was then, or fit again."
            )
        return runnable

    def draws_in(self, variables: Mapping[Any, Any]) -> OwnDraws:
        assert self.code is not None
        return own_draws(variables, self.arguments, self.layout, self.code)

    @cached_property
    def measurements(self) -> GivenCategories:
        draws = self.draws_in(self.tree["posterior"].data_vars)
        return GivenCategories(draws, int(np.argmax(self.tree["sample_stats"]["logp"].to_numpy())))

    @property
    def shape(self) -> tuple[int, int, int]:
        return 1, self.layout.classes, len(self.layout.names)

    def factors(self, rows: Observations) -> list[tuple[Density, Observations]]:
        if self.categories is None:
            return [(self.measurements, rows)]
        levels = rows.select(np.flatnonzero(self.layout.is_category))
        return [(self.categories, levels), (self.measurements, rows)]

    def simulate(self, labels: Integers, rng: np.random.Generator) -> Floats:
        X = np.full((*labels.shape, self.shape[2]), np.nan)
        if self.categories:
            X[..., self.layout.is_category] = self.categories.simulate(labels, rng)
        return self.measurements.simulate(labels, rng, X)

    def describe(self) -> list[Description]:
        return self.measurements.describe()

    def tail(self, rows: Observations) -> Floats:
        """The default's p-value, from few draws and only each row's own class, for speed."""
        few = self.measurements.draws.thinned(20)

        def score(asked: Observations, y: Integers) -> Floats:
            scores = logsumexp(few.of_classes(asked, y), axis=1)
            for categories, levels in self.factors(asked)[:-1]:
                scores += categories.log_density(levels)[0, y, np.arange(len(y))]
            return scores

        return simulated_tail(rows, self._sample, score)

    def is_beyond(self, rows: Observations, tail: float) -> Mask:
        if len(self.functions) == 2:
            return super().is_beyond(rows, tail)
        warnings.warn(
            "No row can be flagged as atypical: the model has no `simulate`.", stacklevel=1
        )
        return np.zeros((self.layout.classes, len(rows)), dtype=bool)

    @cached_property
    def _sample(self) -> Floats:
        return reference_sample(self)


def own_draws(
    variables: Mapping[Any, Any], arguments: dict[str, str], layout: FeatureLayout, code: Code
) -> OwnDraws:
    """From arrays whose first axes are chain and draw."""
    values = {name: flattened(variables[variable]) for name, variable in arguments.items()}
    return OwnDraws(flattened(variables["class_prior"]), values, layout, code)


def fingerprint(draws: OwnDraws) -> Floats:
    """Log densities of three made-up rows, of the first levels, under every class and two draws."""
    layout = draws.layout
    few = draws.thinned(2)
    X = np.zeros((3, len(layout.names)))
    X[:, layout.measured] = layout.centre + np.outer([0, 0.5, 1], layout.scale)
    rows = Observations(X.repeat(layout.classes, axis=0))
    return few.of_classes(rows, np.tile(range(layout.classes), 3)).ravel()
