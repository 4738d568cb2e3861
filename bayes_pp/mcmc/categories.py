"""The categories in the model that `to_pymc` returns.

Given the labels they tell nothing about the measurements' parameters, and their own posterior is
Dirichlet. So a fit draws it exactly, and leaves it out of what NUTS moves.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt
from pymc.logprob.transforms import Transform

from bayes_pp.core.density import LEVEL_DIMS
from bayes_pp.core.types import Integers
from bayes_pp.densities.categorical import level_frequencies, prior_counts
from bayes_pp.mcmc.data import TrainingData
from bayes_pp.mcmc.density import Tensor
from bayes_pp.mcmc.whitened.variables import Law, View, variable


def observe_categories(data: TrainingData) -> None:
    """Add `level_probability`, a Dirichlet for each class and category, and observe `levels`."""
    rows = data.table.select(np.flatnonzero(data.table.level_counts))
    sizes, seen, model = rows.level_counts, ~np.isnan(rows.X), pm.modelcontext(None)
    model.add_coords(
        {name: values for name, values in data.coords.items() if name not in model.coords}
    )
    counts = np.tile(prior_counts(level_frequencies(rows), sizes), (data.n_classes, 1))
    owners, starts = np.repeat(np.arange(len(sizes)), sizes), sizes.cumsum() - sizes
    belongs = np.eye(len(sizes))[owners]  # (level, category)

    def dirichlet_logp(shares: Tensor, counts: Tensor) -> Tensor:
        terms = (counts - 1) * pt.log(shares) - pt.gammaln(counts)
        return terms.sum() + pt.gammaln(counts @ belongs).sum()

    def dirichlet(counts: Tensor, *_: Tensor) -> Tensor:
        gammas = pm.Gamma.dist(counts, 1.0)
        return gammas / (gammas @ belongs)[:, owners]

    free = data.n_classes, int((sizes - 1).sum())
    law = Law(
        "Dirichlet", counts.shape, [counts], dirichlet_logp, dirichlet, _LogRatios(sizes), free
    )
    view = View(lambda x: x, lambda x: x, lambda _: 0.0, LEVEL_DIMS["level_probability"])
    shares = variable(data, "level_probability", law, view)

    def categorical(shares: Tensor, _: Tensor) -> Tensor:
        each = [pm.Categorical.dist(shares[:, owners == j]) for j in range(len(sizes))]
        return pt.stack(each, axis=-1)

    def logp(levels: Tensor, shares: Tensor) -> Tensor:
        chosen = shares[np.arange(len(rows))[:, None], starts + levels]
        return rows.frequencies * (seen * pt.log(chosen)).sum(axis=-1)

    pm.CustomDist(
        "levels",
        shares[rows.y],
        dist=categorical,
        logp=logp,
        signature="(l)->(c)",
        class_name="Categorical",
        observed=np.nan_to_num(rows.X).astype(int),
        dims=("row", "category"),
    )


class _LogRatios(Transform):
    """Of each level's probability to that of its category's last level."""

    name = "logratios"

    def __init__(self, sizes: Integers) -> None:
        self.last = (sizes.cumsum() - 1).repeat(sizes)
        self.free = np.flatnonzero(self.last != np.arange(len(self.last)))
        self.owners = np.repeat(np.arange(len(sizes)), sizes)

    def backward(self, value: Tensor, *inputs: Tensor) -> Tensor:
        odds = pt.ones((value.shape[0], len(self.last)))[:, self.free].set(pt.exp(value))
        return odds / (odds @ np.eye(self.owners[-1] + 1)[self.owners])[:, self.owners]

    def forward(self, value: Tensor, *inputs: Tensor) -> Tensor:
        return pt.log(value / value[:, self.last])[:, self.free]

    def log_jac_det(self, value: Tensor, *inputs: Tensor) -> Tensor:
        return pt.log(self.backward(value)).sum(axis=-1)
