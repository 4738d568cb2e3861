"""Posterior densities of PCC and of paired differences, one above the other."""

import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from scipy import special

from bayes_pp.core.errors import InputError
from bayes_pp.core.types import Floats
from bayes_pp.evaluation import Comparison, Difference, Estimate, Evaluation, ModelPCC
from bayes_pp.evaluation.metrics.metric import METRICS
from bayes_pp.evaluation.text import count, percent
from bayes_pp.plots import style
from bayes_pp.plots.style import INK, LITERAL, MUTED, SMALL, Entry, Target

type Row = tuple[str, Estimate, int]  # a caption, what to draw, and its place in the palette

PEAK = 0.55  # of a row's height; the caption takes the rest
ABOVE_ROW = 0.59


def pcc(result: Evaluation | Comparison | ModelPCC, *, ax: Target = None) -> Axes:
    """Plot the posterior of the probability of correct classification, with its 95% interval.

    A comparison gives one density for each rule. A model check adds the model-based PCC.

    Parameters
    ----------
    result : Evaluation, Comparison or ModelPCC
        From `evaluate`, `score`, `compare` or `model_pcc`.
    ax : matplotlib Axes or Figure, optional
        Where to draw. By default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from bayes_pp import plots, score
    >>> result = score([0, 0, 1, 1] * 5, [0.1, 0.6, 0.4, 0.9] * 5, positive=1)
    >>> plots.pcc(result).get_title("left")
    'Posterior of the PCC'
    """
    style.require(
        result, Evaluation | Comparison | ModelPCC, "the result of evaluate, score or compare"
    )
    if isinstance(result, Comparison):
        rules = list(result.evaluations.values())
        shown = [(n, r.pcc) for n, r in zip(style.names(result.evaluations), rules, strict=True)]
    elif isinstance(result, Evaluation):
        rules = [result]
        shown = [(f"{count(result.n_correct)} of {count(result.n_answered)} correct", result.pcc)]
        shown += [("assuming the model", result.model_pcc.pcc)] if result.model_pcc else []
    else:
        rules = []
        shown = [("holdout", result.holdout)] if result.holdout else []
        shown.append(("assuming the model", result.pcc))
    rows = [(f"{name}: {value}", value, place) for place, (name, value) in enumerate(shown)]
    axes, entries = _ridges(ax, rows)
    low, high = axes.get_xlim()
    if rules and entries and rules[0].decides:
        majority = rules[0].majority_rate
        words = f"majority class, {majority:.3f}"
        # A far-off baseline would squeeze the densities into spikes.
        if low - (high - low) <= majority <= high + (high - low):
            entries.append((_reference_line(axes, majority, rows), words))
            low = min(low, majority - 0.01)
            high = max(high, majority + 0.01)
        else:
            entries.append(style.key(f"({words})", ls=""))
    slack = (high - low) / 100
    axes.set_xlim(max(low, -slack), min(high, 1 + slack))
    label = "probability of correct classification"
    return style.finish(axes, "Posterior of the PCC", label, "", result.converged, entries)


def difference(
    result: Comparison,
    *,
    metric: str | None = None,
    pair: tuple[str, str] | None = None,
    ax: Target = None,
) -> Axes:
    """Plot the posterior of each rule's metric less the baseline's, on the same rows.

    Parameters
    ----------
    result : Comparison
        From `compare`, or from `score` with several rules.
    metric : str, optional
        By default the metric of the verdict.
    pair : (str, str), optional
        Two rules, to draw only the first less the second.
    ax : matplotlib Axes or Figure, optional
        Where to draw. By default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from bayes_pp import plots, score
    >>> result = score([0, 1] * 20, {"old": [0, 0] * 20, "new": [0, 1] * 20})
    >>> plots.difference(result).get_title("left")
    'Paired difference in PCC'
    """
    style.require(result, Comparison, "the result of compare")
    metric = metric or result.decisive
    pairs = [result.difference(*pair, metric)] if pair else result.differences(metric)
    if not pairs:
        raise InputError(result.verdict)
    places = {name: place for place, name in enumerate(result.evaluations)}
    names = dict(zip(places, style.names(places, 28), strict=True))
    rows = [(_caption(found, names), found, places[found.first]) for found in pairs]
    axes, entries = _ridges(ax, rows, caption_lines=2)
    _reference_line(axes, 0, rows)
    rope = pairs[0].rope
    bands = [
        axes.fill_between([-rope, rope], floor, floor + PEAK, color=style.FAINT, zorder=0)
        for floor in _floors(rows)
    ]
    if rope and bands:
        entries.append((bands[0], f"negligible, ±{rope:g}"))
    title = f"Paired difference in {pairs[0].title}"
    better = "below" if METRICS[metric].lower_is_better else "above"
    label = f"difference ({better} 0 favours the first rule)"
    return style.finish(axes, title, label, "", result.converged, entries)


def _caption(found: Difference, names: dict[str, str]) -> str:
    value = "-" if found.estimate is None else " ".join(found.cells("+")).removesuffix(" withheld")
    heading = f"{names[found.first]} - {names[found.second]}: {value}"
    if found.withheld:
        return heading
    outcome = found.outcome.replace(found.winner, names[found.winner], 1) if found.winner else None
    return f"{heading}\nP(better) {percent(found.p_better)}: {outcome or found.outcome}"


def _floors(rows: Sequence[Row]) -> Floats:
    """The heights of the rows that have a density."""
    return -np.flatnonzero([value.lower is not None for _, value, _ in rows]).astype(float)


def _reference_line(axes: Axes, x: float, rows: Sequence[Row]) -> Line2D:
    """A dashed vertical line through every density, broken where the captions stand."""
    heights = (_floors(rows)[:, None] + [0, PEAK, np.nan]).ravel()
    return axes.plot(np.full(len(heights), x), heights, "--", color=MUTED, linewidth=1)[0]


def density(value: Estimate) -> tuple[Floats, Floats]:
    """Points and heights: exact for a Beta posterior, and otherwise ArviZ's kernel estimate."""
    if value.quantile and getattr(value.quantile, "func", None) is special.betaincinv:
        mass = special.ndtr(np.linspace(-3.7, 3.7, 300))
        grid = value.quantile(mass)
        return grid, np.gradient(mass, grid)
    from arviz_stats.base import array_stats

    # A model-based PCC rests on a few hundred random draws, and needs more smoothing.
    smoothing = 1 if isinstance(value, Difference) else 2
    grid, height, _ = array_stats.kde(value.draws, bw="silverman", bw_fct=smoothing)
    visible = grid[height > height.max() / 500]
    kept = (grid >= min(visible[0], value.draws[20])) & (grid <= max(visible[-1], value.draws[-21]))
    return grid[kept], height[kept]


def _ridges(ax: Target, rows: Sequence[Row], caption_lines: int = 1) -> tuple[Axes, list[Entry]]:
    pitch = 2.2 if len(rows) == 1 else 0.75 + 0.25 * caption_lines  # inches
    axes = style.canvas(ax, 1.05 + pitch * len(rows))
    across = style.letters_across(axes)
    for row, (caption, value, place) in enumerate(rows):
        colour = style.colour(place)
        floor = -row
        axes.axhline(floor, color=style.FAINT, linewidth=0.8, zorder=0)
        lines = [textwrap.fill(line, across + 6) for line in caption.split("\n")]
        _write(axes, "\n".join(lines), floor + ABOVE_ROW, INK)
        if value.estimate is None or value.lower is None or value.upper is None:
            reason = textwrap.fill(f"No interval: {value.withheld}.", across)
            _write(axes, reason, floor + 0.1, MUTED)
            continue
        grid, height = density(value)
        top = floor + PEAK * height / height.max()
        inside = np.linspace(value.lower, value.upper, 200)
        axes.fill_between(
            inside, floor, np.interp(inside, grid, top), color=colour, alpha=0.3, lw=0
        )
        axes.plot(grid, top, color=colour, linewidth=1.5)
        bar: dict = {"color": colour, "zorder": 3, "clip_on": False}
        ends = [value.lower, value.upper]
        axes.plot(ends, [floor] * 2, linewidth=3.5, solid_capstyle="butt", gid="interval", **bar)
        axes.plot(value.estimate, floor, gid="estimate", **style.DOT | bar)
    axes.set(yticks=[], ylim=(1 - len(rows) - 0.08, ABOVE_ROW + 0.19 * caption_lines / pitch))
    axes.spines["left"].set_visible(False)
    if not len(_floors(rows)):
        axes.set_xticks([])
        return axes, []
    return axes, [
        style.key("estimate", **style.DOT),
        style.key("95% interval", color=MUTED, lw=3.5),
    ]


def _write(axes: Axes, text: str, height: float, colour: str) -> None:
    place = axes.get_yaxis_transform()
    axes.text(0, height, text, transform=place, va="bottom", color=colour, size=SMALL, **LITERAL)
