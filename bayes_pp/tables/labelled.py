"""SPSS and Stata, with what they declare: value labels, measurement levels, dates and weights."""

import re
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from bayes_pp.core.cells.levels import clean, plain
from bayes_pp.tables.grid import Grid, Hints
from bayes_pp.tables.typed import typed_grid

_DAY = re.compile(r"%-?t?d|[AEJS]?DATE(\d|$)|(MO|Q|WK)YR")
_OTHER_TIME = re.compile(r"%-?t|(DATE|D|M)?TIME|YMDHMS|WKDAY|MONTH")
_NON_ANSWER = re.compile(
    r"(?i)not (known|app|answered|asked|stated|ascertained|recorded|available|measured|done)"
    r"|do(n.?t| not) know|unknown|refus|declined|no (answer|response|data)|missing|inapplicable"
    r"|prefer not|^(dk|n/?a|iap)$"
)
_RESERVED_CODE = re.compile(r"-?(9+[5-9]|77+|88+)")
_MOST_CODES = 24  # SPSS's own limit when it takes a numeric variable for nominal


def open_labelled(path: Path, source: str, hints: Hints, kind: str) -> Grid:
    """`kind` is sav or dta."""
    import pyreadstat

    read = getattr(pyreadstat, f"read_{kind}")
    formats = read(path, metadataonly=True, encoding=hints.encoding)[1].original_variable_types
    days = [form for form in formats.values() if _DAY.match(form or "")]
    frame, details = read(path, encoding=hints.encoding, extra_date_formats=days)
    dates = [n for n, form in formats.items() if form in days or _OTHER_TIME.match(form or "")]
    notation = hints.notation()
    notices: list[str] = []
    levels = {}
    value_labels = {}
    for name in frame.columns.difference(dates, sort=False):
        labels = details.variable_value_labels.get(name, {})
        is_coded = details.variable_measure[name] in ("nominal", "ordinal")
        if not (labels or (is_coded and frame[name].dtype.kind in "fi")):
            continue
        codes = frame[name].mask(frame[name].isin([*notation.missing_codes, *notation.missing, ""]))
        if _is_category(codes, labels, is_coded):
            value_labels[name] = {plain(str(code)): clean(text) for code, text in labels.items()}
            levels[name], frame[name] = _labelled(codes, value_labels[name])
        else:
            frame[name] = _without_non_answers(codes, labels, notices)
    grid = typed_grid(source, pa.Table.from_pandas(frame, preserve_index=False), notation)
    grid.notices += notices
    grid.dates = dates
    grid.categories = list(levels)
    grid.orders = {n: levels[n] for n in levels if details.variable_measure[n] == "ordinal"}
    grid.value_labels = value_labels
    if kind == "sav" and (weights := _weight_variable(path, details)):
        grid.weights = weights
        grid.notices.append(f"The file is weighted by {weights!r}.")
    return grid


def _is_category(codes: pd.Series, labels: dict[Any, str], is_coded: bool) -> bool:
    """As against a measurement with a few labelled values, or one left nominal by default."""
    codes = codes.dropna()
    if codes.dtype.kind not in "fi":
        return True
    answers = [code for code, text in labels.items() if not _NON_ANSWER.search(text)]
    unlabelled = codes[~codes.isin(labels)]
    strays = unlabelled.nunique()
    if is_coded and not any(unlabelled % 1) and strays <= min(len(codes) / 4, _MOST_CODES):
        return True
    if not codes.isin(answers).any() or (strays and all(map(_is_reserved, answers))):
        return False
    if len(answers) > 1 and len(unlabelled) <= len(codes) / 10:
        return True
    is_anchored_scale = unlabelled.between(min(answers), max(answers)).any()
    return strays < len(answers) and not is_anchored_scale


def _is_reserved(code: float) -> bool:
    return _RESERVED_CODE.fullmatch(plain(str(code))) is not None


def _labelled(codes: pd.Series, labels: dict[str, str]) -> tuple[list[str], pd.Series]:
    """The levels in the order of their codes, and the cells. A code without a label stays."""
    spelt = {code: plain(str(code)) for code in sorted(codes.dropna().unique())}
    named = {code: labels.get(text) or text for code, text in spelt.items()}
    return list(dict.fromkeys(named.values())), codes.map(named).astype("str")


def _without_non_answers(
    values: pd.Series, labels: dict[Any, str], notices: list[str]
) -> pd.Series:
    """In a measurement, 999 for "Declined" is missing, and 90 for "90 or over" is a number."""
    lowest = values[~values.isin(labels)].min()
    for code in sorted(set(values).intersection(labels)):
        text = labels[code]
        digits = plain(str(code))
        is_apart = _is_reserved(code) or (code < 0 <= lowest and -code not in labels)
        if _NON_ANSWER.search(text) or (is_apart and digits not in text):
            values = values.mask(values == code)
            notices.append(f"Read {digits} ({text!r}) in {values.name!r} as missing.")
        else:
            notices.append(
                f"Kept {digits} ({text!r}) in {values.name!r} as a number; "
                f"`missing={digits!r}` makes it missing."
            )
    return values


def _weight_variable(path: Path, details: Any) -> str | None:
    """SPSS's header gives the weight's position, in 8-byte slots counted from 1."""
    with path.open("rb") as file:
        header = file.read(80)
    position = int.from_bytes(header[76:], "little" if header[64] else "big")
    slot = 1
    for name, form in details.original_variable_types.items():
        if slot == position:
            return name
        text = re.fullmatch(r"A(\d+)", form or "")
        width = int(text[1]) if text else 8
        # Text of over 255 bytes is stored in segments of 32 slots, each counting for 252 bytes.
        segments = (width - 1) // 252 if width > 255 else 0
        slot += 32 * segments + (width - 252 * segments + 7) // 8
    return None
