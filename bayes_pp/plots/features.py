"""What the features contribute: to one row's answer, and to the held-out scores."""

import re
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch
from scipy.special import expit

from bayes_pp.core.errors import InputError
from bayes_pp.core.types import Floats
from bayes_pp.core.wording import counted
from bayes_pp.evaluation.features.result import Importance
from bayes_pp.evaluation.text import percent
from bayes_pp.plots import style
from bayes_pp.plots.style import INK, MUTED, SMALL, Target

if TYPE_CHECKING:
    from xarray import Dataset

ROW_HEIGHT = 0.27  # inches
CENSORED = re.compile(r"[<>][-+.\de]+")
FIGURES = {"credit": "credit", "log_loss_lost": "lost without it alone"}


def evidence(explanation: "Dataset", row: int = 0, *, most: int = 12, ax: Target = None) -> Axes:
    """Plot how one row's log odds build up from the class prior, feature by feature.

    Parameters
    ----------
    explanation : xarray.Dataset
        From `BayesianDiscriminant.explain`.
    row : int, default 0
        A position in it.
    most : int, default 12
        Past so many features, the weakest are shown as one.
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
    >>> plots.evidence(fitted.explain(iris.X[:1])).get_title("left")
    'Why setosa, not versicolor'
    """
    from xarray import Dataset

    style.require(explanation, Dataset, "the result of clf.explain(X)")
    count = explanation.sizes.get("row", 1)
    if not (isinstance(row, Integral) and -count <= row < count):
        raise InputError(f"row is {row!r}. Give a position from 0 to {count - 1:,}.")
    one = explanation.isel(row=row, missing_dims="ignore")
    total = one["log_odds"].item()
    if not np.isfinite(total):
        raise InputError("The class prior rules every other class out, so no evidence counts.")
    texts, steps = _steps(one, most)
    ends = steps.cumsum()
    starts = np.r_[ends - steps, 0]
    lengths = np.r_[steps, total]
    places = np.arange(len(lengths))
    colours = [MUTED, *(style.colour(int(step < 0)) for step in steps[1:]), INK]
    axes = style.canvas(ax, 1.5 + ROW_HEIGHT * len(places))
    axes.barh(places, lengths, 0.62, starts, color=colours, gid="steps", zorder=2)
    axes.vlines(ends, places[:-1], places[1:], color=MUTED, lw=0.6, zorder=1)
    axes.axvline(0, color=MUTED, lw=0.8, ls=":")
    for place, length in enumerate(lengths):
        right = (starts[place] + max(length, 0), place)
        text = f"{length:+z.2f}"
        axes.annotate(text, right, (4, 0), textcoords="offset points", va="center", size=SMALL)
    low = min(ends.min(), 0)
    span = max(ends.max(), 0.1) - low
    axes.set_xlim(low - 0.04 * span, low + 1.2 * span)
    style.name_ticks(axes.yaxis, [*texts, "in all"])
    axes.invert_yaxis()
    rivals = style.names([one["for"].item(), one["against"].item()], 24)
    keys = [(Patch(color=style.colour(side)), f"for {name}") for side, name in enumerate(rivals)]
    title = ("Why {}, not {}" if total >= 0 else "{} against {}").format(*rivals)
    x_name = f"log odds; {percent(expit(total))} between the two"
    return style.finish(axes, title, x_name, "", one.attrs.get("converged", True), keys)


def _steps(row: "Dataset", most: int) -> tuple[list[str], Floats]:
    """The class prior, the strongest features and then all others as one, with their log odds."""
    values = row["value"].to_numpy()
    weights = row["evidence"].to_numpy()
    order = np.argsort(-abs(weights), kind="stable")
    order = order[values[order] != ""]
    shown, rest = np.split(order, [most if len(order) > most + 1 else len(order)])
    names = style.names(row["feature"].to_numpy()[shown], 24)
    texts = [
        f"{name} {text[0]} {text[1:]}" if CENSORED.fullmatch(text) else f"{name} = {text}"
        for name, text in zip(names, style.names(values[shown], 16), strict=True)
    ]
    steps = [row["prior"].item(), *weights[shown]]
    if len(rest):
        texts.append(counted(len(rest), "other feature"))
        steps.append(weights[rest].sum())
    return ["class prior", *texts], np.array(steps)


def importance(result: Importance, *, most: int = 15, ax: Target = None) -> Axes:
    """Plot the features of highest credit, with 95% intervals. The shortlist's are bold.

    Parameters
    ----------
    result : Importance
        From `bayes_pp.importance`.
    most : int, default 15
        How many features to show.
    ax : matplotlib Axes or Figure, optional
        Where to draw. By default a new figure.

    Returns
    -------
    matplotlib.axes.Axes

    Examples
    --------
    >>> from bayes_pp import BayesianDiscriminant, importance, plots, read_table
    >>> iris = read_table("iris")
    >>> result = importance(BayesianDiscriminant("lda"), iris.X, iris.y, cv=2)
    >>> plots.importance(result).get_title("left")
    'What each feature is worth'
    """
    style.require(result, Importance, "the result of importance")
    shown = dict(list(result.features.items())[:most])
    axes = style.canvas(ax, 1.5 + 1.15 * ROW_HEIGHT * len(shown))
    keys = []
    for index, (figure, words) in enumerate(FIGURES.items()):
        look: dict[str, Any] = {"color": style.colour(index), "marker": style.marker(index)}
        for place, worth in enumerate(shown.values()):
            value = getattr(worth, figure)
            height = place + 0.3 * (index - 0.5)
            axes.plot([value.estimate], [height], ms=4, gid=figure, **look)
            if not value.withheld:
                axes.hlines(height, value.lower, value.upper, color=look["color"], lw=1.3)
        keys.append(style.key(words, ms=4, lw=1.3, **look))
    axes.axvline(0, color=MUTED, lw=0.8, ls=":")
    style.name_ticks(axes.yaxis, style.names(shown, 28))
    for label, name in zip(axes.get_yticklabels(), shown, strict=True):
        label.set_fontweight("bold" if name in result.shortlist else "normal")
    axes.set_ylim(max(len(shown), 1) - 0.4, -0.6)
    x_name = "held-out log loss; the shortlist is in bold"
    return style.finish(axes, "What each feature is worth", x_name, "", result.converged, keys)
