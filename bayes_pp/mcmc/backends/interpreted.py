"""PyTensor's flags while a model is built and evaluated, whatever the user has set."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pytensor
from pytensor.compile.mode import Mode
from pytensor.graph.rewriting.db import RewriteDatabaseQuery
from pytensor.link.vm import VMLinker

_FOR_COMPILERS = ["cxx_only", "BlasOpt", "fusion", "inplace", "local_pow_to_nested_squaring"]
_FOR_COMPILERS += ["reuse_decomposition_multiple_solves"]
INTERPRETED = Mode(
    VMLinker(use_cloop=False, c_thunks=False),
    RewriteDatabaseQuery(["fast_run"], exclude=_FOR_COMPILERS),
)
# For a graph that runs once or twice: only what keeps its arithmetic from overflowing.
SPARINGLY = Mode(INTERPRETED.linker, RewriteDatabaseQuery(["fast_compile", "stabilize"]))
_FLAGS_IN_USE = threading.RLock()  # PyTensor's flags are shared by all threads


@contextmanager
def double_precision(**flags: Any) -> Iterator[None]:
    """nutpie works in float64, and a covariance in float32 is often not positive definite."""
    with _FLAGS_IN_USE, pytensor.config.change_flags(floatX="float64", **flags):
        yield


@contextmanager
def interpreted() -> Iterator[None]:
    """Graphs are simplified as usual, then run by each operation's Python implementation."""
    with double_precision(mode=INTERPRETED, cxx=""):
        yield
