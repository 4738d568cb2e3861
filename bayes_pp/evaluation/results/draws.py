"""Estimates as ArviZ data."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from bayes_pp.evaluation.metrics.estimates import DRAWS, LEVEL, Estimate

if TYPE_CHECKING:
    from pandas import DataFrame
    from xarray import DataTree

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
