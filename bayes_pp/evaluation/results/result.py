"""What every result offers: its sections, and the formats made from them."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any
from warnings import warn

import numpy as np

from bayes_pp.evaluation.metrics.estimates import DRAWS, LEVEL, Estimate
from bayes_pp.evaluation.text import Section

if TYPE_CHECKING:
    from pandas import DataFrame
    from xarray import DataTree


UNCONVERGED = "WARNING: the sampler did not converge. Do not rely on this result."
CHAINS = 4
ABOUT = (
    "Shuffled, evenly spaced quantiles of each marginal posterior. Do not combine variables, "
    "and ignore R-hat and ESS. NaN marks an interval that the result withholds, with a reason."
)


@dataclass(frozen=True)
class Variable:
    """Estimates of one quantity, flattened in C order over `coords`."""

    name: str
    estimates: Sequence[Estimate]
    coords: dict[str, Sequence[Any]] = field(default_factory=dict)


def _supported(variables: list[Variable]) -> list[Variable]:
    return [each for each in variables if any(item.quantile for item in each.estimates)]


def to_datatree(variables: list[Variable]) -> "DataTree":
    """Quantiles stand in for random draws, which would miss the interval's ends by chance."""
    import xarray as xr

    rng = np.random.default_rng(0)
    posterior = xr.Dataset(
        coords={"chain": np.arange(CHAINS), "draw": np.arange(DRAWS // CHAINS)},
        attrs={"about": ABOUT, "sample_dims": ["chain", "draw"]},
    )
    for variable in _supported(variables):
        draws = np.stack([rng.permutation(item.draws) for item in variable.estimates], axis=-1)
        posterior[variable.name] = xr.DataArray(
            draws.reshape(CHAINS, -1, *map(len, variable.coords.values())),
            dims=["chain", "draw", *variable.coords],
            coords={dim: list(values) for dim, values in variable.coords.items()},
        )
    return xr.DataTree.from_dict({"posterior": posterior})


def summarise(variables: list[Variable]) -> "DataFrame":
    """ArviZ's table of the quantities that have an interval, with the observed value first."""
    import arviz_stats
    import pandas as pd

    variables = _supported(variables)
    if not variables:
        return pd.DataFrame(columns=["estimate", "mean", "sd"])
    estimates = [item for variable in variables for item in variable.estimates]
    kind = estimates[0].kind
    options = {"kind": "stats", "ci_kind": kind, "ci_prob": LEVEL, "round_to": "none"}
    table = pd.concat(
        pd.DataFrame(arviz_stats.summary(to_datatree([variable]), **options))
        for variable in variables
    )
    table.insert(0, "estimate", [item.estimate for item in estimates])
    # The exact ends replace those read off the draws, so that no digit differs between displays.
    table[f"{kind}95_lb"] = [item.lower for item in estimates]
    table[f"{kind}95_ub"] = [item.upper for item in estimates]
    return table.dropna().astype(float)


class Result(ABC):
    """What every result offers. A subclass supplies the content; the formats stand here."""

    @property
    @abstractmethod
    def headline(self) -> str:
        """The answer in brief.

        Examples
        --------
        >>> from bayes_pp import score
        >>> result = score([1] * 50, [1] * 37 + [0] * 13)
        >>> result.headline
        'PCC 0.740, 95% interval [0.610, 0.846]: 37 of 50 correct.'
        """

    @property
    @abstractmethod
    def warnings(self) -> list[str]:
        """One line for each fit that did not converge. They open every display.

        Examples
        --------
        >>> from bayes_pp import score
        >>> result = score([1] * 50, [1] * 37 + [0] * 13)
        >>> result.warnings
        []
        """

    @property
    @abstractmethod
    def notes(self) -> list[str]:
        """Whatever else the reader must know.

        Examples
        --------
        >>> from bayes_pp import score
        >>> score(["a", "a"], ["a", "b"]).notes
        ["No test row is of class 'b', so the result does not cover it."]
        """

    def _context(self) -> list[str]:
        """The sentences that follow the headline."""
        return self.notes

    def _details(self, full: bool) -> list[Section]:
        """The tables."""
        return []

    @abstractmethod
    def _fields(self, full: bool) -> dict[str, Any]:
        """The JSON values."""

    @abstractmethod
    def _variables(self, full: bool) -> list[Variable]:
        """The posteriors, for ArviZ."""

    @property
    def converged(self) -> bool:
        """Whether every sampled fit converged.

        Examples
        --------
        >>> from bayes_pp import score
        >>> result = score([1] * 50, [1] * 37 + [0] * 13)
        >>> result.converged
        True
        """
        return not self.warnings

    def sections(self, full: bool = False) -> list[Section]:
        """The content from which every display is made, as plain strings.

        Parameters
        ----------
        full : bool
            Add all that is shown only on request.

        Returns
        -------
        list of Section

        Examples
        --------
        >>> from bayes_pp import score
        >>> result = score([1] * 50, [1] * 37 + [0] * 13)
        >>> [section.kind for section in result.sections()]
        ['headline', 'detail']
        """
        return [
            *([Section(UNCONVERGED, self.warnings, kind="warning")] if self.warnings else []),
            Section(lines=[self.headline, *self._context()], kind="headline"),
            *self._details(full),
        ]

    def text(self, full: bool = False) -> str:
        """What `print` shows.

        Parameters
        ----------
        full : bool
            Add all that is shown only on request.

        Returns
        -------
        str

        Examples
        --------
        >>> from bayes_pp import score
        >>> result = score([1] * 50, [1] * 37 + [0] * 13)
        >>> "balanced accuracy" in result.text(full=True)
        True
        """
        return "\n\n".join(section.text() for section in self.sections(full))

    def html(self, full: bool = False) -> str:
        """What a notebook shows. `write_report` makes a whole page.

        Parameters
        ----------
        full : bool
            Add all that is shown only on request.

        Returns
        -------
        str

        Examples
        --------
        >>> from bayes_pp import score
        >>> result = score([1] * 50, [1] * 37 + [0] * 13)
        >>> "<table>" in result.html()
        True
        """
        return "\n".join(section.html() for section in self.sections(full))

    def to_dict(self, full: bool = False) -> dict[str, Any]:
        """The result as strict JSON values.

        Parameters
        ----------
        full : bool
            Add all that is shown only on request.

        Returns
        -------
        dict
            What is undefined is None, with the reason under "withheld". Infinity is "inf".

        Examples
        --------
        >>> from bayes_pp import score
        >>> result = score([1] * 50, [1] * 37 + [0] * 13)
        >>> result.to_dict()["pcc"]["estimate"]
        0.74
        """
        state = {"headline": self.headline, "converged": self.converged, "warnings": self.warnings}
        return state | {"notes": self.notes} | self._fields(full)

    @property
    def idata(self) -> "DataTree":
        """The posterior of every quantity that has an interval, as a DataTree for ArviZ.

        The draws are 4,000 shuffled, evenly spaced quantiles of each marginal posterior. So R-hat
        and effective sample size mean nothing, and variables must not be combined. For the
        result's own intervals, give ArviZ `ci_prob=0.95`, and as `ci_kind` the estimate's `kind`.

        Examples
        --------
        >>> from bayes_pp import score
        >>> result = score([1] * 50, [1] * 37 + [0] * 13)
        >>> result.idata["posterior"]["pcc"].shape
        (4, 1000)
        """
        tree = to_datatree(self._variables(full=True))
        if not self.converged:
            tree["posterior"].attrs["warning"] = UNCONVERGED
        return tree

    def summary(self, full: bool = False) -> "DataFrame":
        """ArviZ's summary, with the observed value first and the same intervals as the text.

        Parameters
        ----------
        full : bool
            Add all that is shown only on request.

        Returns
        -------
        pandas.DataFrame
            One row for each quantity that has an interval.

        Examples
        --------
        >>> from bayes_pp import score
        >>> result = score([1] * 50, [1] * 37 + [0] * 13)
        >>> list(result.summary().columns)
        ['estimate', 'mean', 'sd', 'hdi95_lb', 'hdi95_ub']
        """
        if not self.converged:
            warn(UNCONVERGED, stacklevel=2)
        return summarise(self._variables(full))

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        return self.html()
