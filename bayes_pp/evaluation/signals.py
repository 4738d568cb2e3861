"""Remarks on a table whose label may leak: through one feature, or through what is missing."""

from typing import Any

import numpy as np
from scipy.special import chdtrc, gammaln, xlogy
from sklearn.utils import _safe_indexing

from bayes_pp.classifier.features import observations
from bayes_pp.core.errors import listing
from bayes_pp.core.observations import Rows, Schema
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.evaluation.splits.sample import Sample, column_names, feature_names

SIGNIFICANCE = 0.001  # for the whole table
MOST_CELLS = 2_000_000  # that are examined, in 200 to 2,000 rows
FEWEST_OF_A_CLASS = 10
FIRST_ROWS = 32  # which already clear most features
# Sorted by the feature, the class changes at most this often beside chance. With two equal classes
# that is 1.5% of the rows astray.
MOST_CHANGES = 0.06
MOST_CHANGES_OF_A_CODE = 0.2  # 5% astray, for a feature with no more values than there are classes
MOST_NAMED = 3


def label_signals(sample: Sample, rule: Any, schema: Schema | None = None) -> tuple[str, ...]:
    """The remarks. Without a `schema`, a data frame's categories must have the category type."""
    try:
        rows = _examined_rows(
            sample, schema or _schema_of(sample.X), getattr(rule, "missing", None)
        )
    except (TypeError, ValueError):  # another rule's input, such as documents, may be no table
        return ()
    return _remarks(rows, getattr(rule, "missing_indicators", False))


def _schema_of(X: Any) -> Schema:
    names = tuple(feature_names(X) or ())
    types = getattr(X, "dtypes", [None] * len(names))
    levels = tuple(tuple(map(str, getattr(kind, "categories", ()))) for kind in types)
    floors = np.full(len(names), -1e100)  # so that "<LOD" is the lowest value, and not missing
    return Schema(names, column_names(X) is not None, levels, floors)


def _examined_rows(sample: Sample, schema: Schema, missing_codes: Any) -> Rows:
    """In random order: one row for each group and class, and of large classes only a sample."""
    names = schema.names
    y = sample.codes
    chosen = np.arange(len(y))
    if sample.groups is not None:
        chosen = np.unique(sample.groups * len(sample.labels) + y, return_index=True)[1]
    most = np.clip(MOST_CELLS // (len(names) + 1), 200, 2_000)
    quota = max(most // len(sample.labels), FEWEST_OF_A_CLASS)
    rng = np.random.default_rng(0)
    is_drawn = rng.random(len(chosen)) * np.bincount(y[chosen])[y[chosen]] < quota
    chosen = rng.permutation(chosen[is_drawn])
    seen = observations(_safe_indexing(sample.X, chosen), schema, missing_codes)
    return Rows(seen.at_limits, y[chosen], None, tuple(map(str, sample.labels)), names)


def _remarks(rows: Rows, uses_missing: bool) -> tuple[str, ...]:
    missing = np.isnan(rows.X)
    by_class = _missing_by_class(missing, rows.y)
    giving_away = np.setdiff1d(_giving_away(rows), by_class)
    remarks = []
    if len(giving_away):
        names = listing((rows.features[at] for at in giving_away), MOST_NAMED)
        subject = names if len(giving_away) == 1 else f"Each of {names}"
        remarks.append(
            f"{subject} alone all but gives the label. Check that it is known before the label is."
        )
    if len(by_class):
        remarks.append(_describe_missing(rows, missing, by_class, uses_missing))
    return tuple(remarks)


def _giving_away(rows: Rows) -> Integers:
    """The features along which the classes hardly mix, by a runs test (Wald and Wolfowitz)."""
    values = rows.X
    sizes = np.unique_counts(rows.y).counts
    n_rows = len(rows)
    n_classes = len(sizes)
    if n_classes < 2:
        return np.zeros(0, dtype=int)
    by_chance = n_rows - sizes @ sizes / n_rows
    steps = np.diff(np.sort(values[:FIRST_ROWS], axis=0), axis=0)
    is_code = np.count_nonzero(steps > 0, axis=0) < n_classes
    share = np.where(is_code, MOST_CHANGES_OF_A_CODE, MOST_CHANGES)
    most = n_classes - 1 + share * (by_chance - n_classes + 1)
    # Further rows can only add changes.
    early = _class_changes(values[:FIRST_ROWS], rows.y[:FIRST_ROWS])
    candidates = np.flatnonzero(early <= np.minimum(most, n_classes + FIRST_ROWS // 4))
    changes = _class_changes(values[:, candidates], rows.y)
    # At most C(n - 1, r) k (k - 1)^r of all orders of the labels have r changes.
    log_orders = gammaln(n_rows) - gammaln(changes + 1) - gammaln(n_rows - changes)
    log_orders += np.log(n_classes) + changes * np.log(n_classes - 1)
    log_p = log_orders - gammaln(n_rows + 1) + gammaln(sizes + 1).sum()
    is_significant = log_p < np.log(SIGNIFICANCE / values.shape[1])
    return candidates[(changes <= most[candidates]) & is_significant]


def _class_changes(values: Floats, y: Integers) -> Integers:
    """(feature,) how often the class changes when the rows are sorted by each."""
    ordered = y[np.argsort(values, axis=0, kind="stable")]
    return np.count_nonzero(ordered[1:] != ordered[:-1], axis=0)


def _missing_by_class(missing: Mask, y: Integers) -> Integers:
    """The features that some classes lack more often than others, clearest first.

    This is a G-test with Williams' correction, and Bonferroni's for the number of features.
    """
    tested = np.flatnonzero(missing.any(axis=0) & ~missing.all(axis=0))
    membership = (y == np.unique(y)[:, None]).astype(float)
    sizes = membership.sum(axis=1)
    if not len(tested) or len(sizes) < 2:
        return tested[:0]
    lacking = membership @ missing[:, tested]
    observed = np.array([lacking, sizes[:, None] - lacking])  # (missing or not, class, feature)
    totals = observed.sum(axis=1)
    expected = totals[:, None] * sizes[:, None] / len(y)
    statistic = 2 * xlogy(observed, observed / expected).sum(axis=(0, 1))
    dof = len(sizes) - 1
    margins = ((len(y) / totals).sum(axis=0) - 1) * ((len(y) / sizes).sum() - 1)
    statistic /= 1 + margins / (6 * len(y) * dof)
    order = np.argsort(-statistic, kind="stable")
    return tested[order[chdtrc(dof, statistic[order]) < SIGNIFICANCE / len(tested)]]


def _describe_missing(rows: Rows, missing: Mask, features: Integers, is_used: bool) -> str:
    classes = np.unique(rows.y)
    shares = np.array([missing[rows.y == code, features[0]].mean() for code in classes])
    accuracy = (shares.max() + 1 - shares.min()) / len(classes)
    highest = rows.labels[classes[shares.argmax()]]
    lowest = rows.labels[classes[shares.argmin()]]
    others = listing((rows.features[at] for at in features[1:]), MOST_NAMED)
    advice = "" if is_used else "; if it will recur, `missing_indicators=True` uses it"
    return (
        f"{rows.features[features[0]]!r} is missing by class: in {shares.max():.0%} of {highest!r} "
        f"and {shares.min():.0%} of {lowest!r}. That alone gives a balanced accuracy of "
        f"{accuracy:.2f}, where chance gives {1 / len(classes):.2f}. "
        + (f"Also missing by class: {others}. " if others else "")
        + f"Such a pattern is often an artefact of the study{advice}."
    )
