"""Rows packed into equal blocks, so that one batched product scores them all."""

from dataclasses import dataclass

import numpy as np

from bayes_pp.core.types import Floats, Integers
from bayes_pp.densities.draws import patterns
from bayes_pp.densities.gaussian.statistics import rows_by_class


@dataclass(frozen=True)
class Packed:
    """The rows of a block share a class and a pattern of gaps. Padding has no weight."""

    points: Floats  # (block, slot, feature); zero in a gap
    weights: Floats  # (block, slot)
    seen: Floats  # (block, feature) 1 where observed
    membership: Floats  # (block, class) one-hot
    slots: Integers  # (row,) where each row went among all slots; meaningless once condensed

    @property
    def sources(self) -> Integers:
        """(block, slot) the row in each slot; the first one for padding."""
        rows = np.zeros(self.weights.size, dtype=int)
        rows[self.slots] = np.arange(len(self.slots))
        return rows.reshape(self.weights.shape)


def pack(
    X: Floats, y: Integers, classes: int, frequencies: Floats | None = None, condense: bool = False
) -> Packed:
    """`condense` swaps each group for a few points with the same count, mean and scatter."""
    features = X.shape[1]
    groups = [
        (k, seen, own[alike])
        for k, own in enumerate(rows_by_class(y, classes))
        for seen, alike in patterns(X[own])
    ]
    X, frequencies = np.nan_to_num(X), np.ones(len(X)) if frequencies is None else frequencies
    contents = [(X[own], frequencies[own]) for *_, own in groups]
    if condense:
        contents = [_condensed(*content) for content in contents]
    sizes = np.array([len(weights) for _, weights in contents])
    # Every block costs a matrix, which is worth about two rows per feature.
    width = min(set(sizes), key=lambda w: ((-(-sizes // w)).sum() * (w + 2 * features), w))
    blocks = -(-sizes // width)
    points, weights = np.zeros((blocks.sum() * width, features)), np.zeros(blocks.sum() * width)
    slots = np.zeros(len(X), dtype=int)
    starts = (blocks.cumsum() - blocks) * width
    for start, size, (*_, own), content in zip(starts, sizes, groups, contents, strict=True):
        points[start : start + size], weights[start : start + size] = content
        slots[own] = start + np.arange(len(own))
    return Packed(
        points.reshape(-1, width, features),
        weights.reshape(-1, width),
        np.repeat([seen for _, seen, _ in groups], blocks, axis=0).astype(float),
        np.eye(classes)[np.repeat([k for k, *_ in groups], blocks)],
        slots,
    )


def _condensed(X: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """At most one more point than features: the corners of a simplex around the mean."""
    corners = X.shape[1] + 1
    if len(X) <= corners:
        return X, weights
    mean = np.average(X, axis=0, weights=weights)
    root = np.linalg.qr(np.sqrt(weights)[:, None] * (X - mean), mode="r")
    contrasts = np.linalg.qr(np.ones((corners, 1)), mode="complete").Q[:, 1:]
    each = weights.sum() / corners
    return mean + contrasts @ root / np.sqrt(each), np.full(corners, each)
