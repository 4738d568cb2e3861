"""Grow the trees of a `Forest`, all at once, a level at a time."""

import numpy as np

from bayes_pp.core.observations import Rows
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.densities.forest import Forest
from bayes_pp.densities.mixture import FEWEST_ROWS

TREES = 32
_CUTS = 24  # tried at each node
_PARENT_ROWS = 1.0  # what a box's parent is worth to its class shares
_POWERS = np.array([1.0, 2.0])
_OFF_CENTRE = 0.5 + 1 / 97  # a rounded value never falls on the threshold, whatever its units


def grow(rows: Rows, in_bag: Mask, rng: np.random.Generator) -> Forest:
    """Tree t learns from the rows `in_bag[t]`. The rows are sorted by class."""
    values, signs, columns = _canonical(rows, rng)
    classes, (tree, row) = len(rows.labels), np.nonzero(in_bag)
    size = values.shape[1]
    ordered, ranks, cells = np.sort(values, axis=0), _ranks(values), np.arange(len(rows)) * size
    counts = _class_counts(tree, row, rows, len(in_bag))
    shares, reach = (counts + 0.5) / (counts + 0.5).sum(axis=1, keepdims=True), np.ones(len(counts))
    node, owner, start, levels = tree, np.arange(len(in_bag)), 0, []
    depth = int(np.clip(np.log2(len(row) / len(in_bag)), 2, 10))
    for level in range(depth + 1):
        nodes = len(counts)
        feature, rank, splits = np.zeros(nodes, int), np.zeros(nodes, int), np.zeros(nodes, bool)
        sizes = np.bincount(node, minlength=nodes)
        tried = (sizes >= 2 * FEWEST_ROWS) & ((counts > 0).sum(axis=1) > 1) & (level < depth)
        if tried.any():
            active = np.flatnonzero(tried[node])
            active = active[np.argsort(node[active].astype(np.uint16), kind="stable")]
            node, row = node[active], row[active]
            found = _best_cuts(ranks, row, sizes[tried], rows, rng)
            feature[tried], rank[tried], splits[tried] = found
        low, high = ordered[rank, feature], ordered[np.minimum(rank + 1, len(rows) - 1), feature]
        threshold = np.where(splits, signs[feature] * (low + _OFF_CENTRE * (high - low)), np.inf)
        first = 2 * (splits.cumsum() - 1)
        first_child = np.where(splits, start + nodes + first, start + np.arange(nodes))
        node, row = node[splits[node]], row[splits[node]]
        above = ranks.ravel()[cells[row] + feature[node]] > rank[node]
        node = first[node] + (above == (signs[feature[node]] > 0))
        below = _class_counts(node, row, rows, 2 * splits.sum())
        totals, share_above = below.sum(axis=1, keepdims=True), np.zeros(nodes)
        taken = totals[:, 0] / counts.sum(axis=1)[splits].repeat(2)
        share_above[splits] = taken[1::2]
        levels.append(
            (columns[feature], threshold, first_child, share_above, shares, counts, reach, owner)
        )
        if not splits.any():
            break
        shares = (below + _PARENT_ROWS * shares[splits].repeat(2, axis=0)) / (totals + _PARENT_ROWS)
        reach, owner = reach[splits].repeat(2) * taken, owner[splits].repeat(2)
        counts, start = below, start + nodes
    *cuts, shares, counts, reach, owner = map(np.concatenate, zip(*levels, strict=True))
    # Each class's shares of a tree's leaves sum to one.
    mass = np.zeros((len(in_bag), classes))
    np.add.at(mass, owner, shares * (reach * np.isinf(cuts[1]))[:, None])
    knots = ordered[np.linspace(0.03 * len(rows), 0.97 * (len(rows) - 1), 9).astype(int)]
    quantiles = np.sort((knots * signs)[:, np.argsort(columns)], axis=0)[:, : rows.X.shape[1]]
    ratios, held = shares / mass[owner], counts.sum(axis=1)
    return Forest(len(in_bag), len(levels) - 1, *cuts, ratios, held, quantiles, _POWERS)  # type: ignore[call-arg]


def _best_cuts(
    ranks: Integers, row: Integers, sizes: Integers, rows: Rows, rng: np.random.Generator
) -> tuple[Integers, Integers, Mask]:
    """Each node's feature and rank to cut at, by Gini's index, and whether any cut will do.

    `row` holds the rows of one node after another, each node's by class.
    """
    nodes, size, starts = len(sizes), ranks.shape[1], sizes.cumsum() - sizes
    features = rng.integers(size, size=(nodes, _CUTS), dtype=np.int32)
    examples = row[starts[:, None] + (rng.random((nodes, _CUTS)) * sizes[:, None]).astype(int)]
    cuts = ranks[examples, features]
    cells = features.repeat(sizes, axis=0) + (row * size)[:, None]
    above = ranks.take(cells) > cuts.repeat(sizes, axis=0)
    begins = np.r_[True, np.diff(rows.y[row]) != 0]
    begins[starts] = True
    runs, weights = np.flatnonzero(begins), rows.frequencies[row]
    first_runs, whole = np.searchsorted(runs, starts), np.add.reduceat(weights, runs)[:, None]
    held = np.add.reduceat(above.view(np.uint8), runs, axis=0, dtype=np.int16)
    high = held * 1.0 if rows.weights is None else np.add.reduceat(above * weights[:, None], runs)
    sides = np.stack([high, whole - high])
    purity = np.add.reduceat(sides**2, first_runs, axis=1)
    purity = (purity / (np.add.reduceat(sides, first_runs, axis=1) + 1e-9)).sum(axis=0)
    held = np.add.reduceat(held, first_runs, axis=0)
    purity[np.minimum(held, sizes[:, None] - held) < FEWEST_ROWS] = -1
    best = np.arange(nodes), purity.argmax(axis=1)
    return features[best], cuts[best], purity[best] > 0


def _canonical(rows: Rows, rng: np.random.Generator) -> tuple[Floats, Floats, Integers]:
    """Complete values whose signs and column order do not depend on those given, with both.

    A gap takes the value of a random row, and so goes each way in the others' shares.
    """
    X = rows.at_limits if rows.X.shape[1] else np.zeros((len(rows), 1))
    seen = ~np.isnan(X)
    centred = np.where(seen, X - np.where(seen, X, 0).sum(axis=0) / seen.sum(axis=0).clip(1), 0)
    key = rng.standard_normal(len(X)) @ centred / (np.linalg.norm(centred, axis=0) + 1e-300)
    columns = np.argsort(abs(key).round(7), kind="stable")
    signs = np.where(key < 0, -1.0, 1.0)[columns]
    values, seen = X[:, columns] * signs, seen[:, columns]
    if not seen.all():
        donors = (rng.random(X.shape) * seen.sum(axis=0)).astype(int)
        values = np.where(seen, values, np.take_along_axis(np.sort(values, axis=0), donors, axis=0))
    return np.nan_to_num(values), signs, columns


def _ranks(values: Floats) -> Integers:
    """(row, feature) position of the last equal value in the sorted column."""
    order = np.argsort(values, axis=0)
    last = np.diff(np.take_along_axis(values, order, axis=0), axis=0, append=np.inf) > 0
    places = np.where(last, np.arange(len(values))[:, None], len(values))
    ranks = np.empty(values.shape, dtype=np.min_scalar_type(len(values)))
    np.put_along_axis(ranks, order, np.minimum.accumulate(places[::-1])[::-1], axis=0)
    return ranks


def _class_counts(node: Integers, row: Integers, rows: Rows, nodes: int) -> Floats:
    classes = len(rows.labels)
    counts = np.bincount(node * classes + rows.y[row], rows.frequencies[row], nodes * classes)
    return counts.reshape(nodes, classes)
