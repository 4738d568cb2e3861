"""Renew the manual's pictures and shown output: `python docs/images/draw.py [PAGE ...]`."""

import contextlib
import io
import re
import sys
import tempfile
from functools import partial
from pathlib import Path

import matplotlib.pyplot as plt
from PIL import Image

DOCS = Path(__file__).resolve().parent.parent
EXAMPLE = re.compile(r"(?ms)^```python\n(?P<code>.*?)^```(?P<shown>\n\n```text\n.*?^```)?")
PICTURE = re.compile(r"\]\((images/.*?\.png)\)")


def run(namespace: dict, example: re.Match) -> str:
    """The example again. A text block right below it holds what it prints."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(example["code"], namespace)
    shown = f"\n\n```text\n{printed.getvalue()}```" if example["shown"] else ""
    return f"```python\n{example['code']}```{shown}"


def draw(page: Path) -> None:
    """The figures that a page's code makes are its pictures, in order."""
    text = page.read_text(encoding="utf-8")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        text = EXAMPLE.sub(partial(run, {"__name__": "__main__"}), text)
    page.write_text(text, encoding="utf-8")
    for number, name in zip(plt.get_fignums(), PICTURE.findall(text), strict=True):
        plt.figure(number).savefig(DOCS / name, dpi=100)
        with Image.open(DOCS / name) as drawn:
            small = drawn.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE)
        small.save(DOCS / name, optimize=True)
    plt.close("all")


if __name__ == "__main__":
    for page in map(Path, sys.argv[1:] or DOCS.glob("*.md")):
        draw(page)
