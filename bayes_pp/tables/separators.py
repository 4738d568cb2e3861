"""Splitting a text file into records, and finding the separator that does it."""

import csv
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from bayes_pp.core.errors import InputError
from bayes_pp.tables.layout import Record, sample, usual_width
from bayes_pp.tables.numbers import is_number, is_word

SEPARATORS = "\t;|,"  # in order of preference, where they fit equally well
ONE_COLUMN = "\x1f"


def records(path: Path, source: str, separator: str) -> Iterator[Record]:
    with path.open(encoding="utf-8-sig") as file:
        trimmed = (line.replace("\t", " ").strip(" \n") for line in file)
        lines = trimmed if separator == " " else file
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        line = 1
        try:
            for cells in reader:
                if cells:
                    yield Record(line, cells)
                line = reader.line_num + 1
        except csv.Error:
            raise open_quote(source, f"line {line}") from None


def open_quote(source: str, place: str) -> InputError:
    return InputError(f'{source}, {place}: a quote (") is not closed. Close or remove it.')


def find_separator(path: Path, source: str) -> tuple[str, list[Record]]:
    """The separator that gives rows of one width, with the most numbers in them."""
    with path.open(encoding="utf-8") as file:
        start = file.read(2**16)
    samples: dict[str, list[Record]] = {separator: [] for separator in [*SEPARATORS, " "]}
    for separator in samples:
        if separator in start:
            with suppress(InputError):  # a wide line is one huge cell under the wrong separator
                samples[separator] = sample(records(path, source, separator))
    fits = {separator: _fit(rows) for separator, rows in samples.items()}
    best = max(SEPARATORS, key=fits.__getitem__)
    if fits[" "] and (not fits[best] or _splits_only_values(best, samples[" "])):
        best = " "
    if not fits[best]:
        return ONE_COLUMN, sample(records(path, source, ONE_COLUMN))
    return best, samples[best]


def _fit(sampled: Sequence[Record]) -> float:
    width = usual_width(sampled) if sampled else 0
    rows = [record.cells for record in sampled if len(record.cells) == width]
    if width < 2:
        return 0.0
    cells = [cell for row in rows[-20:] for cell in row[:50]]
    return len(rows) / len(sampled) * (0.1 + sum(map(is_number, cells)) / len(cells))


def _splits_only_values(separator: str, spaced: Sequence[Record]) -> bool:
    """Whether, in rows split at spaces, the separator is part of values, as in 7,5 or "a;b"."""
    cells = [cell for record in spaced[-20:] for cell in record.cells[:50]]
    mark = re.escape(separator)
    beside_number = re.compile(rf"\d{mark}|{mark}[\d.-]|{mark}$")
    separates = any(is_word(cell) and beside_number.search(cell) for cell in cells)
    return separator != "\t" and not separates and 3 * sum(map(is_number, cells)) >= len(cells)
