"""A progress bar on standard error."""

import sys
from collections.abc import Iterable, Iterator


def track[T](iterable: Iterable[T], total: int, description: str, enabled: bool) -> Iterator[T]:
    """Yield the items, with a bar that is drawn only on a terminal and erased at the end."""
    if not (enabled and sys.stderr.isatty()):
        yield from iterable
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import MofNCompleteColumn, Progress

    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        yield from bar.track(iterable, total=total, description=escape(description))
