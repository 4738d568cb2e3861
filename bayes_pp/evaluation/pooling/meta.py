"""`meta_analysis`: one metric, or one paired difference, over several sources."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.types import Floats
from bayes_pp.evaluation.metrics.estimates import DRAWS, Estimate, from_draws
from bayes_pp.evaluation.metrics.metric import METRICS, Bounds, Link
from bayes_pp.evaluation.metrics.paired import SURE
from bayes_pp.evaluation.pooling.model import RandomEffects
from bayes_pp.evaluation.results import wording
from bayes_pp.evaluation.results.comparison import Comparison, Difference, baseline_of
from bayes_pp.evaluation.results.evaluation import Evaluation
from bayes_pp.evaluation.results.result import CHAINS, Result
from bayes_pp.evaluation.text import Section, TextTable, capitalised, count, percent

if TYPE_CHECKING:
    import pymc as pm
    from xarray import DataTree

MOST_SOURCES = 200
FEW_SOURCES = 5
TOO_FEW = Estimate(None, withheld="fewer than two sources have an interval")


@dataclass(frozen=True, eq=False, repr=False)
class MetaAnalysis(Result):
    """One metric over several sources, under a hierarchical model: the result of `meta_analysis`.

    Pooled values are posterior medians with 95% intervals, in the metric's own units.

    Attributes
    ----------
    results : dict of {source: Evaluation or Comparison}
        What was pooled.
    metric : str
        The name of the metric.
    pair : (str, str) or None
        For comparisons, the two rules. Every value is the first less the second.
    label : optional
        The class, for a metric of one class.
    noun : str
        What the sentences call a source.

    Examples
    --------
    >>> from bayes_pp import meta_analysis, score
    >>> sites = {n: score([1] * 50, [1] * n + [0] * (50 - n)) for n in (35, 40, 44, 48)}
    >>> pooled = meta_analysis(sites)
    >>> pooled.new.lower < pooled.mean.lower < 0.835 < pooled.mean.upper < pooled.new.upper
    True
    """

    results: dict[Any, Any]
    metric: str
    pair: tuple[str, str] | None = None
    label: Any = None
    noun: str = "source"

    @cached_property
    def observed(self) -> dict[Any, Estimate]:
        """Each source's own estimate, before pooling."""
        return {source: self._measure(result) for source, result in self.results.items()}

    @cached_property
    def mean(self) -> Estimate:
        """The value of the typical source: the mean on the pooled scale, transformed back."""
        return self._summary("mean")

    @cached_property
    def spread(self) -> Estimate:
        """The standard deviation of the sources' true values.

        For shares and ratios it is half the range of the central 68% of sources.
        """
        return self._summary("spread", "hdi")

    @cached_property
    def new(self) -> Estimate:
        """The true value to expect at a source like these that is not among them."""
        return self._summary("new")

    @cached_property
    def each(self) -> dict[Any, Estimate]:
        """Each source's true value, shrunk towards the mean as far as its own rows leave doubt."""
        found = dict(zip(self._used, map(_estimate, self._each.T), strict=False))
        return {
            source: found.get(source, Estimate(None, withheld=own.withheld or TOO_FEW.withheld))
            for source, own in self.observed.items()
        }

    @cached_property
    def differing(self) -> dict[Any, str]:
        """The sources "above" or "below" the average of them all, with a probability of 97.5%."""
        if self._model is None:
            return {}
        chances = np.mean(self._each > self._each.mean(axis=1, keepdims=True), axis=0)
        return {
            source: "above" if chance > 0.5 else "below"
            for source, chance in zip(self._used, chances, strict=True)
            if max(chance, 1 - chance) >= SURE
        }

    @property
    def rope(self) -> float | None:
        """For comparisons, the largest difference of no importance: the least of the sources'."""
        pairs = (each for each in self.observed.values() if isinstance(each, Difference))
        return min((each.rope for each in pairs), default=None)

    @property
    def p_better(self) -> float | None:
        """The probability that the first rule is better by more than `rope` at a new source."""
        return self._chances[0]

    @property
    def p_equivalent(self) -> float | None:
        """The probability that the two rules are within `rope` of each other at a new source."""
        return self._chances[1]

    @property
    def p_worse(self) -> float | None:
        """The probability that the first rule is worse by more than `rope` at a new source."""
        return self._chances[2]

    @property
    def winner(self) -> str | None:
        """The rule that is the better on average, with a probability of 97.5%, or None."""
        return self._on_average.winner if self.pair else None

    @property
    def title(self) -> str:
        """What is pooled, in words."""
        titles = {wording.title(self.metric, baseline_of(each)) for each in self.results.values()}
        words = titles.pop() if len(titles) == 1 else METRICS[self.metric].title
        words += "" if self.label is None else f" of {self.label}"
        return f"{words}, {' - '.join(self.pair)}" if self.pair else words

    @property
    def headline(self) -> str:
        if self._model is None:
            return f"Cannot pool {self.title}: {TOO_FEW.withheld}."
        over = f"{capitalised(self.title)}, over {count(len(self._used), self.noun)}"
        mean, new = (" ".join(each.cells(self._sign)) for each in (self.mean, self.new))
        text = f"{over}: mean {mean}. Expect {new} in a new {self.noun}."
        if self.pair:
            text += (
                f" There {self.pair[0]} is better with a probability of {percent(self.p_better)}, "
                f"equivalent (within {self.rope:g}) with {percent(self.p_equivalent)} and worse "
                f"with {percent(self.p_worse)}. On average: {self._on_average.outcome}."
            )
        return text

    @property
    def warnings(self) -> list[str]:
        return [f"{name}: {line}" for name, each in self.results.items() for line in each.warnings]

    @property
    def notes(self) -> list[str]:
        lines = wording.reasons((str(name), own) for name, own in self.observed.items())
        if self._model is None:
            return lines
        if lines:
            lines.append("Those are left out, which biases the rest if they are unusual.")
        for side in ("below", "above"):
            if sources := [name for name, found in self.differing.items() if found == side]:
                lines.append(f"{capitalised(side)} the average: {listing(sources)}.")
        if not self.differing:
            lines.append(f"No {self.noun} is surely above or below the average.")
        if odd := [name for name, own in self._used.items() if _apart(own, self.each[name])]:
            lines.append(
                f"Too far from the rest for a normal spread: {listing(odd)}. Trust the unpooled "
                f"value there, and expect more surprises in a new {self.noun}."
            )
        if len(self._used) < FEW_SOURCES:
            lines.append(f"With so few {self.noun}s, the spread rests largely on its prior.")
        return lines

    @property
    def idata(self) -> "DataTree":
        """4,000 joint draws of mean, spread, new and each, and of mu and tau on the pooled scale.

        They come from quadrature and not from chains, so R-hat and ESS mean nothing.
        """
        import xarray as xr

        order = np.random.default_rng(0).permutation(DRAWS).reshape(CHAINS, -1)
        dims = ["chain", "draw"]
        variables = {name: (dims, each[order]) for name, each in self._fitted.population.items()}
        variables["each"] = [*dims, "source"], self._each[order]
        coords = dict(zip(dims, map(np.arange, order.shape), strict=True))
        posterior = xr.Dataset(variables, coords | {"source": [*map(str, self._used)]})
        return xr.DataTree.from_dict({"posterior": posterior.assign_attrs(sample_dims=dims)})

    def to_pymc(self) -> "pm.Model":
        """The same model, to sample or to extend.

        Returns
        -------
        pymc.Model
            It has the variables of `idata`.

        Examples
        --------
        >>> from bayes_pp import meta_analysis, score
        >>> sites = {n: score([1] * 50, [1] * n + [0] * (50 - n)) for n in (35, 40, 44, 48)}
        >>> [variable.name for variable in meta_analysis(sites).to_pymc().deterministics]
        ['mean', 'spread', 'new', 'each']
        """
        return self._fitted.to_pymc([*map(str, self._used)])

    def _measure(self, result: Any) -> Estimate:
        if self.pair is None:
            return result.metric(self.metric, self.label)
        if failed := [rule for rule in self.pair if rule in result.failures]:
            return Estimate(None, withheld=f"{failed[0]} could not be fitted")
        return result.difference(*self.pair, self.metric, self.label)

    @cached_property
    def _used(self) -> dict[Any, Estimate]:
        return {source: own for source, own in self.observed.items() if own.quantile}

    @cached_property
    def _model(self) -> RandomEffects | None:
        estimates = [*self._used.values()]
        return RandomEffects.of(estimates, self._link, self._bounds) if len(estimates) > 1 else None

    @property
    def _bounds(self) -> Bounds:
        """The widest range of any source, since costs and classes may differ."""
        results = [self.results[source] for source in self._used]
        if self.pair:
            results = [result[rule] for result in results for rule in self.pair]
        ends = [METRICS[self.metric].range(result.predictions) for result in results]
        reach = float(np.ptp(ends))
        return (-reach, reach) if self.pair else (float(np.min(ends)), float(np.max(ends)))

    @property
    def _fitted(self) -> RandomEffects:
        if self._model is None:
            raise InputError(" ".join([self.headline, *self.notes]))
        return self._model

    @property
    def _link(self) -> Link:
        """Differences have either sign, and so has a cost where some decisions earn."""
        is_signed = any((own.lower or 0) < 0 for own in self._used.values())
        return "identity" if self.pair or is_signed else METRICS[self.metric].link

    @property
    def _sign(self) -> str:
        return "+" if self.pair else ""

    @property
    def _each(self) -> Floats:
        return np.empty((DRAWS, 0)) if self._model is None else self._model.each

    def _summary(self, name: str, kind: Any = "eti") -> Estimate:
        return TOO_FEW if self._model is None else _estimate(self._model.population[name], kind)

    @property
    def _on_average(self) -> Difference:
        first, second = self.pair or ("", "")
        mean = self.mean
        about: Any = {"metric": self.metric, "first": first, "second": second, "rope": self.rope}
        return Difference(mean.estimate, mean.quantile, "eti", mean.withheld, **about)

    @cached_property
    def _chances(self) -> list[Any]:
        if self.rope is None or self._model is None:
            return [None] * 3
        gains = -self.new.draws if METRICS[self.metric].lower_is_better else self.new.draws
        cases = gains > self.rope, np.abs(gains) <= self.rope, gains < -self.rope
        return [float(case.mean()) for case in cases]

    _DIMS = ("source",)

    def _context(self) -> list[str]:
        return []

    def _details(self, full: bool) -> list[Section]:
        def shown(value: Estimate) -> str:
            return " ".join(value.cells(self._sign)) if value.quantile else str(value)

        rows = [
            (
                name,
                count(baseline_of(self.results[name]).n_test),
                shown(own),
                shown(self.each[name]),
            )
            for name, own in self.observed.items()
        ]
        rows += [
            ("Mean", "", "", shown(self.mean)),
            ("Spread (SD)", "", "", str(self.spread)),
            (f"A new {self.noun}", "", "", shown(self.new)),
        ]
        table = TextTable([self.noun, "rows", "on its own", "pooled"], rows)
        heading = f"{capitalised(self.title)}, by {self.noun}, with 95% intervals"
        return [Section(heading, self.notes, table)]

    def _fields(self, full: bool) -> dict[str, Any]:
        fields = self._named("metric", "mean", "spread", "new", "each", "observed", "differing")
        if self.pair:
            fields["pair"] = list(self.pair)
            fields |= self._named("rope", "p_better", "p_equivalent", "p_worse", "winner")
        return fields

    def _variables(self, full: bool) -> dict[str, Any]:
        each = {str(source): value for source, value in self.each.items()}
        return self._named("mean", "new") | {"each": each} | self._named("spread")


def _estimate(draws: Floats, kind: Any = "eti") -> Estimate:
    return Estimate(float(np.median(draws)), from_draws(draws), kind)


def _apart(one: Any, other: Any) -> bool:
    return one.upper < other.lower or other.upper < one.lower


def most_complete(results: Mapping[Any, Any]) -> Any:
    """The first in which the fewest rules failed. It tells which rules and metrics there are."""
    return min(results.values(), key=lambda each: len(getattr(each, "failures", ())))


def rules_in(result: Comparison) -> list[str]:
    return [*result.evaluations, *result.failures]


def leading_metrics(result: Evaluation | Comparison) -> list[str]:
    """Those that say most briefly what was asked for."""
    if isinstance(result, Comparison):
        return [result.decisive]
    if result.costs is not None and result.decides:
        return ["expected_cost"]
    if result.positive is None:
        return ["pcc" if result.prevalence is None else "pcc_at_prevalence"]
    return ["sensitivity", "specificity"] if result.predictions.scores(0) is None else ["auc"]


def meta_analysis(
    results: Mapping[Any, Evaluation] | Mapping[Any, Comparison],
    metric: str | None = None,
    *,
    pair: tuple[str, str] | None = None,
    label: Any = None,
) -> MetaAnalysis:
    """Pool one metric over data sets, sites or subgroups, and predict it at a new one.

    The sources' true values are taken to be normal about a mean: shares as logits, losses and
    ratios as logs, differences as they are. The sources must share no test rows.

    Parameters
    ----------
    results : dict of {source: Evaluation}, or of {source: Comparison}
        Two to 200 results, such as `result.by`.
    metric : str, optional
        Any metric of an `Evaluation`. By default that of the verdict for comparisons; otherwise
        the expected cost if there are costs, the AUC if there is a positive class, or the PCC.
    pair : (str, str), optional
        For comparisons, pool the first rule less the second. By default the last less the first.
    label : optional
        The class, for recall, precision and F1. By default the positive one.

    Returns
    -------
    MetaAnalysis

    References
    ----------
    Higgins, Thompson and Spiegelhalter (2009). A re-evaluation of random-effects meta-analysis.
    Journal of the Royal Statistical Society A 172.

    Corani, Benavoli, Demšar, Mangili and Zaffalon (2017). Statistical comparison of classifiers
    through Bayesian hierarchical modelling. Machine Learning 106.

    Examples
    --------
    >>> from bayes_pp import meta_analysis, score
    >>> sites = {n: score([1] * 50, [1] * n + [0] * (50 - n)) for n in (35, 40, 44, 48)}
    >>> pooled = meta_analysis(sites, "pcc")
    >>> pooled.mean.estimate < pooled.each[48].estimate < sites[48].pcc.estimate
    True
    """
    if not isinstance(results, Mapping) or not 2 <= len(results) <= MOST_SOURCES:
        raise InputError(
            f"Give a dict of 2 to {MOST_SOURCES} results by the names of their sources, or the "
            "`.by` of one result."
        )
    kinds = {type(each) for each in results.values()}
    if kinds not in ({Evaluation}, {Comparison}):
        found = listing(sorted(kind.__name__ for kind in kinds))
        raise InputError(f"Give only evaluations, or only comparisons; these are {found}.")
    first = most_complete(results)
    if isinstance(first, Comparison):
        rules = rules_in(first)
        pair = (rules[-1], rules[0]) if pair is None else pair
        if isinstance(pair, str) or len(pair) != 2 or pair[0] == pair[1]:
            raise InputError(f"`pair` is {pair!r}. Name two of the rules {listing(rules)}.")
    elif pair is not None:
        raise InputError("`pair` is for comparisons, and these are evaluations. Leave it out.")
    noun = getattr(results, "noun", "source")
    pooled = MetaAnalysis(dict(results), metric or leading_metrics(first)[0], pair, label, noun)
    pooled._fitted  # noqa: B018  (refuses now what cannot be pooled)
    return pooled
