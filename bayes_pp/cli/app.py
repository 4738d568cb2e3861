"""The application, and how every run ends."""

import inspect
import re
import sys
import traceback
from importlib import import_module
from pathlib import Path
from typing import Any, get_type_hints

import typer
from typer.core import TyperCommand, TyperGroup

from bayes_pp.cli import commands, flags, terminal
from bayes_pp.cli.commands import NO_VALUE
from bayes_pp.core.errors import InputError


class _Command(TyperCommand):
    def get_help_option(self, ctx: Any) -> Any:
        option: Any = super().get_help_option(ctx)
        option.metavar = NO_VALUE
        return option


class _Group(TyperGroup, _Command):
    pass


app = typer.Typer(
    cls=_Group,
    help="Bayes' decision rule done fully Bayesian. Try: bayes-pp evaluate iris",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _register(command: type, module: str) -> None:
    name = command.__name__.lower()

    def run(**values: Any) -> None:
        getattr(import_module(f"bayes_pp.cli.{module}"), name)(command(**values))

    run.__signature__ = inspect.signature(command)  # type: ignore[attr-defined]
    run.__annotations__ = get_type_hints(command)
    flags.KNOWN.update(run.__annotations__)
    app.command(name, cls=_Command, help=command.__doc__)(run)


for command, module in commands.MODULES.items():
    _register(command, module)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"bayes-pp {version('bayes-pp')}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, help="Show the version.", metavar=NO_VALUE
    ),
) -> None:
    pass


def main() -> None:
    """Exit with 0, or 2 for a mistake, 1 for a failure of the system, 3 if unconverged."""
    try:
        with terminal.session():
            app(prog_name="bayes-pp")  # which is quiet about a closed pipe and Ctrl-C
    except InputError as error:
        terminal.fail(str(error), 2)
    except OSError as error:
        place = f" ({error.filename})" if error.filename else ""
        remedy = "Check the path, its permissions and the space on the disk."
        terminal.fail(f"{error.strerror or error}{place}. {remedy}", 1)
    except MemoryError:
        terminal.fail("Out of memory. Use fewer rows, features or draws.", 1)
    except Exception as error:
        # A slip in the user's own model file is their mistake; any other keeps its traceback.
        named = {Path(part) for word in sys.argv[1:] for part in [word, *re.split("[,=]", word)]}
        frames = traceback.extract_tb(error.__traceback__)
        if not (own := [frame for frame in frames if Path(frame.filename) in named]):
            raise
        place = f"{own[-1].filename}, line {own[-1].lineno}"
        terminal.fail(f"{place}: {type(error).__name__}: {error}\n  {own[-1].line}", 2)
