"""From the text of flags to the library's arguments."""

import dataclasses
import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

from bayes_pp.cli.commands import Decisions, Diagnosis, Folds, Sampler, Training, given
from bayes_pp.core.errors import InputError, listing, suggestion
from bayes_pp.densities.gaussian.priors import Prior
from bayes_pp.evaluation.metrics.thresholds import is_aim
from bayes_pp.tables.names import find, split

_PAIR = r"(.+?)=\s*([-+]?[\d.]+(?:[eE][-+]?\d+|/\d+)?)\s*(?:,|$)"


def classifier(run: Training, classes: Sequence[str]) -> dict[str, Any]:
    """The arguments of BayesianDiscriminant, but the model."""
    return {
        "prior": _prior(run.prior),
        "inference": run.inference,
        "missing_indicators": run.missing_indicators,
        "sampler": _sampler(run),
        "random_state": run.seed,
    } | decisions(run, classes)


def decisions(run: Decisions, classes: Sequence[Any]) -> dict[str, Any]:
    """Only those that were given."""
    found = given(run, Decisions)
    if run.class_prior not in (None, "estimated", "equal"):
        others = "estimated, equal, or "
        found["class_prior"] = _shares(found["class_prior"], "--class-prior", classes, others)
    if run.costs is not None:
        found["costs"] = costs(run.costs, classes)
    return found


def _shares(text: str, flag: str, classes: Sequence[Any], others: str) -> dict[Any, float]:
    example = ",".join(f"{label}=1/{len(classes)}" for label in classes[:4])
    form = f"{others}each class's share, as in {example}"
    return _numbers_by(lambda name: _class(name, flag, classes), text, flag, form)


def costs(text: str | None, classes: Sequence[Any]) -> dict[Any, float] | None:
    form = f"TRUE:DECIDED=COST, as in {classes[0]}:{classes[-1]}=5"

    def two_classes(pair: str) -> tuple:
        # A label may itself hold a colon.
        cuts = [(pair[:at], pair[at + 1 :]) for at, mark in enumerate(pair) if mark == ":"]
        if not cuts:
            raise InputError(f"--costs is {text!r}. Give {form}.")
        names = next(filter(set(map(str, classes)).issuperset, cuts), cuts[0])
        return tuple(_class(name, "--costs", classes) for name in names)

    return None if text is None else _numbers_by(two_classes, text, "--costs", form)


def question(diagnosis: Diagnosis, classes: Sequence[Any]) -> dict[str, Any]:
    prevalence: Any = _number(diagnosis.prevalence)
    if isinstance(prevalence, str):
        prevalence = _shares(prevalence, "--prevalence", classes, "the positive class's share, or ")
    threshold = diagnosis.threshold
    named = split(diagnosis.positive, map(str, classes))
    return {
        "positive": [_class(name, "--positive", classes) for name in named] or None,
        "threshold": threshold if is_aim(threshold) else by_column(threshold),
        "prevalence": prevalence,
    }


def by_column(text: str | None) -> Any:
    """One value, or {column: value} from COL=VALUE,COL=VALUE."""
    if text is None or "=" not in text:
        return _number(text)
    pairs = (pair.partition("=") for pair in text.split(","))
    return {name.strip(): _number(value.strip()) for name, _, value in pairs}


def _number(text: str | None) -> float | str | None:
    with suppress(ValueError, ZeroDivisionError, OverflowError):
        return text and float(Fraction(text))
    return text


def folds(run: Folds) -> dict[str, Any]:
    cv = run.cv and run.cv.lower()
    return {"cv": int(cv) if cv and cv.isdecimal() else cv, "repeats": run.repeats}


def _numbers_by(key: Callable[[str], Any], text: str, flag: str, form: str) -> dict[Any, float]:
    """From NAME=NUMBER,NAME=NUMBER, with the `key` of each name."""
    pairs = list(re.finditer(_PAIR, text))
    numbers: list[Any] = [_number(pair[2]) for pair in pairs]
    if not pairs or pairs[-1].end() < len(text) or str in map(type, numbers):
        raise InputError(f"{flag} is {text!r}. Give {form}.")
    found = {key(pair[1].strip()): number for pair, number in zip(pairs, numbers, strict=True)}
    if len(found) < len(pairs):
        raise InputError(f"{flag} gives two values for the same thing. Give each once.")
    return found


def _class(name: str, flag: str, classes: Sequence[Any]) -> Any:
    """A model saved from Python may have labels that are not text."""
    by_name = {str(label): label for label in classes}
    return by_name[find([name.strip()], list(by_name), "class", f"{flag}: the data")[0]]


def _prior(name: str) -> str | Prior:
    if name in ("auto", "reference"):
        return name
    path = Path(name).expanduser()
    if not path.exists():
        raise InputError(f"--prior is {name!r}. Give auto, reference, or a JSON file that exists.")
    known = [field.name for field in dataclasses.fields(Prior)]
    try:
        fields = json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{name} is not JSON: {error}. Correct it.") from None
    for field in fields if isinstance(fields, dict) else []:
        if field not in known:
            raise InputError(f"{name}: a prior has no field {field!r}. {suggestion(field, known)}")
    if not isinstance(fields, dict) or not fields.keys() >= {"mean", "covariance"}:
        raise InputError(
            f"{name} must hold an object with 'mean' and 'covariance', "
            f"and may add {listing(known[2:])}."
        )
    return Prior(**fields)


def _sampler(run: Sampler) -> dict[str, Any] | None:
    found = given(run, Sampler)
    for pair in filter(None, found.pop("sampler", "").split(",")):
        name, equals, value = (part.strip() for part in pair.partition("="))
        if not equals:
            raise InputError(f"--sampler holds {pair!r}. Give NAME=VALUE, as in maxdepth=12.")
        found[name] = value
        with suppress(ValueError):
            found[name] = json.loads(value)
    return found or None
