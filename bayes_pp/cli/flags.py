"""The library's messages name Python arguments, in backticks. Here they become flags."""

import ast
import re
import shlex

KNOWN: set[str] = set()  # the commands' parameters, as they are registered
_RENAMED = {
    "y": "the label column",
    "y_true": "--truth",
    "y_pred": "--predicted",
    "sample_weight": "--weights",
    "test": "--test-size",
    "n_jobs": "--jobs",
    "random_state": "--seed",
}
# Users' own text stands in quotes, and is matched only to be passed over.
_QUOTED = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""
_MENTION = re.compile(rf"(?<!\w)(?:{_QUOTED})(?!\w)|`(\w+)(?:=({_QUOTED}|True|False|[-\d.]+)?)?`")


def as_flags(message: str) -> str:
    """With `class_prior='equal'` as --class-prior equal, and `groups=False` as --no-groups."""
    return _MENTION.sub(_as_flag, message)


def _as_flag(mention: re.Match[str]) -> str:
    name, literal = mention.groups()
    if name not in KNOWN and name not in _RENAMED:
        return mention[0]
    flag = _RENAMED.get(name, f"--{name.replace('_', '-')}")
    if literal in (None, "True"):
        return flag
    if literal == "False":
        return f"--no{flag[1:]}"
    try:
        value = str(ast.literal_eval(literal))
    except (SyntaxError, ValueError):
        return mention[0]
    return f"{flag}{'=' if value.startswith('-') else ' '}{shlex.quote(value)}"
