"""Python's arguments in messages become flags, and users' own text stays as it is."""

import pytest

from bayes_pp.cli.flags import as_flags


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        (
            "Use `class_prior='equal'`, or `groups=False`.",
            "Use --class-prior equal, or --no-groups.",
        ),
        ("The rule's `rope` and rows' `sample_weight=`.", "The rule's --rope and rows' --weights."),
        ("`missing='-9'` or `include='a `b`'`", "--missing=-9 or --include 'a `b`'"),
        ("The class '`rope`' is not \"it's `cv=3`\".", None),
        ("Call `predict_proba`.", None),
    ],
)
def test_arguments_become_flags(message, shown):
    assert as_flags(message) == (shown or message)
