"""A Gaussian member of the stack as a conjugate PyMC model, of the rows as it sees them."""

from dataclasses import replace
from functools import partial

import numpy as np
import pymc as pm

from bayes_pp.core.density import Density, Wrapper
from bayes_pp.core.errors import InputError
from bayes_pp.core.observations import Rows
from bayes_pp.densities.indicators import Indicators, indicator_rows
from bayes_pp.densities.mixture import Mixture
from bayes_pp.densities.warp import Warp
from bayes_pp.mcmc import builtin
from bayes_pp.mcmc.readable import build_model


def member_model(density: Density, rows: Rows) -> pm.Model:
    """The model of a density with one member. Its attribute `member` and its display name it."""
    kind = density.describe()[0]["kind"]
    while isinstance(density, Wrapper) and not isinstance(density, Mixture):
        rows = _seen_by_inner(density, rows)
        density = density.inner
    if density.parameters(0, np.random.default_rng(0)) is None:
        raise InputError(
            f"The member {kind!r} is not a PyMC model: only the members with one Gaussian a class "
            "are. Take another, such as `member()`."
        )
    if rows.level_counts.all():
        model = build_model(builtin.categories_alone, rows)
    else:
        conjugate = partial(builtin.conjugate, prior=density.source.conjugate_prior())
        model = build_model(conjugate, rows)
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
