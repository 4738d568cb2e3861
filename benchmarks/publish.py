"""Write a benchmark's table into the docs, so that each figure stands once."""

from collections.abc import Iterable, Sequence
from pathlib import Path

ROOT = Path(__file__).parent.parent


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def publish(page: str, name: str, markdown: str) -> None:
    """Print `markdown` and put it between `<!-- name -->` and `<!-- /name -->` in the page."""
    print(markdown, end="\n\n")
    path = ROOT / page
    opening, closing = f"<!-- {name} -->", f"<!-- /{name} -->"
    before, rest = path.read_text(encoding="utf-8").split(opening)
    after = rest.split(closing)[1]
    path.write_text(f"{before}{opening}\n{markdown}\n{closing}{after}", encoding="utf-8")
