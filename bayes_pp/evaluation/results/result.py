"""What every result offers: its sections, and the formats made from them."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any
from warnings import warn

from bayes_pp.evaluation.results.draws import Variable, summarise, to_datatree
from bayes_pp.evaluation.text import Section

if TYPE_CHECKING:
    from pandas import DataFrame
    from xarray import DataTree

UNCONVERGED = "WARNING: the sampler did not converge. Do not rely on this result."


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
