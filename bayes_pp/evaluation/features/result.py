"""The result of `importance`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from bayes_pp.classifier import BayesianDiscriminant
from bayes_pp.core.errors import listing
from bayes_pp.core.wording import counted
from bayes_pp.evaluation.features.trials import MOST_RANKED
from bayes_pp.evaluation.metrics.estimates import Estimate
from bayes_pp.evaluation.results.result import Result
from bayes_pp.evaluation.results.wording import unconverged, with_interval
from bayes_pp.evaluation.splits.design import Design
from bayes_pp.evaluation.text import Section, TextTable

if TYPE_CHECKING:
    from pandas import DataFrame

SHOWN = 20  # features, unless all are asked for


@dataclass(frozen=True)
class Worth:
    """What one feature is worth on held-out rows. Positive values say that it helps.

    Attributes
    ----------
    credit : Estimate
        Its Shapley share of the fall in log loss, which correlated features divide.
    log_loss_lost, pcc_lost : Estimate
        What is lost when it alone is integrated out.
    """

    credit: Estimate
    log_loss_lost: Estimate
    pcc_lost: Estimate


@dataclass(frozen=True)
class Performance:
    """How a list of features does on held-out rows.

    Attributes
    ----------
    pcc, log_loss : Estimate
        From the list alone.
    log_loss_lost, pcc_lost : Estimate
        What it loses against all features.
    """

    pcc: Estimate
    log_loss: Estimate
    log_loss_lost: Estimate
    pcc_lost: Estimate


@dataclass(frozen=True, eq=False, repr=False)
class Importance(Result):
    """What each feature is worth on held-out rows, and the few that are enough.

    Attributes
    ----------
    features : dict of {str: Worth}
        By falling credit.
    shortlist : list of str
        The fewest features that do about as well as all, chosen on all rows.
    short : Performance
        Of fits to the `fold_shortlists`, each on the rows that had no part in choosing it.
    by_length : dict of {int: Performance}
        Of each fit's first so many features, with the others integrated out. The last is all.
    fold_shortlists : list of list of str
        The shortlist that each fit chose from its training rows.
    classifier : BayesianDiscriminant
        Fitted to all rows.
    design : Design
        How the rows were divided.
    n_test : int
        How many rows were tested.
    diagnostics : list
        The sampler's, for each fit; None for an exact one.
    remarks : tuple of str
        What was noticed in the table.

    Examples
    --------
    >>> from bayes_pp import BayesianDiscriminant, importance, read_table
    >>> iris = read_table("iris")
    >>> result = importance(BayesianDiscriminant("lda"), iris.X, iris.y, cv=2, random_state=0)
    >>> result.features["petal_width"].credit.lower > 0
    True
    >>> result.table.shape
    (4, 9)
    >>> result.all_features.pcc.estimate > 0.9
    True
    >>> result.labels
    ['setosa', 'versicolor', 'virginica']
    """

    features: dict[str, Worth]
    shortlist: list[str]
    short: Performance
    by_length: dict[int, Performance]
    fold_shortlists: list[list[str]]
    classifier: BayesianDiscriminant
    design: Design
    n_test: int
    diagnostics: list[Any]
    remarks: tuple[str, ...]

    @property
    def labels(self) -> list[Any]:
        """The classes, in their order if the label has one."""
        return self.classifier.classes_[self.classifier.fitted_.class_order].tolist()

    @property
    def all_features(self) -> Performance:
        """The `Performance` with every feature."""
        return self.by_length[max(self.by_length)]

    @property
    def table(self) -> "DataFrame":
        """One row a feature: each figure of `Worth`, with its `_lower` and `_upper` bound."""
        from pandas import DataFrame

        ends = {"": "estimate", "_lower": "lower", "_upper": "upper"}
        rows = {
            name: {
                figure + suffix: getattr(value, end)
                for figure, value in vars(worth).items()
                for suffix, end in ends.items()
            }
            for name, worth in self.features.items()
        }
        return DataFrame.from_dict(rows, orient="index", dtype=float).rename_axis("feature")

    @property
    def headline(self) -> str:
        kept = len(self.shortlist)
        total = max(self.by_length)
        helping = [name for name, worth in self.features.items() if (worth.credit.lower or 0) > 0]
        if not kept and helping:
            return (
                f"There is evidence in {listing(helping, 12)}, but too little for a shortlist: "
                "leaving all features out does about as well."
            )
        if not kept:
            return "No feature is seen to tell the classes apart: leaving all out does as well."
        if kept == total:
            return f"No shorter list does as well as all {counted(total, 'feature')}."
        verb = "does" if kept == 1 else "do"
        return (
            f"{kept} of the {total:,} features {verb} about as well as all: "
            f"{listing(self.shortlist, 12)}."
        )

    @property
    def warnings(self) -> list[str]:
        return unconverged(self.diagnostics)

    @property
    def notes(self) -> list[str]:
        notes = list(self.remarks)
        if max(self.by_length) > MOST_RANKED:
            notes.append(
                f"Each fit ranks its {MOST_RANKED} features that separate best alone, with the "
                "others integrated out. Those that half the fits ranked are listed."
            )
        return notes

    def _context(self) -> list[str]:
        return [
            f"A list chosen this way has a PCC of {with_interval(self.short.pcc)}, on rows that "
            f"had no part in the choice. All features give {self.all_features.pcc}, a lead of "
            f"{_signed(self.short.pcc_lost)}.",
            self.design.describe(self.n_test),
            f"Model: {self.classifier.describe()}",
            *self.notes,
        ]

    def _details(self, full: bool) -> list[Section]:
        shown = list(self.features.items())[: None if full else SHOWN]
        header = ["", "credit", "log loss lost without", "PCC lost without", "listed"]
        rows = [
            [name, *map(_signed, vars(worth).values()), self._listed(name)] for name, worth in shown
        ]
        lines = [
            "Credit shares out the fall in log loss from no features to all. Features that can "
            "stand in for each other divide it, though little is lost without any one of them.",
            "Listed counts the fits whose own shortlist holds the feature. The intervals are 95%.",
        ]
        if hidden := len(self.features) - len(shown):
            lines.append(f"Not shown, with less credit: {counted(hidden, 'feature')}.")
        lengths = TextTable(
            ["features", "PCC", "log loss"],
            ([f"{size:,}", one.pcc, one.log_loss] for size, one in self.by_length.items()),
        )
        return [
            Section("What each feature is worth", lines, TextTable(header, rows)),
            *([Section("By the length of the list", table=lengths)] if full else []),
        ]

    def _listed(self, name: str) -> str:
        lists = self.fold_shortlists
        return f"{sum(name in one for one in lists)} of {len(lists)}"

    _DIMS = ("feature",)

    def _fields(self, full: bool) -> dict[str, Any]:
        return {
            "model": self.classifier.describe(),
            "shortlist": self.shortlist,
            "short": vars(self.short),
            "all_features": vars(self.all_features),
            "features": {name: vars(worth) for name, worth in self.features.items()},
            "by_length": {size: vars(one) for size, one in self.by_length.items()},
            "fold_shortlists": self.fold_shortlists,
            "design": self.design,
        }

    def _variables(self, full: bool) -> dict[str, Any]:
        return {
            figure: {name: getattr(worth, figure) for name, worth in self.features.items()}
            for figure in Worth.__dataclass_fields__
        }


def _signed(value: Estimate) -> str:
    return " ".join(value.cells("+")).replace("withheld", "[-]")
