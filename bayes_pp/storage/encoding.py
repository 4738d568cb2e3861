"""A fitted state as JSON, with its numeric arrays and NUTS draws kept beside it."""

import datetime
import decimal
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from xarray import DataTree, Variable

from bayes_pp.core.errors import InputError
from bayes_pp.core.state import PARTS, Saved
from bayes_pp.densities.gaussian.priors import Prior

# Label types that JSON lacks: how to recognise, write and read each.
_TEXTS: dict[str, tuple[type, Callable[[Any], str], Callable[[str], Any]]] = {
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "datetime": (datetime.datetime, str, datetime.datetime.fromisoformat),
    "date": (datetime.date, str, datetime.date.fromisoformat),
    "decimal": (decimal.Decimal, str, decimal.Decimal),
}


@dataclass
class Archive:
    """What JSON cannot hold. `encode` fills it and `decode` reads it."""

    groups: dict[str, dict[str, Variable]] = field(default_factory=dict)
    draws: DataTree | None = None
    builders: Mapping[str, Callable[..., Any]] = field(default_factory=dict)  # of older kinds

    def encode(self, value: Any, name: str, group: str = "arrays", dims: Any = ()) -> Any:
        """Plain values stand for themselves; any other becomes {kind: content}."""
        if isinstance(value, np.datetime64 | np.timedelta64):
            return {"scalar": self.encode(np.array(value), name)}
        if isinstance(value, np.generic):
            value = value.item()
        if value is None or type(value) in (bool, int, float, str):
            return value
        if isinstance(value, DataTree):
            self.draws = value
            return {"draws": None}
        if isinstance(value, np.ndarray):
            if value.dtype.kind not in "fiu" or value.size < 2:
                items = self._items(value.ravel().tolist(), name)
                return {"values": [items, value.dtype.str, value.shape]}
            axes = dims[: value.ndim] or [f"{name}.axis{axis}" for axis in range(value.ndim)]
            self.groups.setdefault(group, {})[name] = Variable(axes, value)
            return {"array": f"{group}/{name}"}
        if isinstance(value, Saved):
            own = f"{value.KIND}_{len(self.groups)}"
            self.groups[own] = {}
            fields = {
                value.SAVED_AS.get(key, key): self.encode(getattr(value, key), key, own, axes)
                for key, axes in value.STATE.items()
            }
            return {value.KIND: fields}
        if isinstance(value, Prior):
            return {"prior": self.encode_fields(vars(value), f"{name}.")}
        if isinstance(value, list | tuple):
            return {"tuple" if isinstance(value, tuple) else "list": self._items(value, name)}
        if isinstance(value, Mapping):
            return {"mapping": self._items(list(value.items()), name)}
        for kind, (cls, write, _) in _TEXTS.items():
            if isinstance(value, cls):
                return {kind: write(value)}
        raise InputError(
            f"Cannot save {name}, which holds a {type(value).__name__}: that would need pickle. "
            "Use text or numbers as labels, and plain values or NumPy arrays as settings."
        )

    def encode_fields(self, values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
        return {name: self.encode(value, prefix + name) for name, value in values.items()}

    def decode(self, encoded: Any) -> Any:
        if not isinstance(encoded, dict):
            return encoded
        ((kind, content),) = encoded.items()
        match kind:
            case "draws":
                return self.draws
            case "array":
                group, _, name = content.rpartition("/")
                return self.groups[group][name].to_numpy()
            case "scalar":
                return self.decode(content)[()]
            case "values":
                items, dtype, shape = content
                return np.fromiter(map(self.decode, items), dtype, len(items)).reshape(shape)
            case "list" | "tuple" | "mapping":
                container = {"list": list, "tuple": tuple, "mapping": dict}[kind]
                return container(map(self.decode, content))
            case _ if kind in _TEXTS:
                return _TEXTS[kind][2](content)
        # Loading builds these kinds and nothing else.
        build: Any = {**PARTS, "prior": Prior, **self.builders}.get(kind)
        renamed = {saved: name for name, saved in getattr(build, "SAVED_AS", {}).items()}
        content = {renamed.get(saved, saved): value for saved, value in content.items()}
        if build is None or not set(content) <= set(getattr(build, "STATE", None) or content):
            raise InputError(
                f"This model holds a {kind!r}, that is unknown here. Upgrade bayes_pp."
            )
        return build(**self.decode_fields(content))

    def decode_fields(self, encoded: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self.decode(value) for name, value in encoded.items()}

    def _items(self, items: Any, name: str) -> list[Any]:
        return [self.encode(item, f"{name}.{index}") for index, item in enumerate(items)]
