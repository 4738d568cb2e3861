"""One order for rows, classes and features, whatever order and names they came with."""

from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy.sparse import csc_array

from bayes_pp.core.blocks import map_blocks, row_blocks
from bayes_pp.core.observations import Rows
from bayes_pp.core.types import Floats, Integers

_DECIMALS = 6  # a sort key is rounded, so that rounding error cannot break a tie


class CanonicalOrder(NamedTuple):
    """Sort keys that follow from the values alone."""

    distances: Floats  # (row,) squared, from the grand mean, in standard units
    class_ranks: Integers  # (class,)
    features: Integers  # their positions, in order
    signs: Floats  # (feature,) 1 or -1; negating a feature turns its sign


def canonical_order(rows: Rows) -> CanonicalOrder:
    """Order the classes and the features by a fingerprint of their values.

    The fingerprint is each class's sum of each standardised feature, with the rows weighted by an
    arbitrary function of their distance. Names order only features that it cannot tell apart.
    """
    X, weights, gaps = rows.at_limits, rows.frequencies, rows.has_missing
    blocks = row_blocks(len(X), 4 * X.shape[1])
    counts = np.maximum(weights @ ~np.isnan(X), 1e-300) if gaps else weights.sum()
    centre = weights @ (np.nan_to_num(X) if gaps else X) / counts

    def centred(block: slice) -> Floats:
        return np.nan_to_num(X[block] - centre) if gaps else X[block] - centre

    variances = sum(weights[block] @ centred(block) ** 2 for block in blocks) / counts
    precisions = 1 / (variances + 1e-24 * centre**2 + 1e-300)  # a constant has rounding error
    distances = np.empty(len(X))

    def fingerprint_of(block: slice) -> Floats:
        values = centred(block)
        distances[block] = np.square(values) @ precisions
        mixed = weights[block] * (2 + np.cos(distances[block]))
        layout = mixed, rows.y[block], np.arange(len(values) + 1)
        return csc_array(layout, shape=(len(rows.labels), len(values))) @ values

    fingerprint = sum(map_blocks(fingerprint_of, blocks)) * np.sqrt(precisions / weights.sum())
    squares = np.square(fingerprint)
    features = np.lexsort((np.array(rows.features), squares.sum(axis=0).round(_DECIMALS)))
    class_keys = np.vstack([fingerprint.T[features], squares.sum(axis=1)]).round(_DECIMALS)
    return CanonicalOrder(
        distances.round(_DECIMALS),
        np.lexsort(class_keys).argsort(),
        features,
        np.where(fingerprint.sum(axis=0).round(_DECIMALS) < 0, -1.0, 1.0),
    )


def canonical_ranks(rows: Rows, groups: Integers | None) -> Integers:
    """Rank the rows by class and then by distance. Copies within a group share a rank."""
    order = canonical_order(rows)
    ranks = row_ranks(replace(rows, y=order.class_ranks[rows.y]), order.distances, order.features)
    if groups is None:
        return ranks
    fingerprint = np.bincount(groups, rows.frequencies * np.sqrt(ranks + np.pi))
    group_ranks = fingerprint.argsort().argsort()
    return np.unique(ranks * len(group_ranks) + group_ranks[groups], return_inverse=True)[1]


def row_ranks(rows: Rows, key: Floats | None = None, features: Integers | None = None) -> Integers:
    """Rank the distinct rows by class, then by `key`, then by the `features` in turn.

    Copies share a rank. Each column sorts only the rows that are still tied, so measurements take
    one or two sorts.
    """
    features = np.arange(rows.X.shape[1]) if features is None else features
    tables = [rows.X] if rows.bounds is None else [rows.X, *rows.bounds]
    columns = (table[:, feature] for table in tables for feature in features)
    order = np.argsort(rows.y.astype(np.uint16), kind="stable")
    starts = np.r_[True, np.diff(rows.y[order]) != 0]
    for column in columns if key is None else chain([key], columns):
        tied = np.flatnonzero(~(starts & np.append(starts[1:], True)))
        if not len(tied):
            break
        values = np.fmin(column[order[tied]], np.inf)  # gaps last
        within = np.argsort(values)
        runs = starts[tied].cumsum()[within]
        within = within[np.argsort(runs.astype(np.min_scalar_type(runs.max())), kind="stable")]
        order[tied], values = order[tied[within]], values[within]
        starts[tied[1:]] |= values[1:] != values[:-1]
    ranks = np.empty_like(order)
    ranks[order] = starts.cumsum() - 1
    return ranks


def distinct(rows: Rows, ranks: Integers) -> tuple[Integers, Floats]:
    """A row for each rank, in their order, and the weight of all its copies."""
    frequencies = np.bincount(ranks, rows.weights).astype(float)
    examples = np.empty(len(frequencies), dtype=int)
    examples[ranks] = np.arange(len(ranks))
    return examples, frequencies


def merged_copies(rows: Rows) -> Rows:
    examples, frequencies = distinct(rows, row_ranks(rows))
    return replace(rows.take(examples), weights=frequencies)
