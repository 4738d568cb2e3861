"""The result of `importance`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from bayes_pp.classifier import BayesianDiscriminant
from bayes_pp.core.errors import listing
from bayes_pp.core.wording import counted
from bayes_pp.evaluation.features.trials import MOST_RANKED
from bayes_pp.evaluation.metrics.estimates import Estimate
from bayes_pp.evaluation.results.draws import Variable
from bayes_pp.evaluation.results.result import Result
from bayes_pp.evaluation.results.wording import unconverged, with_interval
from bayes_pp.evaluation.splits.design import Design
from bayes_pp.evaluation.text import Section, TextTable

if TYPE_CHECKING:
    from pandas import DataFrame

SHOWN = 20  # features, unless all are asked for


@dataclass(frozen=True)
class Worth:
    """Of one feature. Positive values say that it helps."""

    credit: Estimate  # its share of the fall in log loss, which correlated features divide
    log_loss_lost: Estimate  # without it alone
    pcc_lost: Estimate


@dataclass(frozen=True)
class Performance:
    """Of a list of features, and what it loses against all of them."""

    pcc: Estimate
    log_loss: Estimate
    log_loss_lost: Estimate
    pcc_lost: Estimate


@dataclass(frozen=True, eq=False, repr=False)
class Importance(Result):
    """What each feature is worth on held-out rows, and the few that are enough."""

    features: dict[str, Worth]  # by falling credit
    shortlist: list[str]  # chosen on all rows
    short: Performance  # of the lists in `fold_shortlists`, each on the rows that did not choose it
    by_length: dict[int, Performance]  # of each fit's first so many features; the last is all
    fold_shortlists: list[list[str]]
    classifier: BayesianDiscriminant  # fitted to all rows
    design: Design
    n_test: int
    diagnostics: list[Any]
    remarks: tuple[str, ...]

    @property
    def labels(self) -> list[Any]:
        return self.classifier.classes_.tolist()

    @property
    def all_features(self) -> Performance:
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
        kept, total = len(self.shortlist), max(self.by_length)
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

    def _fields(self, full: bool) -> dict[str, Any]:
        return {
            "model": self.classifier.describe(),
            "shortlist": self.shortlist,
            "short": _plain(self.short),
            "all_features": _plain(self.all_features),
            "features": {name: _plain(worth) for name, worth in self.features.items()},
            "by_length": {str(size): _plain(one) for size, one in self.by_length.items()},
            "fold_shortlists": self.fold_shortlists,
            "design": self.design.to_dict(),
        }

    def _variables(self, full: bool) -> list[Variable]:
        worths, coords = self.features.values(), {"feature": list(self.features)}
        return [
            Variable(figure, [getattr(one, figure) for one in worths], dict(coords))
            for figure in Worth.__dataclass_fields__
        ]


def _signed(value: Estimate) -> str:
    return " ".join(value.cells("+")).replace("withheld", "[-]")


def _plain(figures: Worth | Performance) -> Mapping[str, Any]:
    return {name: value.to_dict() for name, value in vars(figures).items()}
