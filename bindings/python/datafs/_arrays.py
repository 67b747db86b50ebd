"""Python's and numpy's values to the library's arrays, and back."""
import contextlib
import contextvars
import datetime
import math
import os
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _arrow, _core, _tensors

_is_for_a_stat = contextvars.ContextVar("is_for_a_stat", default=False)


def dtype_name(dtype: DTypeLike) -> str:
    if isinstance(dtype, str) and dtype == "string" or np.dtype(dtype).kind in "UT":
        return "string"
    return np.dtype(dtype).name


def plain(array: _core.Array) -> NDArray[Any]:
    """Read-only, with 0 or "" where a row is missing. Numbers are not copied, and text is an array of objects."""
    if array.dtype == "string":
        distinct, positions = array.distinct_strings()
        elements = np.array(distinct, object)[np.frombuffer(positions, np.int64)]
        elements.flags.writeable = False
    else:
        elements = np.frombuffer(memoryview(array), array.dtype)  # type: ignore[arg-type]
    return elements.reshape(array.shape)


def missing(array: _core.Array) -> NDArray[np.bool_] | None:
    """For each element. None if nothing is recorded as missing, as always for floats."""
    rows = array.missing()
    if rows is None:
        return None
    mask = np.repeat(np.frombuffer(rows, bool), math.prod(array.shape[1:])).reshape(array.shape)
    mask.flags.writeable = False
    return mask


def from_core(array: _core.Array) -> Any:
    """An array that is masked where rows are missing, or a scalar."""
    mask = missing(array)
    elements = plain(array) if mask is None else np.ma.MaskedArray(plain(array), mask)
    return elements[()] if elements.ndim == 0 else elements


def to_core(x: Any) -> _core.Array:
    """A copy of anything that can be logged."""
    if isinstance(x, _core.Array):
        return x
    elements, mask = _elements_and_mask(x)
    if mask is not None and mask.any():
        return _with_gaps(elements, mask).as_given(_is_for_a_stat.get())
    return _copy_of(elements).as_given(_core.is_given(elements))


@contextlib.contextmanager
def gaps_as_unset() -> Iterator[None]:
    """Within it, `to_core` gives a missing float the one NaN that a `Log` and `append` do not take for a failure."""
    token = _is_for_a_stat.set(True)
    try:
        yield
    finally:
        _is_for_a_stat.reset(token)


def to_stat(x: Any) -> _core.Array:
    if type(x) is np.ndarray and x.dtype.kind != "O" or isinstance(x, np.generic):
        return to_core(x)  # which is quicker, and these have no gaps
    with gaps_as_unset():
        return to_core(x)


def restored(elements: NDArray[Any], missing_rows: bytes | None) -> _core.Array:
    """From what `plain` and `Array.missing` gave."""
    array = _copy_of(elements)
    return array if missing_rows is None else array.with_missing(missing_rows)


def _copy_of(elements: NDArray[Any]) -> _core.Array:
    if elements.dtype.kind in "OU":
        return _core.Array.of_strings(elements.shape, elements.ravel().tolist())
    return _core.Array.of_numbers(elements.dtype.name, elements.shape, np.ascontiguousarray(elements).data)


def _filler(dtype: np.dtype[Any]) -> Any:
    """What a missing element holds."""
    if dtype.kind not in "fc":
        return "" if dtype.kind in "OU" else 0
    if not _is_for_a_stat.get():
        return np.nan
    part = np.finfo(dtype).dtype
    return np.full(dtype.itemsize // part.itemsize, _core.unset_bits[part.name], f"u{part.itemsize}").view(dtype)


def _with_gaps(elements: NDArray[Any], mask: NDArray[np.bool_]) -> _core.Array:
    filled = elements.copy()
    filled[mask] = _filler(elements.dtype)
    if elements.dtype.kind in "fc":
        return _copy_of(filled)
    cells = mask.reshape(len(mask) if mask.ndim else 1, -1)
    if (cells.any(axis=1) != cells.all(axis=1)).any():
        raise ValueError("only whole rows of integers or text can be missing; floats can have NaN anywhere")
    return restored(filled, cells.all(axis=1).tobytes())


def _elements_and_mask(x: Any) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    """The elements have a type that the library has, or are strings."""
    if x is None:
        raise TypeError("None has no type; a row can leave a value out, and a Series can append None")
    if isinstance(x, (bytes, bytearray)):
        raise TypeError("bytes are no value: decode them, or keep them as a file with write_bytes")
    if isinstance(x, np.ma.MaskedArray):
        return _storable(np.asarray(x.data), np.ma.getmaskarray(x))
    if isinstance(x, _arrow.Column):
        return _of_arrow(x)
    if isinstance(x, (list, tuple)):
        return _of_objects(x)
    if isinstance(x, (np.ndarray, np.generic)):
        return _storable(np.asarray(x), None)
    if hasattr(x, "isna") and hasattr(x, "dtype"):
        return _of_pandas(x)
    if hasattr(x, "dims") and hasattr(x, "to_index"):  # xarray's; numpy would drop the zone of its times
        return _elements_and_mask(x.data if isinstance(x.dtype, np.dtype) else x.to_index())
    if _arrow.is_arrow(x) and (hasattr(x, "null_count") or not hasattr(x, "__array__")):
        return _of_arrow(_arrow.read(x))
    if hasattr(x, "is_null") and hasattr(x, "null_count"):  # numpy would make floats of its integers
        raise TypeError("this column has no __arrow_c_stream__; that needs pyarrow 16 or polars 1.3")
    return _storable(_tensors.as_numpy(x), None)


def _of_pandas(column: Any) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    if isinstance(column.dtype, np.dtype):
        return _storable(np.asarray(column), None)
    if hasattr(column.dtype, "pyarrow_dtype"):
        return _elements_and_mask(getattr(column, "array", column).__arrow_array__())
    mask = np.asarray(column.isna())
    dtype = getattr(column.dtype, "numpy_dtype", np.dtype(object))
    if dtype.kind in "biufc":
        return _storable(column.to_numpy(dtype=dtype, na_value=dtype.type(0)), mask)
    if str(column.dtype).startswith("str"):
        return column.to_numpy(dtype=object, na_value=""), mask
    return _storable(np.asarray(column.astype(object)), mask)


def _of_arrow(column: _arrow.Column) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    elements, mask = column.values()
    if elements.dtype.kind == "O" and set(map(type, elements[~mask])) <= {str}:
        return elements, mask
    return _storable(elements, mask)


def _storable(x: NDArray[Any], mask: NDArray[np.bool_] | None) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    if x.dtype.kind == "V":
        x = _tensors.widened(x)
    kind = x.dtype.kind
    if kind in "OT":
        return _of_objects(x.astype(object) if mask is None else np.where(mask, np.array(None), x.astype(object)))
    if kind == "M":
        return np.asarray(np.datetime_as_string(x)), np.asarray(np.isnat(x) if mask is None else np.isnat(x) | mask)
    if kind == "S":
        return np.char.decode(x, "utf-8", "surrogateescape"), mask
    if kind == "f":
        return x.astype("f4" if x.itemsize <= 4 else "f8", copy=False), mask
    if kind == "c":
        return x.astype("c8" if x.itemsize <= 8 else "c16", copy=False), mask
    if kind in "biuU":
        return x.astype(x.dtype.newbyteorder("="), copy=False), mask
    advice = "; divide a duration by its unit" if kind == "m" else ""
    raise TypeError(f"datafs has no type like numpy's {x.dtype}{advice}")


def _element(x: Any) -> Any:
    """A number, a string, or None."""
    if x is None or x is np.ma.masked or type(x).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(x, (np.datetime64, np.timedelta64, np.ndarray)):
        elements, mask = _elements_and_mask(x)
        if elements.ndim != 0:
            raise ValueError("the rows differ in shape")
        return None if mask else elements[()]
    if isinstance(x, (str, int, float, complex, np.number, np.bool_)):
        return x
    if isinstance(x, (datetime.date, datetime.time)):
        return x.isoformat()
    if isinstance(x, os.PathLike):
        return os.fsdecode(x)
    if isinstance(x, dict) and x.keys() == {"real", "imag"}:  # as it went to Arrow
        return complex(*(math.nan if x[part] is None else x[part] for part in ("real", "imag")))
    if hasattr(x, "__float__"):
        return float(x)
    if isinstance(x, (list, tuple)):
        raise ValueError("the rows differ in shape")
    raise TypeError(f"a value is numbers or text, and not {type(x).__name__}")


def _as_array(x: Any) -> NDArray[Any]:
    elements, mask = _elements_and_mask(x)
    return elements if mask is None else np.ma.MaskedArray(elements, mask)


def _is_sequence(x: Any) -> bool:
    return isinstance(x, (list, tuple)) or isinstance(x, np.ndarray) and x.ndim > 0


def _leaves(x: Any, depth: int = 0) -> tuple[list[Any], tuple[int, ...]]:
    """Of nested sequences, row-major, and their shape. None in place of a sequence stands for all of it."""
    most_axes = 32
    if depth > most_axes:
        raise ValueError(f"a value has at most {most_axes} dimensions")
    if not _is_sequence(x):
        return [_element(x[()] if isinstance(x, np.ndarray) else x)], ()
    types = set(map(type, x))
    if types <= {str, float, int, bool, type(None)}:
        return list(x), (len(x),)
    if tensor_types := set(filter(_tensors.is_tensor_type, types)):
        x = [_as_array(one) if type(one) in tensor_types else one for one in x]
    if not any(map(_is_sequence, x)):
        return [_element(one) for one in x], (len(x),)
    parts = [_leaves(one, depth + 1) for one in x]
    shapes = {shape for leaves, shape in parts if shape or leaves[0] is not None}
    if len(shapes) != 1:
        raise ValueError(f"the rows differ in shape: {', '.join(map(str, sorted(shapes)[:3]))}")
    cell, = shapes
    return [one for leaves, shape in parts for one in (leaves if shape else leaves * math.prod(cell))], (len(x), *cell)


def _of_objects(x: Any) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
    """Unlike numpy, this never turns numbers into text, nor large integers into floats."""
    if isinstance(x, (list, tuple)) and (types := set(map(type, x))) in (set(), {float}, {str}):
        return np.array(x, object if str in types else float), None
    if isinstance(x, np.ndarray) and x.size > 0 and set(map(type, x.flat)) == {str}:
        return x, None
    leaves, shape = _leaves(x)
    if any(issubclass(kind, str) for kind in set(map(type, leaves))):
        # pandas has NaN for missing text.
        leaves = [None if isinstance(one, float) and math.isnan(one) else one for one in leaves]
        if not all(one is None or isinstance(one, str) for one in leaves):
            raise TypeError("it mixes text and numbers")
    mask = np.array([one is None for one in leaves], bool)
    present = [one for one in leaves if one is not None]
    values = _of_one_kind(present)
    elements = np.zeros(len(leaves), values.dtype)
    elements[~mask] = values
    return elements.reshape(shape), mask.reshape(shape)


def _of_one_kind(leaves: list[Any]) -> NDArray[Any]:
    if leaves and isinstance(leaves[0], str):
        return np.array(leaves, object)
    values = np.array(leaves)
    if leaves and values.dtype.kind in "fO" and all(isinstance(one, (int, np.integer)) for one in leaves):
        whole = [int(one) for one in leaves]
        if min(whole) < -2**63 or max(whole) >= (2**64 if min(whole) >= 0 else 2**63):
            raise OverflowError("no type of 64 bits holds these integers; keep them as text")
        return np.array(whole, np.uint64 if min(whole) >= 0 else np.int64)
    return _storable(values.astype(float) if values.dtype.kind == "O" else values, None)[0]
