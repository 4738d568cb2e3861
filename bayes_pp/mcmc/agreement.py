"""A model must be trained on the density that it predicts with."""

from dataclasses import replace

import numpy as np
import pymc as pm
import pytensor
from scipy.special import logsumexp

from bayes_pp.core.errors import InputError
from bayes_pp.core.types import Floats
from bayes_pp.densities.draws import ClassDraws, label_paths
from bayes_pp.densities.own import own_draws
from bayes_pp.mcmc.backends.flat import FlatModel, pieces
from bayes_pp.mcmc.backends.interpreted import SPARINGLY, interpreted
from bayes_pp.mcmc.contract import PREDICTED_FROM, ModelFunction, checked_model
from bayes_pp.mcmc.data import Notes, TrainingData
from bayes_pp.mcmc.density import Tensor


def require_declared_likelihood(
    flat: FlatModel, model: pm.Model, data: TrainingData, function: ModelFunction
) -> None:
    """Refuse a likelihood of the model's own that is not that of its `mu` and `cov`.

    The two may differ by a constant, or by a prior written as a potential. Neither changes when
    some rows take the values of others, so the model is built again on such rows.
    """
    rng = np.random.default_rng(0)
    shown = np.where(data.rows.censored.any(axis=1), 0, (~np.isnan(data.X)).sum(axis=1))
    alike = np.flatnonzero(
        (np.isnan(data.X) == np.isnan(data.X[shown.argmax()])).all(axis=1) & (shown > 0)
    )
    X, measured = data.table.X.copy(), data.layout.measured
    X[np.ix_(alike, measured)] = X[np.ix_(rng.choice(alike, len(alike)), measured)]
    other = replace(data, table=replace(data.table, X=X), notes=Notes())
    points = flat.start + rng.uniform(-0.5, 0.5, (3, len(flat.start)))
    trained, predicted = _likelihoods(flat, model, data, points)
    trained_again, predicted_again = _likelihoods(
        flat, checked_model(function, other), other, points
    )
    differences = abs((trained - predicted) - (trained_again - predicted_again))
    if (differences > 1e-7 * (1 + abs(trained))).any():
        raise InputError(
            "The model's likelihood is not that of the Gaussian or Student-t classes that its 'mu' "
            "and 'cov' describe, so it would be trained as one thing and predict as another. For "
            "other classes, give their log density to `data.observe_density`. If they are meant to "
            "be these, check that 'mu' and 'cov' are not left in standard units: `data.declare` "
            "converts them."
        )


def require_same_in_prediction(flat: FlatModel, model: pm.Model, data: TrainingData) -> None:
    """Refuse a `log_density` that scores some of the rows otherwise than among all of them."""
    code, arguments, rng = data.notes.code, data.notes.arguments, np.random.default_rng(0)
    assert code is not None
    points = flat.start + rng.uniform(-0.5, 0.5, (2, len(flat.start)))
    outputs = {name: model[name] for name in ("class_prior", *arguments.values())}
    drawn = _evaluated(flat, model, outputs | {"": data.notes.row_densities}, points)
    trained = drawn[""][0].T
    if len(trained) != len(data.table):
        raise InputError(f"log_density gave {len(trained)} numbers for {len(data.table)} rows.")
    plain = np.flatnonzero(~data.rows.censored.any(axis=1))
    rows = data.table.take(some := rng.permutation(plain)[: min(len(plain) // 2 + 1, 200)])
    if not len(rows):
        return
    predicted = own_draws(drawn, arguments, data.layout, code).of_classes(rows, rows.y)
    if not np.allclose(predicted, trained[some], rtol=1e-6, atol=1e-6, equal_nan=True):
        raise InputError(
            "The model's log_density gives a row another value among other rows, so it would be "
            "trained as one thing and predict as another. It must score each row on its own, from "
            "`rows` and its arguments alone."
        )


@np.errstate(all="ignore")
def _likelihoods(
    flat: FlatModel, model: pm.Model, data: TrainingData, points: Floats
) -> tuple[Floats, Floats]:
    """At each point, the model's own log-likelihood and the one that its predictions imply."""
    outputs = {name: model[name] for name in PREDICTED_FROM if name in model.named_vars}
    with interpreted():
        drawn = _evaluated(flat, model, outputs | {"": model.datalogp}, points)
    paths = np.log(label_paths(drawn)).T[data.y]
    implied = logsumexp(ClassDraws.of(drawn).log_densities(data.rows) + paths, axis=1)
    return drawn[""][0], data.rows.frequencies @ implied


@interpreted()
@np.errstate(all="ignore")
def _evaluated(
    flat: FlatModel, model: pm.Model, outputs: dict[str, Tensor], points: Floats
) -> dict[str, Floats]:
    """(1, point, ...), as one chain of draws."""
    graphs = model.replace_rvs_by_values(list(outputs.values()))
    function = pytensor.function(model.value_vars, graphs, SPARINGLY, on_unused_input="ignore")
    values = zip(*(function(*pieces(point, flat.shapes)) for point in points), strict=True)
    return {name: np.array([one]) for name, one in zip(outputs, values, strict=True)}
