"""The example data sets, which come with scikit-learn and keep its documentation's credits."""

import csv
from importlib.util import find_spec
from pathlib import Path

import pyarrow as pa

from bayes_pp.tables.grid import Grid, Hints
from bayes_pp.tables.typed import typed_grid

_WINE = (
    "alcohol malic_acid ash alcalinity_of_ash magnesium total_phenols flavanoids "
    "nonflavanoid_phenols proanthocyanins color_intensity hue od280/od315_of_diluted_wines proline"
)
_NUCLEUS = (
    "radius texture perimeter area smoothness compactness concavity concave_points symmetry "
    "fractal_dimension"
)
_CANCER = " ".join(
    form.format(name) for form in ("mean_{}", "{}_error", "worst_{}") for name in _NUCLEUS.split()
)
BUNDLED = {
    "iris": ("iris.csv", "sepal_length sepal_width petal_length petal_width species"),
    "wine": ("wine_data.csv", f"{_WINE} cultivar"),
    "breast-cancer": ("breast_cancer.csv", f"{_CANCER} diagnosis"),
}


def open_bundled(name: str, hints: Hints) -> Grid:
    # Importing sklearn.datasets to load them would double the time of a whole command.
    package = find_spec("sklearn")
    assert package and package.origin
    file, columns = BUNDLED[name]
    text = (Path(package.origin).parent / "datasets" / "data" / file).read_text(encoding="ascii")
    (_, _, *classes), *rows = csv.reader(text.splitlines())
    *values, codes = zip(*rows, strict=True)
    table = pa.table([*values, [classes[int(code)] for code in codes]], names=columns.split())
    return typed_grid(name, table, hints.notation())
