"""Explanations of a table's rows, labelled with its names."""

from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import log_softmax

from bayes_pp.analysis.evidence import in_blocks, weights_of_evidence
from bayes_pp.analysis.information import expected_information
from bayes_pp.classifier.fitted import Fitted, finite
from bayes_pp.core.errors import InputError
from bayes_pp.core.limits import require_few_features, require_room
from bayes_pp.core.observations import Observations
from bayes_pp.core.types import Floats

if TYPE_CHECKING:
    from xarray import DataArray, Dataset

CELLS = ("row", "feature")


def explain(
    fitted: Fitted, X: Any, missing: Any, class_prior: Floats | None, plug_in: bool, pairs: Any
) -> "Dataset":
    from xarray import Dataset

    stack, size = fitted.stack, len(fitted.used)
    require_few_features(size, "An explanation")
    if len(fitted.classes) < 2:
        raise InputError("There is one class only, so there is nothing to explain.")
    if pairs is not None:
        if not (isinstance(pairs, Integral) and int(pairs) >= 3 * size):
            raise InputError(f"pairs is {pairs!r}. Give a whole number, {3 * size} or more.")
        require_room(10 * int(pairs) * size, f"{pairs:,} pairs of sets", "Ask for fewer pairs.")
    rows = fitted.observations(X, missing)
    with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
        log_prior = np.log(stack.prior(class_prior)[:, 0])
        joint = finite(log_softmax(in_blocks(stack, rows, plug_in) + log_prior[:, None], axis=0))
    rivals = np.argsort(-joint, axis=0, kind="stable")[:2]
    evidence, error = weights_of_evidence(stack, rows, rivals, plug_in, pairs)
    variables = {
        "evidence": (CELLS, among_all(fitted, evidence)),
        "prior": ("row", np.subtract(*log_prior[rivals])),
        "log_odds": ("row", np.subtract(*np.take_along_axis(joint, rivals, axis=0))),
        "likeliest": ("row", fitted.classes[rivals[0]]),
        "against": ("row", fitted.classes[rivals[1]]),
        "error": (CELLS, among_all(fitted, error)),
        "value": (CELLS, _as_text(fitted, rows.placed(fitted.used, len(fitted.columns)))),
    }
    diagnostics = stack.posterior.diagnostics
    converged = diagnostics is None or diagnostics.converged
    return Dataset(variables, _coords(fitted, X, rows), {"converged": int(converged)})


def next_measurement(
    fitted: Fitted, X: Any, missing: Any, class_prior: Floats | None, plug_in: bool
) -> "DataArray":
    from xarray import DataArray

    require_few_features(len(fitted.used), "The choice of a measurement")
    rows = fitted.observations(X, missing)
    with np.errstate(over="ignore", invalid="ignore"):
        bits = finite(expected_information(fitted.stack, rows, fitted.levels, class_prior, plug_in))
    return DataArray(among_all(fitted, bits), _coords(fitted, X, rows), CELLS, name="bits")


def among_all(fitted: Fitted, values: Floats) -> Floats:
    """(..., feature) values, with 0 for the features that take no part."""
    whole = np.zeros((*values.shape[:-1], len(fitted.columns)))
    whole[..., fitted.used] = values
    return whole


def _coords(fitted: Fitted, X: Any, rows: Observations) -> dict[str, Any]:
    index = X.index.to_flat_index().to_numpy() if hasattr(X, "iloc") else np.arange(len(rows))
    return {"row": index, "feature": list(fitted.columns)}


def _as_text(fitted: Fitted, rows: Observations) -> np.ndarray:
    """The cells as a person would write them; empty for a gap."""
    values, text = rows.at_limits, np.full(rows.X.shape, "", dtype=object)
    for feature, levels in enumerate(fitted.columns.values()):
        known = ~np.isnan(values[:, feature])
        own = values[known, feature].tolist()
        text[known, feature] = [levels[int(one)] if levels else f"{one:.6g}" for one in own]
    for sign, limits in zip("><", () if rows.bounds is None else rows.bounds, strict=False):
        text[np.isfinite(limits)] = sign + text[np.isfinite(limits)]
    return text
