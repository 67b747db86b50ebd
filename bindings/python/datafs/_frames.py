"""DataFrames, in both directions."""
import collections
import math
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _arrays, _arrow, _core, _xarray
from ._errors import naming

Column = tuple[str, _core.Array, dict[str, Any]]
ELEMENT = re.compile(r"(.+)\[(\d+(?:,\d+)*)\]")


def _element_names(name: str, cell: tuple[int, ...]) -> list[str]:
    return [f"{name}[{','.join(map(str, index))}]" for index in np.ndindex(*cell)] if cell else [name]


def to_pandas(table: _core.Table) -> Any:
    import pandas
    names: list[str] = []
    columns: list[Any] = []
    for c, name in enumerate(table.names()):
        array = table.column(c)
        names += _element_names(name, tuple(array.shape[1:]))
        columns += _pandas_columns(pandas, array)
    frame = pandas.DataFrame(dict(enumerate(columns)), index=pandas.RangeIndex(table.rows()))
    frame.columns = pandas.Index(names)
    return frame


def _pandas_columns(pandas: Any, array: _core.Array) -> Iterator[Any]:
    flat = array.shape[0], math.prod(array.shape[1:])
    marks = array.missing()
    is_missing = np.zeros(flat[0], bool) if marks is None else np.frombuffer(marks, bool)
    if array.dtype == "string":
        distinct, positions = array.distinct_strings()
        strings = pandas.array(distinct, "string")
        for column in np.frombuffer(positions, np.int64).reshape(flat).T:
            yield strings.take(np.where(is_missing, -1, column), allow_fill=True)
        return
    for column in _arrays.plain(array).reshape(flat).T:
        if column.dtype.kind in "fc":
            yield column
        else:
            kind = pandas.arrays.BooleanArray if column.dtype == bool else pandas.arrays.IntegerArray
            yield kind(column, is_missing)


def columns_of(frame: Any) -> list[Column]:
    """Of a mapping or a frame. Scalars repeat, and the other columns must be of one length."""
    columns = [(name, _column(name, values)) for name, values in _named_values(frame)]
    for name, times in collections.Counter(name for name, _ in columns).items():
        if times > 1:
            raise ValueError(f"{times} columns are named {name!r}")
    lengths = {array.shape[0]: name for name, array in columns if array.shape}
    if len(lengths) > 1:
        raise ValueError("the columns differ in length: " + ", ".join(f"{n!r} has {k}" for k, n in lengths.items()))
    return [(name, array, {}) for name, array in _with_tensors_joined(columns)]


def _column(name: str, values: Any) -> _core.Array:
    with naming(f"column {name!r}"):
        return _arrays.to_core(values)


def items_of(frame: Any) -> Iterable[tuple[Any, Any]]:
    if hasattr(type(frame), "data_vars"):  # the items of an xarray Dataset leave out its coordinates
        variables = [(name, frame.variables[name]) for name in (*frame.coords, *frame.data_vars)]
        return [(_xarray.column_name(name, variable), variable) for name, variable in variables]
    if hasattr(type(frame), "items"):
        return list(frame.items())
    if _arrow.is_arrow(frame):
        return _arrow.read(frame).members()
    raise TypeError(f"a {type(frame).__name__} must first become a frame of pandas, or have __arrow_c_stream__")


def _named_values(frame: Any) -> Iterator[tuple[str, Any]]:
    if hasattr(type(frame), "iat"):
        # An index counts as columns, unless it only numbers the rows.
        index = frame.index
        if index.names != [None] or not np.array_equal(index, np.arange(len(index))):
            for level, name in enumerate(index.names):
                yield ("index" if name is None else str(name)), index.get_level_values(level)
    for name, values in items_of(frame):
        yield "/".join(str(part) for part in name if part != "") if isinstance(name, tuple) else str(name), values


def _with_tensors_joined(columns: list[tuple[str, _core.Array]]) -> Iterator[tuple[str, _core.Array]]:
    """Undoes what `to_pandas` does to a tensor, where all its columns are there, in order, and alike."""
    groups: dict[str, list[tuple[str, _core.Array]]] = {}
    for name, array in columns:
        element = ELEMENT.fullmatch(name)
        groups.setdefault(element[1] if element else name, []).append((name, array))
    tensors = {stem: tensor for stem, parts in groups.items() if (tensor := _tensor(stem, parts)) is not None}
    stems = {name: stem for stem in tensors for name, _ in groups[stem]}
    for name, array in columns:
        if name not in stems:
            yield name, array
        elif name == groups[stems[name]][0][0]:
            yield stems[name], tensors[stems[name]]


def _tensor(stem: str, parts: list[tuple[str, _core.Array]]) -> _core.Array | None:
    last = ELEMENT.fullmatch(parts[-1][0])
    cell = tuple(int(index) + 1 for index in last[2].split(",")) if last else ()
    if not cell or math.prod(cell) != len(parts) or [name for name, _ in parts] != _element_names(stem, cell):
        return None
    kinds = {(array.dtype, len(array.shape), array.missing()) for _, array in parts}
    if len(kinds) != 1 or len(parts[0][1].shape) != 1:
        return None
    elements: NDArray[Any] = np.stack([_arrays.plain(array) for _, array in parts], axis=1)
    return _arrays.restored(elements.reshape(len(elements), *cell), parts[0][1].missing())
