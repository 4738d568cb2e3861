"""Rows without labels: how they are read, and how a single model learns from them."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from bayes_pp.analysis.evidence import in_blocks
from bayes_pp.classifier.features import observations
from bayes_pp.classifier.fitted import Fitted
from bayes_pp.classifier.training import Training
from bayes_pp.core.blocks import row_blocks
from bayes_pp.core.errors import InputError
from bayes_pp.core.observations import Observations, Rows, Schema
from bayes_pp.core.types import Mask
from bayes_pp.densities.gaussian.usable import require_usable_values
from bayes_pp.densities.mixture import FEWEST_SUBJECTS
from bayes_pp.densities.semi_supervised import responsibilities, share_prior, with_assigned

OUTLYING = 0.999  # a row that is more atypical of every class is taken to be of none of them
CHECKED_ROWS = 100
MOST_STEPS = 30
TOLERANCE = 1e-3  # EM stops once a smaller share of the rows changes class


def checked_unlabelled(X: Any, schema: Schema, missing: Any) -> Observations:
    """Those of the rows that have any value, read as new rows are."""
    try:
        rows = observations(X, schema, missing)
        rows = replace(rows, X=np.ascontiguousarray(rows.X, dtype=float))
        require_usable_values(rows.X, schema.names)
    except InputError as error:
        raise InputError(f"`unlabelled` cannot be used: {error}") from error
    rows = rows.take(~np.isnan(rows.at_limits).all(axis=1))
    if len(rows) < FEWEST_SUBJECTS:
        raise InputError(
            f"`unlabelled` needs {FEWEST_SUBJECTS} or more rows with values, and has {len(rows)}. "
            "A saved model would give fewer away."
        )
    return rows


def note_minus_one(rows: Rows) -> None:
    """Classes -1 and 1 are common, and so are -1, 0 and 1, unless most rows are -1."""
    names = [label.removesuffix(".0") for label in rows.labels]
    if "-1" not in names or sum(map(str.isdecimal, names)) != len(names) - 1:
        return
    share = np.mean(rows.y == names.index("-1"))
    if len(names) > 3 or (len(names) == 3 and share > 0.5):
        warnings.warn(
            "The label -1 is a class here. If it marks rows without a label, as in scikit-learn, "
            "leave them out of the labelled rows and give them as `unlabelled`.",
            stacklevel=3,
        )


def note_unlike(fitted: Fitted, unlabelled: Observations) -> None:
    """Such rows teach a fit next to nothing, and the usual cause is a slip."""
    if fitted.inference == "nuts":  # which was given only the ordinary ones
        ordinary = fitted.unlabelled_rows / len(unlabelled)
    else:
        some = unlabelled.take(slice(None, None, len(unlabelled) // CHECKED_ROWS + 1))
        ordinary = are_ordinary(fitted, some).mean()
    if ordinary < 0.5:
        warnings.warn(
            "Most of the `unlabelled` rows are unlike every class. Check that their columns and "
            "units are those of the labelled rows, also after any scaling in a pipeline.",
            stacklevel=3,
        )


def are_ordinary(fitted: Fitted, unlabelled: Observations) -> Mask:
    """(row,) False if it is unlike every class, and so would distort the nearest one."""
    rows = unlabelled.select(fitted.used)
    blocks = row_blocks(len(rows), fitted.stack.feature_model.numbers_per_row, at_least=16)
    flags = [fitted.stack.is_atypical(rows.take(block), OUTLYING) for block in blocks]
    return ~np.hstack(flags).all(axis=0)


def expectation_maximisation(
    fit: Callable[[Training], Fitted], training: Training, unlabelled: Observations
) -> Fitted:
    """Refit with each unlabelled row shared out among the classes, until the shares settle.

    The unlabelled rows have class shares of their own, so the class prior stays as it was.
    """
    rows = training.rows
    first = fit(training)
    # A feature that the labelled rows lack stays out: one row's value there would give it away.
    is_unused = ~np.isin(range(len(rows.features)), first.used)
    others = unlabelled.hiding(is_unused)
    others.X[:, is_unused] = rows.X[0, is_unused]
    prior = share_prior(rows.class_counts)
    fitted = first
    assigned = np.zeros((len(prior), len(others)))
    for _ in range(MOST_STEPS):
        log_density = in_blocks(fitted.stack, others.select(fitted.used), plug_in=False)
        ordinary = are_ordinary(fitted, others)
        before = assigned
        assigned = responsibilities(log_density, prior + before.sum(axis=1), ordinary.astype(float))
        if abs(assigned - before).sum() < 2 * TOLERANCE * len(others):
            break
        y, row = np.nonzero(assigned > 1e-4)
        both = with_assigned(rows, others.take(row), y, assigned[y, row])
        fitted = fit(replace(training, rows=both))
    stack = replace(first.stack, density=fitted.stack.density)
    return replace(fitted, stack=stack, statistics=None, unlabelled_rows=round(assigned.sum()))
