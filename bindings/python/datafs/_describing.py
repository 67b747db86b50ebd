"""Text for the settings that are no numbers. It tells unlike ones apart, and is the same in every process."""
import datetime
import decimal
import enum
import functools
import hashlib
import inspect
import json
import os
import re
import types
from collections.abc import Iterable, Sequence, Set
from typing import Any

import numpy as np

from ._records import attributes_of, items_of

_DEEPEST = 32
_DEEPEST_IN_OBJECTS = 3
_LONGEST_IN_OBJECTS = 100


def is_named(x: Any) -> bool:
    """Whether its text says all there is to it."""
    kinds = (type, enum.Enum, np.dtype, functools.partial, np.ufunc, types.ModuleType, slice)
    return isinstance(x, kinds) or inspect.isroutine(x) or type(x).__name__ == "dtype"


def as_json_value(x: Any) -> Any:
    """`x` made of None, numbers, text, lists and dicts."""
    return _Describer().value(x)


def as_text(value: Any) -> str:
    """Of what `as_json_value` gives."""
    return storable(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))


def storable(text: str) -> str:
    """With escapes for what UTF-8 lacks, such as the bad bytes of a file's name."""
    return text.encode(errors="backslashreplace").decode()


def _digest(data: bytes) -> str:
    return "#" + hashlib.sha256(data).hexdigest()[:8]


def _name_of(x: Any) -> str:
    module = getattr(x, "__module__", None)
    name = str(getattr(x, "__qualname__", None) or getattr(x, "__name__", type(x).__name__))
    return name if module in (None, "builtins", "__main__", "__mp_main__") else f"{module}.{name}"


def _without_addresses(text: str, x: Any) -> str:
    return re.sub(rf" at 0x[0-9a-fA-F]+|\b0x[0-9a-fA-F]{{9,16}}\b|\b{id(x)}\b|{id(x):#x}", "", text)


def _in_order(values: Iterable[Any]) -> list[Any]:
    return sorted(values, key=lambda x: (0, x, "") if isinstance(x, (int, float)) else (1, 0, as_text(x)))


class _Describer:
    """It follows an object's attributes only a short way, since they may lead to a whole data set."""

    def __init__(self) -> None:
        self._enclosing: list[int] = []
        self._objects = 0

    def value(self, x: Any) -> Any:
        if x is None or isinstance(x, (bool, float, str)):
            return x
        if isinstance(x, int):
            return int(x) if -2**63 <= x < 2**64 else format(decimal.Decimal(x), "f")  # `str` refuses very long ones
        if id(x) in self._enclosing or len(self._enclosing) >= _DEEPEST:
            return "..."
        self._enclosing.append(id(x))
        try:
            return self._named(x) if is_named(x) else self._by_content(x)
        except Exception:  # from the program's own properties and `__repr__`
            return _name_of(type(x))
        finally:
            self._enclosing.pop()

    def _named(self, x: Any) -> str:
        if isinstance(x, enum.Enum):
            return x.name or str(x.value)
        if isinstance(x, type) and issubclass(x, np.generic):
            return x.__name__.rstrip("_")
        if isinstance(x, functools.partial):
            return self._call(as_text(self.value(x.func)), x.args, x.keywords.items())
        if inspect.ismethod(x):
            return f"{as_text(self.value(x.__self__))}.{x.__name__}"
        if inspect.isfunction(x) and "<" in x.__qualname__:
            return self._unnamed_function(x)
        return _name_of(x) if hasattr(x, "__name__") else _without_addresses(str(x), x)

    def _unnamed_function(self, x: types.FunctionType) -> str:
        """A lambda or a local function is told from others by its code, and by the values that it has captured."""
        captured = zip(x.__code__.co_freevars, (cell.cell_contents for cell in x.__closure__ or ()))
        return self._call(_name_of(x) + self._code(x.__code__), x.__defaults__ or (), captured)

    def _code(self, code: types.CodeType) -> str:
        return _digest(code.co_code + as_text(as_json_value([code.co_names, code.co_consts])).encode())

    def _by_content(self, x: Any) -> Any:
        if isinstance(x, types.CodeType):
            return self._code(x)
        if isinstance(x, os.PathLike):
            return os.fsdecode(x)
        if isinstance(x, (datetime.date, datetime.time)):
            return x.isoformat()
        if isinstance(x, (datetime.timedelta, np.timedelta64, np.datetime64, complex, decimal.Decimal)):
            return str(x)
        if isinstance(x, (bytes, bytearray)):
            return repr(bytes(x))
        if (items := items_of(x)) is not None:
            return self._mapping(x, items)
        if hasattr(type(x), "__array__"):
            return self._array(np.asarray(x))
        if not isinstance(x, (Set, Sequence)):
            return self._object(x)
        if self._objects and len(x) > _LONGEST_IN_OBJECTS:
            return f"{len(x)} items"
        return _in_order(map(self.value, x)) if isinstance(x, Set) else [self.value(one) for one in x]

    def _mapping(self, x: Any, items: list[tuple[Any, Any]]) -> Any:
        """The class comes along, since two steps of a pipeline may differ in nothing else."""
        if self._objects and len(items) > _LONGEST_IN_OBJECTS:
            return f"{len(items)} items"
        members = {as_text(self.value(key)): self.value(one) for key, one in items}
        members = dict(sorted(members.items()))
        return members if hasattr(type(x), "keys") else {"class": _name_of(type(x)), **members}

    def _array(self, x: Any) -> Any:
        if self._objects and x.size > _LONGEST_IN_OBJECTS:
            return f"{x.dtype}{list(x.shape)}"
        return self.value(x.tolist())

    def _object(self, x: Any) -> str:
        if any("__repr__" in vars(kind) for kind in type(x).__mro__[:-1]):
            return _without_addresses(repr(x), x)
        return self._call(_name_of(type(x)), (), attributes_of(x))

    def _call(self, name: str, arguments: Iterable[Any], keywords: Iterable[tuple[str, Any]]) -> str:
        if self._objects >= _DEEPEST_IN_OBJECTS:
            return name
        self._objects += 1
        try:
            parts = [as_text(self.value(one)) for one in arguments]
            parts += [f"{key}={as_text(self.value(one))}" for key, one in keywords]
        finally:
            self._objects -= 1
        return f"{name}({', '.join(parts)})" if parts else name
