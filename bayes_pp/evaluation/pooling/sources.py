"""The results of several subgroups or data sets, shown through their meta-analyses."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from bayes_pp.core.errors import listing
from bayes_pp.evaluation.metrics.metric import METRICS
from bayes_pp.evaluation.pooling.meta import MetaAnalysis, leading_metrics, most_complete, rules_in
from bayes_pp.evaluation.results.comparison import Comparison
from bayes_pp.evaluation.results.result import Result
from bayes_pp.evaluation.text import Section, TextTable, percent


@dataclass(frozen=True, eq=False, repr=False)
class Sources(Result, Mapping[Any, Any]):
    """Results by subgroup or data set, such as `result.by`: a mapping that prints them pooled.

    Attributes
    ----------
    results : dict of {source: Evaluation or Comparison}
        Each source's own result, unpooled.
    noun : str
        What the sentences call a source.
    are_groups : bool
        Whether each source is one of the result's `groups`, as in internal-external validation.

    Examples
    --------
    >>> from bayes_pp import score
    >>> result = score([1] * 40, [1] * 35 + [0] * 5, by=["north", "south"] * 20)
    >>> result.by["north"].n_correct
    18
    """

    results: dict[Any, Any]
    noun: str = "data set"
    are_groups: bool = False
    _known: dict[tuple, MetaAnalysis] = field(default_factory=dict)

    def __getitem__(self, source: Any) -> Any:
        if source not in self.results:
            raise KeyError(f"There is no {self.noun} {source!r}, only {listing(self.results)}.")
        return self.results[source]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.results)

    def __len__(self) -> int:
        return len(self.results)

    def tabulated(self, full: bool = False) -> list[MetaAnalysis]:
        """The meta-analyses that are shown source by source.

        :meta private:
        """
        first = self._first
        names = leading_metrics(first)
        if isinstance(first, Comparison):
            return self._pooled(names)[0 if full else -1 :]
        if full and first.positive is not None:
            further = ("sensitivity", "specificity", "calibration_slope", "observed_expected")
            names += [name for name in further if name in first.metrics(full)]
        return self._pooled(names)

    def _details(self, full: bool) -> list[Section]:
        tabulated = self.tabulated(full)
        sections = [table for pooled in tabulated for table in pooled._details(full)]
        if isinstance(self._first, Comparison) or len(self._overview(full)) > len(tabulated):
            sections.append(self._overview_table(full))
        return sections

    @property
    def leads(self) -> bool:
        """Whether these pooled values answer for the whole, whose own intervals are far wider.

        :meta private:
        """
        return self.are_groups and not any(each.mean.withheld for each in self.tabulated())

    @property
    def headline(self) -> str:
        return " ".join(pooled.headline for pooled in self.tabulated())

    @property
    def warnings(self) -> list[str]:
        return [f"{name}: {line}" for name, each in self.items() for line in each.warnings]

    @property
    def notes(self) -> list[str]:
        return [f"{name}: {line}" for name, each in self.items() for line in each.notes]

    @property
    def _first(self) -> Any:
        return most_complete(self.results)

    def _pooled(self, names: list[str]) -> list[MetaAnalysis]:
        """For comparisons, of each rule less the baseline."""
        pairs: list[Any] = [None]
        if isinstance(self._first, Comparison):
            baseline, *others = rules_in(self._first)
            pairs = [(rule, baseline) for rule in others]
        keys = [(name, pair) for name in dict.fromkeys(names) for pair in pairs]
        for key in keys:
            self._known.setdefault(key, MetaAnalysis(self.results, *key, noun=self.noun))
        return [self._known[key] for key in keys]

    def _overview(self, full: bool) -> list[MetaAnalysis]:
        first = self._first
        names = leading_metrics(first)
        if not isinstance(first, Comparison):
            names += first.metrics(full)
        elif full:
            names += first.compared()
        return self._pooled(names)

    def _overview_table(self, full: bool) -> Section:
        header = ["", "mean", f"a new {self.noun}"]
        overview = self._overview(full)
        heading = f"Pooled over {self.noun}s, with 95% intervals"
        partial = dict.fromkeys(
            METRICS[each.metric].title
            for each in overview
            if any(own.withheld for own in each.observed.values())
        )
        left_out = f"Some {self.noun}s have no interval, and are left out of {', '.join(partial)}."
        lines = [left_out] if partial else []
        if not isinstance(self._first, Comparison):
            rows = [[each.title, each.mean, each.new, each.spread] for each in overview]
            return Section(heading, lines, TextTable([*header, "spread (SD)"], rows))
        rows = [
            [
                each.title,
                *(" ".join(value.cells("+")) for value in (each.mean, each.new)),
                *map(percent, (each.p_better, each.p_equivalent, each.p_worse)),
            ]
            for each in overview
        ]
        lines.insert(0, f"The probabilities are of the first rule in a new {self.noun}.")
        return Section(heading, lines, TextTable([*header, "better", "equivalent", "worse"], rows))

    _DIMS = ("quantity",)

    def _fields(self, full: bool) -> dict[str, Any]:
        return {
            "pooled": [each._content(full) for each in self._overview(full)],
            "results": {name: each._content(full) for name, each in self.items()},
        }

    def _variables(self, full: bool) -> dict[str, Any]:
        return {
            name: {each.title: getattr(each, name) for each in self._overview(full)}
            for name in ("mean", "new")
        }
