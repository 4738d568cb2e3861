"""Sentences and tables as plain strings, and their rendering as text and HTML."""

import html
import textwrap
from collections.abc import Iterable, Sequence
from typing import Literal

from bayes_pp.core.wording import printable

TEXT_WIDTH = 100
WARNING_STYLE = "border:2px solid #c0392b;padding:0 0.6em;font-weight:bold"


def count(number: float, noun: str = "") -> str:
    """A count, with a decimal only if it is an average, and its noun in the right number."""
    text = f"{number:,.1f}".removesuffix(".0")
    return f"{text} {noun}{'' if number == 1 else 's'}" if noun else text


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def percent(probability: float | None) -> str:
    """A posterior probability, which is never shown as certain."""
    if probability is None:
        return "-"
    if not 0.001 <= probability <= 0.999:
        return ">99.9%" if probability > 0.5 else "<0.1%"
    return f"{probability:.1%}"


class TextTable:
    """A `header` and `rows` of printable strings. The first column names the row.

    Examples
    --------
    >>> from bayes_pp import score
    >>> result = score([1] * 50, [1] * 37 + [0] * 13)
    >>> result.sections()[-1].table.rows
    [['0', '0', '0'], ['1', '13', '37']]
    """

    def __init__(self, header: Iterable[object], rows: Iterable[Iterable[object]]) -> None:
        self.header = [printable(cell) for cell in header]
        self.rows = [[printable(cell) for cell in row] for row in rows]

    def text(self) -> str:
        """As plain text.

        Returns
        -------
        str

        Examples
        --------
        >>> from bayes_pp import score
        >>> result = score([1] * 50, [1] * 37 + [0] * 13)
        >>> result.sections()[-1].table.text().split()[-3:]
        ['1', '13', '37']
        """
        lines = [self.header, *self.rows]
        first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
        return "\n".join(
            "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip()
            for name, *cells in lines
        )

    def html(self) -> str:
        """As HTML, with every string escaped.

        Returns
        -------
        str

        Examples
        --------
        >>> from bayes_pp import score
        >>> result = score([1] * 50, [1] * 37 + [0] * 13)
        >>> "<td>37</td>" in result.sections()[-1].table.html()
        True
        """

        def line(cells: list[str], tag: str) -> str:
            return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

        body = "".join(line(row, "td") for row in self.rows)
        return f"<table><thead>{line(self.header, 'th')}</thead><tbody>{body}</tbody></table>"


class Section:
    """A part of a result's display: a `title`, a `table` or None, and then `lines` of text.

    Its `kind` is "warning", "headline", "detail" or "listing".

    Examples
    --------
    >>> from bayes_pp import score
    >>> result = score([1] * 50, [1] * 37 + [0] * 13)
    >>> result.sections()[-1].title
    'Confusion matrix'
    """

    def __init__(
        self,
        title: str = "",
        lines: Sequence[str] = (),
        table: TextTable | None = None,
        kind: Literal["warning", "headline", "detail", "listing"] = "detail",
    ) -> None:
        self.title = printable(title)
        self.lines = [printable(line) for line in lines]
        self.table = table
        self.kind = kind

    def text(self) -> str:
        """As plain text.

        Returns
        -------
        str

        Examples
        --------
        >>> from bayes_pp import score
        >>> result = score([1] * 50, [1] * 37 + [0] * 13)
        >>> result.sections()[-1].text().split()[-3:]
        ['1', '13', '37']
        """
        parts = [self.title, self.table.text() if self.table else ""]
        parts += [textwrap.fill(line, TEXT_WIDTH, break_on_hyphens=False) for line in self.lines]
        return "\n".join(filter(None, parts))

    def html(self) -> str:
        """As HTML, with every string escaped.

        Returns
        -------
        str

        Examples
        --------
        >>> from bayes_pp import score
        >>> result = score([1] * 50, [1] * 37 + [0] * 13)
        >>> "<td>37</td>" in result.sections()[-1].html()
        True
        """
        lines = [html.escape(line) for line in self.lines]
        if self.kind == "headline":
            lines[0] = f"<strong>{lines[0]}</strong>"
        style = f' style="{WARNING_STYLE}"' if self.kind == "warning" else ""
        title = f"<h4>{html.escape(self.title)}</h4>" if self.title else ""
        table = self.table.html() if self.table else ""
        paragraphs = "".join(f"<p>{line}</p>" for line in lines)
        return f'<div class="{self.kind}"{style}>{title}{table}{paragraphs}</div>'
