"""Execute the notebooks, and fail on the first error."""

import argparse
import os
import tempfile
import time
from pathlib import Path

import nbformat
from nbclient import NotebookClient

SECONDS_PER_CELL = 600


def run(path: Path, save: bool) -> None:
    notebook = nbformat.read(path, as_version=4)
    client = NotebookClient(
        notebook, timeout=SECONDS_PER_CELL, record_timing=False, coalesce_streams=True
    )
    # With another Matplotlib backend, the plots would not reach the outputs.
    environment = {name: value for name, value in os.environ.items() if name != "MPLBACKEND"}
    with tempfile.TemporaryDirectory() as folder:
        client.execute(cwd=folder, env=environment)
    if save:
        for cell in notebook.cells:
            if cell.cell_type == "code":
                cell.outputs = [output for output in cell.outputs if not is_blank(output)]
        nbformat.write(notebook, path)


def is_blank(output: nbformat.NotebookNode) -> bool:
    """A finished progress bar leaves such an output, which the site would show as a box."""
    return output.get("data") == {"text/plain": ""}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebooks", nargs="*", type=Path, help="by default, all of them")
    parser.add_argument("--save", action="store_true", help="write the outputs back")
    arguments = parser.parse_args()
    for path in arguments.notebooks or sorted(Path(__file__).parent.glob("*.ipynb")):
        start = time.perf_counter()
        run(path, arguments.save)
        print(f"{path.name}: {time.perf_counter() - start:.0f} s", flush=True)


if __name__ == "__main__":
    main()
