"""Grow the trees of a `Forest`, all at once, a level at a time."""

from typing import NamedTuple

import numpy as np

from bayes_pp.core.observations import Rows
from bayes_pp.core.ordering import canonical_order
from bayes_pp.core.types import Floats, Integers, Mask
from bayes_pp.densities.forest import Forest
from bayes_pp.densities.mixture import FEWEST_SUBJECTS

_CUTS = 32  # tried at each node; a multiple of 8
_JUDGING_ROWS = 48  # of each class in a node are enough to choose its cut; counted in a byte
_PARENT_ROWS = 1.0  # what a box's parent is worth to its class shares
_POWERS = np.array([1.0, 2.0, 3.5])  # a member for each, since averaging trees blurs the edges
_OFF_CENTRE = 0.5 + 1 / 97  # a rounded value never falls on the threshold, whatever its units


class _Level(NamedTuple):
    """The nodes at one depth of all the trees. The first four fields are those of `Forest`."""

    feature: Integers
    threshold: Floats
    first_child: Integers
    share_above: Floats
    shares: Floats  # (node, class), smoothed towards the parent's
    rows: Floats
    reach: Floats  # the share of its tree's rows
    tree: Integers


def grow(rows: Rows, in_bag: Mask, chances: Floats, rng: np.random.Generator) -> Forest:
    """Extremely randomised trees (Geurts, Ernst and Wehenkel, 2006).

    Tree t learns from the rows `in_bag[t]`, in which those of a class adjoin. A feature is tried
    in proportion to its `chances`.
    """
    values, signs, columns = _canonical(rows, rng)
    ordered = np.sort(values, axis=0)
    ranks = _ranks(values)
    odds = chances[columns].cumsum()
    subjects = np.unique(rows.subject_codes, return_inverse=True)[1]
    replicated = subjects if subjects.max() + 1 < len(rows) else None
    depth = int(np.clip(np.log2(in_bag.sum() / len(in_bag)), 2, 10))
    smallest = max(2 * FEWEST_SUBJECTS, len(rows) // 100)  # node that is still cut

    node, row = np.nonzero(in_bag)  # each row of each tree, and the node that it has reached
    tree = places = np.arange(len(in_bag))  # `places` is the order in which nodes are stored
    counts = _class_counts(node, row, rows, len(tree))
    shares = (counts + 0.5) / (counts + 0.5).sum(axis=1, keepdims=True)
    reach = np.ones(len(tree))
    levels: list[_Level] = []
    start = 0
    while nodes := len(counts):
        # Choose each node's cut.
        sizes = np.bincount(node, minlength=nodes)
        tried = (sizes >= smallest) & ((counts > 0).sum(axis=1) > 1) & (len(levels) < depth)
        feature, rank = np.zeros((2, nodes), dtype=int)
        splits = np.zeros(nodes, dtype=bool)
        if tried.any():
            active = np.flatnonzero(tried[node])
            active = active[np.argsort(node[active].astype(np.uint16), kind="stable")]
            node, row = node[active], row[active]
            candidates = np.searchsorted(odds, rng.uniform(0, odds[-1], (tried.sum(), _CUTS)))
            found = _best_cuts(ranks, row, sizes[tried], candidates, rows, replicated, rng)
            feature[tried], rank[tried], splits[tried] = found
        low = ordered[rank, feature]
        high = ordered[np.minimum(rank + 1, len(rows) - 1), feature]
        threshold = np.where(splits, signs[feature] * (low + _OFF_CENTRE * (high - low)), np.inf)

        # Send the rows to the children.
        held = counts.sum(axis=1)
        first = 2 * (splits.cumsum() - 1)
        node, row = node[splits[node]], row[splits[node]]
        node = first[node] + (ranks[row, feature[node]] > rank[node])
        counts = _class_counts(node, row, rows, 2 * splits.sum())
        parent = np.flatnonzero(splits).repeat(2)
        taken = counts.sum(axis=1) / held[parent]

        # Store the level. Where the sign was turned, the children go the other way round.
        swapped = np.arange(len(parent)) ^ (signs[feature[parent]] < 0)
        child = start + np.where(splits, nodes + first, places)
        share_above = np.zeros(nodes)
        share_above[splits] = taken[swapped[1::2]]
        level = _Level(columns[feature], threshold, child, share_above, shares, held, reach, tree)
        levels.append(_Level._make(field[places] for field in level))

        shares = counts + _PARENT_ROWS * shares[parent]
        shares /= shares.sum(axis=1, keepdims=True)
        reach = reach[parent] * taken
        tree = tree[parent]
        places = swapped
        start += nodes
    quantiles = _quantiles(values, subjects) * signs
    return _assembled(levels, np.sort(quantiles[:, np.argsort(columns)], axis=0))


def _quantiles(values: Floats, subjects: Integers, count: int = 9) -> Floats:
    """Evenly spaced quantiles of the subjects' means, each a mean of several subjects."""
    sums = np.zeros((subjects.max() + 1, values.shape[1]))
    np.add.at(sums, subjects, values)
    ordered = np.sort(sums / np.bincount(subjects)[:, None], axis=0)
    runs = int(np.clip(len(ordered) // FEWEST_SUBJECTS, 1, 2 * count - 1))
    edges = np.arange(runs + 1) * len(ordered) // runs
    means = np.add.reduceat(ordered, edges[:-1]) / np.diff(edges)[:, None]
    return means[np.linspace(0, runs - 1, count).round().astype(int)]


def _assembled(levels: list[_Level], quantiles: Floats) -> Forest:
    nodes = _Level(*map(np.concatenate, zip(*levels, strict=True)))
    trees = len(levels[0].tree)
    mass = np.zeros((trees, nodes.shares.shape[1]))  # a class's shares of a tree's leaves sum to 1
    np.add.at(mass, nodes.tree, nodes.shares * (nodes.reach * np.isinf(nodes.threshold))[:, None])
    ratios = nodes.shares / mass[nodes.tree]
    return Forest(trees, len(levels) - 1, *nodes[:4], ratios, nodes.rows, quantiles, _POWERS)


def _best_cuts(
    ranks: Integers,
    row: Integers,
    sizes: Integers,
    features: Integers,
    rows: Rows,
    subjects: Integers | None,
    rng: np.random.Generator,
) -> tuple[Integers, Integers, Mask]:
    """Each node's feature and rank to cut at, by Gini's index, and whether any cut will do.

    `row` holds the rows of one node after another, each node's by class. `features` are each
    node's candidates, and each is cut at the value of a random row. `subjects` is None if
    every row is its own.
    """
    starts = sizes.cumsum() - sizes
    examples = row[starts[:, None] + (rng.random(features.shape) * sizes[:, None]).astype(int)]
    cuts = ranks[examples, features]

    # A run is a class's rows in a node. A long one is thinned evenly, and keeps its total weight.
    begins = np.diff(rows.y[row], prepend=-1) != 0
    begins[starts] = True
    runs = np.flatnonzero(begins)
    first_runs = np.searchsorted(runs, starts)
    whole = np.add.reduceat(rows.frequencies[row], runs)[:, None]
    lengths = np.diff(runs, append=len(row))
    if lengths.max() > _JUDGING_ROWS:
        taken = np.minimum(lengths, _JUDGING_ROWS)
        run = np.arange(len(runs)).repeat(taken)
        earlier = taken.cumsum() - taken
        row = row[runs[run] + (np.arange(len(run)) - earlier[run]) * lengths[run] // taken[run]]
        runs = earlier
        sizes = np.add.reduceat(taken, first_runs)
    weights = rows.frequencies[row]

    cells = features.repeat(sizes, axis=0)
    cells += row[:, None] * ranks.shape[1]
    above = ranks.take(cells) > cuts.repeat(sizes, axis=0)
    held = np.add.reduceat(above.view(np.uint64), runs).view(np.uint8)  # eight cuts at a time
    high = held if rows.weights is None else np.add.reduceat(above * weights[:, None], runs)
    high = high * (whole / np.add.reduceat(weights, runs)[:, None])
    sides = np.stack([high, whole - high])
    purity = np.add.reduceat(sides**2, first_runs, axis=1)
    purity = (purity / (np.add.reduceat(sides, first_runs, axis=1) + 1e-9)).sum(axis=0)
    held = np.add.reduceat(held, first_runs, dtype=int)
    fewest = np.minimum(held, sizes[:, None] - held)
    if subjects is not None:
        fewest = _fewest_subjects(above, np.arange(len(sizes)).repeat(sizes), subjects[row])
    purity[fewest < FEWEST_SUBJECTS] = -1
    best = np.arange(len(sizes)), purity.argmax(axis=1)
    return features[best], cuts[best], purity[best] > 0


def _fewest_subjects(above: Mask, node: Integers, subject: Integers) -> Integers:
    """(node, cut) how many subjects the poorer side has, given which (row, cut) lie `above`."""
    pair = node * (subject.max() + 1) + subject
    order = pair.argsort()
    pairs = np.flatnonzero(np.diff(pair[order], prepend=-1))
    nodes = np.flatnonzero(np.diff(node[pairs], prepend=-1))
    present = np.logical_or.reduceat(np.stack([above, ~above])[:, order], pairs, axis=1)
    return np.add.reduceat(present, nodes, axis=1, dtype=int).min(axis=0)


def _canonical(rows: Rows, rng: np.random.Generator) -> tuple[Floats, Floats, Integers]:
    """Complete values whose signs and column order do not depend on those given, with both.

    A missing value takes the value of a random row, and so goes each way in the others' shares.
    """
    order = canonical_order(rows)
    columns = order.features
    signs = order.signs[columns]
    values = rows.at_limits[:, columns] * signs
    seen = ~np.isnan(values)
    if not seen.all():
        donors = (rng.random(values.shape) * seen.sum(axis=0)).astype(int)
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
