"""A bar with the time left, for any loop that proves slow, in a terminal or a notebook."""

import math
import multiprocessing
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

PATIENCE = 2.0  # seconds before the bar appears
_REFRESH = 0.25  # seconds
_WIDTH = 30
_outermost = threading.Lock()

type Show = Callable[[str], object]


def track[T](
    iterable: Iterable[T], total: int, description: str, enabled: bool = True
) -> Iterator[T]:
    """Yield the items. The bar is erased at the end.

    The outermost loop of several items speaks for those within it: if it is not `enabled`, they
    are silent too. A thread draws the bar, so that it does not wait for a slow item.
    """
    screen = _screen() if total > 1 else None
    if screen is None or not _outermost.acquire(blocking=False):
        yield from iterable
        return
    start = time.monotonic()
    reached = 0, start  # how many items were done, and when
    ended = threading.Event()

    def draw() -> None:
        if enabled and not ended.wait(PATIENCE):
            with screen() as show:
                while not ended.is_set():
                    show(f"{description} {_bar(total, start, *reached)}")
                    ended.wait(_REFRESH)

    painter = threading.Thread(target=draw, daemon=True)
    try:
        painter.start()
        for done, item in enumerate(iterable, 1):
            yield item
            reached = done, time.monotonic()
    finally:
        ended.set()
        _outermost.release()
        painter.join()


def _bar(total: int, start: float, done: int, when: float) -> str:
    bar = ("#" * (_WIDTH * done // total)).ljust(_WIDTH, ".")
    if not done:
        return f"[{bar}] 0%"
    end = start + (when - start) * total / done
    minutes, seconds = divmod(max(math.ceil(end - time.monotonic()), 1), 60)
    return f"[{bar}] {100 * done // total}%, {minutes}:{seconds:02} left"


def _screen() -> Callable | None:
    """Where someone is watching, if anywhere. Workers leave that to the main thread."""
    if threading.current_thread() is not threading.main_thread():
        return None
    if multiprocessing.parent_process() is not None:
        return None
    ipython = sys.modules.get("IPython")
    if ipython and hasattr(ipython.get_ipython(), "kernel"):
        return _notebook
    return _terminal if sys.stderr and sys.stderr.isatty() else None


@contextmanager
def _terminal() -> Iterator[Show]:
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    console = Console(stderr=True)
    with Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False) as live:
        yield lambda line: live.update(Text(line), refresh=True)


@contextmanager
def _notebook() -> Iterator[Show]:
    """One output that is rewritten in place, which needs no widgets."""
    from IPython.display import display

    output = display({"text/plain": ""}, raw=True, display_id=True)
    yield lambda line: output.update({"text/plain": line}, raw=True)
    output.update({"text/plain": ""}, raw=True)
