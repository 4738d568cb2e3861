"""Sufficient statistics of Gaussian classes."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from bayes_pp.core.blocks import BLOCK_NUMBERS, map_blocks, row_blocks
from bayes_pp.core.observations import Rows
from bayes_pp.core.state import Saved
from bayes_pp.core.types import Floats, Integers


@dataclass(frozen=True)
class ClassStatistics(Saved, kind="class_statistics"):
    """Count, mean and centred scatter of each class; raw sums would fail on offset data."""

    STATE = {
        "counts": ("class_label",),
        "means": ("class_label", "feature"),
        "scatter": ("matrix", "feature", "feature_bis"),
    }

    counts: Floats
    means: Floats
    scatter: Floats  # or its diagonal alone; one matrix for each class, or their sum

    @property
    def diagonal(self) -> Floats:
        return diagonal_of(self.scatter)

    def dense(self) -> Self:
        return self

    def select(self, features: Integers) -> "ClassStatistics":
        if len(features) == self.means.shape[1]:
            return self
        return ClassStatistics(self.counts, self.means[:, features], cut(self.scatter, features))

    def merge(self, other: "ClassStatistics") -> "ClassStatistics":
        """The statistics of both sets of rows (Chan, Golub and LeVeque's pairwise update)."""
        counts = self.counts + other.counts
        share = _ratio(other.counts, counts)
        difference = other.means - self.means
        between = _weighted_squares(difference, self.counts * share, self.scatter.ndim == 2)
        means = self.means + share[:, None] * difference
        return ClassStatistics(counts, means, self.scatter + other.scatter + between)


def diagonal_of(scatter: Floats) -> Floats:
    return scatter if scatter.ndim == 2 else scatter.diagonal(axis1=1, axis2=2)


def cut(scatter: Floats, features: Integers) -> Floats:
    """The part of per-class matrices, or of their diagonals, that concerns `features`."""
    return scatter[:, features] if scatter.ndim == 2 else scatter[:, features[:, None], features]


def class_statistics(rows: Rows, diagonal: bool = False) -> ClassStatistics:
    """Statistics of complete rows; a NaN or an infinity shows up in the means.

    Each class is summed around its own first row, so an offset costs no accuracy and a constant
    feature has a scatter of exactly zero.
    """
    X = rows.X
    classes = len(rows.labels)
    features = X.shape[1]
    origins = np.zeros((classes, features))
    chunks = []
    for k, own in enumerate(rows_by_class(rows.y, classes)):
        if len(own):
            origins[k] = X[own[0]]
            chunks += [(k, own[block]) for block in row_blocks(len(own), 8 * features, 1024)]

    @np.errstate(invalid="ignore", over="ignore")
    def summed(chunk: tuple[int, Integers]) -> tuple[int, float, Floats, Floats]:
        k, own = chunk
        # `take` is the fastest gather, but it would first copy an array that is not row-major.
        if X.flags.c_contiguous:
            shifted = X.take(own, axis=0)
        else:
            shifted = X.T.take(own, axis=1).T if X.flags.f_contiguous else X[own]
        shifted -= origins[k]
        frequencies = np.ones(len(own)) if rows.weights is None else rows.weights[own]
        total = frequencies @ shifted
        if rows.weights is not None:
            shifted *= np.sqrt(frequencies)[:, None]
        squares = np.einsum("nd,nd->d", shifted, shifted) if diagonal else shifted.T @ shifted
        return k, frequencies.sum(), total, squares

    counts = np.zeros(classes)
    totals = np.zeros_like(origins)
    scatter = np.zeros((classes, features) if diagonal else (classes, features, features))
    with np.errstate(invalid="ignore", over="ignore"):
        for k, count, total, squares in map_blocks(summed, chunks, X.size > BLOCK_NUMBERS):
            counts[k] += count
            totals[k] += total
            scatter[k] += squares
        offsets = _ratio(totals, counts[:, None])
        scatter -= _weighted_squares(offsets, counts, diagonal)
        return ClassStatistics(counts, origins + offsets, scatter)


def rows_by_class(y: Integers, classes: int) -> list[Integers]:
    """The positions of each class's rows."""
    order = np.argsort(y.astype(np.uint16, copy=False), kind="stable")  # a radix sort
    stops = np.bincount(y, minlength=classes).cumsum().tolist()
    return [order[start:stop] for start, stop in pairwise([0, *stops])]


def _ratio(part: Floats, whole: Floats) -> Floats:
    """Zero for a class with no rows."""
    return part / np.where(whole > 0, whole, 1.0)


def _weighted_squares(vectors: Floats, weights: Floats, diagonal: bool) -> Floats:
    """Each class's weight times the outer product of its vector, or only the diagonal."""
    weighted = weights[:, None] * vectors
    return weighted * vectors if diagonal else weighted[:, :, None] * vectors[:, None, :]
