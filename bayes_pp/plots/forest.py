"""The forest plot of a meta-analysis."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from bayes_pp.evaluation import Estimate, MetaAnalysis
from bayes_pp.evaluation.metrics.metric import METRICS
from bayes_pp.evaluation.text import capitalised
from bayes_pp.plots import style
from bayes_pp.plots.style import INK, MUTED, Target

OWN: dict[str, Any] = {"color": MUTED, "lw": 1, "marker": "o", "ms": 4, "mfc": "white"}
SHRUNK: dict[str, Any] = {"color": style.colour(0), "lw": 2, "marker": "o", "ms": 5}
MEAN: dict[str, Any] = {"color": INK, "lw": 2, "marker": "D", "ms": 6}
NEW: dict[str, Any] = {"color": style.colour(1), "lw": 3.5, "marker": "D", "ms": 6}
REMARK: dict[str, Any] = {"color": MUTED, "size": style.SMALL}
APART = 0.17  # rows, from a source's name to each of its two intervals


def forest(pooled: MetaAnalysis, *, ax: Target = None) -> Axes:
    """Plot each source's own and pooled value, their mean, and what to expect at a new source.

    Parameters
    ----------
    pooled : MetaAnalysis
        From `meta_analysis`.
    ax : matplotlib Axes or Figure, optional
        Where to draw. By default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from bayes_pp import meta_analysis, plots, score
    >>> sites = {n: score([1] * 50, [1] * n + [0] * (50 - n)) for n in (35, 40, 44, 48)}
    >>> plots.forest(meta_analysis(sites)).get_title("left")
    'PCC, by source'
    """
    style.require(pooled, MetaAnalysis, "the result of meta_analysis")
    size = len(pooled.observed)
    axes = style.canvas(ax, 1.2 + 0.3 * (size + 2))
    for row, (source, own) in enumerate(pooled.observed.items()):
        if own.withheld:
            place = axes.get_yaxis_transform()
            axes.text(0.02, row, "no interval", transform=place, va="center", **REMARK)
            continue
        _interval(axes, own, row - APART, OWN)
        _interval(axes, pooled.each[source], row + APART, SHRUNK)
    _interval(axes, pooled.mean, size, MEAN)
    _interval(axes, pooled.new, size + 1, NEW)
    axes.axhline(size - 0.5, color=style.FAINT, lw=1)
    axes.axvline(pooled.mean.estimate or 0, color=MUTED, lw=0.8, ls=":", zorder=0)
    names = style.names([*pooled.observed, "Mean", f"A new {pooled.noun}"], 24)
    style.name_ticks(axes.yaxis, names)
    for tick in axes.get_yticklabels()[size:]:
        tick.set_fontweight("bold")
    axes.set_ylim(size + 1.6, -0.6)
    axes.tick_params(axis="y", length=0)
    entries = [style.key("on its own", **OWN), style.key("pooled", **SHRUNK)]
    metric = METRICS[pooled.metric]
    label = f"{metric.title}, with 95% intervals"
    if (reference := 0 if pooled.pair else metric.ideal) is not None:
        axes.axvline(reference, color=MUTED, lw=1, zorder=0)
    if pooled.pair:
        side = "below" if metric.lower_is_better else "above"
        label = f"difference ({side} 0 favours {style.names(pooled.pair, 20)[0]})"
    if rope := pooled.rope:
        band = axes.axvspan(-rope, rope, color=style.FAINT, zorder=-1)
        entries.append((band, f"negligible, ±{rope:g}"))
    _crop(axes, pooled, reference)
    title = f"{capitalised(pooled.title)}, by {pooled.noun}"
    return style.finish(axes, title, label, "", pooled.converged, entries)


def _interval(axes: Axes, value: Estimate, height: float, look: dict[str, Any]) -> None:
    points: Any = [value.lower, value.estimate, value.upper]
    axes.plot(points, [height] * 3, markevery=[1], solid_capstyle="butt", **look)


def _crop(axes: Axes, pooled: MetaAnalysis, reference: float | None) -> None:
    """A small source's own interval may run off the edge, or it would squash all the others."""
    points = [each.estimate for each in pooled.observed.values() if each.quantile]
    points += [
        end for each in (pooled.new, *pooled.each.values()) for end in (each.lower, each.upper)
    ]
    needed = np.ma.masked_invalid(np.array([*points, reference], dtype=float))
    margin = needed.ptp() / 2
    low, high = axes.get_xlim()
    axes.set_xlim(max(low, needed.min() - margin), min(high, needed.max() + margin))
