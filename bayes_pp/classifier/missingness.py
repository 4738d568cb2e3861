"""Whether a value is missing, as a feature of its own."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayes_pp.core.observations import NO_BOUNDS, LevelNames, Observations, Rows
from bayes_pp.core.state import Saved


@dataclass(frozen=True)
class MissingIndicators(Saved, kind="missing_indicators"):
    """Categories of "no" and "yes" that follow a table's own columns. A censored value is known.

    Columns that are missing in the same training rows share one, or that fact would count several
    times. It is unknown in a new row that lacks only some of them.
    """

    STATE = {"columns": (), "names": ()}

    columns: tuple[tuple[int, ...], ...] = ()  # that each indicator stands for
    names: tuple[str, ...] = ()

    @classmethod
    def fit(cls, rows: Rows) -> Self:
        missing = np.isnan(rows.at_limits)
        alike: dict[bytes, list[int]] = {}
        for column in np.flatnonzero(missing.any(axis=0) & ~missing.all(axis=0)).tolist():
            alike.setdefault(missing[:, column].tobytes(), []).append(column)
        names = []
        for columns in alike.values():
            name = f"{', '.join(rows.features[column] for column in columns)} missing"
            while name in rows.features:
                name += "?"
            names.append(name)
        return cls(tuple(map(tuple, alike.values())), tuple(names))

    @property
    def levels(self) -> LevelNames:
        return (("no", "yes"),) * len(self.names)

    def append[T: Observations](self, rows: T) -> T:
        if not self.columns:
            return rows
        missing = np.isnan(rows.at_limits)
        shares = np.column_stack([missing[:, columns].mean(axis=1) for columns in self.columns])
        X = np.hstack([rows.X, np.where(shares % 1, np.nan, shares)])
        bounds = rows.bounds
        if bounds is not None:
            bounds = np.dstack([bounds, np.tile(NO_BOUNDS, (1, *shares.shape))])
        return replace(rows, X=X, bounds=bounds)

    def append_to_training(self, rows: Rows) -> Rows:
        if not self.columns:
            return rows
        levels = (rows.levels or ((),) * len(rows.features)) + self.levels
        return replace(self.append(rows), features=rows.features + self.names, levels=levels)

    def remove(self, rows: Observations) -> Observations:
        """The inverse of `append`: the table's own columns, missing where an indicator says so."""
        if not self.columns:
            return rows
        own = rows.select(np.arange(rows.X.shape[1] - len(self.columns)))
        hidden = np.zeros(own.X.shape, dtype=bool)
        for columns, indicator in zip(self.columns, rows.X.T[-len(self.columns) :], strict=True):
            hidden[np.ix_(indicator == 1, columns)] = True
        return own.hiding(hidden)
