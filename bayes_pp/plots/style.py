"""The one style. It is set on each artist, so Matplotlib's global settings stay as they are."""

import textwrap
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import findfont, fontManager
from matplotlib.ft2font import FT2Font
from matplotlib.lines import Line2D
from matplotlib.patheffects import withStroke
from matplotlib.text import Text

from bayes_pp.core.errors import InputError
from bayes_pp.core.wording import printable

type Target = Axes | Figure | None  # a Figure must be empty, and is resized to fit the plot
type Entry = tuple[Artist | tuple[Artist, ...], str]

# Okabe and Ito's colour-blind-safe palette, then others that differ from it and from each other.
COLOURS = (
    *("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555"),
    *("#882255", "#8DB600", "#332288", "#E6194B", "#8C510A", "#00CED1", "#9B30FF"),
    *("#005A32", "#FF5FD2", "#D9CB00", "#000000", "#A99BE8", "#FA8072"),
)
SAFE_COLOURS = 7  # past these, a class is also told by its number
MARKERS = "o^sDvPX"  # 7 and 20 share no factor, so 140 pairs of colour and marker differ
INK = "#222222"
MUTED = "#666666"
FAINT = "#E4E4E4"
ALARM = "#B3261E"
WIDTH = 5.4  # inches
SMALL = 9  # points
LINE = SMALL * 1.5 / 72  # inches, of one row of a legend
LETTER = SMALL * 0.6 / 72  # inches, of an average character
LONGEST_NAME = 36
HALO = [withStroke(linewidth=2.5, foreground="white")]
DOT: dict[str, Any] = {"marker": "o", "ls": "", "color": INK, "mfc": "white", "mew": 1.8}
UNCONVERGED = "Unreliable: the sampler did not converge"
# Users' labels are text, never mathtext or TeX.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
RESIZABLE = "resizable"  # the gid of axes whose figure may grow for the legend


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def marker(index: int) -> str:
    return MARKERS[index % len(MARKERS)]


def key(text: str, **look: Any) -> Entry:
    """A legend's entry for a line or marker of this look."""
    return Line2D([], [], **look), text


def name_ticks(axis: Axis, texts: Sequence[str], step: int = 1, **look: Any) -> None:
    """Put `texts` at 0, 1, 2 and so on, or only at every `step`."""
    axis.set_ticks(range(0, len(texts), step), texts[::step], **look, **LITERAL)


def require(given: object, kinds: Any, wanted: str) -> None:
    if not isinstance(given, kinds):
        raise InputError(f"This plot needs {wanted}; got {type(given).__name__}.")


def names(labels: Iterable[object], most: int = LONGEST_NAME) -> list[str]:
    """The labels as typed. A long one loses its middle, unless that makes two of them alike."""
    typed = [printable(label) for label in labels]
    head = most // 2
    tail = (most - 1) // 2
    short = [text if len(text) <= most else f"{text[:head]}…{text[-tail:]}" for text in typed]
    return short if len(set(short)) == len(set(typed)) else names(typed, most + most // 2)


def canvas(ax: Target, height: float, width: float = WIDTH) -> Axes:
    """Styled axes: the caller's own, or new ones of this size in inches, legend not counted."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure()
    if isinstance(ax, Figure):
        ax.set_size_inches(width, height)
        ax.set_layout_engine("constrained", w_pad=0.07, h_pad=0.07)
        ax = ax.add_subplot(gid=RESIZABLE)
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


def finish(
    ax: Axes, title: str, x: str, y: str, converged: bool, legend: Sequence[Entry] = ()
) -> Axes:
    """Add the title, axis labels and legend. A fit that did not converge takes over the title."""
    lines = [title] if converged else [UNCONVERGED, title]
    ax.set_title(
        "\n".join(textwrap.fill(line, int(letters_across(ax) * 0.85)) for line in lines),
        loc="left",
        color=INK if converged else ALARM,
        fontsize=SMALL + 1,
        fontweight="bold",
        **LITERAL,
    )
    ax.set_xlabel(x, color=INK, fontsize=SMALL + 1, **LITERAL)
    ax.set_ylabel(y, color=INK, fontsize=SMALL + 1, **LITERAL)
    if legend:
        _add_legend(ax, legend)
    _add_fonts(ax)
    return ax


def _columns(texts: Sequence[str], across: float) -> int:
    """The fewest columns that give the fewest rows that fit. A legend fills column by column."""
    widths = np.array([len(text) + 5 for text in texts])
    for rows in range(1, len(texts)):
        columns = -(-len(texts) // rows)
        if sum(part.max() for part in np.array_split(widths, columns)) <= across:
            return columns
    return 1


def _add_legend(ax: Axes, entries: Sequence[Entry]) -> None:
    """Under the axes, where it hides nothing."""
    handles, texts = zip(*entries, strict=True)
    columns = _columns(texts, letters_across(ax))
    if ax.get_gid() == RESIZABLE:
        figure: Any = ax.figure
        figure.set_figheight(figure.get_figheight() + LINE * -(-len(texts) // columns))
    drawn = ax.legend(
        handles,
        texts,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        borderaxespad=4,
        borderpad=0,
        ncols=columns,
        columnspacing=1.2,
        handlelength=1.7,
        handletextpad=0.6,
        frameon=False,
        fontsize=SMALL,
        labelcolor=INK,
    )
    for text in drawn.get_texts():
        text.set(**LITERAL)


def _add_fonts(ax: Axes) -> None:
    """Add an installed font for each character that a text's own font lacks."""
    for text in ax.findobj(Text):
        if not text.get_text().isascii():
            own = _characters(findfont(text.get_fontproperties()))
            lacking = [code for code in map(ord, text.get_text()) if code not in own and code > 32]
            families = [*text.get_fontfamily(), *filter(None, map(_family_with, lacking))]
            text.set_fontfamily(list(dict.fromkeys(families)))


@cache
def _characters(path: str) -> frozenset[int]:
    return frozenset(FT2Font(path).get_charmap())


@cache
def _family_with(code: int) -> str | None:
    """Sans-serif fonts come first. Last Resort has a placeholder for everything."""
    for font in sorted(fontManager.ttflist, key=lambda font: ("Sans" not in font.name, font.name)):
        is_plain = (font.weight, font.style) == (400, "normal") and "Last Resort" not in font.name
        if is_plain and code in _characters(font.fname):
            return font.name
    return None
