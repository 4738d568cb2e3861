"""Estimates along an axis, with their pointwise bands."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullLocator

from bayes_pp.core.errors import InputError
from bayes_pp.evaluation import Comparison, Estimate, Evaluation, LearningCurve
from bayes_pp.evaluation.metrics.calibration import Calibration
from bayes_pp.evaluation.metrics.names import TITLES
from bayes_pp.evaluation.results.comparison import rules_of
from bayes_pp.evaluation.text import count
from bayes_pp.plots import style
from bayes_pp.plots.style import Entry, Target

IDEAL = "calibrated"


def calibration(result: Evaluation | Comparison, *, ax: Target = None) -> Axes:
    """How often an event happened, against the probability given to it, with a 95% band.

    The event is the positive class, or the second of two, or else that the most probable class is
    right. Each rule of a comparison has a panel of its own.
    """
    style.require(result, Evaluation | Comparison, "the result of evaluate, score or compare")
    rules = rules_of(result, alone="observed (rows in the bin)")
    curves = {
        place: (name, rule.calibration)
        for place, (name, rule) in enumerate(zip(style.names(rules), rules.values(), strict=True))
        if rule.calibration
    }
    if not curves:
        raise InputError("Calibration needs probabilities, and this result has only labels.")
    if len(curves) == 1:
        ((place, (name, curve)),) = curves.items()
        axes = style.canvas(ax, 3.8 + style.legend_height([name, IDEAL]))
        style.legend(axes, _reliability(axes, curve, name, place))
        _write_counts(axes, curve)
    else:
        axes = style.canvas(ax, 0.9 + 2.2 * -(-len(curves) // 2))
        for panel, (place, (name, curve)) in zip(
            _panels(axes, len(curves)), curves.items(), strict=True
        ):
            _reliability(panel, curve, name, place)
            panel.set_title(name, loc="left", size=style.SMALL, pad=2, **style.LITERAL)
    (event,) = style.names([next(iter(curves.values()))[1].event], 42)
    title = "Calibration, with 95% intervals"
    return style.annotate(
        axes, title, f"probability that {event}", "share observed", result.converged
    )


def _reliability(axes: Axes, curve: Calibration, name: str, place: int) -> list[Entry]:
    entry = _banded(axes, curve.predicted, curve.observed, name, place, 1)
    (ideal,) = axes.plot([0, 1], [0, 1], "--", color=style.MUTED, lw=1, zorder=1)
    axes.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.08))
    return [entry, (ideal, IDEAL)]


def _panels(frame: Axes, number: int) -> list[Axes]:
    """Two to a row, inside axes that keep only the shared title and labels."""
    frame.set(xticks=[], yticks=[], frame_on=False)
    rows = -(-number // 2)
    places = [
        (0.06 + 0.52 * (k % 2), 1 - (k // 2 + 0.88) / rows, 0.42, 0.77 / rows)
        for k in range(number)
    ]
    panels = [style.canvas(frame.inset_axes(place), 0) for place in places]
    for panel in panels:
        panel.set(xticks=[0, 0.5, 1], yticks=[0, 0.5, 1])
    return panels


def _write_counts(axes: Axes, curve: Calibration) -> None:
    """A bin of one row must not look as weighty as a bin of a hundred."""
    for x, observed, rows in zip(curve.predicted, curve.observed, curve.counts, strict=True):
        place = x, observed.estimate or 0.0
        look: dict[str, Any] = {"size": style.SMALL - 1, "ha": "right", "path_effects": style.HALO}
        axes.annotate(count(rows), place, (-4, 4), textcoords="offset points", **look)


def learning_curve(result: LearningCurve, *, metric: str = "pcc", ax: Target = None) -> Axes:
    """Each rule's cross-validated `metric` by the size of the training set, with a 95% band."""
    style.require(result, LearningCurve, "the result of learning_curve")
    curves = [result.curve(name, metric) for name in result.names]
    names = style.names(result.names)
    axes = style.canvas(ax, 3.5 + style.legend_height(names))
    entries = [
        _banded(axes, result.sizes, curve, name, place, len(names))
        for place, (name, curve) in enumerate(zip(names, curves, strict=True))
    ]
    axes.set_xscale("log")
    axes.set_xticks(result.sizes, [f"{size:,}" for size in result.sizes])
    axes.xaxis.set_minor_locator(NullLocator())
    style.legend(axes, entries)
    title = "Learning curve, with 95% intervals"
    return style.annotate(axes, title, f"training {result.unit}", TITLES[metric], result.converged)


def _banded(
    axes: Axes, x: Sequence[float], values: Sequence[Estimate], name: str, place: int, among: int
) -> Entry:
    """Whatever is undefined or withheld leaves a gap. The uprights show a lone point's interval."""
    middle, lower, upper = np.array([[v.estimate, v.lower, v.upper] for v in values], float).T
    colour = style.colour(place)
    band = axes.fill_between(x, lower, upper, color=colour, alpha=0.3 / (among + 0.5), linewidth=0)
    axes.vlines(x, lower, upper, color=colour, alpha=0.55, linewidth=1, gid="interval")
    (line,) = axes.plot(
        x, middle, color=colour, marker=style.marker(place), markersize=5, lw=1.5, gid="estimate"
    )
    axes.grid(True, color=style.FAINT, linewidth=0.6)
    axes.set_axisbelow(True)
    return (band, line), name
