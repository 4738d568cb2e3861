"""Standard units, and rough class statistics that tell the sampler where to look."""

from dataclasses import replace

import numpy as np

from bayes_pp.core.errors import InputError
from bayes_pp.core.observations import Rows
from bayes_pp.core.types import Floats, Mask
from bayes_pp.densities.gaussian.conjugate import reference_prior
from bayes_pp.densities.gaussian.family import Family, explicit_family
from bayes_pp.densities.gaussian.missing import available_statistics, completed, informative
from bayes_pp.densities.gaussian.shrinkage import MEAN_WEIGHT, PooledScale
from bayes_pp.densities.gaussian.statistics import ClassStatistics, class_statistics, rows_by_class
from bayes_pp.mcmc.settings import MAX_PARAMETERS

GROSS = 16.0  # squared: four times the median distance from the class mean


def standard_units(rows: Rows) -> tuple[Floats, Floats, Mask]:
    """Each feature's mean and pooled within-class spread, and the rows they were taken from.

    Gross outliers are left out: they would widen every prior that is stated in these units.
    """
    rows = replace(rows, X=rows.at_limits, bounds=None)
    seen = ~np.isnan(rows.X)
    kept = np.ones(len(rows.y), dtype=bool)
    means, centre, variance = _moments(rows)
    untrimmed = variance
    for _ in range(20):
        squares = np.nansum((rows.X - means[rows.y]) ** 2 / variance, axis=1)
        distance = squares / np.maximum(seen.sum(axis=1), 1)
        near = kept.copy()
        for own in filter(len, rows_by_class(rows.y, len(rows.labels))):
            weights = rows.frequencies[own]
            median = np.quantile(distance[own], 0.5, weights=weights, method="inverted_cdf")
            near[own] = distance[own] <= GROSS * max(median, 0.5)
        if (near == kept).all():
            break
        kept = near
        means, centre, variance = _moments(rows.take(kept))
        # A feature that varies only in the rows left out, such as a rare flag, keeps its spread.
        variance = np.where(variance > 1e-18 * untrimmed, variance, untrimmed)
    return centre, np.sqrt(variance), kept


def with_censored_rows_repeated(rows: Rows) -> Rows:
    """Each copy of a censored row has a value of its own, so a weight cannot stand for them."""
    bounded = rows.censored.any(axis=1)
    if rows.weights is None or not bounded.any():
        return rows
    if (rows.weights[bounded] % 1).any() or rows.weights[bounded].sum() > MAX_PARAMETERS:
        raise InputError(
            "NUTS needs the weights of rows with censored values to be whole numbers that sum to "
            f"at most {MAX_PARAMETERS:,}. Use an exact model such as the default, 'stacked'."
        )
    copies = np.repeat(np.arange(len(rows)), np.where(bounded, rows.weights - 1, 0).astype(int))
    once = replace(rows, weights=np.where(bounded, 1.0, rows.weights))
    return once.take(np.r_[np.arange(len(rows)), copies])


def _moments(rows: Rows) -> tuple[Floats, Floats, Floats]:
    """Class means, grand mean and the `auto` prior's variances, from the observed cells."""
    statistics = available_statistics(rows)
    with np.errstate(invalid="ignore"):  # leaving rows out can make a feature constant
        spread = PooledScale.of(statistics)
    return statistics.means, spread.centre, spread.variances


def rough_statistics(rows: Rows) -> ClassStatistics:
    """Statistics of standardised rows: exact if they are complete, otherwise by a rough EM.

    They only set the sampler's coordinates: the likelihood never sees an imputed value.
    """
    rows = informative(rows)
    if not rows.has_missing:
        return class_statistics(rows)
    size = len(rows.features)
    flat = reference_prior("lda", len(rows.labels), size)
    weights = flat.mean_weight + MEAN_WEIGHT
    weak = replace(flat, mean_weight=weights, dof=np.array([size + 2.0]), scale=np.eye(size)[None])

    def model(statistics: ClassStatistics) -> Family:
        return explicit_family(weak.update(statistics), reference=False)

    return completed(rows, model, diagonal=False, tolerance=0.02).statistics
