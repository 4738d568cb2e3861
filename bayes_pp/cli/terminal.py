"""Results go to standard output and everything else to standard error, always as plain text."""

import io
import json
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, redirect_stdout
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn

from rich.console import Console
from rich.text import Text

from bayes_pp.cli.flags import as_flags
from bayes_pp.core.signals import ending_cleanly
from bayes_pp.core.wording import printable

if TYPE_CHECKING:
    from bayes_pp.evaluation import Section

UNCONVERGED = 3
_MESSAGES = ("notes", "notices", "warnings", "failures", "withheld")  # keys in JSON


@contextmanager
def session() -> Iterator[None]:
    """For one run: any label can be printed, warnings are one line, and a kill cleans up."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    try:
        with ending_cleanly(), warnings.catch_warnings():
            warnings.showwarning = partial(_show_warning, set())
            yield
    except SystemExit as ending:
        if isinstance(ending.code, int) and ending.code > 128:
            warnings.simplefilter("ignore")  # abandoned workers complain as they are cleared away
        raise


def results_only() -> AbstractContextManager[Any]:
    """Within this, what a user's model prints stays out of standard output."""
    return redirect_stdout(sys.stderr)


def _show_warning(
    shown: set[str], message: Warning | str, category: type[Warning], *_: Any, **__: Any
) -> None:
    """Once each, however many fits give it. That of convergence is part of the result."""
    if "Convergence" not in category.__name__ and str(message) not in shown:
        shown.add(str(message))
        note(f"Warning: {message}", "yellow")


def _print(text: str, style: str = "", stderr: bool = False, wrap: bool = True) -> None:
    console = Console(stderr=stderr, highlight=False)
    spelt_out = "\n".join(map(printable, text.split("\n")))
    width = min(console.width, 100)
    # Only a terminal's lines are wrapped, so that a log can be searched.
    console.print(Text(spelt_out, style), soft_wrap=not (wrap and console.is_terminal), width=width)


def note(text: str, style: str = "dim") -> None:
    _print(as_flags(text), style, stderr=True)


def fail(message: str, status: int) -> NoReturn:
    note(f"Error: {message}", "red")
    sys.exit(status)


def show(sections: Iterable["Section"]) -> None:
    for position, section in enumerate(sections):
        loud = "bold red" if section.kind == "warning" else ""
        if position:
            _print("")
        if section.title:
            _print(section.title, loud or "bold")
        if section.table:
            _print(section.table.text(), wrap=False)
        for at, line in enumerate(section.lines):
            headline = section.kind == "headline" and at == 0
            _print(as_flags(line), "bold" if headline else loud)


def show_json(fields: dict[str, Any]) -> None:
    print(json.dumps(_reworded(fields), indent=2, allow_nan=False), flush=True)


def _reworded(value: Any, is_message: bool = False) -> Any:
    if isinstance(value, dict):
        return {key: _reworded(each, is_message or key in _MESSAGES) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_reworded(each, is_message) for each in value]
    return as_flags(value) if is_message and isinstance(value, str) else value


def stop_unconverged() -> NoReturn:
    """A script reads no warning, so the exit status tells it."""
    note(
        "The sampler did not converge. Raise --draws, --tune or --target-accept, and run it again.",
        "bold red",
    )
    sys.exit(UNCONVERGED)
