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
from bayes_pp.densities.own import Layout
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
    """

    y: Integers  # (row,)
    categories: dict[str, Integers]  # each row's position among the levels; -1 if unknown
    features: tuple[str, ...]  # the measurements
    centre: Floats  # (feature,) standard units are (values - centre) / scale
    scale: Floats
    n_classes: int
    cells: Observations = field(repr=False)
    symbols: Tensor = field(repr=False)  # `cells` at their limits, with zeros in the gaps
    depths: Tensor | None = field(repr=False)  # in training, how far beyond its limit each value is
    scorer: Scorer = field(repr=False)
    handled: set[tuple[str, str]] = field(default_factory=set, repr=False)

    @classmethod
    def of(cls, layout: Layout, rows: Observations, y: Integers, scorer: Scorer) -> Self:
        cells, names = rows.select(layout.measured), np.array(layout.names)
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
    def values(self) -> Tensor:
        """(row, feature) tensor in the data's units. Only those that are `seen` mean anything."""
        return self.symbols

    @property
    def seen(self) -> Mask:
        """(row, feature) False for a gap, which your formula must leave out."""
        self._note("missing")
        return ~np.isnan(self.cells.X)

    def select(self, features: Sequence[str]) -> Self:
        """Some of the measurements, in the order given."""
        for name in features:
            if name not in self.features:
                raise InputError(f"No measurement {name!r}. {suggestion(name, self.features)}")
        kept, bounds = [self.features.index(name) for name in features], self.cells.bounds
        return replace(
            self,
            features=tuple(features),
            centre=self.centre[kept],
            scale=self.scale[kept],
            cells=Observations(
                self.cells.X[:, kept], bounds=None if bounds is None else bounds[..., kept]
            ),
            symbols=self.symbols[:, kept],
            depths=None if self.depths is None else self.depths[:, kept],
        )

    def gaussian(
        self, mean: Tensor, cov: Tensor, nu: Tensor | None = None, shift: Tensor | None = None
    ) -> Tensor:
        """(row,) log density under Gaussian or Student-t classes, with gaps and limits.

        The arguments are those of `TrainingData.observe`, in standard units. `shift`, (row,
        feature), moves each row's mean.
        """
        self._note("missing", "censored")
        classes = Classes.of((self.n_classes, len(self.features)), mean, cov, nu)
        shift = None if shift is None else pt.as_tensor(shift) + np.zeros(self.cells.X.shape)
        return self.scorer(self, classes, shift) - self.seen @ np.log(self.scale)

    def independent(self, distribution: Tensor) -> Tensor:
        """(row,) log density of independent features under a PyMC `.dist`, with gaps and limits.

        Its parameters broadcast against (row, feature), and are in the data's own units.
        """
        self._note("missing", "censored")
        values, counted = self.symbols, distribution.dtype.startswith("int")
        known = self.cells.X[self.seen]
        if counted and self.scorer is in_training and (known % 1).any():
            raise InputError(
                f"A model of counts needs whole numbers, not {known[known % 1 > 0][0]:g}."
            )
        # A gap takes a value that the distribution allows, or its gradient would be NaN.
        usual = pt.where(np.isnan(self.cells.at_limits), self.centre, values)
        terms = pt.where(self.seen, pm.logp(distribution, pt.round(usual) if counted else usual), 0)
        if self.cells.censored.any():
            above, below = np.isfinite(self.cells.bounds)  # type: ignore[arg-type]
            limits = pt.where(above | below, values, self.centre)
            # Each range is told by its first value, and by a step that leads farther into it.
            step = np.where(below, -1, 1) * (1 if counted else 1e-3 * self.scale)
            if counted:
                limits = pt.where(below, pt.ceil(limits), pt.floor(limits)) + step
            terms += pt.where(above | below, _log_tail(distribution, limits, step, counted), 0)
        return terms.sum(axis=1)

    def draw_gaussian(
        self, rng: np.random.Generator, mean: ArrayLike, cov: ArrayLike, nu: Any = None
    ) -> Floats:
        """(row, feature) in the data's units, from a `mean` and `cov` a row, in standard units."""
        noise = np.matvec(np.linalg.cholesky(np.asarray(cov)), rng.normal(size=self.cells.X.shape))
        if nu is not None:
            noise *= np.sqrt(nu / rng.chisquare(nu, len(self)))[:, None]
        return self.centre + self.scale * (mean + noise)

    def scored(self, log_density: Callable[..., Tensor], parameters: dict[str, Tensor]) -> Tensor:
        """The user's function of these rows, if it has dealt with all their gaps and limits."""
        result = pt.as_tensor(log_density(self, **parameters))
        if result.ndim != 1:
            raise InputError(
                f"log_density must return one number a row, not an array of {result.ndim} "
                "dimensions. Index the parameters by `rows.y`, and sum over the features."
            )
        censored = self.cells.censored
        for kind, cells in {
            "censored": censored,
            "missing": np.isnan(self.cells.X) & ~censored,
        }.items():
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
    points = (rows.symbols - rows.centre) / rows.scale - (0 if shift is None else shift)
    pattern = 0 * rows.cells.at_limits
    if rows.depths is None:
        return own_log_densities(pattern, rows.y, classes, points)
    densities = own_log_densities(pattern, rows.y, classes, points + rows.depths)
    return densities + abs(rows.depths).sum(axis=1)
