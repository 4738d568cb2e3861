"""The likelihood of rows without labels, in which each row's class is summed out."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayes_pp.core.observations import Observations, Rows
from bayes_pp.densities.categorical import Categorical
from bayes_pp.densities.gaussian.conditional import bounds_and_sides
from bayes_pp.densities.own import FeatureLayout
from bayes_pp.densities.semi_supervised import CENSORED_VALUES, share_prior
from bayes_pp.mcmc.density import Tensor
from bayes_pp.mcmc.own.rows import ClassRows, in_training


def observe_unlabelled(
    unlabelled: Observations,
    labelled: Rows,
    layout: FeatureLayout,
    log_density: Callable[[ClassRows], Tensor],
) -> None:
    """Add `unlabelled_shares`, the class shares among these rows, and the potential `unlabelled`.

    NUTS does not move the probabilities of the categories, so here they are the labelled rows'.
    """
    y, row = np.indices((layout.classes, len(unlabelled))).reshape(2, -1)
    rows = ClassRows.of(layout, unlabelled.take(row), y, in_training)
    measurements = unlabelled.select(layout.measured)
    if measurements.censored.any():
        rows = replace(rows, depths=_depths(measurements)[row])
    by_class = log_density(rows).reshape((layout.classes, -1))
    if layout.is_category.any():
        categories = np.flatnonzero(layout.is_category)
        levels = Categorical.fit(labelled.select(categories))
        by_class += levels.log_density(unlabelled.select(categories))[0]
    dims = "class_label" if "class_label" in pm.modelcontext(None).coords else None
    shares = pm.Dirichlet("unlabelled_shares", share_prior(labelled.class_counts), dims=dims)
    pm.Potential("unlabelled", pt.logsumexp(by_class + pt.log(shares)[:, None], axis=0))


def _depths(rows: Observations) -> Tensor:
    """(row, feature) moves from the limits to the censored values, as in censored.py."""
    assert rows.bounds is not None
    sides = bounds_and_sides(rows.bounds)[1]
    depths = pm.Exponential(CENSORED_VALUES, 1.0, shape=(np.count_nonzero(sides),))
    places = (np.cumsum(sides != 0) - 1).reshape(sides.shape)
    return -sides * depths[places]
