"""Which column is the label, when the user has not said."""

from collections.abc import Sequence
from itertools import compress

from bayes_pp.core.cells import kinds
from bayes_pp.core.cells.cells import Cells
from bayes_pp.core.cells.door import shortlist
from bayes_pp.core.cells.kinds import LABEL_NAME, is_named
from bayes_pp.core.cells.levels import Levels
from bayes_pp.core.cells.numbers import is_word
from bayes_pp.core.errors import InputError, listing
from bayes_pp.tables.labels import why_no_classes


def choose_label(cells: Cells, free: Sequence[str]) -> str:
    """The only column that is named as a label, or else the only one that can be one."""
    start = cells.keep(cells.rows < cells.rows[0] + kinds.SAMPLE_ROWS)
    numeric = [name for name in free if name not in cells.texts]
    measured = set(compress(numeric, ~kinds.are_whole(start.matrix(numeric))))
    for name in cells.texts.keys() - cells.categories:
        if not kinds.are_whole(start.parse(name).values):
            measured.add(name)
    names = shortlist([n for n in free if n not in measured or n == free[-1]], cells.texts)
    named = (cells.levels(name) for name in names if is_named(LABEL_NAME, name))
    likely = [labels for labels in named if not (labels.counts and why_no_classes(labels))]
    rivals = [name for name in names if not likely or is_named(kinds.OUTCOME_NAME, name)]
    # The first rows rule out most measurements, but may lack a rare class.
    heads = map(start.levels, rivals)
    few = (head.column for head in heads if len(head.counts) <= 12 or _could_be_classes(head))
    likely += filter(_could_be_classes, map(cells.levels, few))
    # Names beside their codes, as `species` beside `target`, are one candidate.
    worded = [c for c in likely if any(map(is_word, c.counts))]
    if len(worded) == 1 and all(kinds.restates(c.codes, worded[0].codes) for c in likely):
        likely = worded
    if len(likely) != 1:
        listed = listing((c.column for c in likely), 20)
        cause = f"the label could be any of {listed}" if likely else "no column looks like a label"
        raise InputError(f"{cells.grid.source}: {cause}. Name it with `label=`.")
    return likely[0].column


def _could_be_classes(labels: Levels) -> bool:
    counts, name, distinct = labels.counts, labels.column, len(labels.counts)
    if is_named(kinds.DATE_NAME, name) or kinds.identifies(name, distinct):
        return False
    if distinct < 2 or counts.total() <= max(distinct, len(labels.codes) / 4):
        return False
    if 2 * sum(map(is_word, counts)) < distinct:
        are_codes = not all(map(str.isdecimal, counts)) or max(map(int, counts)) <= distinct + 1
        if (distinct > 12 and not are_codes) or distinct > max(4, counts.total() / 3):
            return False
    return why_no_classes(labels) is None
