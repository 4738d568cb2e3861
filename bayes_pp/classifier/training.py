"""Labels, weights and groups of the training rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.utils.validation import column_or_1d

from bayes_pp.classifier.features import (
    as_numbers,
    frame_cells,
    group_codes,
    observations,
    require_one_a_row,
    rows_with_weight,
    training_observations,
)
from bayes_pp.core.codes import (
    as_column,
    factorise,
    factorise_complete,
    label_array,
    merge_labels,
    recode,
)
from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.limits import MAX_WEIGHT
from bayes_pp.core.observations import Rows, Schema
from bayes_pp.core.types import Floats, Integers
from bayes_pp.core.wording import argument


@dataclass(frozen=True)
class Training:
    schema: Schema
    rows: Rows
    classes: np.ndarray
    groups: Integers | None


def checked_training(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    groups: Any = None,
    *,
    missing: Any = None,
    include: Any = None,
    schema: Schema | None = None,
    classes: np.ndarray | None = None,
) -> Training:
    """Rows of weight zero are left out. An earlier fit's `schema` and `classes` bind these rows."""
    if y is None:
        raise InputError("BayesianDiscriminant requires y to be passed, but the target y is None.")
    if getattr(y, "shape", ())[1:] == (1,):
        y = column_or_1d(y, warn=True)
    if not len(y := as_column(y, "y")):
        as_numbers(X)  # scikit-learn expects its own message for an empty table
    found, codes = checked_labels(X, y)
    weights = checked_weights(sample_weight, len(y))
    kept = rows_with_weight(weights)
    if schema is None:
        schema, seen, groups = training_observations(
            X, codes, found, weights, groups, missing, include
        )
    else:
        seen = observations(X, schema, missing)
        require_one_a_row(len(y), len(seen))
        seen = seen.take(kept)
        groups = group_codes(groups, len(y), kept)
    if len(seen) < len(y):
        found, codes = factorise_complete(y[kept], "y", None)
    if classes is None:
        classes = _classes(found, y)
    else:
        known = factorise(classes, "classes")[0]
        if unknown := [label for label in found if label not in known]:
            raise InputError(f"y holds {listing(unknown)}, but the classes are {listing(classes)}.")
        codes = recode(codes, found, known)
    rows = Rows(
        seen.X.astype(float, copy=False),
        codes,
        None if weights is None else weights[kept],
        tuple(map(str, classes)),
        schema.names,
        bounds=seen.bounds,
        levels=schema.levels if any(schema.levels) else (),
    )
    return Training(schema, rows, classes, groups)


def checked_labels(
    X: Any, y: Any, name: str = "y", rows: int | None = None
) -> tuple[list[Any], Integers]:
    """The sorted labels and each row's position among them. Every row of X needs one."""
    try:
        return factorise_complete(y, name, rows)
    except InputError:
        labelled = factorise(y, name)[1] >= 0
        if (cells := frame_cells(X)) and len(cells) == len(labelled):
            from bayes_pp.core.cells.door import refuse_split_records

            refuse_split_records(cells, list(cells.positions), labelled, "X")
        raise


def as_frequencies(training: Training) -> Training:
    """Weights that average under 1 are shares, not counts, so they are scaled to average 1."""
    weights = training.rows.weights
    if weights is None or weights.mean() >= 1:
        return training
    return replace(training, rows=replace(training.rows, weights=weights / weights.mean()))


def checked_classes(labels: Any) -> np.ndarray:
    """The sorted distinct `labels`, in their own dtype if they have one."""
    return _classes(factorise_complete(labels, "classes", None)[0], labels)


def _classes(found: list[Any], given: Any) -> np.ndarray:
    dtype = np.dtype(given.dtype if isinstance(given, np.ndarray) else object)
    classes = label_array(found)
    if classes.dtype.kind == "f" and not all(label.is_integer() for label in found):
        raise InputError(
            "Unknown label type: y is continuous, like a measurement. Give class labels; "
            "if these numbers are labels, pass them as text."
        )
    if len(merge_labels(found)) < 2:
        raise InputError(f"There is one class only, {listing(found)}. Give at least two.")
    # scikit-learn's metrics refuse numbers that are held as objects.
    return classes if dtype.kind == "O" and classes.dtype.kind != "U" else classes.astype(dtype)


def checked_weights(sample_weight: Any, rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    try:
        weights = np.asarray(sample_weight, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"sample_weight must hold numbers: {error}") from error
    if weights.shape not in ((), (rows,)):
        raise InputError(f"sample_weight has shape {weights.shape}, but X has {rows:,} rows.")
    if not (np.isfinite(weights).all() and (weights >= 0).all()):
        raise InputError(
            f"{argument('sample_weight')} must be finite and not negative: it counts rows."
        )
    if np.broadcast_to(weights, rows).sum() > MAX_WEIGHT:
        raise InputError(
            f"{argument('sample_weight')} counts rows, and sums to over {MAX_WEIGHT:g}. "
            "Scale it down."
        )
    if not weights.any():
        raise InputError(
            f"Every {argument('sample_weight')} value is zero. Give some rows a positive weight."
        )
    return np.broadcast_to(weights, rows).copy()
