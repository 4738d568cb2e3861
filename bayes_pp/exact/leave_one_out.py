"""Leave-one-out class probabilities, equal to refitting, under a prior that is fixed."""

import numpy as np

from bayes_pp.core.blocks import map_blocks, row_blocks
from bayes_pp.core.posterior import normalise
from bayes_pp.core.rows import Rows
from bayes_pp.core.types import Floats
from bayes_pp.exact.held_out import held_out_log_density
from bayes_pp.exact.posterior import ExactPosterior

_NEARLY_SINGULAR = 1e-6


def leave_one_out_probabilities(
    posterior: ExactPosterior, rows: Rows, class_prior: Floats | None, plug_in: bool
) -> Floats | None:
    """(row, class), or None if some refit would lose a class or become singular."""
    (family,) = posterior.families
    if np.isnan(rows.X).any() or posterior.label_counts.min() < 2 or family.certainty.df.min() <= 1:
        return None

    def held_out(block: slice) -> tuple[Floats, float]:
        y = rows.y[block]
        ones = np.ones(len(y))
        log_density, left = held_out_log_density(
            family, rows.X[block], y, ones, np.zeros((1, 1)), plug_in
        )
        counts = (
            posterior.class_counts_without(y, ones) if class_prior is None else class_prior[:, None]
        )
        return normalise(log_density, counts)[0].T, left

    parts, left = zip(
        *map_blocks(held_out, row_blocks(len(rows.y), posterior.numbers_per_row)), strict=True
    )
    return np.concatenate(parts) if min(left) > _NEARLY_SINGULAR else None
