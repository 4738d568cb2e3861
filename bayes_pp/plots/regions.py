"""Decision regions, their boundaries under both rules, and where the boundary is in doubt."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from scipy import ndimage

from bayes_pp.classifier import BayesianDiscriminant
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.plots import style
from bayes_pp.plots.classes import jitter, labelled_rows
from bayes_pp.plots.plane import Features, Plane
from bayes_pp.plots.style import Entry, Target

FINE, COARSE = 121, 41  # grid points a side, for the boundaries and for their band
DRAWS, FEWEST_DRAWS = 2_000, 200  # for the band, divided among the classes
TINY = 1e-300
VEIL = to_rgba("white", 0.7)  # pales the regions inside the band
# Thin dashes on a broad line, so that both show where the boundaries coincide.
BOUNDARIES: dict[str, tuple[str, float, Any]] = {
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
    """What the classifier decides, with the predictive and plug-in boundaries and a 95% band.

    In the band, probabilities within `predict_proba_interval` lead to different decisions. Costs,
    the class prior and abstention apply. `features` are as in `ellipses`: the others are
    integrated out, so the picture is the decision for a row of which only these two were measured.
    A category's levels are bands. With one feature, each class's probability is drawn along it.
    """
    plane = Plane.of(classifier, *labelled_rows(classifier, X, y), features)
    if len(plane.features) == 1:
        return _along_one(plane, ax)
    keys: list[Entry] = [
        (Line2D([], [], color=colour, linewidth=width, linestyle=dashes), f"{rule} boundary")
        for rule, (colour, width, dashes) in BOUNDARIES.items()
    ]
    keys.append((Patch(facecolor="#F6F3F1", edgecolor=style.MUTED, ls=":"), "pale: 95% band"))
    if classifier.abstain_below is not None:
        keys.append((Patch(facecolor="white", edgecolor=style.MUTED, hatch="////"), "declined"))
    axes, box, (across, up) = plane.scatter.canvas(ax, keys), plane.box, plane.names
    decided = {rule: _draw_rule(axes, plane, rule) for rule in BOUNDARIES}
    _draw_band(axes, plane)
    plane.name_levels(axes)
    axes.set(xlim=box[:, 0], ylim=box[:, 1])
    texts = plane.title("Decision regions"), across, up
    return plane.scatter.finish(axes, texts, _middles(decided[classifier.rule], box), keys)


def _along_one(plane: Plane, ax: Target) -> Axes:
    """The probabilities with their intervals, above a strip of the rows for each class."""
    classifier, scatter, (grid,) = plane.classifier, plane.scatter, _axes(plane.box, 4 * FINE)
    proba, classes = plane.probabilities(grid[:, None], classifier.rule), len(classifier.classes_)
    bounds = plane.intervals(grid[:, None], max(DRAWS // classes, FEWEST_DRAWS))
    keys: list[Entry] = [(Patch(color=style.MUTED, alpha=0.2, lw=0), "95% interval")]
    axes = scatter.canvas(ax, keys)
    for code, (own, ends) in enumerate(zip(proba.T, bounds.transpose(1, 2, 0), strict=True)):
        axes.plot(grid, own, color=style.colour(code), lw=1.6, gid="probability")
        axes.fill_between(grid, *ends, color=style.colour(code), alpha=0.2, lw=0)
    strips = -0.04 - 0.25 * (scatter.codes + 0.5 + jitter(len(scatter.codes), 1)) / classes
    plane.name_levels(axes)
    axes.set(xlim=plane.box[:, 0], yticks=np.linspace(0, 1, 5))
    peaks = {code: np.array([grid[own.argmax()], own.max()]) for code, own in enumerate(proba.T)}
    texts = plane.title("Class probabilities"), plane.names[0], "probability"
    return scatter.at(np.column_stack([scatter.points, strips])).finish(axes, texts, peaks, keys)


def _axes(box: Floats, size: int) -> Floats:
    return np.linspace(box[0], box[1], size).T


def _on_grid(function: Callable[[Floats], Floats], box: Floats, size: int) -> Floats:
    values = function(np.stack(np.meshgrid(*_axes(box, size)), axis=-1).reshape(-1, 2))
    return values.reshape(size, size, *values.shape[1:])


def _regrets(classifier: BayesianDiscriminant) -> Floats:
    """Costs less each true class's lowest: the same decisions, and never negative."""
    costs = classifier.cost_matrix()
    if costs is None:
        return 1 - np.eye(len(classifier.classes_))
    return costs - costs.min(axis=1, keepdims=True)


def _draw_band(axes: Axes, plane: Plane) -> None:
    """Pale where no decision beats every other at the least favourable ends of the intervals."""
    regrets, box = _regrets(plane.classifier), plane.box
    draws = max(DRAWS // len(regrets), FEWEST_DRAWS)
    lower, upper = np.moveaxis(_on_grid(partial(plane.intervals, draws=draws), box, COARSE), -1, 0)
    lead = np.full((COARSE, COARSE), -np.inf)
    for code in np.unique(((lower + upper) @ regrets).argmin(axis=-1)):
        saved = np.delete(regrets, code, axis=1) - regrets[:, [code]]  # (true class, rival)
        gain, loss = lower @ np.maximum(saved, 0), upper @ np.maximum(-saved, 0)
        lead = np.maximum(lead, ((gain - loss) / (gain + loss + TINY)).min(axis=-1))
    if lead.min() < 0:
        grid = _axes(box, COARSE)
        axes.contourf(*grid, lead, [-2, 0], colors=[VEIL], zorder=1.5).set_gid("band")
        edge: dict[str, Any] = {"colors": style.MUTED, "linewidths": 0.7, "linestyles": "dotted"}
        axes.contour(*grid, lead, [0], zorder=1.5, **edge)


def _draw_rule(axes: Axes, plane: Plane, rule: str) -> Integers:
    """Draw a rule's boundaries, and its regions if it is the one in use. Return its decisions."""
    classifier, box = plane.classifier, plane.box
    own = rule == classifier.rule
    proba = _on_grid(partial(plane.probabilities, rule=rule), box, FINE)
    # On the log scale even a sharp boundary is placed well between two grid points.
    risk = np.log(proba @ _regrets(classifier) + TINY)
    best, (least, second) = risk.argmin(axis=-1), np.moveaxis(np.sort(risk)[..., :2], -1, 0)
    grid, (colour, width, dashes) = _axes(box, FINE), BOUNDARIES[rule]
    winners = np.unique(best)
    for code in winners:
        lead = np.where(best == code, second - least + TINY, least - risk[..., code] - TINY)
        if own:
            tint = to_rgba(style.colour(code), 0.3)
            axes.contourf(*grid, lead, [0, lead.max() + 1], colors=[tint], zorder=1).set_gid(
                "region"
            )
        # Each boundary is drawn once, by its lower class: twice would fill the dashes' gaps.
        later = risk[..., winners[winners > code]]
        if later.size:
            ahead = np.ma.array(later.min(axis=-1) - risk[..., code], mask=_inner(best < code))
            look = {"colors": colour, "linewidths": width, "linestyles": dashes, "zorder": 2}
            axes.contour(*grid, ahead, [0], **look).set_gid(rule)
    level, sureness = classifier.abstain_below, proba.max(axis=-1)
    if own and level is not None and sureness.min() < level:
        declined = axes.contourf(*grid, sureness, [0, level], colors="none", hatches=["///"])
        declined.set(zorder=1.7, gid="declined", hatchcolor=style.MUTED)
    return best


def _inner(region: Mask) -> Mask:
    """`region` without its rim, so that boundaries run right up to it."""
    return ndimage.binary_erosion(region, border_value=1)


def _middles(decided: Integers, box: Floats) -> dict[int, Floats]:
    """The point that lies deepest inside each class's region."""
    middles = {}
    for code in np.unique(decided).tolist():
        depth = ndimage.distance_transform_edt(np.pad(decided == code, 1))[1:-1, 1:-1]
        row, column = np.unravel_index(depth.argmax(), depth.shape)
        middles[code] = _axes(box, FINE)[[0, 1], [column, row]]
    return middles
