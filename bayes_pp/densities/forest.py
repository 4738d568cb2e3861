"""Classes with sharp edges: histograms over the boxes of randomised trees."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from bayes_pp.core.blocks import row_blocks
from bayes_pp.core.density import Density, Description
from bayes_pp.core.observations import Observations
from bayes_pp.core.types import Floats, Integers, Mask

_CANDIDATES = 30  # rows from which `simulate` picks each one


@dataclass(frozen=True)
class Forest(Density, kind="forest"):
    """Each tree cuts the features into boxes, and a class has a share in each box.

    Within a box all classes are spread alike, so that factor cancels. A member is the trees'
    average raised to a power, since averaging blurs the edges. The first nodes are the roots.
    """

    STATE = {
        "trees": (),
        "depth": (),
        "feature": ("node",),
        "threshold": ("node",),
        "first_child": ("node",),
        "share_above": ("node",),
        "ratios": ("node", "class_label"),
        "rows": ("node",),
        "quantiles": ("quantile", "feature"),
        "powers": ("member",),
    }

    trees: int
    depth: int
    feature: Integers
    threshold: Floats  # infinite at a leaf
    first_child: Integers  # for values up to the threshold; a leaf is its own
    share_above: Floats  # of the training rows at the node
    ratios: Floats  # a class's share of its rows in the box, over that of all rows
    rows: Floats  # how many rows the box holds
    quantiles: Floats  # of all rows, to simulate from
    powers: Floats

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.powers), self.ratios.shape[1], self.quantiles.shape[1]

    def log_density(self, rows: Observations, plug_in: bool = False) -> Floats:
        return self.log_average(rows)

    def log_average(self, rows: Observations, among: Mask | None = None) -> Floats:
        """The log density from the (tree, row) trees `among`, or from all."""
        return self.powers[:, None, None] * np.log(self._average(self.ratios, rows, among).T)

    def simulate(self, labels: Integers, rng: np.random.Generator) -> Floats:
        """Resamples rows whose features are independent, by the class's density."""
        knots, size = self.quantiles.shape
        flat = labels.ravel()
        places = rng.uniform(0, knots - 1, (min(_CANDIDATES * len(flat), 20_000), size))
        low, high = (self.quantiles[places.astype(int) + step, np.arange(size)] for step in (0, 1))
        pool = low + places % 1 * (high - low)
        picked = np.empty(len(flat), dtype=int)
        for label, weights in enumerate(np.exp(self.log_density(Observations(pool))[0])):
            own = flat == label
            picked[own] = rng.choice(len(pool), own.sum(), p=weights / weights.sum())
        return pool[picked].reshape(*labels.shape, size)

    def describe(self) -> list[Description]:
        kind = {"kind": "thresholds on single features (trees)", "model": "forest"}
        return [kind | {"sharpness": power} for power in self.powers.tolist()]

    def take(self, members: Integers) -> Self:
        return replace(self, powers=self.powers[members])

    def variance(self, rows: Observations) -> Floats:
        """That of a Dirichlet's logarithm. Overlapping boxes see a few times the rows of one."""
        shares = self._average(self.ratios, rows)
        seen = self._average(self.rows[:, None], rows) * shares / shares.sum(axis=1, keepdims=True)
        observed = ~np.isnan(rows.at_limits).all(axis=1)
        return self.powers[:, None, None] ** 2 * observed / (3 * seen.T + 1)

    @property
    def numbers_per_row(self) -> int:
        return self.trees * (4 + self.shape[1])

    def _average(self, by_node: Floats, rows: Observations, among: Mask | None = None) -> Floats:
        """(row, column) mean over the trees of the (node, column) values at each row's leaf."""
        if among is None and not rows.has_missing:
            cells = rows.X.ravel()
            starts = np.arange(len(rows)) * rows.X.shape[1]
            node: Integers = np.arange(self.trees).repeat(len(rows)).reshape(self.trees, -1)
            for _ in range(self.depth):
                above = cells.take(starts + self.feature.take(node)) > self.threshold.take(node)
                node = self.first_child.take(node) + above
            return by_node.take(node, axis=0).mean(axis=0)
        among = np.ones((self.trees, len(rows)), dtype=bool) if among is None else among
        blocks = row_blocks(len(rows), len(self.feature))  # an incomplete row may reach all leaves
        return np.vstack([self._spread(by_node, rows.take(at), among[:, at]) for at in blocks])

    def _spread(self, by_node: Floats, rows: Observations, among: Mask) -> Floats:
        """The same where a row may reach several leaves of a tree."""
        node, row = np.nonzero(among)
        weight = 1 / np.bincount(row)[row]
        for _ in range(self.depth):
            feature = self.feature[node]
            threshold = self.threshold[node]
            value = rows.X[row, feature]
            above = value > threshold
            unknown = np.isnan(value) & (threshold < np.inf)
            if rows.bounds is not None:
                lower, upper = rows.bounds[:, row, feature]
                above |= lower >= threshold
                unknown &= (lower < threshold) & (threshold < upper)
            # An unknown value goes both ways, in the shares of the training rows.
            both = np.flatnonzero(unknown)
            child = self.first_child[node] + above
            upward = weight[both] * self.share_above[node[both]]
            weight[both] -= upward
            node = np.append(child, child[both] + 1)
            row = np.append(row, row[both])
            weight = np.append(weight, upward)
        columns = [np.bincount(row, weight * one[node], len(rows)) for one in by_node.T]
        return np.column_stack(columns)
