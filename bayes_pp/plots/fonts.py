"""Installed fonts for the characters that Matplotlib's own font lacks."""

from functools import cache

from matplotlib.axes import Axes
from matplotlib.font_manager import findfont, fontManager
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text


def make_legible(ax: Axes) -> None:
    for text in ax.findobj(Text):
        if not (typed := text.get_text()).isascii():
            own = _characters(findfont(text.get_fontproperties()))
            found = (
                _family_with(code) for code in map(ord, typed) if code not in own and code > 32
            )
            families = [*text.get_fontfamily(), *filter(None, found)]
            text.set_fontfamily(list(dict.fromkeys(families)))


@cache
def _characters(path: str) -> frozenset[int]:
    return frozenset(FT2Font(path).get_charmap())


@cache
def _family_with(code: int) -> str | None:
    return next((name for name, path in _families() if code in _characters(path)), None)


@cache
def _families() -> list[tuple[str, str]]:
    """Sans-serif ones first. Last Resort has a placeholder for everything."""
    paths = {
        font.name: font.fname
        for font in fontManager.ttflist
        if (font.weight, font.style) == (400, "normal") and not font.name.startswith("Last Resort")
    }
    return sorted(paths.items(), key=lambda font: ("Sans" not in font[0], font[0]))
