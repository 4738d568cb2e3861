"""The one style. It is set on each artist, so Matplotlib's global settings stay as they are."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patheffects import withStroke

from bayes_pp.core.errors import InputError
from bayes_pp.core.wording import printable
from bayes_pp.plots.fonts import make_legible

type Target = Axes | Figure | None  # a Figure must be empty, and is resized to fit the plot
type Entry = tuple[Artist | tuple[Artist, ...], str]

# Okabe and Ito's colour-blind-safe palette. Seven colours and five markers give 35 pairs.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555")
MARKERS = "o^sDv"
INK, MUTED, FAINT, ALARM = "#222222", "#666666", "#E4E4E4", "#B3261E"
WIDTH = 5.4  # inches
SMALL = 9  # points
LINE = SMALL * 1.5 / 72  # inches, of one row of a legend
LETTER = SMALL * 0.6 / 72  # inches, of an average character
LONGEST_NAME = 36
HALO = [withStroke(linewidth=2.5, foreground="white")]
UNCONVERGED = "Unreliable: the sampler did not converge"
# Users' labels are text, never mathtext or TeX.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def marker(index: int) -> str:
    return MARKERS[index % len(MARKERS)]


def require(given: object, kinds: Any, wanted: str) -> None:
    if not isinstance(given, kinds):
        raise InputError(f"This plot needs {wanted}; got {type(given).__name__}.")


def names(labels: Iterable[object], most: int = LONGEST_NAME) -> list[str]:
    """The labels as typed. A long one loses its middle, unless that makes two of them alike."""
    typed = [printable(label) for label in labels]
    head, tail = most // 2, (most - 1) // 2
    short = [text if len(text) <= most else f"{text[:head]}…{text[-tail:]}" for text in typed]
    return short if len(set(short)) == len(set(typed)) else names(typed, most + most // 2)


def canvas(ax: Target, height: float, width: float = WIDTH) -> Axes:
    """Styled axes: the caller's own, or new ones of this size in inches."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure()
    if isinstance(ax, Figure):
        ax.set_size_inches(width, height)
        ax.set_layout_engine("constrained", w_pad=0.07, h_pad=0.07)
        ax = ax.add_subplot()
    require(ax, Axes, "Matplotlib axes as `ax`")
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[:].set_color(MUTED)
    ax.tick_params(color=MUTED, labelcolor=INK, labelsize=SMALL)
    return ax


def letters_across(ax: Axes) -> int:
    """About how many small characters fit across this plot's share of its figure."""
    place = ax.get_subplotspec()
    share = 1 if place is None else len(place.colspan) / place.get_gridspec().ncols
    return max(int((ax.figure.bbox.width / ax.figure.dpi * share - 0.8) / LETTER), 20)


def annotate(ax: Axes, title: str, x: str, y: str = "", converged: bool = True) -> Axes:
    """Set the title and the axis labels. A fit that did not converge takes over the title."""
    across = letters_across(ax)
    lines = [title] if converged else [UNCONVERGED, title]
    ax.set_title(
        "\n".join(textwrap.fill(line, int(across * 0.85)) for line in lines),
        loc="left",
        color=INK if converged else ALARM,
        fontsize=SMALL + 1,
        fontweight="bold",
        **LITERAL,
    )
    ax.set_xlabel(x, color=INK, fontsize=SMALL + 1, **LITERAL)
    ax.set_ylabel(y, color=INK, fontsize=SMALL + 1, **LITERAL)
    make_legible(ax)
    return ax


def _columns(texts: Sequence[str], across: float) -> int:
    """The fewest columns that give the fewest rows that fit. A legend fills column by column."""
    widths = np.array([len(text) + 5 for text in texts])
    for rows in range(1, len(texts)):
        columns = -(-len(texts) // rows)
        if sum(part.max() for part in np.array_split(widths, columns)) <= across:
            return columns
    return 1


def legend_height(texts: Sequence[str], width: float = WIDTH) -> float:
    """The inches that a legend of `texts` takes under a plot of this width."""
    return LINE * -(-len(texts) // _columns(texts, (width - 0.8) / LETTER))


def legend(ax: Axes, entries: Sequence[Entry]) -> None:
    """A legend under the axes, where it hides nothing."""
    if not entries:
        return
    handles, texts = zip(*entries, strict=True)
    drawn = ax.legend(
        handles,
        texts,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        borderaxespad=4,
        borderpad=0,
        ncols=_columns(texts, letters_across(ax)),
        columnspacing=1.2,
        handlelength=1.7,
        handletextpad=0.6,
        frameon=False,
        fontsize=SMALL,
        labelcolor=INK,
    )
    for text in drawn.get_texts():
        text.set(**LITERAL)
    make_legible(ax)
