"""Whether one column holds measurements, a category, or nothing to learn from."""

import re
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayes_pp.core.cells.levels import Levels
from bayes_pp.core.cells.numbers import Notation, is_word
from bayes_pp.core.cells.subjects import determines
from bayes_pp.core.limits import MAX_LEVELS
from bayes_pp.core.types import Floats, Integers, Mask

LABEL_NAME = re.compile(
    r"(.+_)?(label|target|species|diagnosis|outcome)|((true|target)_)?class"
    r"|(label|target|species|class)_(id|code|name)|y|labels|classes|response"
)
# Not a label's name, but reason enough to doubt that a column called `class` beside it is one.
OUTCOME_NAME = re.compile(r"survived|died|dead|death|alive|churn|default|disease|result|status")
SUBJECT_NAME = re.compile(
    r"(subject|subj|patient|participant|person|individual|animal|donor)"
    r"_?(names?|id|no|nr|num|number|code)?"
)
COUNTER_NAME = re.compile(
    r"(row|obs)_?(names?|id|no|nr|num|number)?|index|idx|no|nr|#|unnamed:_\d+"
)
IDENTIFIER_NAME = re.compile(
    rf"{SUBJECT_NAME.pattern}|{COUNTER_NAME.pattern}|(.+_)?(id|uuid)|id_.+|mrn|barcode|accession"
    r"|(.+_)?(identifier|identification_(number|no|code))(_.+)?|.+_id_.+"
    r"|(case|record|sample|specimen)_?(names?|id|no|nr|num|number|code|code_number)?"
)
DATE_NAME = re.compile(r"year|yr|(.+_)?(date|datetime|timestamp)|.+ed_at")
TIME_NAME = re.compile(r"(.+_)?(time|ts|epoch)")  # of a measurement too, unless it is huge
ROLE_NAME = re.compile(
    "|".join(each.pattern for each in (LABEL_NAME, IDENTIFIER_NAME, DATE_NAME, TIME_NAME))
)
_DATE = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d{2,4})([T ].*)?|(19|20)\d\d-[01]\d"
    r"|[012]?\d:[0-5]\d( ?[AP]M)?|-?(\d+ days?,? \+?)?\d+:\d\d:.*"
    r"|\d\d?-[^\W\d]{3,9}-\d\d|(\d\d?[-. ]+[^\W\d]{3,9}|[^\W\d]{3,9}\.? \d\d?)[-., ]+\d{4}"
)
_DILUTION = re.compile(r"1:\d+")
_WITH_UNIT = re.compile(r"\W*\d[\d.,]*\s*[^\d\s.,-]\D*$")
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|[\s.-]+")
SAMPLE_ROWS = 1_000
DATE = "a date or time"
EMPTY = "empty"
CONSTANT = "one value only"
_EPOCH_SECONDS = 1e9  # from which a number may be a time stamp
_LEAST_SERIAL = 200  # lower whole numbers that part the classes are rather pressures or heights


@lru_cache(1000)
def is_named(pattern: re.Pattern[str], name: str) -> bool:
    words = name if name.isalnum() and name.islower() else _WORD_BREAK.sub("_", name).lower()
    return name != "NO" and pattern.fullmatch(words.strip("_")) is not None  # NO is a gas


@lru_cache(1)
def sampled(rows: int) -> Mask:
    """Enough rows of a tall table to judge it by, and to hold some pairs of replicates."""
    chosen = np.full(rows, rows <= SAMPLE_ROWS)
    if rows > SAMPLE_ROWS:
        size = max(SAMPLE_ROWS, int(6 * rows**0.5))
        chosen[np.random.default_rng(0).choice(rows, size, replace=False)] = True
    chosen.flags.writeable = False
    return chosen


def sample_of(text: pa.ChunkedArray) -> pa.ChunkedArray:
    if len(text) <= SAMPLE_ROWS:
        return text
    chosen = np.asarray(pc.binary_length(text)) > 0
    chosen[chosen] = sampled(int(chosen.sum()))
    return text.filter(chosen)


def holds_measurements(text: pa.ChunkedArray, notation: Notation) -> bool:
    """Words among many different numbers are typos, to be reported. Answers such as 3+ recur."""
    text = sample_of(text)
    values = pc.unique(text).to_pylist()
    if sum(map(is_word, values[:20])) > 1 and not re.search(r"\d", "".join(values)):
        return False
    parsed = notation.parse(text)
    numbers = parsed.values[~np.isnan(parsed.values) & ~parsed.censored]
    if not parsed.words.any():  # <30 and >30 alone are answers
        if len(numbers) and parsed.censored.any():  # and so are <10 and 10, with no scale
            return bool(np.nanmin(parsed.values) < np.nanmax(parsed.values))
        return bool(len(numbers)) or not (parsed.below.any() and parsed.above.any())
    words = pc.value_counts(text.filter(parsed.words)).field("counts").to_numpy()
    distinct = len(np.unique(numbers))
    if len(numbers) < words.sum():
        return distinct > max(len(words), 2)
    are_codes = distinct <= 10 and not np.any(numbers % 1)
    return not (are_codes and words.min() >= max(3, len(numbers) / 50))


def identifies(name: str, distinct: int) -> bool:
    """A few values under a name such as `site_id` or `donor` are rather a category."""
    if not is_named(IDENTIFIER_NAME, name):
        return False
    return distinct > (2 if is_named(SUBJECT_NAME, name) else 4)


def names_subjects(name: str) -> bool:
    return is_named(IDENTIFIER_NAME, name) and not is_named(COUNTER_NAME, name)


def are_whole(values: Floats) -> Mask:
    """Along the first axis: whether nearly all are whole numbers, or else time stamps."""
    return fractions(values) <= 0.1 * (values == values).sum(axis=0)


def fractions(values: Floats) -> Integers:
    """Along the first axis: how many are neither whole numbers nor time stamps."""
    return ((values > np.floor(values)) & (values < _EPOCH_SECONDS)).sum(axis=0)


def why_no_category(levels: Levels, declared: bool) -> str | None:
    """Why a column of text is left out. One that is a category by its type is no free text."""
    counts = levels.counts
    distinct = len(counts)
    rows = counts.total()
    if not counts:
        return EMPTY
    common = dict(counts.most_common(SAMPLE_ROWS))
    dates = sum(count for value, count in common.items() if _DATE.fullmatch(value))
    dilutions = sum(bool(_DILUTION.fullmatch(value)) for value in common)
    if not declared and 2 * dates > sum(common.values()) and 2 * dilutions <= len(common):
        return DATE
    if identifies(levels.column, distinct) or (declared and distinct > max(20, 0.9 * rows)):
        return "an identifier"
    if not declared and distinct > 10 and all(map(_WITH_UNIT.match, counts)):
        return f"text, such as {next(iter(counts))[:20]!r}"  # 5.1 cm is a number to its owner
    if not declared and (distinct == rows or distinct > max(2, rows / 2)):
        return "free text"
    if distinct > MAX_LEVELS:
        return f"{distinct:,} levels, over the limit of {MAX_LEVELS}"
    return CONSTANT if distinct == 1 else None


def why_no_measurement(
    name: str, values: Floats, classes: Integers, first: bool, row_names: bool
) -> str | None:
    """Why a column of numbers is left out. R writes `row_names` first, under no name."""
    for pattern, least in (DATE_NAME, 1000), (TIME_NAME, 1e8):
        if is_named(pattern, name) and values.min() > least:
            return DATE
    whole = are_whole(values)
    if whole and _counts_rows(values, classes, first, row_names):
        return "a row counter"
    if is_named(IDENTIFIER_NAME, name) and (whole or np.all(np.diff(values) > 0)):
        return "an identifier" if identifies(name, len(np.unique(values))) else None
    return None


def _counts_rows(values: Floats, classes: Integers, first: bool, row_names: bool) -> bool:
    """In a table that was ever sorted by class, a counter gives the answer away."""
    rows = len(values)
    steps = np.diff(values)
    span = np.ptp(values)
    if span >= 5 and max(np.sum(steps == 1), np.sum(steps == -1)) >= 0.75 * rows:
        # It may start again with each class. What starts more often is a week or a visit.
        return bool(rows <= (span + 1) * len(np.unique(classes)))
    if first and rows >= 20 and np.all(steps > 0):
        # A measurement by which the table was sorted rises unevenly, and mixes the classes.
        even = np.unique_counts(steps).counts.max() >= rows / 3
        if even or np.count_nonzero(np.diff(classes)) < 2 * len(np.unique(classes)):
            return True
    # Distinct measurements never fill their range so densely. A few rows may have been dropped.
    dense = rows >= 12 and rows - 1 <= span <= (rows - 1) * (1.25 if rows >= 30 else 1)
    jumps = np.count_nonzero(np.diff(np.sort(values)) != 1)  # as from 1040 to 2001
    shuffled = dense or (rows >= 20 and jumps < min(len(np.unique(classes)), rows / 10))
    return bool(row_names or shuffled) and len(np.unique(values)) == rows


def step_evenly(X: Floats) -> Mask:
    """(column,) whether its sorted values mostly rise by one step, give or take their rounding."""
    if len(X) < 12:
        return np.zeros(X.shape[1], bool)
    with np.errstate(invalid="ignore", over="ignore"):
        steps = np.sort(np.diff(np.sort(X, axis=0), axis=0), axis=0)
        usual = steps[len(steps) // 2]
        return np.mean(abs(steps - usual) < usual / 4, axis=0) >= 0.75


def stand_in_runs(classes: Integers) -> bool:
    """Whether each run of one class is long, or the whole class. Along a dose they mingle."""
    starts = np.flatnonzero(np.diff(classes, prepend=-1))
    lengths = np.diff(starts, append=len(classes))
    whole = np.bincount(classes)[classes[starts]]
    return bool(np.all(lengths >= np.minimum(whole, 5)))


def why_perhaps_identifier(
    values: Floats, classes: Integers, first: bool, unnamed: bool
) -> str | None:
    """What makes a column of numbers look like an identifier, though its name does not."""
    if not (first or unnamed):
        return None
    rows = sampled(len(values))
    values = values[rows]
    classes = classes[rows]
    if len(values) < 10 or values.min() < 0 or not are_whole(values):
        return None
    if not np.any(values % 10):  # rounded, as a count of platelets is
        return None
    distinct = len(np.unique(values)) / len(values)
    of_one_length = len(f"{values.min():.0f}") == len(f"{values.max():.0f}")
    long = of_one_length and values.min() >= (1e4 if unnamed else 1e5)
    if distinct >= 0.85 and (long or (unnamed and first and np.median(values) >= 100)):
        return "nearly every row has a long whole number of its own"
    order = values.argsort()
    steps = np.diff(values[order])
    borders = np.diff(classes[order]) != 0
    in_ranges = 0 < borders.sum() < len(np.unique(classes)) <= len(values) / 10
    if first and distinct >= 0.5 and values.min() >= _LEAST_SERIAL and in_ranges:
        adjoin = steps[borders].max() <= steps[~borders].max()
        return "the classes take its numbers in turn" if adjoin else None
    return None


def restates(values: np.ndarray, classes: Integers) -> bool:
    """Whether each class has one value of its own, in too many rows for that to be chance.

    A column that is mostly NaN may agree with the label in its few rows, and still be a finding.
    """
    known = ~np.isnan(values)
    glance = known & sampled(len(values))  # spares copying most columns of a tall table
    if known.mean() < 0.5 or not determines(classes[glance], values[glance]):
        return False
    values = values[known]
    classes = classes[known]
    if not determines(classes, values):
        return False
    return 1 < len(np.unique(values)) == len(np.unique(classes)) <= len(values) / 6
