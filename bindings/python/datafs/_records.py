"""The names and values of the objects in which people keep their settings."""
import argparse
import dataclasses
import inspect
import types
from collections.abc import Mapping
from typing import Any

from . import _frames

Items = list[tuple[Any, Any]]
#: As OmegaConf writes a setting that has no value yet.
_UNSET = "???"


def items_of(x: Any) -> Items | None:
    """Of a mapping, a namespace, a named tuple, or an instance of a dataclass, attrs or pydantic. Otherwise None."""
    kind = type(x)
    if hasattr(kind, "data_vars"):
        return list(_frames.items_of(x))
    if isinstance(x, Mapping) or _acts_as_a_mapping(kind):
        return [(key, _looked_up(x, key)) for key in x.keys()]
    if isinstance(x, (argparse.Namespace, types.SimpleNamespace)):
        return list(vars(x).items())
    names = _field_names(kind)
    return None if names is None else [(name, getattr(x, name, None)) for name in names]


def attributes_of(x: Any) -> Items:
    """The public data of any object, class or module, with what it inherits."""
    owner = x if isinstance(x, type) else type(x)
    found: dict[str, Any] = {}
    for holder in (*reversed(owner.__mro__[:-1]), x):
        found.update(getattr(holder, "__dict__", {}))
    slots = {name: getattr(x, name, None) for name, one in found.items() if inspect.ismemberdescriptor(one)}
    return [(name, one) for name, one in {**found, **slots}.items() if not name.startswith("_") and _is_data(one)]


def _is_data(x: Any) -> bool:
    return not (inspect.ismodule(x) or hasattr(type(x), "__get__"))


def _acts_as_a_mapping(kind: type) -> bool:
    return hasattr(kind, "keys") and hasattr(kind, "__getitem__") and not hasattr(kind, "__array__")


def _looked_up(mapping: Any, key: Any) -> Any:
    try:
        return mapping[key]
    except Exception:  # a lazy mapping has errors of its own for what it cannot resolve
        return _UNSET


def _field_names(kind: type[Any]) -> list[str] | None:
    if dataclasses.is_dataclass(kind):
        return [field.name for field in dataclasses.fields(kind)]
    if issubclass(kind, tuple) and hasattr(kind, "_fields"):
        return list(getattr(kind, "_fields"))
    if hasattr(kind, "__attrs_attrs__"):
        return [field.name for field in kind.__attrs_attrs__]
    fields = getattr(kind, "model_fields", None) or getattr(kind, "__fields__", None)
    return list(fields) if isinstance(fields, dict) else None
