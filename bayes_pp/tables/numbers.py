"""Numbers as people spell them: gaps, decimal commas, grouped digits and percentages."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayes_pp.core.types import Floats, Mask

COMMON_GAPS = ["", "NA", "NaN", "nan"]
GAPS = frozenset(
    {"", "na", "n/a", "n.a.", "<na>", "nan", "null", "none", "missing", "?", ".", "-", "--"}
    | {"\N{EN DASH}", "\N{EM DASH}", "#n/a", "#div/0!", "#value!", "#num!", "#ref!", "#name?"}
)
_SPACERS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\u2019"
_SIGN = "[-+\N{MINUS SIGN}]?"
_LEAD = _SIGN + r"[1-9]\d{0,2}"
_PERCENT = f"[{_SPACERS}]?%"
_GROUPED = {
    ".": rf"{_LEAD}((,\d\d\d)+|([{_SPACERS}]\d\d\d)+)(\.\d*)?",
    ",": rf"{_LEAD}((\.\d\d\d)+|([{_SPACERS}]\d\d\d)+)(,\d+)?",
}
_PLAIN = rf"{_SIGN}(\d+([.,]\d+|\.)?|[.,]\d+)([eE][-+]?\d+)?"
_NUMBER = re.compile(f"({_PLAIN}|{'|'.join(_GROUPED.values())})({_PERCENT})?", re.ASCII)
# 1,234 and 1.234 are each a fraction in one country and a whole number in another.
EITHER_WAY = re.compile(rf"{_LEAD}[.,]\d\d\d", re.ASCII)


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell.strip()) is not None


def is_gap(cell: str) -> bool:
    return cell.strip().lower() in GAPS


def is_word(cell: str) -> bool:
    return not (is_number(cell) or is_gap(cell))


def count_bytes(text: pa.Array | pa.ChunkedArray, characters: str) -> int:
    """How often these ASCII characters occur in a column of text, without visiting its cells."""
    chunks = text.chunks if isinstance(text, pa.ChunkedArray) else [text]
    stored = [np.frombuffer(chunk.buffers()[2] or b"", np.uint8) for chunk in chunks]
    return sum(int(np.count_nonzero(part == ord(c))) for part in stored for c in characters)


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that the cells prove, unless they prove none or both."""
    marks = set()
    for cell in map(str.strip, cells):
        last = max(".,", key=cell.rfind)
        # A mark that repeats groups the digits.
        mark = last if cell.count(last) == 1 else ".,".replace(last, "")
        is_news = last in cell and mark not in marks
        if is_news and is_number(cell) and not EITHER_WAY.fullmatch(cell):
            marks.add(mark)
    return marks.pop() if len(marks) == 1 else None


class Parsed(NamedTuple):
    values: Floats  # NaN for gaps and words
    words: Mask  # cells that are neither a number nor a gap
    doubtful: Mask  # cells whose value depends on a decimal mark that is not known


@dataclass(frozen=True)
class Notation:
    """How one file writes its numbers."""

    decimal: str | None = None
    stated: bool = False  # by the user, so that nothing is doubtful
    missing: tuple[str, ...] = ()
    points_may_group: bool = False

    def parse(self, cells: pa.ChunkedArray) -> Parsed:
        parsed = self.parse_plain(cells) or self._parse_spelt(cells)
        if not self.missing:
            return parsed
        codes = [float(code.replace(",", ".")) for code in self.missing if _is_plain(code)]
        values = np.where(np.isin(parsed.values, codes), np.nan, parsed.values)
        return parsed._replace(values=values)

    def parse_plain(self, cells: pa.ChunkedArray) -> Parsed | None:
        """The quick way, for columns that a program wrote."""
        if pa.types.is_string(cells.type):
            if (self.decimal == "," or self.points_may_group) and count_bytes(cells, "."):
                return None
            gaps = pc.is_in(cells, value_set=pa.array([*COMMON_GAPS, *self.missing]))
            cells = pc.if_else(gaps, None, cells)
            try:
                pc.cast(cells[:20], pa.float64())  # failing is slow, so fail early
                cells = pc.cast(cells, pa.float64())
            except pa.ArrowInvalid:
                return None
        values = _floats(cells)
        nowhere = np.zeros(len(values), bool)
        return Parsed(values, nowhere, nowhere)

    def _parse_spelt(self, cells: pa.ChunkedArray) -> Parsed:
        encoded = pc.dictionary_encode(cells.combine_chunks())
        text = pc.utf8_trim_whitespace(encoded.dictionary)
        markers = pa.array([*GAPS, *(marker.lower() for marker in self.missing)])
        gaps = np.asarray(pc.is_in(pc.utf8_lower(text), value_set=markers))
        numbers = _matches(text, _NUMBER.pattern) & ~gaps
        infinite = _matches(text, "(?i)[-+]?inf(inity)?") & ~gaps
        values = np.where(infinite, np.inf, np.nan)
        values[numbers] = self._convert(text.filter(numbers))
        doubtful = self._doubtful(text, values)
        rows = encoded.indices.to_numpy()
        return Parsed(values[rows], ~(numbers | gaps | infinite)[rows], doubtful[rows])

    def _convert(self, text: pa.Array) -> Floats:
        scale = np.where(np.asarray(pc.ends_with(text, "%")), 100, 1)
        text = pc.replace_substring_regex(text, f"[{_SPACERS}%]|^[+]", "")
        text = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
        settled = ~_matches(text, EITHER_WAY.pattern)
        grouped = {
            grouping: _matches(text, _GROUPED[decimal]) & (settled | (self.decimal == decimal))
            for decimal, grouping in [(".", ","), (",", ".")]
        }
        for grouping, cells in grouped.items():
            text = pc.if_else(cells, pc.replace_substring(text, grouping, ""), text)
        return pc.cast(pc.replace_substring(text, ",", "."), pa.float64()).to_numpy() / scale

    def _doubtful(self, text: pa.Array, values: Floats) -> Mask:
        either = _matches(text, EITHER_WAY.pattern) & ~np.isnan(values)
        with_comma = np.asarray(pc.match_substring(text, ","))
        others = np.abs(values[~either & ~np.isnan(values)])
        if self.stated:
            return np.zeros_like(either)
        if self.decimal is None:
            return either & (with_comma | (self.points_may_group and bool(np.any(others >= 100))))
        # Thousands among small numbers are more likely a slip of the mark.
        small = len(others) > 0 and others.max() < 100
        return either & (with_comma == (self.decimal == ".")) & small


def _floats(cells: pa.ChunkedArray) -> Floats:
    """A writable array, with NaN for null, copied only where it must be."""
    if cells.num_chunks == 1 and cells.type == pa.float64() and not cells.null_count:
        chunk = cells.chunk(0)
        values = np.frombuffer(chunk.buffers()[1], count=len(chunk), offset=8 * chunk.offset)
    else:
        values = cells.to_numpy()
    return values.astype(float, copy=not values.flags.writeable)


def _is_plain(cell: str) -> bool:
    return re.fullmatch(r"(?i)-?(\d+([.,]\d+)?|inf|infinity)", cell) is not None


def _matches(text: pa.Array, pattern: str) -> Mask:
    return np.asarray(pc.match_substring_regex(text, f"^(?:{pattern})$"))
