"""How each kind of density answers many sets of features. Any other is asked set by set."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from bayes_pp.core.blocks import row_blocks
from bayes_pp.core.density import Density, Marginal
from bayes_pp.core.observations import Observations
from bayes_pp.core.types import Floats, Mask
from bayes_pp.densities.categorical import Categorical
from bayes_pp.densities.ensemble import Ensemble
from bayes_pp.densities.forest import Forest
from bayes_pp.densities.gaussian.density import Gaussians
from bayes_pp.densities.gaussian.family import Family, NaiveFamily
from bayes_pp.densities.gaussian.wide import WideStatistics
from bayes_pp.densities.indicators import Indicators, indicated
from bayes_pp.densities.mixture import Mixture
from bayes_pp.densities.product import Product
from bayes_pp.densities.subset import Subset
from bayes_pp.densities.unobserved import UnobservedInClass
from bayes_pp.densities.warp import Warp

# From (set, feature) sets to a new (member, class, set * row) array of log densities.
type Marginals = Callable[[Mask], Floats]

_WORTH_FACTORISING = 8  # rows; for fewer, hiding values costs less than a marginal model


def marginals(density: Density, rows: Observations, plug_in: bool) -> Marginals:
    """The log densities of `rows` from any sets of features, with the others integrated out."""
    match density:
        case Ensemble():
            return _joined([marginals(part, rows, plug_in) for part in density.parts])
        case Product():
            first, second = (marginals(*factor, plug_in) for factor in density.factors(rows))
            mask = density.in_second
            return lambda sets: first(sets[:, ~mask]) + second(sets[:, mask])
        case Warp() | Indicators() | Subset() | Mixture() | UnobservedInClass():
            inner = marginals(density.inner, density.inside(rows), plug_in)
            return partial(_through, density, inner)
        case Categorical():
            return _independent(density, rows, plug_in)
        case Forest():
            from bayes_pp.densities.marginals.forest import forest_marginals

            return forest_marginals(density, rows)
        case Gaussians(statistics=WideStatistics() as wide):
            # A span only approximates what was imputed or is censored, and must answer those.
            if rows.bounds is None and not wide.loose.any():
                return marginals(replace(density, statistics=wide.dense()), rows, plug_in)
        case Gaussians():
            return _joined([_of_family(family, rows, plug_in) for family in density.families])
    return partial(set_by_set, density, rows, plug_in)


def set_by_set(density: Density, rows: Observations, plug_in: bool, sets: Mask) -> Floats:
    """What `marginals` gives, from the contract of a density alone."""
    # A `Marginal` only hides values, so then one call may as well answer many sets.
    if len(rows) < _WORTH_FACTORISING or isinstance(density.marginal(np.arange(1)), Marginal):
        return _in_blocks(density, copies(rows, sets), plug_in)
    found = np.zeros((*density.shape[:2], len(sets), len(rows)))
    for at, features in enumerate(map(np.flatnonzero, sets)):
        if len(features):
            found[:, :, at] = _in_blocks(density.marginal(features), rows.select(features), plug_in)
    return found.reshape(*found.shape[:2], -1)


def copies(rows: Observations, sets: Mask) -> Observations:
    """The rows once for each set, with the other features missing."""
    tiled = rows.take(np.tile(np.arange(len(rows)), len(sets)))
    return tiled.hiding(~sets.repeat(len(rows), axis=0))


def _in_blocks(density: Density, rows: Observations, plug_in: bool) -> Floats:
    blocks = row_blocks(len(rows), density.numbers_per_row, at_least=16)
    return np.dstack([density.log_density(rows.take(block), plug_in) for block in blocks])


def _through(wrapper: Density, inner: Marginals, sets: Mask) -> Floats:
    match wrapper:
        case Indicators():
            return inner(sets[:, indicated(wrapper.sizes)[0]])
        case Subset():  # of a few features, many sets hold the same ones
            distinct, which = np.unique(sets[:, wrapper.features], axis=0, return_inverse=True)
            found = inner(distinct)
            shape = found.shape[:2]
            return found.reshape(*shape, len(distinct), -1).take(which, 2).reshape(*shape, -1)
        case Mixture():
            return wrapper.mixed(inner(sets))
        case UnobservedInClass():
            return wrapper.filled_in(inner(sets), lambda hidden: inner(sets & ~hidden))
    return inner(sets)


def _of_family(family: Family, rows: Observations, plug_in: bool) -> Marginals:
    if isinstance(family, NaiveFamily):
        return _independent(family, rows, plug_in)
    from bayes_pp.densities.marginals.gaussian import family_marginals

    return family_marginals(family, rows, plug_in)


def _independent(density: Density | NaiveFamily, rows: Observations, plug_in: bool) -> Marginals:
    """The log density of a set is the sum of those of its features."""
    size = rows.X.shape[1]
    alone = np.eye(size + 1, size, dtype=bool)  # the empty set last, in case there is no feature
    terms = np.stack([density.log_density(rows.hiding(~one), plug_in) for one in alone], axis=2)
    return lambda sets: (sets.astype(float) @ terms[:, :, :size]).reshape(*terms.shape[:2], -1)


def _joined(parts: list[Marginals]) -> Marginals:
    return lambda sets: np.concatenate([part(sets) for part in parts])
