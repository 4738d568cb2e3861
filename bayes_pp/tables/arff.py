"""Weka's attribute-relation file format, dense or sparse, with its row weights."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from bayes_pp.core.errors import InputError
from bayes_pp.core.wording import counted
from bayes_pp.tables.grid import Grid, Hints
from bayes_pp.tables.typed import typed_grid

# Commas and white space only separate. A lone quote is a token, so that it is noticed.
_TOKEN = re.compile(r"""%.*|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[{}'"]|[^\s,{}%'"]+""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}
_NUMERIC = ("numeric", "real", "integer")

type Cell = str | float | None


class _Attribute(NamedTuple):
    name: str
    kind: str
    levels: list[str]

    def cell(self, token: str) -> Cell:
        if token == "?":
            return None
        value = _unquoted(token)
        if self.kind in _NUMERIC:
            return float(value)
        if self.levels and value not in self.levels:
            raise ValueError(f"{value!r} is not a declared value of {self.name!r}")
        return value

    @property
    def omitted(self) -> Cell:
        """What a sparse row means by leaving this attribute out."""
        return 0.0 if self.kind in _NUMERIC else next(iter(self.levels), None)


def open_arff(path: Path, source: str, hints: Hints, encoding: str) -> Grid:
    attributes: list[_Attribute] = []
    rows: dict[int, list[Cell]] = {}  # by line, each with its weight last
    in_data = False
    for line, tokens in _lines(path, encoding):
        try:
            if in_data:
                rows[line] = _row(tokens, attributes)
            elif tokens[0].lower() == "@data":
                in_data = True
            elif tokens[0].lower() != "@relation":
                attributes.append(_attribute(*tokens))
        except ValueError as error:
            raise InputError(f"{source}, line {line}: not valid ARFF: {error}.") from None
    if not rows:
        raise InputError(f"{source} has no rows under @data. Export it again.")
    *columns, weights = zip(*rows.values(), strict=True)
    table = pa.table(list(map(pa.array, columns)), [each.name for each in attributes])
    is_weighted = set(weights) != {1}
    if is_weighted:
        table = table.append_column("{weight}", [weights])
    grid = typed_grid(source, table, hints.notation(), np.array(list(rows)))
    grid.unit = "line"
    kinds = {name: each.kind for name, each in zip(grid.names, attributes, strict=False)}
    grid.categories = [name for name, kind in kinds.items() if kind == "{"]
    grid.dates = [name for name, kind in kinds.items() if kind == "date"]
    if is_weighted:
        grid.weights = grid.names[-1]
        grid.notices.append("The file gives each row a weight.")
    return grid


def _lines(path: Path, encoding: str) -> Iterator[tuple[int, list[str]]]:
    with path.open(encoding=encoding) as file:
        for line, text in enumerate(file, 1):
            if tokens := [token for token in _TOKEN.findall(text) if token[0] != "%"]:
                yield line, tokens


def _unquoted(token: str) -> str:
    if token[0] not in "'\"":
        return token
    if len(token) == 1:
        raise ValueError("a quote is not closed")
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])


def _attribute(keyword: str, name: str = "", kind: str = "", *rest: str) -> _Attribute:
    kind = kind.lower()
    if keyword.lower() != "@attribute":
        raise ValueError(f"@attribute or @data is expected, not {keyword[:40]!r}")
    if kind == "{" and "}" in rest:
        return _Attribute(_unquoted(name), kind, list(map(_unquoted, rest[: rest.index("}")])))
    if kind not in (*_NUMERIC, "string", "date"):
        raise ValueError(f"the type of {name!r} must be numeric, string, date or {{a,b}}")
    return _Attribute(_unquoted(name), kind, [])


def _row(tokens: list[str], attributes: list[_Attribute]) -> list[Cell]:
    weight = 1.0
    if tokens[-3::2] == ["{", "}"]:
        weight = float(tokens[-2])
        tokens = tokens[:-3]
    if tokens[:1] + tokens[-1:] == ["{", "}"] and len(tokens) % 2 == 0:
        cells = [each.omitted for each in attributes]
        for at, token in zip(map(int, tokens[1:-1:2]), tokens[2:-1:2], strict=True):
            if not 0 <= at < len(cells):
                raise ValueError(f"there is no attribute {at}")
            cells[at] = attributes[at].cell(token)
        return [*cells, weight]
    if len(tokens) != len(attributes):
        raise ValueError(f"{counted(len(tokens), 'value')} for {len(attributes)} attributes")
    return [*map(_Attribute.cell, attributes, tokens), weight]
