"""Work on large arrays in cache-sized blocks, on as many threads as the user allows."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from functools import cache
from threading import Lock, active_count

import numpy as np
from threadpoolctl import ThreadpoolController

BLOCK_NUMBERS = 800_000

_threads_in_use = Lock()


def row_blocks(rows: int, numbers_per_row: int, at_least: int = 1) -> list[slice]:
    size = max(BLOCK_NUMBERS // max(numbers_per_row, 1), at_least)
    return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def map_blocks[Block, Result](
    function: Callable[[Block], Result], blocks: Sequence[Block], threaded: bool = True
) -> Iterator[Result]:
    """Yield `function` of each block, in order.

    The threads that BLAS may use go to whole blocks instead, so the element-wise steps run in
    parallel too. A nested or concurrent call runs serially. BLAS's own limit is process-wide, and
    another thread could save and later restore a lowered one, so it is lowered only when alone.
    """
    if not (threaded and len(blocks) > 1 and _threads_in_use.acquire(blocking=False)):
        yield from map(function, blocks)
        return
    try:
        threads = min((library["num_threads"] for library in _blas().info()), default=1)
        with (
            _blas().limit(limits=1) if active_count() == 1 else nullcontext(),
            ThreadPoolExecutor(threads) as pool,
        ):
            yield from pool.map(function, blocks)
    finally:
        _threads_in_use.release()


def fill_blocks(
    out: np.ndarray,
    function: Callable[[slice], np.ndarray],
    blocks: Sequence[slice],
    threaded: bool = True,
) -> None:
    """Write `function(block)` into `out[block]`, so that no result waits in memory."""

    def fill(block: slice) -> None:
        out[block] = function(block)

    list(map_blocks(fill, blocks, threaded))


def column_extreme(extreme: np.ufunc, X: np.ndarray) -> np.ndarray:
    """`np.fmin` or `np.fmax` of each column. Long rows make NumPy's inner loop far faster."""
    folded = len(X) // 256 * 256
    if X.size > BLOCK_NUMBERS and X.flags.c_contiguous and folded:
        head = extreme.reduce(X[:folded].reshape(-1, 256 * X.shape[1]))
        X = np.vstack([head.reshape(256, -1), X[folded:]])
    return extreme.reduce(X, initial=np.nan)
