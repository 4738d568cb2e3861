"""Labels, weights and groups of the training rows."""

import warnings
from dataclasses import dataclass, replace
from itertools import compress, repeat
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils.validation import column_or_1d

from bayes_pp.classifier.features import (
    as_numbers,
    column_names,
    frame_cells,
    judge_frame,
    numbers_or_frame,
    observations,
    positional_names,
    read_rows,
    require_one_a_row,
    spelling_question,
    without_codes,
)
from bayes_pp.classifier.repeats import copies_beside, key_columns
from bayes_pp.core.blocks import column_extreme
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
from bayes_pp.core.observations import Observations, Rows, Schema
from bayes_pp.core.types import Floats, Integers

if TYPE_CHECKING:
    from bayes_pp.core.cells.cells import Cells
    from bayes_pp.core.cells.door import Roles

FEWEST_SUBJECTS = 3  # a level that fewer hold would name them in a saved model
_NO_LEVELS = ("(rare)",)  # keeps a category one, though none of its levels may be stored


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
    non_detect: Any = None,
    include: Any = None,
    schema: Schema | None = None,
    classes: np.ndarray | None = None,
) -> Training:
    """Rows of weight zero are left out. An earlier fit's `schema` and `classes` bind these rows."""
    if y is None:
        raise InputError("BayesianDiscriminant requires y to be passed, but the target y is None.")
    given = y
    if getattr(y, "shape", ())[1:] == (1,):
        y = column_or_1d(y, warn=True)
    if not len(y := as_column(y, "y")):
        as_numbers(X)  # scikit-learn expects its own message for an empty table
    found, codes = checked_labels(X, y)
    weights = checked_weights(sample_weight, len(y))
    names = column_names(X)
    table: Any
    if schema is None:
        table = numbers_or_frame(X, as_frame=names is not None)
    else:
        table = observations(X, schema, missing)
    require_one_a_row(len(y), table)
    if isinstance(groups, str) and names is None:
        raise InputError(f"`groups` is {groups!r}, but X has no column names. Give one a row.")
    if not isinstance(groups, str | bool | None):
        groups = factorise_complete(groups, "groups", len(y))[1]
    if weights is not None and not weights.all():
        kept = np.flatnonzero(weights)
        table = table.take(kept) if schema else table.take(kept, axis=0)
        weights = weights[kept]
        found, codes = factorise_complete(y[kept], "y", None)
        if isinstance(groups, np.ndarray):
            groups = np.unique(groups[kept], return_inverse=True)[1]
    if schema is not None:
        seen = table
    elif cells := frame_cells(table, missing, non_detect):
        if names is None:  # an array's numbers stay as they are, also beside text
            include = [name for name in cells.grid.names if name not in cells.texts]
        roles = judge_frame(cells, codes, found, groups, include)
        if names is not None and (question := spelling_question(cells, given, found)):
            roles.questions.append(f"{question} This fit keeps them apart.")
        schema = _learn_schema(cells, roles, weights, names is not None)
        label = str(getattr(given, "name", None) or "")
        declared = cells.grid.value_labels.get(label, {})
        class_codes = {code: text for code, text in declared.items() if text in found}
        schema = replace(schema, class_codes=class_codes, label=label)
        seen = read_rows(cells, schema.names, schema, warn=False)
        groups = roles.groups
    else:
        seen = Observations(without_codes(table.astype(float, copy=False), missing))
        size = table.shape[1]
        schema = Schema(
            positional_names(size), False, ((),) * size, column_extreme(np.fmin, seen.X)
        )
    if groups is None and (keys := key_columns([seen.X], codes)):
        groups = copies_beside(keys, [seen.X], codes)  # the stack finds only wholly equal rows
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
        weights,
        tuple(map(str, classes)),
        schema.names,
        bounds=seen.bounds,
        levels=schema.levels if any(schema.levels) else (),
    )
    return Training(schema, rows, classes, None if groups is False else groups)


def _learn_schema(cells: "Cells", roles: "Roles", weights: Floats | None, named: bool) -> Schema:
    """`fit` cannot stop to ask inside a pipeline, so it warns of the reading that it takes."""
    header = cells.grid
    if not roles.features:
        raise InputError(f"X has no feature. {roles.features_notice}")
    notices = [roles.groups_notice, roles.features_notice, roles.groups_question, *roles.questions]
    if roles.groups_question and roles.subject:
        notices.append(f"This fit takes {roles.subject!r} as the groups.")
    if roles.missing:
        notices.append(f"This fit takes {listing(set(roles.missing))} as missing.")
        header.notation = replace(header.notation, missing=header.notation.missing + roles.missing)
    if any(notices):
        warnings.warn(" ".join(filter(None, notices)), stacklevel=5)
    levels = {name: _common_levels(cells, name, roles, weights) for name in roles.categories}
    is_text = np.fromiter(map(cells.texts.__contains__, roles.features), bool)
    floors = np.full(len(is_text), np.nan)
    floors[~is_text] = np.fmin.reduce(cells.matrix(cells.numeric(roles.features)))
    for at in np.flatnonzero(is_text).tolist():
        if (name := roles.features[at]) not in levels:
            floors[at] = np.fmin.reduce(cells.measurements(name).values)
    columns = tuple(header.names[len(header.index) :])
    return Schema(
        tuple(roles.features),
        named,
        tuple(map(levels.get, roles.features, repeat(()))),
        floors,
        all_names=columns if len(roles.features) < len(columns) else (),
        missing=roles.missing,
        non_detect=header.notation.non_detect,
        value_labels={
            name: {code: level for code, level in codes.items() if level in levels[name]}
            for name, codes in header.value_labels.items()
            if name in levels
        },
    )


def _common_levels(
    cells: "Cells", name: str, roles: "Roles", weights: Floats | None
) -> tuple[str, ...]:
    """A category's levels that enough subjects hold, in order. The others count as missing."""
    levels = cells.category(name, roles.categories[name], {}, None)
    size = len(levels.values)
    held: np.ndarray
    if roles.groups is not None:
        held = np.bincount(np.unique(roles.groups * size + levels.codes) % size, minlength=size)
    else:
        counts = None if weights is None else weights / min(weights.mean(), 1)
        held = np.bincount(levels.codes, counts, size).round(6)
    common = set(compress(levels.values, held >= FEWEST_SUBJECTS))
    ordered = levels.in_order(cells.grid.orders.get(name, ()))
    return tuple(level for level in ordered if level in common) or _NO_LEVELS


def checked_labels(X: Any, y: Any, name: str = "y") -> tuple[list[Any], Integers]:
    """The sorted labels and each row's position among them. Every row of X needs one."""
    try:
        return factorise_complete(y, name, None)
    except InputError as error:
        labelled = factorise(y, name)[1] >= 0
        if (cells := frame_cells(X)) and len(cells) == len(labelled):
            from bayes_pp.core.cells.door import refuse_split_records

            refuse_split_records(cells, cells.grid.names, labelled)
        if name == "y" and not labelled.all():
            raise InputError(f"{error} A fit can learn from them, given as `unlabelled`.") from None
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
        raise InputError("`sample_weight` must be finite and not negative: it counts rows.")
    if np.broadcast_to(weights, rows).sum() > MAX_WEIGHT:
        raise InputError(
            f"`sample_weight` counts rows, and sums to over {MAX_WEIGHT:g}. Scale it down."
        )
    if not weights.any():
        raise InputError("Every `sample_weight` value is zero. Give some rows a positive weight.")
    return np.broadcast_to(weights, rows).copy()
