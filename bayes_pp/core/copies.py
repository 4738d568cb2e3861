"""Whether equal rows are copies of one case, or separate cases that tie by chance.

Rows that tie by chance come with many more that nearly tie. So the chance of a tie is estimated
from the pairs of distinct rows, each weighted by the odds of a tie in the columns where it differs.
Nothing depends on the order or units of the columns, or on the names of the classes.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse, special

from bayes_pp.core.observations import Rows
from bayes_pp.core.ordering import row_ranks
from bayes_pp.core.types import Floats, Integers, Mask

SIGNIFICANCE = 0.001
MARGIN = 3  # chance ties may be this much commoner than a simpler estimate says
OVERESTIMATE = 100  # the most by which near ties overstate the chance, if columns are independent
FEW_MISLABELLED = 3  # so many copies may be in another class, however few copies there are
MOST_COMPARED = 20_000_000  # pairs of rows times columns, in each class


def classes_with_copies(
    X: Any,
    patterns: Integers,
    y: Integers,
    weights: Floats | None = None,
    tables: Integers | None = None,
    significance: float = SIGNIFICANCE,
) -> Mask:
    """(class,) whether more of its rows repeat than chance explains, by a Poisson test.

    `X` is a dense or sparse (row, column) matrix. Equal rows share a number in `patterns`, from 0.
    `weights` are frequencies. `tables` says which of two tables each row is from: ties between
    the two should be no commoner than ties within them.
    """
    weights = np.ones(len(y)) if weights is None else weights
    counts = sparse.csr_array((weights, (y, patterns)))  # (class, pattern)
    copied = np.zeros(counts.shape[0], dtype=bool)
    if _ties_ignore_class(counts):
        return copied
    examples = np.unique(patterns, return_index=True)[1]
    overall = _tie_rates(*_sample(X, examples, counts.sum(axis=0)))
    for label in range(len(copied)):
        own = slice(*counts.indptr[label : label + 2])
        repeats = np.maximum(counts.data[own] - 1, 0).sum()
        if not repeats:
            continue
        sample = _sample(X, examples[counts.indices[own]], counts.data[own])
        chance = _chance_of_a_tie(*sample, overall)
        if tables is not None:
            in_class = y == label
            chance = min(chance, MARGIN * _tie_rate_within(patterns[in_class], tables[in_class]))
        size = counts.data[own].sum()
        copied[label] = special.gammainc(repeats, chance * size * (size - 1) / 2) < significance
    return copied


def _ties_ignore_class(counts: sparse.csr_array) -> bool:
    """Whether equal rows differ in class over half as often as any two rows. Copies seldom do."""
    sizes = counts.sum(axis=0)
    if (sizes - counts.max(axis=0).toarray()).sum() <= FEW_MISLABELLED:
        return False
    disagreeing = sizes @ sizes - counts.data @ counts.data
    shares = counts.sum(axis=1) / sizes.sum()
    return bool(disagreeing > (1 - shares @ shares) / 2 * (sizes @ np.maximum(sizes - 1, 0)))


def _sample(X: Any, rows: Integers, weights: Floats) -> tuple[Floats, Floats]:
    """As many of these distinct rows as can be compared in pairs, and their weights."""
    most = int(np.clip(np.sqrt(2 * MOST_COMPARED / X.shape[1]), 30, 1000))
    chosen = np.argsort(rows)
    if len(rows) > most:
        shares = weights[chosen] / weights.sum()
        chosen = np.random.default_rng(0).choice(chosen, most, replace=False, p=shares)
    cells = X[rows[chosen]].toarray() if sparse.issparse(X) else X[rows[chosen]]
    return np.fmin(cells, np.inf), weights[chosen]  # missing values tie with each other


def _tie_rates(distinct: Floats, weights: Floats) -> Floats:
    """(column,) the share of pairs that tie, and no less than on the column's finest even grid."""
    order = np.argsort(distinct, axis=0)
    ordered = np.take_along_axis(distinct, order, axis=0)
    is_new = ordered[1:] != ordered[:-1]
    before = weights[order].cumsum(axis=0)[:-1]
    equal_before = before - np.maximum.accumulate(before * is_new, axis=0)
    pairs = max(float(weights.sum() ** 2 - weights @ weights) / 2, 1e-300)
    observed = (weights[order][1:] * equal_before).sum(axis=0) / pairs
    with np.errstate(invalid="ignore", over="ignore"):
        steps = np.diff(ordered, axis=0)
    real = is_new & np.isfinite(steps)
    grid = 1 + steps.sum(axis=0, where=real) / steps.min(axis=0, where=real, initial=np.inf)
    return np.maximum(observed, 1 / np.where(real.any(axis=0), grid, 1 + is_new.any(axis=0)))


def _chance_of_a_tie(distinct: Floats, weights: Floats, overall: Floats) -> float:
    """An upper estimate of the probability that two independent rows of a class are equal.

    With tie rates p, a pair that differs in the columns S counts as the product over S of
    c p / (1 - p). For d independent columns the mean count is ((1 + c)^d - 1) times the chance.
    Columns that depend on each other, such as the indicators of a category, use up that excess.
    """
    from scipy.spatial.distance import pdist

    if (distinct == distinct[0]).all():
        return MARGIN * float(overall.prod())
    rates = np.maximum(_tie_rates(distinct, weights), overall).clip(1e-300, 1 - 1e-9)
    columns = _informative_columns(distinct, rates)
    bandwidth = min((1 + OVERESTIMATE) ** (1 / len(columns)) - 1, 0.5)
    penalties = np.maximum(-np.log(bandwidth) - special.logit(rates[columns]), 1e-9)
    distances = penalties.sum() * pdist(distinct[:, columns], "hamming", w=penalties)
    first, second = np.triu_indices(len(distinct), 1)
    near = np.average(np.exp(-distances), weights=weights[first] * weights[second])
    return max(float(near), MARGIN * float(rates[columns].prod()))


def _informative_columns(distinct: Floats, rates: Floats) -> Integers:
    """Those that vary. Of two-valued columns that split the rows alike, the one that ties most."""
    differs = distinct != distinct[0]
    second = distinct[differs.argmax(axis=0), np.arange(len(rates))]
    is_finer = (differs & (distinct != second)).any(axis=0)
    binary = np.flatnonzero(differs.any(axis=0) & ~is_finer)
    by_split = {differs[:, at].tobytes(): at for at in binary[np.argsort(rates[binary])]}
    return np.array([*np.flatnonzero(is_finer), *by_split.values()])


def _tie_rate_within(patterns: Integers, tables: Integers) -> float:
    """The share of pairs within one table that tie, with one tie added."""
    times = np.unique_counts(2 * patterns + tables).counts
    sizes = np.bincount(tables)
    return float((times @ (times - 1) + 2) / max(sizes @ (sizes - 1), 1))


def are_copied(distinct: Rows, weights: Floats) -> Mask:
    """(row,) whether the repeats of each distinct row, which `weights` count, are likelier copies.

    Splitting copies between inner folds does more harm than joining chance ties, so this asks for
    no more than even odds.
    """
    patterns = row_ranks(replace(distinct, y=np.zeros_like(distinct.y)))
    copied = classes_with_copies(distinct.at_limits, patterns, distinct.y, weights, None, 0.5)
    return copied[distinct.y]
