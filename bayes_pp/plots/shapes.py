"""Each class's ellipse, and how uncertain it is."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from bayes_pp.classifier import BayesianDiscriminant
from bayes_pp.core.density import Parameters
from bayes_pp.core.errors import InputError
from bayes_pp.core.types import Floats
from bayes_pp.plots import style
from bayes_pp.plots.classes import labelled_rows
from bayes_pp.plots.plane import Features, Plane, measurements
from bayes_pp.plots.style import INK, MUTED, Target
from bayes_pp.plots.variates import ANGLES, canonical

DRAWS = 400
THIN_LINES = 200  # in the whole plot


def ellipses(
    classifier: BayesianDiscriminant,
    X: Any = None,
    y: Any = None,
    *,
    features: Features = None,
    prob: float = 0.9,
    ax: Target = None,
) -> Axes:
    """The ellipse that holds `prob` of each class: the posterior median, and posterior draws.

    `features` are two names or column positions; the others are integrated out. By default they
    are the two that best separate the rows `X`, `y`, or without rows the first two. A classifier
    with fewer than two measurements gets the `canonical` plot instead.
    """
    if not 0 < prob < 1:
        raise InputError(f"prob must be between 0 and 1; got {prob!r}.")
    rows, codes = labelled_rows(classifier, X, y)
    if features is None and len(measurements(classifier)) < 2:
        return canonical(classifier, X, y, ax=ax)
    plane = Plane.of(classifier, rows, codes, features)
    if len(plane.features) < 2 or any(plane.levels):
        raise InputError("Ellipses need two measurements. decision_regions takes any features.")
    shapes = _drawn(plane)
    drawn, typical = _outlines(shapes, prob)
    keys = [
        (Line2D([], [], color=INK, linewidth=1.8), "posterior median"),
        (Line2D([], [], color=MUTED, linewidth=0.6, alpha=0.6), "posterior draws"),
    ]
    axes = plane.scatter.canvas(ax, keys)
    shown = drawn[: np.clip(THIN_LINES // len(typical), 1, 30)]
    for code, outline in enumerate(typical):
        colour = style.colour(code)
        lines = LineCollection(list(shown[:, code]), color=colour, lw=0.6, alpha=0.25, gid="draws")
        axes.add_collection(lines, autolim=False)
        axes.plot(*outline.T, color=colour, linewidth=1.8, zorder=4, gid="median")
    # A class of very few rows has wild draws, which must not set the scale.
    axes.update_datalim(np.median(drawn.min(axis=2), axis=0))
    axes.update_datalim(np.median(drawn.max(axis=2), axis=0))
    axes.margins(0.12)
    title, (across, up) = plane.title(f"{100 * prob:g}% of each class"), plane.names
    centres = dict(enumerate(np.median(shapes["mu"], axis=0)))
    return plane.scatter.finish(axes, (title, across, up), centres, keys)


def _drawn(plane: Plane) -> Parameters:
    """In the order of the axes. For a stack, from the member that best describes the features."""
    drawn = plane.stack.feature_model.parameters(DRAWS, np.random.default_rng(0))
    if drawn is None:
        raise InputError("This model has no means and covariances. Use decision_regions.")
    order = plane.features.argsort()
    return drawn | {"mu": drawn["mu"][..., order], "cov": drawn["cov"][..., order[:, None], order]}


def _outlines(shapes: Parameters, prob: float) -> tuple[Floats, Floats]:
    """(draw, class, point, 2) ellipses, and (class, point, 2) those of the median parameters.

    Medians, because a small class's covariance may have no posterior mean.
    """
    square = -2 * np.log1p(-prob)  # the squared radius: chi-square, or 2 F(2, nu) for Student-t
    if "nu" in shapes:
        square = shapes["nu"][..., None] * np.expm1(square / shapes["nu"][..., None])
    spread = np.sqrt(np.einsum("skii->ski", shapes["cov"]))
    parts = shapes["mu"], spread * np.sqrt(square), shapes["cov"][..., 0, 1] / spread.prod(axis=-1)
    return _traced(*parts), _traced(*(np.median(part, axis=0) for part in parts))


def _traced(centre: Floats, reach: Floats, correlation: Floats) -> Floats:
    lag = np.arccos(np.clip(correlation, -1, 1))[..., None, None] * [0, 1]
    return centre[..., None, :] + reach[..., None, :] * np.cos(ANGLES[:, None] + lag)
