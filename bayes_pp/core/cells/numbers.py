"""Numbers as people spell them: decimal commas, grouped digits, percentages, limits and NA."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayes_pp.core.errors import InputError
from bayes_pp.core.types import Floats, Mask

MISSING_MARKERS = frozenset(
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
_PROOFS = {
    mark: re.compile(
        rf"^(?=.*[.,])(?!{EITHER_WAY.pattern}$)"
        rf"({_SIGN}\d*[{mark}]\d+([eE][-+]?\d+)?|{grouped})({_PERCENT})?$",
        re.ASCII | re.MULTILINE,
    )
    for mark, grouped in _GROUPED.items()
}
_BELOW = "(?:<=?|≤) *"
_ABOVE = "(?:>=?|≥) *"
_UNDETECTED = rf"{_BELOW}(?:l?lo[dq]|[lm]?dl|d\.l\.)|n\.?d\.?|bdl|blq|bloq"
_LIMIT = re.compile(
    rf"(?:(?i:{_UNDETECTED}) *\(?)?(?:{_BELOW}|{_ABOVE})(?:{_NUMBER.pattern})\)?", re.ASCII
)


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell.strip()) is not None


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in MISSING_MARKERS


def is_word(cell: str) -> bool:
    return not (is_number(cell) or is_missing(cell) or _LIMIT.fullmatch(cell.strip()))


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The decimal mark that the cells prove, unless they prove none or both."""
    lines = "\n".join(map(str.strip, cells))
    marks = [mark for mark, proof in _PROOFS.items() if proof.search(lines)]
    return marks[0] if len(marks) == 1 else None


class Parsed(NamedTuple):
    values: Floats  # the number or the limit; NaN if missing, a word or an unstated limit
    words: Mask  # neither a number, a limit nor missing
    doubtful: Mask  # the value depends on a decimal mark that is not known
    below: Mask  # such as <0.5 or <LOD
    above: Mask
    inclusive: Mask  # such as >=3
    percent: Mask  # written with a percent sign

    @property
    def censored(self) -> Mask:
        return self.below | self.above

    @property
    def limits(self) -> Floats:
        """`values` as strict bounds: >=3 lies a rounding error under 3, so a count of 3 is in."""
        outward = np.where(self.below, 1, -1) * np.spacing(np.fmax(abs(self.values), 1))
        is_whole = self.values == self.values.round()
        return np.where(self.inclusive & is_whole, self.values + outward, self.values)

    @property
    def signs(self) -> np.ndarray:
        """Of the cells that are limits: <, <=, > or >=."""
        return np.where(self.below, "<", ">") + np.where(self.inclusive, "=", "")

    def faults(self, otherwise: str = "") -> Iterator[tuple[Mask, str]]:
        """The cells that cannot be measurements, with what to say of them."""
        remedy = "Correct it, or pass it to `missing=` if it marks a missing value"
        undetected = 'or to `non_detect=` if it means "below the limit"'
        yield self.words, f"is not a number. {remedy}, {undetected}{otherwise}."
        yield np.isinf(self.values), f"is infinite. {remedy}{otherwise}."
        if self.percent.any() and np.nan_to_num(self.values[~self.percent]).any():
            remedy = "Write every number in the column with a percent sign, or none."
            yield self.percent, f"is ambiguous among plain numbers: 12% may be 12 or 0.12. {remedy}"
        marks = "`decimal='.'` or `decimal=','`"
        yield self.doubtful, f"may be a fraction or thousands. Name the decimal mark: {marks}"


@dataclass(frozen=True)
class Notation:
    """How one table writes its numbers."""

    decimal: str | None = None
    stated: bool = False  # by the user, so that nothing is doubtful
    missing: tuple[str, ...] = ()
    points_may_group: bool = False
    non_detect: tuple[str, ...] = ()  # further spellings of "below the limit"

    def __post_init__(self) -> None:
        if numbers := list(filter(is_number, self.non_detect)):
            raise InputError(
                f"`non_detect` takes words, not the number {numbers[0]}, which other columns may "
                "hold as a value. Write such cells as <LOD, or as < and the limit."
            )

    @cached_property
    def missing_codes(self) -> list[float]:
        plain = r"(?i)-?(\d+([.,]\d+)?(e[-+]?\d+)?|inf|infinity)"
        codes = [
            float(code.replace(",", ".")) for code in self.missing if re.fullmatch(plain, code)
        ]
        # Stored in single precision, -9.9 comes back as -9.89999962.
        inexact = [code for code in codes if code % 1 or 2**53 < abs(code) < 3e38]
        return codes + np.array(inexact, np.float32).tolist()

    @property
    def missing_spellings(self) -> list[str]:
        return [*MISSING_MARKERS, *map(str.upper, MISSING_MARKERS), "NaN", "None", *self.missing]

    def spell(self, stored: pa.ChunkedArray) -> pa.ChunkedArray:
        """Stored numbers' text, such that 1.234 cannot pass for thousands among decimal commas."""
        if self.decimal != ",":
            return stored
        return pc.replace_substring_regex(stored, rf"^({_LEAD}\.\d\d\d)$", r"\10")

    def parse(self, cells: pa.ChunkedArray) -> Parsed:
        """A column of text, or of numbers."""
        parsed = self._parse_text(cells) if pa.types.is_string(cells.type) else _exact(cells)
        if not self.missing:
            return parsed
        coded = np.isin(parsed.values, self.missing_codes) & ~parsed.censored
        return parsed._replace(values=np.where(coded, np.nan, parsed.values))

    def _parse_text(self, cells: pa.ChunkedArray) -> Parsed:
        """Most numbers and limits are as a program writes them, and those are only cast."""
        if self.decimal != "," and not self.points_may_group:
            filled = ~np.asarray(pc.is_in(cells, pa.array(self.missing_spellings)))
            bare = pc.ascii_ltrim(cells, "<")
            signs = np.asarray(pc.subtract(pc.binary_length(cells), pc.binary_length(bare)))
            first = pc.utf8_slice_codeunits(pc.ascii_ltrim(bare, "-"), 0, 1)
            plain = filled & (signs < 2) & np.asarray(pc.ascii_is_decimal(first))
            with suppress(pa.ArrowInvalid):
                parsed = _exact(pc.if_else(plain, bare, None).cast(pa.float64()))
                parsed.below[:] = plain & (signs == 1)
                if (spelt := filled & ~plain).any():
                    rest = cells.filter(spelt)
                    if pc.any(pc.match_substring(rest, ",")).as_py():
                        return self._parse_spelt(cells)  # >1,234 is judged beside all the others
                    others = self._parse_spelt(rest)
                    for whole, part in zip(parsed, others, strict=True):
                        whole[spelt] = part
                return parsed
        return self._parse_spelt(cells)

    def _parse_spelt(self, cells: pa.ChunkedArray) -> Parsed:
        encoded = pc.dictionary_encode(cells.combine_chunks())
        text = pc.utf8_trim_whitespace(encoded.dictionary)
        markers = pa.array([*MISSING_MARKERS, *(marker.lower() for marker in self.missing)])
        filled = ~np.asarray(pc.is_in(pc.utf8_lower(text), value_set=markers))
        spellings = "|".join([_UNDETECTED, *(rf"\Q{each}\E" for each in self.non_detect)])
        undetected = _matches(text, f"(?i:{spellings})") & filled
        with_limit = rf"^(?i:{spellings}) *(?:{_BELOW}|\((?:{_BELOW})?)([^()]+)\)?$"  # ND<0.5
        text = pc.replace_substring_regex(text, with_limit, r"<\1")
        below, above = (_matches(text, f"{side}.*") for side in (_BELOW, _ABOVE))
        or_equal = _matches(text, "(?:[<>]=|≤|≥).*")
        text = pc.replace_substring_regex(text, f"^(?:{_BELOW}|{_ABOVE})", "")
        numbers = _matches(text, _NUMBER.pattern) & filled
        infinite = _matches(text, "(?i)[-+]?inf(inity)?") & filled
        values = np.where(infinite, np.inf, np.nan)
        values[numbers] = self._convert(text.filter(numbers))
        words = filled & ~(numbers | infinite | undetected)
        below = below & numbers | undetected
        percent = np.asarray(pc.ends_with(text, "%")) & numbers
        doubtful = self._doubtful(text, values)
        distinct = values, words, doubtful, below, above & numbers, or_equal & numbers, percent
        return Parsed(*(each[encoded.indices.to_numpy()] for each in distinct))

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


def _exact(numbers: pa.ChunkedArray) -> Parsed:
    masks = np.zeros((len(Parsed._fields) - 1, len(numbers)), bool)
    return Parsed(numbers.to_numpy().astype(float), *masks)


def _matches(text: pa.Array, pattern: str) -> Mask:
    return np.asarray(pc.match_substring_regex(text, f"^(?:{pattern})$"))
