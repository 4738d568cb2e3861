"""`help()` explains every public name."""

import inspect
import pkgutil
import re
from pathlib import Path

import pytest

import bayes_pp
from bayes_pp import evaluation, mcmc, plots, tables

MODULES = bayes_pp, evaluation, plots, tables


def public_names():
    for module in MODULES:
        for name in module.__all__:
            found = getattr(module, name)
            yield name, found
            if inspect.isclass(found):
                yield from own_members(found)


def own_members(owner):
    for base in owner.__mro__:
        if base.__module__.startswith("bayes_pp"):
            for name, member in vars(base).items():
                generated = name.startswith("set_") and name.endswith("_request")
                is_field = not hasattr(member, "__get__")
                if not (name.startswith("_") or generated or is_field):
                    yield f"{base.__name__}.{name}", inspect.getattr_static(owner, name)


def lacking(found):
    found = getattr(found, "__func__", None) or getattr(found, "fn", found)
    text = inspect.getdoc(found)
    if not text:
        return ["a docstring"]
    if not inspect.isfunction(found) or ":meta private:" in text:
        return []
    signature = inspect.signature(found)
    wanted = ["Examples"]
    if signature.parameters.keys() - {"self", "cls"}:
        wanted.append("Parameters")
    if signature.return_annotation is not None:
        wanted.append("Returns")
    return [section for section in wanted if f"{section}\n---" not in text]


@pytest.mark.parametrize("found", [pytest.param(one, id=name) for name, one in public_names()])
def test_public_name_is_documented(found):
    assert lacking(found) == []


def test_every_public_name_is_in_the_site():
    pages = (Path(__file__).parent.parent / "docs" / "reference").glob("*.rst")
    listed = []
    for path in re.findall(r"\.\. auto\w+:: (\S+)", "".join(page.read_text() for page in pages)):
        found = pkgutil.resolve_name(path)
        is_module = inspect.ismodule(found)
        listed += [getattr(found, name) for name in found.__all__] if is_module else [found]
    for module in (*MODULES, mcmc):
        assert [name for name in module.__all__ if getattr(module, name) not in listed] == []
