"""The command line. Its help needs no numerical library, so commands import theirs when run."""

from bayes_pp.cli.app import main

__all__ = ["main"]
