"""Whether a column of text holds measurements, a category, or nothing to learn from."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bayes_pp.core.cells.levels import Levels, plain
from bayes_pp.core.cells.numbers import Notation, is_word
from bayes_pp.core.errors import InputError, listing
from bayes_pp.core.limits import MAX_LEVELS
from bayes_pp.core.types import Integers, Mask
from bayes_pp.core.wording import option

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
    r"|(case|record|sample|specimen)_?(names?|id|no|nr|num|number|code|code_number)?"
)
DATE_NAME = re.compile(r"year|yr|(.+_)?(date|datetime|timestamp)|.+ed_at")
TIME_NAME = re.compile(r"(.+_)?(time|ts|epoch)")  # of a measurement too, unless it is huge
_DATE = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d{2,4})([T ].*)?|(19|20)\d\d-[01]\d"
    r"|[012]?\d:[0-5]\d( ?[AP]M)?|-?(\d+ days?,? \+?)?\d+:\d\d:.*"
    r"|\d\d?-[^\W\d]{3,9}-\d\d|(\d\d?[-. ]+[^\W\d]{3,9}|[^\W\d]{3,9}\.? \d\d?)[-., ]+\d{4}"
)
_DILUTION = re.compile(r"1:\d+")
_WORD_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z])|[\s.-]+")
SAMPLE_ROWS = 1_000
DATE = "a date or time"
JUDGED = "level"  # names the levels of a column that was judged already, on its whole table


def is_named(pattern: re.Pattern[str], name: str) -> bool:
    words = name if name.isalnum() and name.islower() else _WORD_BREAK.sub("_", name).lower()
    return name != "NO" and pattern.fullmatch(words.strip("_")) is not None  # NO is a gas


def sampled(rows: int) -> Mask:
    """Enough rows of a tall table to judge it by. Steps of the golden ratio follow no period."""
    chosen = np.full(rows, rows <= SAMPLE_ROWS)
    if rows > SAMPLE_ROWS:
        chosen[(np.arange(SAMPLE_ROWS) * 0.618033989 % 1 * rows).astype(int)] = True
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
        if len(numbers) >= 3 and parsed.censored.any():  # and so are <10 and 10, with no scale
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


def marks_replicates(columns: Iterable[Levels], source: str) -> tuple[Levels, str] | None:
    """The identifier that repeats, of columns that name subjects, with a notice."""
    found = [ids for ids in columns if ids.counts.total() > len(ids.counts)]
    found = [ids for ids in found if identifies(ids.column, len(ids.counts))]
    found = [ids for ids in found if is_named(SUBJECT_NAME, ids.column)] or found
    if not found:
        return None
    ids, off = found[0], option("groups", False)
    if len(found) > 1:
        raise InputError(
            f"{source}: the identifiers {listing(ids.column for ids in found)} repeat. "
            f"Name the one that marks replicates with {option('groups')}, or say {off}."
        )
    return ids, (
        f"{ids.column!r} repeats, so its {len(ids.counts):,} values are the groups, whose rows "
        f"belong on one side of a split. {off} turns that off."
    )


def why_no_category(sample: Levels) -> str | None:
    """Why a column of text is left out, as far as a sample of it tells."""
    counts = sample.counts
    distinct, rows = len(counts), counts.total()
    if not counts:
        return "empty"
    dates = sum(count for value, count in counts.items() if _DATE.fullmatch(value))
    if 2 * dates > rows and 2 * sum(map(bool, map(_DILUTION.fullmatch, counts))) <= distinct:
        return DATE
    if identifies(sample.column, distinct):
        return "an identifier"
    if distinct > 10 and all(re.match(r"\W*\d[\d.,]*\s*[^\d\s.,-]\D*$", v) for v in counts):
        return f"text, such as {next(iter(counts))[:20]!r}"  # 5.1 cm is a number to its owner
    return "free text" if distinct == rows or distinct > max(2, rows / 2) else None


def why_uninformative(levels: Levels, classes: Integers) -> str | None:
    """Why a whole category is left out, if it is."""
    distinct = len(levels.counts)
    if not 1 < distinct <= MAX_LEVELS:
        return "one value only" if distinct == 1 else f"over {MAX_LEVELS} different values"
    present = ~levels.among([""])
    return "a copy of the label" if restates(levels.codes[present], classes[present]) else None


def why_not_as_declared(levels: Levels, classes: Integers, labels: Iterable[object]) -> str | None:
    """A column that is a category by its type is left out only if it plainly cannot be one."""
    counts = levels.counts
    if len(counts) > max(20, 0.9 * counts.total()):
        return "an identifier"
    return why_the_label(levels, classes, labels) if counts else "empty"


def why_the_label(levels: Levels, classes: Integers, labels: Iterable[object]) -> str | None:
    """The label itself, left among the features, has its values or a label's name."""
    spelt_alike = levels.counts.keys() == {plain(str(label)) for label in labels}
    suspect = len(levels.counts) > 1 and (spelt_alike or is_named(LABEL_NAME, levels.column))
    return why_uninformative(levels, classes) if suspect else None


def restates(values: np.ndarray, classes: Integers) -> bool:
    """Whether each class has one value of its own, in too many rows for that to be chance."""
    own = np.full(classes.max(initial=0) + 1, np.nan)
    if len(set(values[:50].tolist())) > len(own):
        return False
    own[classes] = values
    if np.any(own[classes] != values):
        return False
    own = own[~np.isnan(own)]
    return 1 < len(np.unique(own)) == len(own) <= len(values) / 6
