"""Redraw the manual's pictures from its examples: `python docs/images/draw.py [PAGE ...]`."""

import contextlib
import re
import sys
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
from PIL import Image

DOCS = Path(__file__).resolve().parent.parent
CODE = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)
PICTURE = re.compile(r"\]\((images/.*?\.png)\)")


def draw(page: Path) -> None:
    """The figures that a page's code makes are its pictures, in order."""
    text = page.read_text(encoding="utf-8")
    pictures = [DOCS / name for name in PICTURE.findall(text)]
    if not pictures:
        return
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        exec("\n".join(CODE.findall(text)), {})
    for number, picture in zip(plt.get_fignums(), pictures, strict=True):
        plt.figure(number).savefig(picture, dpi=100)
        with Image.open(picture) as drawn:
            small = drawn.convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE)
        small.save(picture, optimize=True)
    plt.close("all")


if __name__ == "__main__":
    for page in map(Path, sys.argv[1:] or DOCS.glob("*.md")):
        draw(page)
