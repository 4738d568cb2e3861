"""A linear rule as a formula in the data's units."""

import re
import textwrap
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from bayes_pp.analysis.moments import Moments, with_interval
from bayes_pp.core.density import Parameters
from bayes_pp.core.errors import InputError, suggestion
from bayes_pp.core.limits import require_few_features
from bayes_pp.core.observations import Observations
from bayes_pp.core.types import Floats, Integers
from bayes_pp.core.wording import printable

if TYPE_CHECKING:
    from pandas import DataFrame

INTERCEPT = "(intercept)"
ROUNDING = 0.005  # the most that printing one term moves a typical row's log odds


@dataclass(frozen=True, eq=False, repr=False)
class Formula:
    """A linear rule as the log odds of each class against a baseline.

    It comes from `BayesianDiscriminant.coefficients`.

    Attributes
    ----------
    table : DataFrame, by class and term
        Each coefficient's `estimate` in the data's units, with its 95% `lower` and `upper` bound.
        A category's terms are against its first level.
    baseline : label
        The class whose score is 0.
    lines : list of str
        Each other class's formula, rounded.

    Examples
    --------
    >>> from bayes_pp import BayesianDiscriminant, read_table
    >>> iris = read_table("iris")
    >>> formula = BayesianDiscriminant("lda").fit(iris.X, iris.y).coefficients(random_state=0)
    >>> formula.baseline, formula.table.shape
    ('setosa', (10, 3))
    >>> formula.lines[0]
    'score(versicolor) = ...'
    """

    table: "DataFrame"
    baseline: Any
    lines: list[str]

    @property
    def usage(self) -> str:
        """How to turn the scores into a decision and into probabilities, in words."""
        return (
            f"{printable(self.baseline)} scores 0, and the highest score is the likeliest class. "
            "A class's probability is exp(its score) over the sum of exp(score)."
        )

    def __repr__(self) -> str:
        lines = [_wrapped(line) for line in self.lines]
        table = self.table.rename(printable).to_string(float_format="{:.4g}".format, max_rows=60)
        return "\n".join([*lines, textwrap.fill(self.usage, 100), "", table])


def is_linear(moments: Moments) -> bool:
    """Whether the formula gives the stack's own plug-in answers."""
    stack = moments.stack
    if len(stack.weights) > 1 or not (moments.features and moments.are_parameters):
        return False
    labels = np.arange(8 + len(stack.class_counts))[None] % len(stack.class_counts)
    rows = Observations(stack.feature_model.simulate(labels, np.random.default_rng(0))[0])
    terms = _terms(moments, moments.estimates(), 0)[0]
    actual = stack.log_likelihood(rows, plug_in=True)
    intercepts = actual - actual[0] - terms[:, 1:] @ moments.coded(rows).X.T
    return np.allclose(intercepts, terms[:, :1], rtol=1e-12, atol=1e-6)


def linear_rule(
    moments: Moments,
    classes: np.ndarray,
    order: Integers,
    baseline: Any,
    class_prior: Floats | None,
    rng: np.random.Generator,
) -> Formula:
    """`order` is that in which the `classes` are listed. Its first is the default `baseline`."""
    from pandas import DataFrame, MultiIndex

    labels = classes.tolist()
    stack = moments.stack
    if baseline is not None and baseline not in labels:
        raise InputError(f"The baseline {baseline!r} is no class. {suggestion(baseline, labels)}")
    require_few_features(len(moments.features), "A formula")
    if not is_linear(moments):
        raise InputError(
            "This rule is not linear, so it has no formula. Fit `model='lda'` to "
            "features that every class shows, or use explain, which serves every model."
        )
    base = order[0] if baseline is None else labels.index(baseline)
    estimates = moments.estimates()
    terms = _terms(moments, estimates, base)[0]
    draws = np.concatenate([_terms(moments, drawn, base) for drawn in moments.draws(rng)])
    known = stack.prior(class_prior)[:, 0]
    drawn = rng.dirichlet(stack.class_counts, len(draws)) if class_prior is None else known[None]
    for values, prior in (terms, known), (draws, drawn):
        logs = np.log(prior.clip(1e-300))
        values[..., 0] += logs - logs[..., base, None]
    (means,), (within,) = moments.of(estimates)
    typical = np.r_[1, abs(means).max(axis=0) + 3 * np.sqrt(within.diagonal())]
    others = order[order != base]
    product = [classes[others], [INTERCEPT, *moments.columns]]
    index = MultiIndex.from_product(product, names=["class_label", "term"])
    factors = [
        f"[{name}]" if moments.levels[owner] else name
        for name, owner in zip(moments.columns, moments.owners, strict=True)
    ]
    lines = [_written(labels[at], terms[at], typical, factors) for at in others]
    table = DataFrame(with_interval(terms[others], draws[:, others]), index)
    return Formula(table, labels[base], lines)


def _terms(moments: Moments, drawn: Parameters, base: int) -> Floats:
    """(draw, class, 1 + column) of the log likelihood ratio, if all share the first covariance."""
    mu = drawn["mu"]
    levels, firsts = moments.log_level_ratios(drawn)
    slopes = np.linalg.solve(drawn["cov"][:, 0], (mu - mu[:, [base]]).mT).mT
    terms = np.dstack([firsts - np.vecdot(slopes, mu + mu[:, [base]]) / 2, slopes, levels])
    return terms - terms[:, [base]]


def _written(label: Any, terms: Floats, typical: Floats, factors: list[str]) -> str:
    """Each term keeps the decimals that its feature's size calls for."""
    decimals = np.ceil(np.log10(typical / (2 * ROUNDING))).astype(int)
    intercept, *slopes = (
        f"{round(term, places):+z.{max(places, 0)}f}"
        for term, places in zip(terms.tolist(), decimals.tolist(), strict=True)
    )
    products = (f" {one[0]} {one[1:]} * {name}" for one, name in zip(slopes, factors, strict=True))
    return printable(f"score({label}) = {intercept.lstrip('+')}{''.join(products)}")


def _wrapped(line: str) -> str:
    """Broken only between terms."""
    lines = [""]
    for term in re.split(r"(?= [-+] [\d.]+ \* )", line):
        if len(lines[-1] + term) > 100:
            lines.append("   ")
        lines[-1] += term
    return "\n".join(lines)
