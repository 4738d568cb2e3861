"""PyTensor without its compilers, for graphs that are evaluated only a few times."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import pytensor
from pytensor.compile.mode import Mode
from pytensor.graph.rewriting.db import RewriteDatabaseQuery
from pytensor.link.vm import VMLinker

_MODE = Mode(
    VMLinker(use_cloop=False, c_thunks=False),
    RewriteDatabaseQuery(["fast_run"], exclude=["cxx_only", "BlasOpt", "fusion", "inplace"]),
)
_FLAGS_IN_USE = threading.RLock()  # PyTensor's flags are shared by all threads


@contextmanager
def interpreted() -> Iterator[None]:
    """Graphs are simplified as usual, then run by each operation's Python implementation."""
    with _FLAGS_IN_USE, pytensor.config.change_flags(mode=_MODE, cxx=""):
        yield
