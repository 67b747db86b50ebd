"""Tables as Datasets."""
import json
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _arrays, _core

COORDINATES = "index", "run", "part", "parameter"


def to_dataset(rows: _core.Table, roles: dict[str, str], meta: dict[str, Any]) -> Any:
    import xarray
    names = rows.names()
    along = "row"
    while along in names:
        along += "_"
    variables = {name: xarray.Variable(*_variable(rows, c, name, along)) for c, name in enumerate(names)}
    dataset = xarray.Dataset(variables, attrs=_attributes(meta))
    return dataset.set_coords([name for name, role in roles.items() if role in COORDINATES and variables[name].ndim])


def _variable(rows: _core.Table, column: int, name: str, along: str) -> tuple[list[str], NDArray[Any], dict[str, Any]]:
    """Its dimensions, elements and attributes."""
    meta = rows.meta(column)
    attributes = _attributes({**meta, "units": meta["unit"]} if "unit" in meta else meta)
    if rows.is_constant(column) and rows.rows() > 0:
        return [], _elements(rows.slice(0, 1).column(column)).reshape(()), attributes
    elements = _elements(rows.column(column))
    return [along, *(f"{name}_{axis}" for axis in range(1, elements.ndim))], elements, attributes


def _elements(array: _core.Array) -> NDArray[Any]:
    """xarray has no masks, so what is missing is NaN: among floats if they hold the rest exactly, or else objects."""
    elements, mask = _arrays.plain(array), _arrays.missing(array)
    if mask is None:
        return elements
    is_exact = array.dtype != "string" and np.abs(elements.astype(float)).max(initial=0) < 2**53
    widened = elements.astype(float if is_exact else object)
    widened[mask] = np.nan
    return widened


def _attributes(meta: dict[str, Any]) -> dict[str, Any]:
    """What netCDF could not keep is JSON. A log's record of its parameters says nothing of the table."""
    def is_simple(x: Any) -> bool:
        return type(x) in (int, float, str)

    return {key: x if is_simple(x) or isinstance(x, list) and all(map(is_simple, x)) else json.dumps(x)
            for key, x in meta.items() if key != "datafs.parameters"}
