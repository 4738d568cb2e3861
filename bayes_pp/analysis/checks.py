"""Replicated data and pointwise log-likelihoods from any model's labelled draws."""

from html import escape

import numpy as np
from pandas import DataFrame
from scipy.special import logsumexp
from xarray import DataArray, Dataset, DataTree

from bayes_pp.core.blocks import row_blocks
from bayes_pp.core.errors import InputError
from bayes_pp.core.limits import require_room
from bayes_pp.core.observations import Rows
from bayes_pp.core.types import Floats, Integers
from bayes_pp.densities.categorical import drawn_levels, level_positions
from bayes_pp.densities.draws import coordinates, flattened, label_paths
from bayes_pp.densities.posterior import Posterior

FEWER = "Ask for fewer draws, or pass fewer rows."


class MemberTable(DataFrame):
    """A table about one member of a stack, which its display names."""

    def __repr__(self) -> str:
        return f"{self._heading}\n{super().__repr__()}"

    def _repr_html_(self) -> str:
        return f"<p>{escape(self._heading)}</p>{super()._repr_html_() or ''}"

    @property
    def _heading(self) -> str:
        return f"One member of the stack: {self.attrs['member']}"


def with_member_shown(table: DataFrame, tree: DataTree) -> DataFrame:
    """A table that was computed from `tree`, under the name of the member that `tree` names."""
    if "member" in tree.attrs:
        if isinstance(table, DataFrame):  # ArviZ can also give a Dataset
            table = MemberTable(table)
        table.attrs["member"] = tree.attrs["member"]
    return table


def with_replicates(
    tree: DataTree,
    group: str,
    rows: Rows,
    posterior: Posterior,
    rng: np.random.Generator,
    predicted: Floats | None = None,
) -> DataTree:
    """Add one replicate of the rows for each draw of the `prior` or `posterior` group."""
    tree[f"{group}_predictive"] = replicates(
        tree[group].to_dataset(), rows, posterior, rng, predicted
    )
    tree["observed_data"] = observed(rows)
    return tree


def with_log_likelihood(tree: DataTree, rows: Rows, values: Floats, score: str) -> DataTree:
    """Add the rows' (draw, row) log-likelihoods to a posterior."""
    # A row may score the same in every draw, and `az.loo` raises on ties. This is far below any
    # digit that is reported.
    jitter = np.random.default_rng(0).permutation(np.linspace(0, 1e-10, len(values)))
    scores = _by_draw(tree["posterior"].to_dataset(), values - jitter[:, None], "row")
    tree["log_likelihood"] = Dataset({"y": scores}, {"row": range(len(rows))}, {"score": score})
    tree["observed_data"] = observed(rows)
    return tree


def check_shapes(tree: DataTree, classes: np.ndarray) -> DataFrame:
    """Each class's observed shape beside that of its posterior predictive replicates."""
    if "x" not in tree["observed_data"]:
        raise InputError("This check is of measurements, and every feature is a category.")
    real = tree["observed_data"]
    simulated = tree["posterior_predictive"]["x"].to_numpy()
    lines = []
    for k, label in enumerate(classes):
        own = real["y"].to_numpy() == k
        values = real["x"].to_numpy()[own]
        shown = (~np.isnan(values)).sum(axis=0) > 1
        if own.sum() < 4 or not shown.any():  # too few values to have a shape
            continue
        replicated = shape_statistics(simulated[:, :, own][..., shown])
        for name, value in shape_statistics(values[:, shown]).items():
            lower, upper = np.quantile(replicated[name], [0.025, 0.975])
            lines.append((label, name, value, lower, upper, np.mean(replicated[name] >= value)))
    columns = ["label", "statistic", "observed", "lower", "upper", "p_value"]
    return with_member_shown(DataFrame(lines, columns=columns).set_index(columns[:2]), tree)


def pointwise_log_likelihood(
    variables: Dataset, rows: Rows, posterior: Posterior, joint: bool
) -> Floats:
    """(draw, row) log p(label | features), or log p(label, features) if `joint`."""
    with np.errstate(divide="ignore"):
        log_paths = np.log(label_paths(variables)).T  # (recorded label, class, draw)
    log_prior = logsumexp(log_paths, axis=0)
    draws = log_paths.shape[2]
    require_room(draws * len(rows), "These log-likelihoods", FEWER)
    result = np.empty((len(rows), draws))
    for block in row_blocks(len(rows), log_prior.size // 4):
        densities = _log_densities(variables, rows.take(block), posterior)
        result[block] = logsumexp(densities + log_paths[rows.y[block]], axis=1)
        if not joint:
            result[block] -= logsumexp(densities + log_prior, axis=1)
    return result.T


def replicates(
    variables: Dataset,
    rows: Rows,
    posterior: Posterior,
    rng: np.random.Generator,
    predicted: Floats | None,
) -> Dataset:
    """For each draw, the features given the rows' own labels, and new labels `y`.

    The labels follow the (row, class) probabilities `predicted`, or else the draw's class prior.
    """
    paths = label_paths(variables)
    is_category = rows.level_counts > 0
    require_room(len(paths) * len(rows) * (rows.X.shape[1] + len(rows.labels)), "This", FEWER)
    true_class = _categorical(paths.mT[:, rows.y], rng)
    X = np.full((len(paths), *rows.X.shape), np.nan)
    if is_category.any():
        shares = flattened(variables["level_probability"])
        sizes = rows.level_counts[is_category]
        X[..., is_category] = drawn_levels(shares, sizes, true_class, rng)
    if not is_category.all():
        X[..., ~is_category] = posterior.simulate(variables, X, true_class, rng)
    class_prior = paths.sum(axis=2, keepdims=True)
    shares = class_prior.mT.repeat(len(rows), axis=1) if predicted is None else predicted
    y = _categorical(shares @ (paths / (class_prior + 1e-300)), rng)  # as they would be recorded
    parts = _as_recorded(X, rows) | {"y": (("row",), y)}
    simulated = {name: _by_draw(variables, one, *dims) for name, (dims, one) in parts.items()}
    return Dataset(simulated, observed(rows).coords)


def observed(rows: Rows) -> Dataset:
    """`y` and `levels` hold positions among the classes and levels, as in the PyMC model."""
    parts = _as_recorded(rows.at_limits, rows) | {"y": (("row",), rows.y)}
    used = {axis for dims, _ in parts.values() for axis in dims}
    return Dataset(parts, {name: one for name, one in coordinates(rows).items() if name in used})


def _as_recorded(X: Floats, rows: Rows) -> dict[str, tuple[tuple[str, ...], np.ndarray]]:
    """(..., row, feature) values, missing and censored as the rows' own are."""
    X = np.where(np.isnan(rows.at_limits), np.nan, X)
    is_category = rows.level_counts > 0
    if rows.bounds is not None:
        above, below = rows.bounds
        lowest = below.max(axis=0, where=below < np.inf, initial=-np.inf)
        X = X.clip(lowest, above.min(axis=0, where=above > -np.inf, initial=np.inf))
    parts = {"x": ("feature", X[..., ~is_category]), "levels": ("category", X[..., is_category])}
    return {name: (("row", axis), one) for name, (axis, one) in parts.items() if one.shape[-1]}


def _log_densities(variables: Dataset, rows: Rows, posterior: Posterior) -> Floats:
    """(row, class, draw)."""
    is_category = rows.level_counts > 0
    total = np.zeros(1)
    if not is_category.all():
        total = posterior.log_densities(variables, rows)
    if is_category.any():
        logs = np.log(flattened(variables["level_probability"])).T
        logs = np.concatenate([logs, np.zeros_like(logs[:1])])  # for a missing value
        for positions in level_positions(rows.X[:, is_category], rows.level_counts[is_category]).T:
            total = total + logs[positions]
    return total


@np.errstate(invalid="ignore", divide="ignore")
def shape_statistics(x: Floats) -> dict[str, Floats]:
    """Of one class's (..., row, feature) values, each averaged over the features."""
    seen = ~np.isnan(x)
    counts = seen.sum(axis=-2, keepdims=True)
    centred = np.nan_to_num(x - np.nansum(x, axis=-2, keepdims=True) / counts)
    spread = np.sqrt((centred**2).sum(axis=-2, keepdims=True) / counts)
    z = np.nan_to_num(centred / spread / np.sqrt(counts), posinf=0, neginf=0)
    statistics = {
        "spread": np.exp(np.log(spread).mean(axis=(-2, -1))),
        "kurtosis": (counts * z**4).sum(axis=-2).mean(axis=-1),
    }
    if x.shape[-1] > 1:
        first, second = np.triu_indices(x.shape[-1], k=1)
        statistics["correlation"] = np.abs((z.mT @ z)[..., first, second]).mean(axis=-1)
    return statistics


def _categorical(weights: Floats, rng: np.random.Generator) -> Integers:
    cumulative = weights.cumsum(axis=-1)
    return (cumulative > rng.random((*weights.shape[:-1], 1)) * cumulative[..., -1:]).argmax(-1)


def _by_draw(variables: Dataset, values: np.ndarray, *dims: str) -> DataArray:
    coords = {name: variables[name] for name in ("chain", "draw")}
    shape = (variables.sizes["chain"], variables.sizes["draw"], *values.shape[1:])
    return DataArray(values.reshape(shape), coords, ("chain", "draw", *dims))
