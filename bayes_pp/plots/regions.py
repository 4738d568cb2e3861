"""Decision regions, their boundaries under both rules, and where the boundary is in doubt."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Patch
from scipy import ndimage

from bayes_pp.classifier import BayesianDiscriminant
from bayes_pp.core.types import Floats, Integers
from bayes_pp.plots import style
from bayes_pp.plots.plane import Features, Plane, jitter, labelled_rows
from bayes_pp.plots.style import Entry, Target

FINE = 121  # grid points a side, for the boundaries
COARSE = 41  # and for their band
TINY = 1e-300
VEIL = to_rgba("white", 0.7)  # pales the regions inside the band
# Thin dashes on a broad line, so that both show where the boundaries coincide.
BOUNDARIES: dict[str, Any] = {
    "predictive": ("#8A8A8A", 3, "solid"),
    "plug-in": ("black", 1.1, "dashed"),
}


def decision_regions(
    classifier: BayesianDiscriminant,
    X: Any = None,
    y: Any = None,
    *,
    features: Features = None,
    ax: Target = None,
) -> Axes:
    """Plot the decisions, with the predictive and plug-in boundaries and a 95% band.

    In the band, probabilities within `predict_proba_interval` lead to different decisions. Costs,
    the class prior and abstention apply. The picture is the decision for a row of which only these
    features were measured. A category's levels are bands. With one feature, each class's
    probability is drawn along it.

    Parameters
    ----------
    classifier : BayesianDiscriminant
        A fitted one.
    X, y : table and labels, optional
        Rows to draw as points, at most 2,000 of them.
    features : sequence of str or int, optional
        Names or column positions; the other features are integrated out. By default the two that
        best separate the rows, or without rows the first two.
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
    >>> plots.decision_regions(fitted, iris.X, iris.y).get_title("left")
    'Decision regions, from 2 of 4 features'
    """
    plane = Plane(classifier, *labelled_rows(classifier, X, y), features)
    if len(plane.features) == 1:
        return _along_one(plane, ax)
    axes = plane.canvas(ax)
    decided = {rule: _draw_rule(axes, plane, rule) for rule in BOUNDARIES}
    _draw_band(axes, plane)
    plane.frame(axes)
    keys = [
        style.key(f"{rule} boundary", color=colour, lw=width, ls=dashes)
        for rule, (colour, width, dashes) in BOUNDARIES.items()
    ]
    keys.append((Patch(fc="#F6F3F1", ec=style.MUTED, ls=":"), "pale: 95% band"))
    if classifier.abstain_below is not None:
        keys.append((Patch(fc="white", ec=style.MUTED, hatch="////"), "declined"))
    texts = [plane.title("Decision regions"), *plane.names]
    return plane.finish(axes, texts, _middles(decided[classifier.rule], plane.box), keys)


def _along_one(plane: Plane, ax: Target) -> Axes:
    """The probabilities with their intervals, above a strip of the rows for each class."""
    (grid,) = _axes(plane.box, 4 * FINE)
    proba = plane.probabilities(grid[:, None], plane.classifier.rule)
    bounds = plane.intervals(grid[:, None])
    axes = plane.canvas(ax)
    peaks = {}
    for code, own in enumerate(proba.T):
        axes.plot(grid, own, color=plane.colour(code), lw=1.6, gid="probability")
        axes.fill_between(grid, *bounds[:, code].T, color=plane.colour(code), alpha=0.2, lw=0)
        peaks[code] = np.array([grid[own.argmax()], own.max()])
    plane.frame(axes)
    axes.set_yticks(np.linspace(0, 1, 5))
    strips = plane.places[plane.codes] + 0.5 + jitter(len(plane.codes), 1)
    plane.points = np.column_stack([plane.points, -0.04 - 0.25 * strips / len(peaks)])
    keys: list[Entry] = [(Patch(color=style.MUTED, alpha=0.2, lw=0), "95% interval")]
    texts = [plane.title("Class probabilities"), *plane.names, "probability"]
    return plane.finish(axes, texts, peaks, keys)


def _axes(box: Floats, size: int) -> Floats:
    return np.linspace(box[0], box[1], size).T


def _grid_points(box: Floats, size: int) -> Floats:
    return np.stack(np.meshgrid(*_axes(box, size)), axis=-1).reshape(-1, 2)


def _regrets(classifier: BayesianDiscriminant) -> Floats:
    """Costs less each true class's lowest: the same decisions, and never negative."""
    costs = classifier.cost_matrix()
    if costs is None:
        return 1 - np.eye(len(classifier.classes_))
    return costs - costs.min(axis=1, keepdims=True)


def _draw_band(axes: Axes, plane: Plane) -> None:
    """Pale where no decision beats every other at the least favourable ends of the intervals."""
    regrets = _regrets(plane.classifier)
    bounds = plane.intervals(_grid_points(plane.box, COARSE))
    lower, upper = np.moveaxis(bounds, -1, 0).reshape(2, COARSE, COARSE, -1)
    lead = np.full((COARSE, COARSE), -np.inf)
    for code in np.unique(((lower + upper) @ regrets).argmin(axis=-1)):
        saved = np.delete(regrets, code, axis=1) - regrets[:, [code]]  # (true class, rival)
        gain = lower @ saved.clip(0)
        loss = upper @ (-saved).clip(0)
        lead = np.maximum(lead, ((gain - loss) / (gain + loss + TINY)).min(axis=-1))
    if lead.min() < 0:
        grid = _axes(plane.box, COARSE)
        axes.contourf(*grid, lead, [-2, 0], colors=[VEIL], zorder=1.5).set_gid("band")
        axes.contour(
            *grid, lead, [0], colors=style.MUTED, linewidths=0.7, linestyles="dotted", zorder=1.5
        )


def _draw_rule(axes: Axes, plane: Plane, rule: str) -> Integers:
    """Draw a rule's boundaries, and its regions if it is the one in use. Return its decisions."""
    classifier = plane.classifier
    in_use = rule == classifier.rule
    grid = _axes(plane.box, FINE)
    proba = plane.probabilities(_grid_points(plane.box, FINE), rule).reshape(FINE, FINE, -1)
    # On the log scale even a sharp boundary is placed well between two grid points.
    risk = np.log(proba @ _regrets(classifier) + TINY)
    best = risk.argmin(axis=-1)
    least, second = np.moveaxis(np.sort(risk)[..., :2], -1, 0)
    winners = np.unique(best)
    for code in winners:
        if in_use:
            lead = np.where(best == code, second - least + TINY, least - risk[..., code] - TINY)
            tint = to_rgba(plane.colour(code), 0.3)
            region = axes.contourf(*grid, lead, [0, lead.max() + 1], colors=[tint])
            region.set(zorder=1, gid="region")
        # Each boundary is drawn once, by its lower class: twice would fill in the dashes.
        later = risk[..., winners[winners > code]]
        if later.size:
            # Eroded, so that boundaries run right up to the earlier classes' regions.
            earlier = ndimage.binary_erosion(best < code, border_value=1)
            ahead = np.ma.array(later.min(axis=-1) - risk[..., code], mask=earlier)
            colour, width, dashes = BOUNDARIES[rule]
            line = axes.contour(
                *grid, ahead, [0], colors=colour, linewidths=width, linestyles=dashes
            )
            line.set_gid(rule)
    level = classifier.abstain_below
    highest = proba.max(axis=-1)
    if in_use and level is not None and highest.min() < level:
        declined = axes.contourf(*grid, highest, [0, level], colors="none", hatches=["///"])
        declined.set(zorder=1.7, gid="declined", hatchcolor=style.MUTED)
    return best


def _middles(decided: Integers, box: Floats) -> dict[int, Floats]:
    """The point that lies deepest inside each class's region."""
    middles = {}
    for code in np.unique(decided).tolist():
        depth = ndimage.distance_transform_edt(np.pad(decided == code, 1))[1:-1, 1:-1]
        middles[code] = _grid_points(box, FINE)[depth.argmax()]
    return middles
