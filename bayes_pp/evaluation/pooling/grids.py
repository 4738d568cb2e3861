"""One-dimensional posteriors on even grids, many at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import special

from bayes_pp.core.types import Floats

NEGLIGIBLE = 10  # in log density, below the peak
MOST_ZOOMS = 12


def zoom(
    log_density: Callable[[Floats], Floats], low: Any, high: Any, size: int
) -> tuple[Floats, Floats]:
    """(..., size) centres of the cells that hold the mass between the bounds, and log densities."""
    for _ in range(MOST_ZOOMS):
        step = (high - low) / size
        grid = low[..., None] + step[..., None] * (np.arange(size) + 0.5)
        heights = log_density(grid)
        matters = heights > heights.max(axis=-1, keepdims=True) - NEGLIGIBLE
        if matters.mean(axis=-1).min() > 0.4:
            break
        # The peak may lie anywhere short of the next centre.
        low = low + step * np.maximum(matters.argmax(axis=-1) - 0.5, 0)
        high = high - step * np.maximum(matters[..., ::-1].argmax(axis=-1) - 0.5, 0)
    return grid, heights


def invert(grid: Floats, heights: Floats, scores: Floats) -> Floats:
    """(draw,) quantiles at normal `scores`, each of its own row of (draw, cell) log densities."""
    masses = np.exp(heights - heights.max(axis=1, keepdims=True))
    below = masses.cumsum(axis=1)
    wanted = special.ndtr(scores) * below[:, -1]
    at = np.arange(len(scores)), np.count_nonzero(below < wanted[:, None], axis=1)
    step = grid[:, 1] - grid[:, 0]
    return grid[at] + step * (0.5 - (below[at] - wanted) / masses[at])
