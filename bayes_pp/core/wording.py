"""The wording that messages share.

A message names a Python argument in backticks: `rope`, `groups=` or `class_prior='equal'`.
Users' own text goes in quotes, by `!r` or `listing`.
"""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")


def printable(item: object) -> str:
    """`item` as one line of text, with control characters spelled out."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(item))
