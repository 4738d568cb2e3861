"""Each class as an ellipse: on two measurements, or on two canonical variates."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from bayes_pp.analysis.canonical import Variates
from bayes_pp.classifier import BayesianDiscriminant
from bayes_pp.core.density import Parameters
from bayes_pp.core.errors import InputError
from bayes_pp.core.types import Floats, Integers
from bayes_pp.plots import style
from bayes_pp.plots.plane import Features, Plane, Scatter, jitter, labelled_rows, measurements
from bayes_pp.plots.style import INK, MUTED, Target

DRAWS = 400
THIN_LINES = 200  # in the whole plot
ANGLES = np.linspace(0, 2 * np.pi, 61)
CIRCLE = np.sqrt(-2 * np.log(0.1)) * np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])  # of 90%
OWN_SHAPE = 10  # rows; a class of fewer is drawn with more of the pooled shape than its own
LEADING = 3  # the most features that are named on an axis
LETTERS = 36  # and their room


def ellipses(
    classifier: BayesianDiscriminant,
    X: Any = None,
    y: Any = None,
    *,
    features: Features = None,
    prob: float = 0.9,
    ax: Target = None,
) -> Axes:
    """Plot the ellipse that holds `prob` of each class: its posterior median, and draws.

    A classifier with fewer than two measurements gets the `canonical` plot instead.

    Parameters
    ----------
    classifier : BayesianDiscriminant
        A fitted one.
    X, y : table and labels, optional
        Rows to draw as points, at most 2,000 of them.
    features : sequence of str or int, optional
        Names or column positions; the other features are integrated out. By default the two that
        best separate the rows, or without rows the first two.
    prob : float, default 0.9
        The share of a class inside its ellipse.
    ax : matplotlib Axes or Figure, optional
        Where to draw. By default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from bayes_pp import BayesianDiscriminant, plots, read_table
    >>> iris = read_table("iris")
    >>> fitted = BayesianDiscriminant("lda").fit(iris.X, iris.y)
    >>> plots.ellipses(fitted, iris.X, iris.y).get_title("left")
    '90% of each class, from 2 of 4 features'
    """
    if not 0 < prob < 1:
        raise InputError(f"prob must be between 0 and 1; got {prob!r}.")
    rows, codes = labelled_rows(classifier, X, y)
    if features is None and len(measurements(classifier)) < 2:
        return canonical(classifier, X, y, ax=ax)
    plane = Plane(classifier, rows, codes, features)
    if len(plane.features) < 2 or any(plane.levels):
        raise InputError("Ellipses need two measurements. decision_regions takes any features.")
    posterior = plane.stack.posterior  # for a stack, that of its reference member
    if not posterior.is_elliptical:
        raise InputError("This model has no means and covariances. Use decision_regions.")
    shapes = posterior.draw(DRAWS, np.random.default_rng(0))
    centres, reach, correlation = _geometry(shapes, prob, plane.order)
    drawn = _traced(centres, reach, correlation)
    # Medians, because a small class's covariance may have no posterior mean.
    medians = [np.median(part, axis=0) for part in (centres, reach, correlation)]
    typical = _traced(*medians)
    axes = plane.canvas(ax)
    shown = drawn[: np.clip(THIN_LINES // len(typical), 1, 30)]
    for code, outline in enumerate(typical):
        colour = plane.colour(code)
        lines = LineCollection(list(shown[:, code]), color=colour, lw=0.6, alpha=0.25, gid="draws")
        axes.add_collection(lines, autolim=False)
        axes.plot(*outline.T, color=colour, lw=1.8, zorder=4, gid="median")
    # A class of very few rows has wild draws, which must not set the scale.
    axes.update_datalim(np.median(drawn.min(axis=2), axis=0))
    axes.update_datalim(np.median(drawn.max(axis=2), axis=0))
    axes.margins(0.12)
    keys = [
        style.key("posterior median", color=INK, lw=1.8),
        style.key("posterior draws", color=MUTED, lw=0.6, alpha=0.6),
    ]
    texts = [plane.title(f"{100 * prob:g}% of each class"), *plane.names]
    return plane.finish(axes, texts, dict(enumerate(medians[0])), keys)


def canonical(
    classifier: BayesianDiscriminant,
    X: Any = None,
    y: Any = None,
    *,
    variates: Sequence[int] = (1, 2),
    ax: Target = None,
) -> Axes:
    """Plot the rows on two canonical variates, with an ellipse around each class.

    Two classes have one variate, and then each gets a strip. An axis names its share of the
    separation and the features that weigh most. Training rows look further apart than new ones.

    Parameters
    ----------
    classifier : BayesianDiscriminant
        A fitted one.
    X, y : table and labels, optional
        Rows to draw as points, at most 2,000 of them.
    variates : pair of int, default (1, 2)
        Which variates to draw, counted from 1.
    ax : matplotlib Axes or Figure, optional
        Where to draw. By default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from bayes_pp import BayesianDiscriminant, plots, read_table
    >>> iris = read_table("iris")
    >>> fitted = BayesianDiscriminant("lda").fit(iris.X, iris.y)
    >>> plots.canonical(fitted, iris.X, iris.y).get_title("left")
    'Canonical variates'
    """
    rows, codes = labelled_rows(classifier, X, y)
    fitted = classifier.fitted_.variates
    count = len(fitted.names)
    if not count:
        raise InputError("There is one class only, so there is no canonical variate.")
    chosen = [0] if count == 1 else [number - 1 for number in np.ravel(variates).tolist()]
    if count > 1 and (len({*chosen} & {*range(count)}) != 2 or len(chosen) != 2):
        raise InputError(f"variates is {variates!r}. Give two different numbers from 1 to {count}.")
    scores = fitted(rows)[:, chosen] if len(rows) else np.empty((0, len(chosen)))
    hollow = np.isnan(rows.X[:, fitted.kept]).any(axis=1)
    scatter = Scatter(classifier, scores, codes, hollow, "a value is missing or censored")
    axes = scatter.canvas(ax)
    centres = {}
    for code, expected in enumerate(fitted.class_centres[:, chosen]):
        centre, root = _shape(scores[codes == code], expected)
        if count > 1:
            outline = (centre + CIRCLE @ root.T).T
            centres[code] = centre
        else:
            outline = [centre + 1.645 * root[0] * [-1, 1], [scatter.places[code] + 0.4] * 2]
        axes.plot(*outline, color=scatter.colour(code), lw=1.3, zorder=4, gid="outline")
    keys = [style.key("about 90% of a class", color=INK, lw=1.3)]
    labels = [_label(fitted, variate) for variate in chosen]
    if count > 1:
        return scatter.finish(axes, ["Canonical variates", *labels], centres, keys)
    style.name_ticks(axes.yaxis, style.names(scatter.class_labels, 16))
    axes.set_ylim(len(scatter.places) - 0.4, -0.5)
    scatter.points = np.column_stack([scores, scatter.places[codes] + jitter(len(codes))])
    return scatter.finish(axes, ["Canonical variate", *labels, ""], {}, keys)


def _geometry(shapes: Parameters, prob: float, order: Integers) -> tuple[Floats, Floats, Floats]:
    """By draw and class: an ellipse's centre, its reach along each axis, and its correlation."""
    square = -2 * np.log1p(-prob)  # the squared radius: chi-square, or 2 F(2, nu) for Student-t
    if "nu" in shapes:
        nu = shapes["nu"][..., None]
        square = nu * np.expm1(square / nu)
    spread = np.sqrt(shapes["cov"][..., order, order])
    correlation = shapes["cov"][..., 0, 1] / spread.prod(axis=-1)
    return shapes["mu"][..., order], spread * np.sqrt(square), correlation


def _traced(centre: Floats, reach: Floats, correlation: Floats) -> Floats:
    """(..., point, 2) outlines."""
    lag = np.arccos(np.clip(correlation, -1, 1))[..., None, None] * [0, 1]
    return centre[..., None, :] + reach[..., None, :] * np.cos(ANGLES[:, None] + lag)


def _shape(own: Floats, centre: Floats) -> tuple[Floats, Floats]:
    """The centre and Cholesky factor of a class's rows; without rows, the model's."""
    middle = own.mean(axis=0) if len(own) else centre
    scatter = (own - middle).T @ (own - middle)
    pooled = max(OWN_SHAPE - len(own), 0.01)
    spread = (scatter + pooled * np.eye(len(centre))) / (max(len(own) - 1, 0) + pooled)
    return middle, np.linalg.cholesky(spread)


def _label(fitted: Variates, variate: int) -> str:
    weights = fitted.standardised[:, variate]
    leading = np.argsort(-abs(weights), kind="stable")[:LEADING]
    names = style.names((fitted.moments.columns[at] for at in leading), 22)
    signed = [
        ("\N{MINUS SIGN}" if weights[at] < 0 else "+") + name
        for at, name in zip(leading, names, strict=True)
    ]
    fitting = np.cumsum([len(one) + 2 for one in signed]) <= LETTERS
    share = f" ({fitted.shares[variate]:.0%})" * (len(fitted.names) > 1)
    return f"{fitted.names[variate]}{share}: {', '.join(signed[: int(fitting.sum()) or 1])}"
