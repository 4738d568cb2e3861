"""The class shares of a batch."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from scipy.special import softmax

from bayes_pp.analysis.shares.batch import NEGLIGIBLE, BatchPosterior, surely
from bayes_pp.core.blocks import row_blocks
from bayes_pp.core.types import Floats, Integers
from bayes_pp.core.wording import counted
from bayes_pp.evaluation.metrics.estimates import Estimate, from_draws
from bayes_pp.evaluation.results.result import CHAINS, Result
from bayes_pp.evaluation.text import Section, TextTable

if TYPE_CHECKING:
    import pymc
    from xarray import DataTree

    from bayes_pp.classifier.fitted import Fitted

NO_MIXTURE = "This batch is not a mixture of the known classes"


class Parts(dict[Any, "Prevalence"]):
    """The results of several batches in one table, as a `Result` shows its subgroups."""

    leads = False  # the parts are not pooled, so the whole answers for itself
    rows: list[Integers]  # each part's positions in the table

    def _details(self, full: bool) -> list[Section]:
        return [part._table(name) for name, part in self.items()]

    def _fields(self, full: bool) -> Self:
        return self


@dataclass(frozen=True, repr=False, eq=False)
class Prevalence(Result):
    """What `BayesianDiscriminant.estimate_prevalence` gives.

    The shares are those of the population from which the batch is a random sample. `unknown` is
    at its posterior median, and the classes divide the rest in proportion to theirs.

    Attributes
    ----------
    n_rows, n_subjects : int
        The size of the batch.
    by : dict of {value: Prevalence}
        With `by`, each part's own result.

    Examples
    --------
    >>> from bayes_pp import BayesianDiscriminant, read_table
    >>> iris = read_table("iris")
    >>> clf = BayesianDiscriminant().fit(iris.X[::2], iris.y[::2])
    >>> batch = clf.estimate_prevalence(iris.X[1:100:2])
    >>> round(batch.prevalence["setosa"].estimate, 1), batch.is_mixture, batch.proba.shape
    (0.5, True, (50, 3))
    """

    _DIMS = ("class_label",)

    _fitted: "Fitted"
    _posterior: BatchPosterior
    _logs: Floats  # (subject, class) log likelihoods
    _subjects: Integers  # (row,)
    _is_incomplete: bool  # a row has a missing value
    _can_flag: bool  # the model can tell an atypical row
    by: Parts = field(default_factory=Parts)

    @property
    def n_rows(self) -> int:
        """The rows of the batch."""
        return len(self._subjects)

    @property
    def n_subjects(self) -> int:
        """Its subjects, which without `groups` are its rows."""
        return len(self._logs)

    @cached_property
    def prevalence(self) -> dict[Any, Estimate]:
        """{label: the class's share}. The intervals include the doubt about the classifier."""
        labels = self._fitted.classes.tolist()
        posterior = self._posterior
        medians = np.median(posterior.known_shares, axis=0)
        medians *= (1 - np.median(posterior.unknown)) / medians.sum()
        draws = posterior.shares
        return {
            labels[k]: Estimate(float(medians[k]), from_draws(draws[:, k]))
            for k in self._fitted.class_order
        }

    @cached_property
    def unknown(self) -> Estimate:
        """The share that fits no known class: the atypical rows beyond the usual few.

        It is a lower bound on an unknown class, whose other rows may pass for a known one.
        """
        if not self._can_flag:
            return Estimate(None, withheld="This model cannot tell an atypical row.")
        draws = self._posterior.unknown
        return Estimate(float(np.median(draws)), from_draws(draws))

    @property
    def is_mixture(self) -> bool:
        """False if the batch is clearly no mixture of the known classes. `headline` says why."""
        return not (self._has_unknown or self._is_blurred)

    @cached_property
    def proba(self) -> Floats:
        """(row, class) probabilities given the batch, in the order of `classes_`.

        They are Bayes' rule averaged over the posterior shares, for a row of a known class. A
        subject's rows share one answer. With `by`, a row is judged by its own part's shares.
        """
        if self.by:
            found = np.empty((self.n_rows, self._logs.shape[1]))
            for part, rows in zip(self.by.values(), self.by.rows, strict=True):
                found[rows] = part.proba
            return found
        shares = self._posterior.known_shares[::10]
        found = softmax(self._logs, axis=1)
        for block in row_blocks(len(found), len(shares)):
            found[block] *= 1 / (found[block] @ shares.T) @ shares / len(shares)
        return found[self._subjects]

    @property
    def idata(self) -> "DataTree":
        """Joint draws of `prevalence` and `unknown`, for ArviZ; they may be summed or compared.

        `known_shares` are the shares among the known classes alone. With `by`, the parts are in
        `prevalence_by`, `unknown_by` and `known_shares_by`, along the dimension `batch`.
        """
        import xarray

        posterior = self._dataset()
        if self.by:
            parts = xarray.concat([part._dataset() for part in self.by.values()], "batch")
            parts = parts.assign_coords(batch=list(map(str, self.by)))
            for name, draws in parts.transpose("chain", "draw", ...).items():
                posterior[f"{name}_by"] = draws
        return xarray.DataTree.from_dict({"posterior": posterior})

    def to_pymc(self) -> "pymc.Model":
        """Build the model of the known classes' shares, to sample or to extend.

        Returns
        -------
        pymc.Model
            Its `known_shares` have the posterior that `idata` holds. The unknown share is not in
            it: that is estimated first, and its rows are set aside.

        Examples
        --------
        >>> from bayes_pp import BayesianDiscriminant, read_table
        >>> iris = read_table("iris")
        >>> clf = BayesianDiscriminant().fit(iris.X[::2], iris.y[::2])
        >>> [one.name for one in clf.estimate_prevalence(iris.X[1::2]).to_pymc().free_RVs]
        ['known_shares', 'power', 'offset']
        """
        return self._posterior.model.to_pymc(list(map(str, self._fitted.classes)))

    @property
    def headline(self) -> str:
        if self._has_unknown:
            return f"{NO_MIXTURE}: a share of {self.unknown} fits none of them."
        if self._is_blurred:
            return f"{NO_MIXTURE}: too many of its rows lie between them."
        label = max(self.prevalence, key=lambda one: self.prevalence[one].estimate or 0)
        return f"The largest share is that of {label!r}: {self.prevalence[label]}."

    @property
    def warnings(self) -> list[str]:
        found = self._fitted.stack.posterior.diagnostics
        return [] if found is None or found.converged else [str(found)]

    @property
    def notes(self) -> list[str]:
        notes = []
        if self._has_unknown:
            notes.append(
                "More of the same kind may pass for a known class, whose share is then too high."
            )
        if self._posterior.is_mismatched:
            cause = ", as missing values can make them" if self._is_incomplete else ""
            notes.append(
                f"The rows are harder to tell apart than the training rows{cause}. So the "
                "intervals are wide, and take the classifier's probabilities on trust."
            )
        if self._fitted.scored_stack.baseline is None:
            notes.append(
                "This model holds no held-out scores. So the intervals are wide, and take its "
                "probabilities on trust. For better ones, refit it with fit."
            )
        notes += [
            f"{name}: {part.headline}" for name, part in self.by.items() if not part.is_mixture
        ]
        return notes

    @property
    def _has_unknown(self) -> bool:
        return surely(self._posterior.unknown) > NEGLIGIBLE

    @property
    def _is_blurred(self) -> bool:
        return self._posterior.is_mismatched and not self._is_incomplete

    def _details(self, full: bool) -> list[Section]:
        return [self._table("All" if self.by else "Shares")]

    def _table(self, name: Any) -> Section:
        title = f"{name}: {counted(self.n_rows, 'row')}"
        if self.n_subjects < self.n_rows:
            title += f" of {counted(self.n_subjects, 'subject')}"
        shares = [*self.prevalence.items(), ("(no known class)", self.unknown)]
        rows = [[label, *share.cells()] for label, share in shares]
        return Section(title, table=TextTable(["class", "share", "95% interval"], rows))

    def _fields(self, full: bool) -> dict[str, Any]:
        return self._named("n_rows", "n_subjects", "is_mixture", "prevalence", "unknown")

    def _variables(self, full: bool) -> dict[str, Any]:
        return self._named("prevalence", "unknown")

    def _dataset(self) -> Any:
        import xarray

        labels = list(map(str, self._fitted.classes))
        dims = "chain", "draw", "class_label"
        posterior = self._posterior
        shape = CHAINS, len(posterior.unknown) // CHAINS, len(labels)
        variables = {
            "prevalence": (dims, posterior.shares.reshape(shape)),
            "unknown": (dims[:2], posterior.unknown.reshape(shape[:2])),
            "known_shares": (dims, posterior.known_shares.reshape(shape)),
        }
        coords = {"chain": range(CHAINS), "draw": range(shape[1]), "class_label": labels}
        return xarray.Dataset(variables, coords)
