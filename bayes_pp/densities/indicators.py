"""Categories as columns of 0 and 1, so that a model of measurements carries their correlations."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayes_pp.core.density import Density, Wrapper
from bayes_pp.core.observations import Observations, Rows
from bayes_pp.core.types import Floats, Integers


@dataclass(frozen=True)
class Indicators(Wrapper, kind="indicators"):
    """A measurement stays a column, two levels become one, and more become one each."""

    STATE = {"inner": (), "sizes": ("feature",)}

    sizes: Integers  # how many levels each feature has; 0 for a measurement

    @property
    def shape(self) -> tuple[int, int, int]:
        return (*self.inner.shape[:2], len(self.sizes))

    def inside(self, rows: Observations) -> Observations:
        return indicator_columns(rows, *self._columns)

    def outside(self, X: Floats) -> Floats:
        values = np.empty((*X.shape[:-1], len(self.sizes)))
        for feature, size in enumerate(self.sizes):
            own = X[..., self._columns[0] == feature]
            if size > 2:
                likeliest = np.nan_to_num(own, nan=0.5).argmax(axis=-1)
                values[..., feature] = np.where(np.isnan(own).all(axis=-1), np.nan, likeliest)
            elif size:
                values[..., feature] = own[..., 0].round().clip(0, size - 1)
            else:
                values[..., feature] = own[..., 0]
        return values

    def marginal(self, features: Integers) -> Density:
        columns = np.flatnonzero(np.isin(self._columns[0], features))
        return Indicators(self.inner.marginal(columns), self.sizes[features])

    @cached_property
    def _columns(self) -> tuple[Integers, Integers]:
        return indicated(self.sizes)


def indicator_rows(rows: Rows) -> Rows:
    """What the inner density of `Indicators` learns from."""
    owners, levels = indicated(rows.level_counts)
    names = tuple(
        rows.features[owner] + (f"={rows.levels[owner][level]}" if level >= 0 else "")
        for owner, level in zip(owners.tolist(), levels.tolist(), strict=True)
    )
    return replace(indicator_columns(rows, owners, levels), features=names, levels=())


def indicated(sizes: Integers) -> tuple[Integers, Integers]:
    """Each column's feature, and the level that it indicates; -1 if it is copied as it is."""
    widths = np.where(sizes > 2, sizes, 1)
    owners = np.repeat(np.arange(len(sizes)), widths)
    levels = np.arange(len(owners)) - (widths.cumsum() - widths)[owners]
    return owners, np.where(sizes[owners] > 2, levels, -1)


def indicator_columns[T: Observations](rows: T, owners: Integers, levels: Integers) -> T:
    """The rows in the columns that `indicated` lists. A missing level is missing in each."""
    X = rows.X.take(owners, axis=1)
    np.copyto(X, levels == X, where=(levels >= 0) & ~np.isnan(X))
    return replace(rows, X=X, bounds=None if rows.bounds is None else rows.bounds[..., owners])
