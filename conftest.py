"""What the examples in the docstrings need."""

import sys

import pytest


@pytest.fixture(autouse=True)
def example_folder(request, monkeypatch):
    """An example writes its files to an empty folder, and opens no window."""
    if isinstance(request.node, pytest.DoctestItem):
        monkeypatch.chdir(request.getfixturevalue("tmp_path"))
        monkeypatch.setenv("MPLBACKEND", "agg")
    yield
    if isinstance(request.node, pytest.DoctestItem) and "matplotlib.pyplot" in sys.modules:
        sys.modules["matplotlib.pyplot"].close("all")
