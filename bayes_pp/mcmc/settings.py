"""The sampler's settings."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, Self

from bayes_pp.core.errors import InputError, listing, suggestion

MAX_FEATURES = 100
MAX_PARAMETERS = 10_000
_SMALLEST = {"draws": 4, "tune": 10, "chains": 1, "maxdepth": 1}
_CHOICES = {"adaptation": ("diag", "low_rank"), "backend": ("auto", "tape", "numba")}


@dataclass(frozen=True)
class Settings:
    """What `sampler=` may hold. `draws` and `tune` are per chain."""

    draws: int = 1000
    tune: int = 300
    chains: int = 4
    target_accept: float = 0.8
    maxdepth: int = 10
    adaptation: str = "diag"
    backend: str = "auto"
    progress: bool | None = None  # False hides the bar of a long run

    @classmethod
    def of(cls, given: Mapping[str, Any] | None) -> Self:
        if not isinstance(given, Mapping | None):
            raise InputError("sampler must be a dict of settings, such as {'draws': 2000}.")
        known = [field.name for field in fields(cls)]
        for name in given or {}:
            if name not in known:
                raise InputError(f"Unknown sampler setting {name!r}. {suggestion(name, known)}")
        return cls(**given or {})

    def __post_init__(self) -> None:
        for name, smallest in _SMALLEST.items():
            value = getattr(self, name)
            if not isinstance(value, Integral) or value < smallest:
                self._refuse(name, f"a whole number of at least {smallest}")
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                self._refuse(name, f"one of {listing(choices)}")
        if not isinstance(self.target_accept, Real) or not 0 < self.target_accept < 1:
            self._refuse("target_accept", "between 0 and 1")

    def _refuse(self, name: str, wanted: str) -> None:
        raise InputError(f"Sampler setting {name!r} must be {wanted}, not {getattr(self, name)!r}.")
