"""The package declares what it imports."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parent.parent


def normalised(name):
    return re.sub(r"[-_.]+", "-", name).lower()


def imported_packages():
    for path in ROOT.glob("bayes_pp/**/*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module.partition(".")[0]


def test_every_imported_package_is_a_declared_dependency():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared = {normalised(re.match(r"[\w.-]+", line)[0]) for line in project["dependencies"]}
    providers = packages_distributions()
    # IPython is imported only inside its own running kernel.
    foreign = set(imported_packages()) - sys.stdlib_module_names - {"bayes_pp", "IPython"}
    undeclared = [name for name in foreign if declared.isdisjoint(map(normalised, providers[name]))]
    assert "numpy" in foreign
    assert undeclared == []
