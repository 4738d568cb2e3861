"""Convergence checks, which nutpie does not make."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from bayes_pp.core.state import Saved

if TYPE_CHECKING:
    from xarray import DataTree

MAX_R_HAT = 1.01
MIN_ESS = 400
MIN_PREDICTIVE_DRAWS = 20
SCREENED = 25  # entries of a large variable that each screen passes on to the full checks


class ConvergenceWarning(UserWarning):
    """The draws cannot be trusted to represent the posterior."""


@dataclass(frozen=True)
class Diagnostics(Saved, kind="diagnostics"):
    """A NUTS fit's `diagnostics_`: the worst case over the parameters with no leading underscore.

    Attributes
    ----------
    chains, draws : int
        The chains, and the draws in each.
    divergences : int
        The divergent transitions.
    r_hat, ess_bulk : float
        The largest rank-normalised split R-hat, and the smallest bulk effective sample size.
    slowest : str
        The variable with the fewest effective draws.
    predictive_draws : float
        The effective draws behind the prediction for a typical new row.
    """

    STATE = dict.fromkeys(
        ("chains", "draws", "divergences", "r_hat", "ess_bulk", "slowest", "predictive_draws"), ()
    )

    chains: int
    draws: int
    divergences: int
    r_hat: float
    ess_bulk: float
    slowest: str
    predictive_draws: float

    @classmethod
    def of(cls, trace: "DataTree", predictive_draws: float) -> Self:
        from arviz_stats.base import array_stats

        r_hat = {}
        ess = {}
        for name, variable in trace["posterior"].data_vars.items():
            if str(name).startswith("_") or "row" in variable.dims:
                continue
            values = variable.to_numpy().reshape(*variable.shape[:2], -1)
            # Constants, such as the zeros of a diagonal matrix, and copies say nothing new.
            distinct = np.unique(values.sum(axis=(0, 1)), return_index=True)[1]
            values = values[..., distinct]
            moving = np.ptp(values, axis=(0, 1)) > 1e-14 * np.abs(values[0, 0])
            if moving.any():
                values = _least_mixed(np.moveaxis(values, 2, 0), np.flatnonzero(moving))
                halves = values if values.shape[1] > 1 else _halved(values)
                r_hat[name] = array_stats.rhat(halves).max()
                ess[name] = array_stats.ess(values).min()
        diverging = trace["sample_stats"]["diverging"]
        slowest = min(ess, key=ess.__getitem__, default="every variable")
        worst = np.nan_to_num(np.max(list(r_hat.values()) or np.nan), nan=99.0, posinf=99.0)
        return cls(
            chains=diverging.shape[0],
            draws=diverging.shape[1],
            divergences=int(diverging.sum()),
            r_hat=float(worst),
            ess_bulk=float(np.nan_to_num(ess.get(slowest, 1.0), nan=1.0)),
            slowest=str(slowest),
            predictive_draws=predictive_draws,
        )

    @property
    def problems(self) -> list[str]:
        """Each failed check, with its remedy."""
        checks = {
            f"{self.divergences} divergences: raise target_accept, or reparameterise": (
                self.divergences == 0
            ),
            f"R-hat is not under {MAX_R_HAT}: raise draws and tune": self.r_hat < MAX_R_HAT,
            f"{self.slowest!r} has under {MIN_ESS} effective draws: raise draws": (
                self.ess_bulk >= MIN_ESS
            ),
            "a few draws dominate each prediction: raise draws, or use an exact model": (
                self.predictive_draws >= MIN_PREDICTIVE_DRAWS
            ),
        }
        return [problem for problem, passed in checks.items() if not passed]

    @property
    def converged(self) -> bool:
        return not self.problems

    def to_dict(self) -> dict[str, Any]:
        return {"converged": self.converged, **asdict(self), "problems": self.problems}

    def __str__(self) -> str:
        figures = (
            f"{self.chains} chains x {self.draws:,} draws, {self.divergences} divergences, "
            f"R-hat {self.r_hat:.3f}, bulk ESS {self.ess_bulk:,.0f}, "
            f"{self.predictive_draws:,.0f} effective draws per prediction"
        )
        if self.converged:
            return f"NUTS converged: {figures}."
        return f"NUTS DID NOT CONVERGE: {figures}. Problems: {'; '.join(self.problems)}."


def _least_mixed(values: np.ndarray, candidates: np.ndarray) -> np.ndarray:
    """Of (entry, chain, draw) values, the entries that are worth the cost of ranking.

    They are those whose location or spread differs most between halves, or tenths, of the chains.
    """
    if len(candidates) <= 4 * SCREENED:
        return values[candidates]
    scores = []
    for block in np.array_split(candidates, len(candidates) // SCREENED):
        centred = values[block] - values[block].mean(axis=(1, 2), keepdims=True)
        scores.append([_between(x, parts) for x in (centred, abs(centred)) for parts in (2, 10)])
    worst = np.argsort(np.concatenate(scores, axis=1), axis=1)[:, -SCREENED:]
    return values[candidates[np.unique(worst)]]


def _between(values: np.ndarray, parts: int) -> np.ndarray:
    """The share of each entry's variance that lies between the parts of the chains."""
    pieces = np.array_split(values, min(parts, values.shape[2]), axis=2)
    return np.var([piece.mean(axis=2) for piece in pieces], axis=(0, 2)) / values.var(axis=(1, 2))


def _halved(values: np.ndarray) -> np.ndarray:
    """One chain as two, since ArviZ gives no R-hat for one."""
    half = values.shape[2] // 2
    return values[..., : 2 * half].reshape(len(values), 2, half)
