"""The one progress bar."""

import io
import sys
import time

import pytest
from jupyter_client.manager import run_kernel

from bayes_pp.core import progress
from bayes_pp.core.progress import track


@pytest.fixture
def screen(monkeypatch):
    screen = io.StringIO()
    screen.isatty = lambda: True
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "PATIENCE", 0)
    monkeypatch.setattr(progress, "_REFRESH", 0.01)
    return screen


@pytest.mark.parametrize(("terminal", "enabled"), [(True, True), (True, False), (False, True)])
def test_the_outermost_bar_is_drawn_only_on_a_terminal(monkeypatch, screen, terminal, enabled):
    screen.isatty = lambda: terminal
    monkeypatch.setattr(sys, "stderr", screen)
    seen = []
    for letter in track(iter("ab"), 2, "[/fits]", enabled):
        for _ in track(range(500), 500, "inner"):
            time.sleep(0.01 * (terminal and enabled and letter == "b"))
            if " left" in screen.getvalue():
                break
        seen.append(letter)
    assert seen == ["a", "b"]
    assert ("[/fits] [###############..." in screen.getvalue()) == (terminal and enabled)
    assert "inner" not in screen.getvalue()


def test_a_quick_loop_is_quiet_and_an_error_frees_the_bar(monkeypatch, screen):
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(progress, "PATIENCE", 60)
    with pytest.raises(ZeroDivisionError):
        for number in track([1, 0], 2, "quick"):
            _ = 1 / number
    assert not screen.getvalue()
    assert not progress._outermost.locked()


def test_the_time_left_follows_the_pace_so_far():
    now = time.monotonic()
    assert progress._bar(4, now - 3000, 1, now + 1000).split("] ")[1].startswith("25%, 216:")


def test_a_notebook_gets_one_output_that_ends_empty():
    code = """
import time
from bayes_pp.core import progress
progress.PATIENCE = 0
for _ in progress.track(range(4), 4, "Fitting"):
    time.sleep(0.3)
"""
    messages = []
    with run_kernel() as kernel:
        kernel.execute_interactive(code, output_hook=messages.append, timeout=120)
    shown = [one for one in messages if one["msg_type"].endswith("display_data")]
    lines = [one["content"]["data"]["text/plain"] for one in shown]
    assert [one["msg_type"] for one in shown].count("display_data") == 1
    assert any(line.endswith(" left") for line in lines)
    assert lines[-1] == ""
