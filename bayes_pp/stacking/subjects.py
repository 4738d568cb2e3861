"""Several rows of one subject: how alike they are, and the evidence that they hold together."""

from dataclasses import replace

import numpy as np

from bayes_pp.core.observations import Rows
from bayes_pp.core.ordering import canonical_ranks
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.densities.gaussian.shrinkage import ODDS
from bayes_pp.stacking import members
from bayes_pp.stacking.folds import InnerFolds

MOST_ROWS = 2_000  # from which the correlation is learned
MOST_ROWS_IF_WIDE = 400  # with more features than this, the cost grows with the rows' square
MOST_REPLICATES = 20  # of a subject: further subjects tell more than further rows
FEWEST_REPLICATES = 5  # rows beyond each subject's first; fewer could seem unlike by chance


def subject_log_likelihood(logs: Floats, subjects: Integers, correlation: float) -> Floats:
    """(subject, class) from (row, class) log likelihoods, and subjects numbered from 0.

    A subject's m rows count as m / (1 + (m - 1) correlation) independent ones: Kish's design
    effect. A row that says nothing, such as an empty one, is not among the m.
    """
    sizes = np.maximum(np.bincount(subjects, _is_informative(logs)), 1)
    design_effect = 1 + (sizes - 1) * correlation
    return sums_by(logs, subjects) / design_effect[:, None]


def intraclass_correlation(rows: Rows, groups: Integers | None) -> float | None:
    """How alike the evidence of a subject's rows is, within a class. None without replicates.

    It is that of log likelihoods, not of features, so that only what separates the classes counts.
    They are a shrunken linear rule's, of held-out subjects: a fit hides its own subjects' likeness.
    """
    if groups is None or groups.max() + 1 == len(rows) or not rows.X.shape[1]:
        return None
    sample = _some_subjects(replace(rows, subjects=groups))
    inner = InnerFolds.of(sample, sample.subjects)
    logs = np.zeros((len(inner.rows), len(rows.labels)))
    for train, test in inner.folds:
        density = members.plain_members(inner.rows.take(train), members.shared(ODDS[[1]]))
        logs[test] = density.log_density(inner.rows.unlabelled.take(test))[0].T
    kept = ~inner.lone & _is_informative(logs)
    ratios = logs - logs.mean(axis=1, keepdims=True)
    return _by_analysis_of_variance(ratios[kept], inner.rows.take(kept))


def _by_analysis_of_variance(scores: Floats, rows: Rows) -> float | None:
    """The share of the variance of (row, class) scores, within classes, that is between subjects.

    A group with rows of several classes counts as one subject in each.
    """
    weights = rows.frequencies
    classes = np.unique(rows.y, return_inverse=True)[1]
    subjects = np.unique(rows.subject_codes * len(rows.labels) + rows.y, return_inverse=True)[1]
    sizes = np.bincount(subjects, weights)
    within_df = weights.sum() - len(sizes)
    between_df = len(sizes) - len(np.unique(classes))
    if within_df < FEWEST_REPLICATES or between_df < 1:
        return None

    def means(codes: Integers) -> Floats:
        totals = sums_by(scores * weights[:, None], codes)
        return (totals / np.bincount(codes, weights)[:, None])[codes]

    within = weights @ np.square(scores - means(subjects)).sum(axis=1) / within_df
    between = weights @ np.square(means(subjects) - means(classes)).sum(axis=1) / between_df
    # The subjects' mean size, as an unbalanced analysis of variance has it.
    shares = sizes[subjects] / np.bincount(classes, weights)[classes]
    size = weights @ (1 - shares) / between_df
    total = between + (size - 1) * within
    # The fit's own error is shared by all rows, so they never count for more than its subjects.
    least = 1 / len(sizes)
    return float(np.clip((between - within) / total, least, 1)) if total > 0 else 1.0


def _some_subjects(rows: Rows) -> Rows:
    """Enough whole subjects, chosen whatever the order of the table."""
    most = MOST_ROWS_IF_WIDE if rows.X.shape[1] > MOST_ROWS_IF_WIDE else MOST_ROWS
    if len(rows) <= most:
        return rows
    order = canonical_ranks(rows, rows.subjects).argsort()
    rows = rows.take(np.random.default_rng(0).permutation(order))
    subjects = rows.subject_codes
    _, first, sizes = np.unique(subjects, return_index=True, return_counts=True)
    # Replicated subjects come first, and the classes take turns.
    queue = np.lexsort((first, sizes == 1))
    queue = queue[_earlier_alike(rows.y[first[queue]]).argsort(kind="stable")]
    taken = np.minimum(sizes[queue], MOST_REPLICATES).cumsum()
    chosen = queue[: max(np.searchsorted(taken, most), 3 * len(rows.labels))]
    return rows.take(np.isin(subjects, chosen) & (_earlier_alike(subjects) < MOST_REPLICATES))


def _earlier_alike(codes: Integers) -> Integers:
    """For each code, how many of those before it are the same."""
    order = codes.argsort(kind="stable")
    return order.argsort() - np.searchsorted(codes[order], codes)


def _is_informative(logs: Floats) -> Mask:
    return np.ptp(logs, axis=1) > 1e-9


def sums_by(values: Floats, codes: Integers) -> Floats:
    return np.column_stack([np.bincount(codes, column) for column in values.T])
