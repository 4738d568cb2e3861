"""Work on large arrays in cache-sized blocks, on as many threads as the user allows."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from bayes_pp.core.progress import track

# The package's one memory budget: how many floats a block holds at a time.
BLOCK_NUMBERS = 800_000


def row_blocks(rows: int, numbers_per_row: int, at_least: int = 1) -> list[slice]:
    """Slices of as many rows as fit the budget."""
    size = max(BLOCK_NUMBERS // max(numbers_per_row, 1), at_least)
    return [slice(start, min(start + size, rows)) for start in range(0, rows, size)]


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


def _threads() -> int:
    return min((library.num_threads for library in _blas().lib_controllers), default=1)


def map_blocks[Block, Result](
    function: Callable[[Block], Result], blocks: Sequence[Block], threaded: bool = True
) -> Iterator[Result]:
    """Yield `function` of each block, in order.

    The threads that BLAS may use go to whole blocks instead, so the element-wise steps run in
    parallel too. That lowers BLAS's process-wide limit for a while, which another thread could
    save and later restore. So unless the main thread works alone, the blocks run in turn.
    """
    threads = _threads() if threaded and len(blocks) > 1 and _is_alone() else 1
    if threads == 1:
        yield from track(map(function, blocks), len(blocks), "Computing")
        return
    with _blas().limit(limits=1), ThreadPoolExecutor(threads) as pool:
        yield from track(pool.map(function, blocks), len(blocks), "Computing")


def _is_alone() -> bool:
    """Daemon threads only serve, as a notebook's do. So does the manager of joblib's processes."""
    working = [
        thread
        for thread in threading.enumerate()
        if not (thread.daemon or type(thread).__module__.startswith(("joblib", "IPython")))
    ]
    return working == [threading.current_thread()]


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
