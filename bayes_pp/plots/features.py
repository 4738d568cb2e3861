"""What the features contribute: to one row's answer, and to the held-out scores."""

import math
import re
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from scipy.special import expit

from bayes_pp.core.errors import InputError
from bayes_pp.core.wording import counted
from bayes_pp.evaluation.features.result import Importance
from bayes_pp.evaluation.text import percent
from bayes_pp.plots import style
from bayes_pp.plots.style import INK, MUTED, SMALL, Entry, Target

if TYPE_CHECKING:
    from xarray import Dataset

ROW_HEIGHT = 0.27  # inches
CENSORED = re.compile(r"[<>][-+.\de]+")
FIGURES = {"credit": "credit", "log_loss_lost": "lost without it alone"}


def evidence(explanation: "Dataset", row: int = 0, *, most: int = 12, ax: Target = None) -> Axes:
    """How one row's log odds build up from the prior, feature by feature.

    `explanation` comes from `explain`, and `row` is a position in it. Past `most` features, the
    weakest are shown as one.
    """
    from xarray import Dataset

    style.require(explanation, Dataset, "the result of clf.explain(X)")
    count = explanation.sizes.get("row", 1)
    if not (isinstance(row, Integral) and -count <= row < count):
        raise InputError(f"row is {row!r}. Give a position from 0 to {count - 1:,}.")
    one = explanation.isel(row=row, missing_dims="ignore")
    values, weights = one["value"].to_numpy(), one["evidence"].to_numpy()
    order = np.argsort(-abs(weights), kind="stable")
    order = order[values[order] != ""]
    shown, rest = np.split(order, [most if len(order) > most + 1 else len(order)])
    names = style.names(one["feature"].to_numpy()[shown], 24)
    texts = [
        f"{name} {text[0]} {text[1:]}" if CENSORED.fullmatch(text) else f"{name} = {text}"
        for name, text in zip(names, style.names(values[shown], 16), strict=True)
    ]
    texts = ["class prior", *texts, *[counted(len(rest), "other feature")] * bool(len(rest))]
    steps = np.r_[one["prior"].item(), weights[shown], [weights[rest].sum()] * bool(len(rest))]
    total = one["log_odds"].item()
    if not math.isfinite(total):
        raise InputError("The class prior rules every other class out, so no evidence counts.")
    likeliest, against = style.names([one["likeliest"].item(), one["against"].item()], 24)
    keys: list[Entry] = [
        (Patch(color=style.colour(side)), f"for {name}")
        for side, name in enumerate([likeliest, against])
    ]
    axes, ends = style.canvas(ax, 1.7 + ROW_HEIGHT * (len(steps) + 1)), steps.cumsum()
    colours = [MUTED, *(style.colour(int(step < 0)) for step in steps[1:]), INK]
    places, starts = np.arange(len(steps) + 1), np.r_[ends - steps, 0]
    axes.barh(places, [*steps, total], 0.62, starts, color=colours, gid="steps", zorder=2)
    axes.vlines(ends, places[:-1], places[1:], color=MUTED, lw=0.6, zorder=1)
    axes.axvline(0, color=MUTED, lw=0.8, ls=":")
    for place, start, step in zip(places, starts, [*steps, total], strict=True):
        look: dict[str, Any] = {"textcoords": "offset points", "va": "center", "size": SMALL}
        axes.annotate(f"{step:+z.2f}", (max(start, start + step), place), (4, 0), **look)
    low, high = min(ends.min(), 0), max(ends.max(), 0.1)
    axes.set(xlim=(low - 0.04 * (high - low), high + 0.2 * (high - low)))
    axes.set_yticks(places, [*texts, "in all"], **style.LITERAL)
    axes.invert_yaxis()
    style.legend(axes, keys)
    title = f"Why {likeliest}, not {against}"
    across = f"log odds; {percent(float(expit(total)))} between the two"
    return style.annotate(axes, title, across, converged=bool(one.attrs.get("converged", 1)))


def importance(result: Importance, *, most: int = 15, ax: Target = None) -> Axes:
    """The `most` features of highest credit, with 95% intervals. The shortlist's are bold."""
    style.require(result, Importance, "the result of importance")
    shown = dict(list(result.features.items())[:most])
    axes, keys = style.canvas(ax, 1.7 + 1.15 * ROW_HEIGHT * len(shown)), list[Entry]()
    for index, (figure, words) in enumerate(FIGURES.items()):
        look: dict[str, Any] = {"color": style.colour(index), "marker": style.marker(index)}
        for place, worth in enumerate(shown.values()):
            value, height = getattr(worth, figure), place + 0.3 * (index - 0.5)
            axes.plot([value.estimate], [height], ms=4, gid=figure, **look)
            if not value.withheld:
                axes.hlines(height, value.lower, value.upper, color=look["color"], lw=1.3)
        keys.append((Line2D([], [], ms=4, lw=1.3, **look), words))
    axes.axvline(0, color=MUTED, lw=0.8, ls=":")
    axes.set_yticks(range(len(shown)), style.names(shown, 28), **style.LITERAL)
    for label, name in zip(axes.get_yticklabels(), shown, strict=True):
        label.set_fontweight("bold" if name in result.shortlist else "normal")
    axes.set_ylim(max(len(shown), 1) - 0.4, -0.6)
    style.legend(axes, keys)
    across = "held-out log loss; the shortlist is in bold"
    return style.annotate(axes, "What each feature is worth", across, converged=result.converged)
