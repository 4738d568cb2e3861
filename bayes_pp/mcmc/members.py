"""A member of the stack as a PyMC model: a conjugate one, of the rows as that member sees them."""

from dataclasses import replace
from functools import partial, singledispatch

import numpy as np

from bayes_pp.core.density import Density, Wrapper
from bayes_pp.core.errors import InputError
from bayes_pp.core.observations import Rows
from bayes_pp.core.types import Integers
from bayes_pp.densities.forest import Forest
from bayes_pp.densities.indicators import Indicators, indicator_rows
from bayes_pp.densities.mixture import Mixture
from bayes_pp.densities.warp import Warp
from bayes_pp.mcmc import builtin
from bayes_pp.mcmc.contract import ModelFunction

type Member = tuple[ModelFunction, Rows]


@singledispatch
def member_model(density: Density, rows: Rows) -> Member:
    """The function of a density with one member, and the rows to give it."""
    if rows.level_counts.all():
        return builtin.categories_alone, rows
    if (prior := density.source.conjugate_prior()) is None:
        raise InputError(f"There is no PyMC model of the member {density.describe()[0]['kind']!r}.")
    return partial(builtin.conjugate, prior=prior), rows


@member_model.register
def _wrapped(density: Wrapper, rows: Rows) -> Member:
    inside = density.inside(rows)
    size = inside.X.shape[1]
    if not isinstance(inside, Rows) or len(inside.features) != size:
        names = tuple(f"{density.KIND} {position}" for position in range(size))
        inside = replace(rows, X=inside.X, bounds=inside.bounds, features=names, levels=())
    return member_model(density.inner, inside)


@member_model.register
def _indicators(density: Indicators, rows: Rows) -> Member:
    return member_model(density.inner, indicator_rows(rows))


@member_model.register
def _warp(density: Warp, rows: Rows) -> Member:
    bent = zip(rows.features, density.scales, strict=True)
    names = tuple(f"warped {name}" if scale else name for name, scale in bent)
    return _wrapped(density, replace(rows, features=names))


@member_model.register
def _mixture(density: Mixture, rows: Rows) -> Member:
    """The labels become subclasses. Each row joins the nearest one of its class, as in the fit."""
    X, owners = rows.at_limits, density.owners
    means = density.inner.statistics.means  # type: ignore[attr-defined]
    distances = np.nansum((X[:, None] - means) ** 2 / (np.nanvar(X, axis=0) + 1e-300), axis=2)
    nearest = np.where(rows.y[:, None] == owners, distances, np.inf).argmin(axis=1)
    numbers = np.arange(len(owners)) - owners.searchsorted(owners) + 1
    labels = tuple(f"{rows.labels[k]} {n}" for k, n in zip(owners, numbers, strict=True))
    return member_model(density.inner, replace(rows, y=nearest, labels=labels))


@member_model.register
def _forest(density: Forest, rows: Rows) -> Member:
    """Each tree is a category, whose levels are its boxes. An unknown box is a gap."""
    node: Integers = np.tile(np.arange(density.trees), (len(rows), 1))
    known = np.ones(node.shape, dtype=bool)
    for _ in range(density.depth):
        value = np.take_along_axis(rows.X, density.feature[node], axis=1)
        known &= ~np.isnan(value) | np.isinf(density.threshold[node])
        node = density.first_child[node] + (value > density.threshold[node])
    boxes = [np.unique(tree, return_inverse=True) for tree in node.T]
    X = np.where(known, np.column_stack([codes for _, codes in boxes]), np.nan)
    names = tuple(f"tree {number + 1}" for number in range(density.trees))
    levels = tuple(tuple(f"box {leaf}" for leaf in leaves) for leaves, _ in boxes)
    return builtin.categories_alone, replace(rows, X=X, bounds=None, features=names, levels=levels)
