"""Mappings and settings of any kind, as the names and values that a store can hold."""
import contextlib
import datetime
import itertools
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from . import _arrays, _core, _describing, _records

#: The metadata by which `with_` takes a value for one setting, whatever its length.
LIST_KEY = "datafs.list"
_LONGEST_NAME = 240
_ILLEGAL = re.compile(r"[\x00-\x1f\x7f-\x9f]|^\.(?=\.?$|datafs\.json$)")


def is_among_parameters(path: str) -> bool:
    return any(name in _core.parameter_directories for name in path.split("/"))


def members_of(x: Any, path: str) -> _records.Items | None:
    """If `x` is to be a directory. Under a name such as `params`, an object or a class with attributes is one too."""
    items = _records.items_of(x)
    if items is None and os.path.basename(path) in _core.parameter_directories and not _is_numbers_or_text(x):
        return _records.attributes_of(x) or None
    return items


def is_list(x: Any) -> bool:
    return isinstance(x, (Sequence, set, frozenset)) and not isinstance(x, str)


def value_of(x: Any, is_setting: bool) -> Any:
    """What is no tensor becomes text. An object whose text would lose it is refused, unless it is a setting."""
    if isinstance(x, float) or isinstance(x, int) and -2**63 <= x < 2**64:
        return x
    if isinstance(x, str):
        return _describing.storable(x)
    if _core.is_absent(x):
        return _arrays.restored(np.array(""), b"\1")  # a table gives it the type of the other runs
    if _is_numbers_or_text(x):
        try:
            return _arrays.to_core(x)
        except Exception:  # also from the program's own `__array__`
            if not is_setting and not isinstance(x, (Sequence, int)):
                raise
    elif not (is_setting or is_list(x) or _describing.is_named(x)):
        raise TypeError(f"a value is numbers or text, and not {type(x).__name__}; only a parameter can be any object")
    value = _describing.as_json_value(x)
    with contextlib.suppress(TypeError, ValueError, OverflowError):
        return _arrays.to_core(value) if isinstance(value, list) else _arrays.to_core(_describing.as_text(value))
    return _arrays.to_core(_describing.as_text(value))


def _is_numbers_or_text(x: Any) -> bool:
    """Whether it may be. numpy would also run through any object that has a length, such as a data set."""
    kinds = (Sequence, complex, os.PathLike, datetime.date, datetime.time)
    return isinstance(x, kinds) or any(hasattr(type(x), way) for way in ("__array__", "__dlpack__", "__float__"))


def with_paths(items: _records.Items) -> list[tuple[str, Any]]:
    """A key with slashes is a path, unless it would lead through a value or onto another key. Then it is one name."""
    keys = [_describing.as_text(_describing.as_json_value(key)) for key, _ in items]
    values = {key for key, (_, x) in zip(keys, items) if not isinstance(x, Mapping)}
    return [(_path_of(key, values), x) for key, (_, x) in zip(keys, items)]


def free_path(dir: _core.Dir, path: str, is_directory: bool) -> str:
    """Two directories of one name are merged. Otherwise the later one gets another name."""
    def is_free(candidate: str) -> bool:
        kind = dir.status(candidate)[0]
        above = itertools.accumulate(candidate.split("/")[:-1], os.path.join)
        if any(dir.status(place)[0] not in ("none", "directory") for place in above):
            return False
        twin = candidate.removesuffix(".npy") if candidate.endswith(".npy") else candidate + ".npy"
        return kind == "none" and dir.status(twin)[0] == "none" or kind == "directory" and is_directory

    if is_free(path):
        return path
    name = _legal_name(path)
    others = (f"{name}~{number}" for number in itertools.count(1))
    return next(filter(is_free, itertools.chain([name], others)))


def _path_of(key: str, values: set[str]) -> str:
    names = [name for name in key.split("/") if name]
    if not names or any(above in values for above in itertools.accumulate(names[:-1], os.path.join)):
        return _legal_name(key)
    return "/".join(map(_legal_name, names))


def _legal_name(key: str) -> str:
    """With escapes as in a URL. A long one is cut, and leaves room for a number."""
    name = _ILLEGAL.sub(lambda found: f"%{ord(found[0]):02X}", key).replace("/", "%2F") or "unnamed"
    return name if len(name.encode()) <= _LONGEST_NAME else name.encode()[:_LONGEST_NAME - 16].decode(errors="ignore")
