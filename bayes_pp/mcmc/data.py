"""What a model function is given."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from numpy.typing import ArrayLike

from bayes_pp.core.density import DIMS
from bayes_pp.core.errors import InputError
from bayes_pp.core.observations import Rows
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.mcmc.density import Spread, Tensor, held
from bayes_pp.mcmc.likelihood import (
    class_log_densities,
    has_gaps,
    observe_rows,
    total_log_likelihood,
)
from bayes_pp.mcmc.units import standard_units

INTEGRATED = "_integrated_"  # starts the names that `predict_with` adds
UNREPORTED = "_unreported_"  # starts those of free variables that `mu` and `cov` say again


@dataclass
class Notes:
    """What a model function did with its TrainingData."""

    used: set[str] = field(default_factory=set)
    # Adds the variables that were integrated out of the likelihood, given the draws of the others.
    draw_rest: Callable[[dict[str, Floats], np.random.Generator], dict[str, Floats]] | None = None


@dataclass(frozen=True)
class TrainingData:
    """The training rows in standard units, and the likelihood that most models want.

    A feature in standard units is `(x - centre) / scale`: its mean is 0 and its spread within a
    class is about 1. Every argument of the methods is in those units. `mean` is (label, feature).
    `cov` is (label, feature, feature), or (feature, feature) if the classes share it. With `nu`,
    a number or one per label, classes are Student-t and `cov` is their scale matrix.
    """

    rows: Rows  # in the data's own units
    centre: Floats
    scale: Floats
    typical: Mask  # (row,) False for a gross outlier
    condensed: bool  # whether `observe` sums the rows up for speed, or shows each one
    notes: Notes = field(default_factory=Notes, repr=False)

    @classmethod
    def of(cls, rows: Rows, condensed: bool) -> Self:
        return cls(rows, *standard_units(rows), condensed)

    @cached_property
    def standardised(self) -> Rows:
        return replace(self.rows, X=(self.rows.X - self.centre) / self.scale)

    @property
    def X(self) -> Floats:
        """(row, feature) in standard units; NaN marks a missing value."""
        return self.standardised.X

    @property
    def y(self) -> Integers:
        """(row,) positions in `coords["class_label"]`."""
        return self.rows.y

    @property
    def weights(self) -> Floats:
        """(row,) how many times each row counts."""
        self.notes.used.add("weights")
        return self.rows.frequencies

    @property
    def complete(self) -> bool:
        """Whether each row has all its values or none."""
        return not has_gaps(self.rows)

    @property
    def n_classes(self) -> int:
        return len(self.rows.labels)

    @property
    def n_features(self) -> int:
        return len(self.rows.features)

    @property
    def coords(self) -> dict[str, list]:
        """For `pm.Model(coords=...)`."""
        return coordinates(self.rows)

    def observe(
        self, class_prior: Tensor, mean: Tensor, cov: Tensor, nu: Tensor | None = None
    ) -> None:
        """`declare` the parameters and add the likelihood of the labels and the features.

        Weights count as frequencies, and missing values are integrated out exactly.
        """
        self.declare(class_prior, mean, cov, nu)
        self.notes.used.add("weights")
        model = pm.modelcontext(None)
        class_prior, nu = model["class_prior"], model.named_vars.get("nu")
        if self.condensed:
            parameters = class_prior, pt.as_tensor(mean), self._spread(cov), nu
            pm.Potential("likelihood", total_log_likelihood(self.standardised, *parameters))
        else:
            observe_rows(self.rows, class_prior, model["mu"], model["cov"], nu)

    def declare(
        self, class_prior: Tensor, mean: Tensor, cov: Tensor, nu: Tensor | None = None
    ) -> None:
        """Add `class_prior`, `mu`, `cov` and perhaps `nu`, in the data's own units."""
        self.notes.used.add("gaussian" if nu is None else "student-t")
        model = pm.modelcontext(None)
        for name, value in self._in_own_units(mean, cov, nu, class_prior=class_prior).items():
            if name not in model.named_vars:
                dims = DIMS.get(name, ["class_label"] * value.ndim)
                pm.Deterministic(name, value, dims=dims if set(dims) <= set(model.coords) else None)
            elif model[name] is not value and name not in self.notes.used:
                raise InputError(
                    f"The name {name!r} is taken: `observe` and `declare` add {name!r} themselves, "
                    f"in the data's units. Call your own variable '_{name}'."
                )

    def log_density(self, mean: Tensor, cov: Tensor, nu: Tensor | None = None) -> Tensor:
        """(row, label) log density of each row under each class, for a likelihood of your own."""
        tails = None if nu is None else pt.as_tensor(nu)
        return class_log_densities(self.standardised, pt.as_tensor(mean), self._spread(cov), tails)

    def predict_with(self, mean: Tensor, cov: Tensor, nu: Tensor | None = None) -> None:
        """Give a new row's distribution with some parameters integrated out analytically.

        Predictions then average this over the draws, which has less Monte Carlo error.
        """
        if self.condensed:
            for name, value in self._in_own_units(mean, cov, nu).items():
                pm.Deterministic(INTEGRATED + name, value)

    def held(self, values: ArrayLike) -> Tensor:
        """Numbers taken from the rows, in a form that lets other rows reuse the compiled model."""
        return held(values) if self.condensed else pt.as_tensor(np.asarray(values))

    def _spread(self, cov: Tensor) -> Spread:
        return cov if isinstance(cov, Spread) else Spread.of_cov(cov, self.n_features)

    def _in_own_units(
        self, mean: Tensor, cov: Tensor, nu: Tensor | None, **others: Tensor
    ) -> dict[str, Tensor]:
        mean, cov = pt.as_tensor(mean), pt.as_tensor(cov.cov if isinstance(cov, Spread) else cov)
        classes, size = self.n_classes, self.n_features
        _require_shape("mean", mean, (classes, size))
        _require_shape("cov", cov, (classes, size, size), (size, size))
        factor = np.outer(self.scale, self.scale) * np.ones((classes, 1, 1))
        given = {
            **others,
            "mu": self.held(self.centre) + self.held(self.scale) * mean,
            "cov": self.held(factor) * cov,
            "nu": nu,
        }
        return {name: pt.as_tensor(value) for name, value in given.items() if value is not None}


def coordinates(rows: Rows) -> dict[str, list]:
    labels, features = list(rows.labels), list(rows.features)
    return {
        "class_label": labels,
        "class_label_bis": labels,
        "feature": features,
        "feature_bis": features,
        "row": list(range(len(rows.y))),
    }


def _require_shape(name: str, value: Tensor, *allowed: tuple[int, ...]) -> None:
    shape = value.type.shape if None not in value.type.shape else tuple(value.shape.eval().tolist())
    if shape not in allowed:
        wanted = " or ".join(map(str, allowed))
        raise InputError(f"The model's {name} has shape {shape}; it must have shape {wanted}.")
