"""What a fitted part writes to a model file."""

from typing import Any, ClassVar

PARTS: dict[str, type["Saved"]] = {}


class Saved:
    """A dataclass that `class Name(Saved, kind="name")` makes part of the file format.

    `STATE` names the constructor's arguments that are saved, each with its dimensions if it is an
    array. They must hold every number that predictions depend on. An argument added later needs
    a default, so that older files still open, and one that is renamed keeps its saved name in
    `SAVED_AS`.
    """

    KIND: ClassVar[str]
    STATE: ClassVar[dict[str, tuple[str, ...]]]
    SAVED_AS: ClassVar[dict[str, str]] = {}

    def __init_subclass__(cls, kind: str | None = None, **options: Any) -> None:
        super().__init_subclass__(**options)
        if kind is not None:
            cls.KIND, PARTS[kind] = kind, cls
