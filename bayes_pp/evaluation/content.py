"""What a result says, as plain strings, and its rendering as text and HTML."""

import html
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Literal
from warnings import warn

from bayes_pp.evaluation.draws import Variable, summarise, to_datatree

if TYPE_CHECKING:
    from pandas import DataFrame
    from xarray import DataTree

UNCONVERGED = "WARNING: the sampler did not converge. Do not rely on this result."
TEXT_WIDTH = 100
WARNING_STYLE = "border:2px solid #c0392b;padding:0 0.6em;font-weight:bold"


def printable(item: object) -> str:
    """`item` as one line of text, with control characters spelled out."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(item))


def count(number: float, noun: str = "") -> str:
    """A count, with a decimal only if it is an average, and its noun in the right number."""
    text = f"{number:,.1f}".removesuffix(".0")
    return f"{text} {noun}{'' if number == 1 else 's'}" if noun else text


def percent(probability: float | None) -> str:
    """A posterior probability, which is never shown as certain."""
    if probability is None:
        return "-"
    if not 0.001 <= probability <= 0.999:
        return ">99.9%" if probability > 0.5 else "<0.1%"
    return f"{probability:.1%}"


class Table:
    """Cells as printable strings. The first column names the row."""

    def __init__(self, header: Iterable[object], rows: Iterable[Iterable[object]]) -> None:
        self.header = [printable(cell) for cell in header]
        self.rows = [[printable(cell) for cell in row] for row in rows]

    def text(self) -> str:
        lines = [self.header, *self.rows]
        first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
        return "\n".join(
            "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]).rstrip()
            for name, *cells in lines
        )

    def html(self) -> str:
        def line(cells: list[str], tag: str) -> str:
            return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

        body = "".join(line(row, "td") for row in self.rows)
        return f"<table><thead>{line(self.header, 'th')}</thead><tbody>{body}</tbody></table>"


class Section:
    """An optional title, then an optional table, then sentences."""

    def __init__(
        self,
        title: str = "",
        lines: Sequence[str] = (),
        table: Table | None = None,
        kind: Literal["warning", "headline", "detail"] = "detail",
    ) -> None:
        self.title = printable(title)
        self.lines = [printable(line) for line in lines]
        self.table = table
        self.kind = kind

    def text(self) -> str:
        parts = [self.title, self.table.text() if self.table else ""]
        parts += [textwrap.fill(line, TEXT_WIDTH, break_on_hyphens=False) for line in self.lines]
        return "\n".join(filter(None, parts))

    def html(self) -> str:
        lines = [html.escape(line) for line in self.lines]
        if self.kind == "headline":
            lines[0] = f"<strong>{lines[0]}</strong>"
        style = f' style="{WARNING_STYLE}"' if self.kind == "warning" else ""
        title = f"<h4>{html.escape(self.title)}</h4>" if self.title else ""
        table = self.table.html() if self.table else ""
        paragraphs = "".join(f"<p>{line}</p>" for line in lines)
        return f'<div class="{self.kind}"{style}>{title}{table}{paragraphs}</div>'


class Result(ABC):
    """What every result offers. A subclass supplies the content; the formats stand here."""

    @property
    @abstractmethod
    def headline(self) -> str:
        """The result in one sentence."""

    @property
    @abstractmethod
    def warnings(self) -> list[str]:
        """One line for each fit that did not converge."""

    @property
    @abstractmethod
    def notes(self) -> list[str]:
        """Whatever else the reader must know."""

    @abstractmethod
    def _context(self) -> list[str]:
        """The sentences that follow the headline."""

    @abstractmethod
    def _details(self, full: bool) -> list[Section]: ...

    @abstractmethod
    def _fields(self, full: bool) -> dict[str, Any]: ...

    @abstractmethod
    def _variables(self, full: bool) -> list[Variable]: ...

    @property
    def converged(self) -> bool:
        return not self.warnings

    def sections(self, full: bool = False) -> list[Section]:
        """The content from which every display is made; `full` adds all that is on request."""
        return [
            *([Section(UNCONVERGED, self.warnings, kind="warning")] if self.warnings else []),
            Section(lines=[self.headline, *self._context()], kind="headline"),
            *self._details(full),
        ]

    def text(self, full: bool = False) -> str:
        return "\n\n".join(section.text() for section in self.sections(full))

    def html(self, full: bool = False) -> str:
        return "\n".join(section.html() for section in self.sections(full))

    def to_dict(self, full: bool = False) -> dict[str, Any]:
        """Strict JSON values: whatever is undefined is None, with the reason beside it."""
        state = {"headline": self.headline, "converged": self.converged, "warnings": self.warnings}
        return state | {"notes": self.notes} | self._fields(full)

    @property
    def idata(self) -> "DataTree":
        """The posterior of every quantity that has an interval, for ArviZ."""
        tree = to_datatree(self._variables(full=True))
        if not self.converged:
            tree["posterior"].attrs["warning"] = UNCONVERGED
        return tree

    def summary(self, full: bool = False) -> "DataFrame":
        """ArviZ's summary of the headline quantities, or with `full` of all of them."""
        if not self.converged:
            warn(UNCONVERGED, stacklevel=2)
        return summarise(self._variables(full))

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        return self.html()
