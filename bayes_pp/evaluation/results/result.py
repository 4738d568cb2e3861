"""What every result offers: its sections, and the formats made from them."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any
from warnings import warn

import numpy as np

from bayes_pp.evaluation.metrics.estimates import DRAWS, LEVEL, Estimate, as_json
from bayes_pp.evaluation.text import Section

if TYPE_CHECKING:
    from pandas import DataFrame
    from xarray import DataTree


UNCONVERGED = "WARNING: the sampler did not converge. Do not rely on this result."
UNPOOLED = (
    "These intervals assume nothing of how the groups differ. With few groups they are far wider "
    "than the pooled ones."
)
CHAINS = 4
ABOUT = (
    "Shuffled, evenly spaced quantiles of each marginal posterior. Do not combine variables, "
    "and ignore R-hat and ESS. NaN marks an interval that the result withholds, with a reason."
)


def _flattened(variables: dict[str, Any]) -> Iterator[tuple[str, list[Estimate], list[list]]]:
    """Each variable that has an interval: its name, its estimates in C order, and coordinates."""
    for name, nested in variables.items():
        cells = [nested]
        coords = []
        while cells and isinstance(cells[0], dict):
            coords.append(list(cells[0]))
            cells = [cell for level in cells for cell in level.values()]
        if any(cell.quantile for cell in cells):
            yield name, cells, coords


def to_datatree(variables: dict[str, Any], dims: tuple[str, ...]) -> "DataTree":
    """Quantiles stand in for random draws, which would miss the interval's ends by chance."""
    import xarray as xr

    rng = np.random.default_rng(0)
    posterior = xr.Dataset(
        coords={"chain": np.arange(CHAINS), "draw": np.arange(DRAWS // CHAINS)},
        attrs={"about": ABOUT, "sample_dims": ["chain", "draw"]},
    )
    for name, estimates, coords in _flattened(variables):
        draws = np.stack([rng.permutation(item.draws) for item in estimates], axis=-1)
        axes = dict(zip(dims, coords, strict=False))
        shape = CHAINS, -1, *map(len, coords)
        posterior[name] = xr.DataArray(draws.reshape(shape), axes, ["chain", "draw", *axes])
    return xr.DataTree.from_dict({"posterior": posterior})


def summarise(variables: dict[str, Any], dims: tuple[str, ...]) -> "DataFrame":
    """ArviZ's table of the quantities that have an interval, with the observed value first."""
    import arviz_stats
    import pandas as pd

    estimates = [item for _, cells, _ in _flattened(variables) for item in cells]
    if not estimates:
        return pd.DataFrame(columns=["estimate", "mean", "sd"])
    kind = estimates[0].kind
    options = {"kind": "stats", "ci_kind": kind, "ci_prob": LEVEL, "round_to": "none"}
    table = pd.concat(
        pd.DataFrame(arviz_stats.summary(to_datatree({name: variables[name]}, dims), **options))
        for name, *_ in _flattened(variables)
    )
    table.insert(0, "estimate", [item.estimate for item in estimates])
    # The exact ends replace those read off the draws, so that no digit differs between displays.
    table[f"{kind}95_lb"] = [item.lower for item in estimates]
    table[f"{kind}95_ub"] = [item.upper for item in estimates]
    return table.dropna().astype(float)


class Result(ABC):
    """What every result offers. A subclass supplies the content; the formats stand here."""

    by: Any = None  # the subgroups, where a subclass has them
    _DIMS: tuple[str, ...] = ()  # what the keys of `_variables` are, from the outside in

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
        """What `to_dict` holds, before `as_json`."""

    @abstractmethod
    def _variables(self, full: bool) -> dict[str, Any]:
        """For ArviZ, by name: an `Estimate`, or nested dicts of them."""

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
        details = self._details(full)
        if self.by and self.by.leads:
            details = [Section("All rows together", [UNPOOLED]), *details] if full else []
        return [
            *([Section(UNCONVERGED, self.warnings, kind="warning")] if self.warnings else []),
            Section(lines=[self.headline, *self._context()], kind="headline"),
            *details,
            *(self.by._details(full) if self.by else []),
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
        return as_json(self._content(full))

    def _content(self, full: bool) -> dict[str, Any]:
        content = self._named("headline", "converged", "warnings", "notes") | self._fields(full)
        return content | ({"by": self.by._fields(full)} if self.by else {})

    def _named(self, *names: str) -> dict[str, Any]:
        return {name: getattr(self, name) for name in names}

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
        tree = to_datatree(self._variables(full=True), self._DIMS)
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
        return summarise(self._variables(full), self._DIMS)

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        return self.html()
