"""The model that `to_pymc` returns, and what is computed from its priors."""

from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from functools import partial
from math import prod

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
from pymc.logprob.basic import conditional_logp
from pymc.logprob.transforms import Transform
from pymc.util import get_transformed_name
from pytensor.graph import graph_replace
from xarray import Dataset

from bayes_pp.core.density import LEVEL_DIMS, Density, Marginal, Wrapper
from bayes_pp.core.errors import InputError
from bayes_pp.core.limits import require_room
from bayes_pp.core.observations import Observations, Rows
from bayes_pp.core.types import Integers
from bayes_pp.densities.categorical import level_frequencies, prior_counts
from bayes_pp.densities.draws import flattened
from bayes_pp.densities.indicators import Indicators, indicator_rows
from bayes_pp.densities.mixture import Mixture
from bayes_pp.densities.posterior import posterior_of
from bayes_pp.densities.semi_supervised import SemiSupervised
from bayes_pp.densities.warp import Warp
from bayes_pp.mcmc.backends.flat import pieces
from bayes_pp.mcmc.backends.interpreted import interpreted
from bayes_pp.mcmc.backends.taped import fastest
from bayes_pp.mcmc.builtin import categories_alone, conjugate
from bayes_pp.mcmc.censored import BEYOND_LIMIT
from bayes_pp.mcmc.contract import PREDICTED_FROM, ModelFunction, checked_model, labelled
from bayes_pp.mcmc.data import TrainingData
from bayes_pp.mcmc.density import Tensor
from bayes_pp.mcmc.whitened.variables import ChangeOfVariables, Distribution, variable


@interpreted()
def build_model(
    function: ModelFunction,
    rows: Rows,
    latent_censored: bool = False,
    unlabelled: Observations | None = None,
) -> pm.Model:
    """The model with each row observed, to read and to run PyMC's own functions on.

    Its free variables are those of the fit's draws: NUTS has one for each censored value
    (`latent_censored`), and the exact engine integrates them out.
    """
    data = TrainingData.of(
        rows, condensed=False, latent_censored=latent_censored, unlabelled=unlabelled
    )
    with checked_model(function, data) as model:
        if data.levels:
            _observe_categories(data)
    # PyMC's `compute_log_likelihood` misreads a transform's name with an underscore, as LKJCorr's.
    for rv, transform in model.rvs_to_transforms.items():
        if transform is not None and "_" in transform.name:
            renamed = model.rvs_to_transforms[rv] = copy(transform)
            renamed.name = transform.name.replace("_", "-")
            model.rvs_to_values[rv].name = get_transformed_name(rv.name, renamed)
    return model


@interpreted()
def prior_draws(
    model: pm.Model, rows: Rows, also: Iterable[str], draws: int, rng: np.random.Generator
) -> Dataset:
    """One chain of the variables that describe the classes, and `also` of some others."""
    if not isinstance(draws, int | np.integer) or draws < 2:
        raise InputError(f"draws must be 2 or more; got {draws!r}.")
    require_room(draws * len(rows.labels) * len(rows.features) ** 2, "This", "Ask for fewer draws.")
    wanted = dict.fromkeys([*PREDICTED_FROM, *LEVEL_DIMS, *also])
    names = [name for name in wanted if name in model.named_vars]
    try:
        values = pm.draw([model[name] for name in names], draws, rng)
    except NotImplementedError as error:
        raise InputError(
            "An improper prior, such as 'reference', cannot be simulated. Use a proper one."
        ) from error
    return labelled({name: x[None] for name, x in zip(names, values, strict=True)}, model, rows)


@interpreted()
def log_prior(model: pm.Model, posterior: Dataset) -> Dataset:
    """(chain, draw) for each variable: `pm.stats.compute_log_prior`, summed, with no compiling."""
    values = {rv: rv.type(rv.name) for rv in model.free_RVs if rv.name != BEYOND_LIMIT}
    draws = [flattened(posterior[rv.name]) for rv in values]
    shapes = [one.shape[1:] for one in draws]
    point = pt.vector(shape=(sum(map(prod, shapes)),))
    terms = conditional_logp(values)
    totals = pt.stack([terms[value].sum() for value in values.values()])
    swaps = dict(zip(values.values(), pieces(point, shapes), strict=True))
    points = np.column_stack([one.reshape(len(one), -1) for one in draws])
    function = pytensor.function([point], [graph_replace(totals, swaps)])
    evaluate = fastest(function, points[0], points[-1])
    found = np.array([evaluate(one)[0] for one in points])
    found = found.T.reshape(len(values), -1, posterior.sizes["draw"])
    named = {rv.name: (("chain", "draw"), one) for rv, one in zip(values, found, strict=True)}
    return Dataset(named, {name: posterior[name] for name in ("chain", "draw")})


def _observe_categories(data: TrainingData) -> None:
    """Add `level_probability`, a Dirichlet for each class and category, and observe `levels`.

    Given the labels, the categories tell nothing about the measurements' parameters. So a fit
    leaves them out of what NUTS moves, and draws their Dirichlet posterior exactly.
    """
    rows = data.table.select(np.flatnonzero(data.table.level_counts))
    sizes = rows.level_counts
    seen = ~np.isnan(rows.X)
    model = pm.modelcontext(None)
    model.add_coords(
        {name: values for name, values in data.coords.items() if name not in model.coords}
    )
    counts = np.tile(prior_counts(level_frequencies(rows), sizes), (data.n_classes, 1))
    owners = np.repeat(np.arange(len(sizes)), sizes)
    starts = sizes.cumsum() - sizes
    belongs = np.eye(len(sizes))[owners]  # (level, category)

    def dirichlet_logp(shares: Tensor, counts: Tensor) -> Tensor:
        terms = (counts - 1) * pt.log(shares) - pt.gammaln(counts)
        return terms.sum() + pt.gammaln(counts @ belongs).sum()

    def dirichlet(counts: Tensor, *_: Tensor) -> Tensor:
        gammas = pm.Gamma.dist(counts, 1.0)
        return gammas / (gammas @ belongs)[:, owners]

    free = data.n_classes, int((sizes - 1).sum())
    distribution = Distribution(
        "Dirichlet", counts.shape, [counts], dirichlet_logp, dirichlet, _LogRatios(sizes), free
    )
    change = ChangeOfVariables(LEVEL_DIMS["level_probability"])
    shares = variable(data, "level_probability", distribution, change)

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


def member_model(density: Density, rows: Rows) -> pm.Model:
    """The model of a density with one member. Its attribute `member` and its display name it."""
    kind = density.describe()[0]["kind"]
    while isinstance(density, Wrapper) and not isinstance(
        density, Mixture | Marginal | SemiSupervised
    ):
        rows = _seen_by_inner(density, rows)
        density = density.inner
    posterior = posterior_of(density)
    if posterior is None or posterior.prior is None:
        raise InputError(
            f"The member {kind!r} is not a PyMC model: only the members with one Gaussian a class "
            "that learn from the labelled rows alone are. Take another, such as `member()`."
        )
    if rows.level_counts.all():
        model = build_model(categories_alone, rows)
    else:
        model = build_model(partial(conjugate, prior=posterior.prior), rows)
    _show_member(model, kind)
    return model


def _seen_by_inner(wrapper: Wrapper, rows: Rows) -> Rows:
    """The rows inside the wrapper, under names that say what became of each feature."""
    if isinstance(wrapper, Indicators):
        return indicator_rows(rows)
    if isinstance(wrapper, Warp):
        scales = zip(rows.features, wrapper.scales, strict=True)
        names = tuple(f"warped {name}" if scale else name for name, scale in scales)
        rows = replace(rows, features=names)
    inside = wrapper.inside(rows)
    assert isinstance(inside, Rows)
    return inside


def _show_member(model: pm.Model, kind: str) -> None:
    """PyMC displays a model through these two attributes of the instance."""
    heading = f"One member of the stack: {kind}"
    as_text = model.str_repr
    as_latex = model._repr_latex_
    model.member = kind
    model.str_repr = lambda *args, **options: f"{heading}\n{as_text(*args, **options)}"
    model._repr_latex_ = lambda: f"{heading}\n{as_latex()}"
