"""The examples in the README and the docs run and print what is shown, and their links resolve."""

import re
import shlex
from pathlib import Path

import matplotlib
import pytest

from bayes_pp.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), ROOT / "models" / "README.md"]
BLOCK = re.compile(r"(?ms)^```(python|sh)\n(.*?)^```(?:\n\n```text\n(.*?)^```)?")
DECIMAL = re.compile(r"[-+]?\d+\.\d+")


def name_of(page):
    return str(page.relative_to(ROOT))


def assert_same_output(printed, shown):
    """Another processor may move a Monte Carlo figure a little."""
    remedy = "Run docs/images/draw.py"
    assert DECIMAL.sub("#", printed).split() == DECIMAL.sub("#", shown).split(), remedy
    found, expected = ([*map(float, DECIMAL.findall(text))] for text in (printed, shown))
    assert found == pytest.approx(expected, rel=0.05, abs=0.03), remedy


def run_command(arguments, monkeypatch):
    monkeypatch.setattr("sys.argv", arguments)
    try:
        main()
    except SystemExit as stop:
        assert not stop.code, arguments


@pytest.mark.parametrize(
    "page", [one for one in PAGES if BLOCK.search(one.read_text())], ids=name_of
)
def test_examples_run(page, tmp_path, monkeypatch, capsys):
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "models").symlink_to(ROOT / "models")
    namespace = {"__name__": "example"}
    for language, code, shown in BLOCK.findall(page.read_text()):
        if language == "python":
            capsys.readouterr()
            exec(compile(code, name_of(page), "exec"), namespace)
            if shown:
                printed = capsys.readouterr().out
                assert_same_output(printed, shown)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            if line.startswith("bayes-pp "):
                run_command(shlex.split(line, comments=True), monkeypatch)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_resolve(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
