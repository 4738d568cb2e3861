"""Replicated data and pointwise log-likelihoods from any model's labelled draws."""

import numpy as np
from pandas import DataFrame
from scipy.special import logsumexp
from xarray import DataArray, Dataset, DataTree

from bayes_pp.core.blocks import row_blocks
from bayes_pp.core.limits import require_room
from bayes_pp.core.observations import Rows
from bayes_pp.core.types import Floats, Integers
from bayes_pp.densities.draws import ClassDraws

FEWER = "Ask for fewer draws, or pass fewer rows."


def with_replicates(tree: DataTree, group: str, rows: Rows, rng: np.random.Generator) -> DataTree:
    """Add one replicate of the rows for each draw of the `prior` or `posterior` group."""
    tree[f"{group}_predictive"] = replicates(tree[group].to_dataset(), rows, rng)
    tree["observed_data"] = observed(rows)
    return tree


def with_log_likelihood(tree: DataTree, rows: Rows, score: str) -> DataTree:
    values = pointwise_log_likelihood(tree["posterior"].to_dataset(), rows, score == "joint")
    tree["log_likelihood"] = values.to_dataset(name="y").assign_attrs(score=score)
    tree["observed_data"] = observed(rows)
    return tree


def check_shapes(tree: DataTree, classes: np.ndarray) -> DataFrame:
    """Each class's observed shape beside that of its posterior predictive replicates."""
    real, simulated = tree["observed_data"], tree["posterior_predictive"]["x"].to_numpy()
    lines = []
    for k, label in enumerate(classes):
        own = real["y"].to_numpy() == k
        if own.sum() < 4:  # too few rows to have a shape
            continue
        replicated = shape_statistics(simulated[:, :, own])
        for name, value in shape_statistics(real["x"].to_numpy()[own]).items():
            lower, upper = np.quantile(replicated[name], [0.025, 0.975])
            lines.append((label, name, value, lower, upper, np.mean(replicated[name] >= value)))
    columns = ["label", "statistic", "observed", "lower", "upper", "p_value"]
    return DataFrame(lines, columns=columns).set_index(columns[:2])


def pointwise_log_likelihood(variables: Dataset, rows: Rows, joint: bool) -> DataArray:
    """(chain, draw, row) log p(label | features), or log p(label, features) if `joint`."""
    draws = ClassDraws.of(variables)
    require_room(len(draws) * len(rows.y), "These log-likelihoods", FEWER)
    result = np.empty((len(rows.y), len(draws)))
    with np.errstate(divide="ignore"):
        log_paths = np.log(_paths(variables, draws)).T  # (recorded label, class, draw)
        log_prior = np.log(draws.class_prior.T)
    for block in row_blocks(len(result), draws.class_prior.size // 8):
        densities = draws.log_densities(rows.X[block])
        result[block] = logsumexp(densities + log_paths[rows.y[block]], axis=1)
        if not joint:
            result[block] -= logsumexp(densities + log_prior, axis=1)
    # A certain label scores exactly 0 in every draw, and `az.loo` raises on ties. This is far
    # below any digit that is reported.
    result -= np.linspace(0, 1e-10, len(draws))[np.random.default_rng(0).permutation(len(draws))]
    return _by_draw(variables, result.T, "row").assign_coords(row=range(len(result)))


def replicates(variables: Dataset, rows: Rows, rng: np.random.Generator) -> Dataset:
    """For each draw, `x` given the rows' own labels and with their gaps, and new labels `y`."""
    draws = ClassDraws.of(variables)
    require_room(len(draws) * len(rows.y) * (rows.X.shape[1] + len(rows.labels)), "This", FEWER)
    paths = _paths(variables, draws)
    true_class = _categorical(paths.mT[:, rows.y], rng)
    x = draws.simulate(np.arange(len(draws))[:, None], true_class, rng)
    x[:, np.isnan(rows.X)] = np.nan
    y = _categorical(paths.sum(axis=1)[:, None].repeat(len(rows.y), axis=1), rng)
    simulated = {"x": _by_draw(variables, x, "row", "feature"), "y": _by_draw(variables, y, "row")}
    return Dataset(simulated, observed(rows).coords)


def observed(rows: Rows) -> Dataset:
    """`y` holds positions in the classes, as in the PyMC model."""
    coords = {"row": range(len(rows.y)), "feature": list(rows.features)}
    return Dataset({"x": (("row", "feature"), rows.X), "y": ("row", rows.y)}, coords)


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


def _paths(variables: Dataset, draws: ClassDraws) -> Floats:
    """(draw, class, recorded label) probability of being of a class and recorded as a label."""
    classes = draws.class_prior.shape[1]
    recorded_as = variables["recorded_as"] if "recorded_as" in variables else np.eye(classes)
    return draws.class_prior[:, :, None] * np.asarray(recorded_as).reshape(-1, classes, classes)


def _categorical(weights: Floats, rng: np.random.Generator) -> Integers:
    cumulative = weights.cumsum(axis=-1)
    return (cumulative > rng.random((*weights.shape[:-1], 1)) * cumulative[..., -1:]).argmax(-1)


def _by_draw(variables: Dataset, values: np.ndarray, *dims: str) -> DataArray:
    coords = {name: variables[name] for name in ("chain", "draw")}
    shape = (variables.sizes["chain"], variables.sizes["draw"], *values.shape[1:])
    return DataArray(values.reshape(shape), coords, ("chain", "draw", *dims))
