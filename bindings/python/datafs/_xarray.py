"""Tables as Datasets that `to_netcdf` can write, and Datasets as columns."""
import json
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _arrays, _core

COORDINATES = "index", "run", "part", "parameter"
#: The attribute that has the column's name, if its variable has another.
OWN_NAME = "datafs_name"
#: netCDF or xarray refuses these attributes, or takes them for its own.
RESERVED = {"CLASS", "NAME", "DIMENSION_LIST", "REFERENCE_LIST", "_NCProperties", "coordinates", OWN_NAME}


def _legal(name: str) -> str:
    """netCDF has no slashes, control characters or blanks at the end, and no punctuation at the start."""
    name = re.sub(r"[/\x00-\x1f\x7f]| $", "_", name)
    return name if re.match(r"\w|[^\x00-\x7f]", name) else f"_{name}"


def _claimed(name: str, taken: set[str]) -> str:
    while name in taken:
        name += "_"
    taken.add(name)
    return name


def _legal_names(names: Iterable[str], reserved: Iterable[str] = ()) -> dict[str, str]:
    """They differ from each other, and a name that is legal already stays."""
    wanted = {name: _legal(name) for name in names}
    kept = {name for name, legal in wanted.items() if name == legal}.difference(reserved)
    taken = kept.union(reserved)
    return {name: name if name in kept else _claimed(legal, taken) for name, legal in wanted.items()}


def to_dataset(rows: _core.Table, roles: dict[str, str], meta: dict[str, Any]) -> Any:
    import xarray
    names = _legal_names(rows.names())
    taken = set(names.values())
    along = _claimed("row", taken)
    variables = {}
    for c, (own_name, name) in enumerate(names.items()):
        elements, encoding = _elements(rows, c)
        axes = [along, *(_claimed(f"{name}_{axis}", taken) for axis in range(1, elements.ndim))]
        attributes = _column_attributes(rows.meta(c)) | ({} if name == own_name else {OWN_NAME: own_name})
        variables[name] = xarray.Variable(axes[:elements.ndim], elements, attributes, encoding)
    coordinates = [names[name] for name, role in roles.items() if role in COORDINATES and variables[names[name]].ndim]
    return xarray.Dataset(variables, attrs=_attributes(meta)).set_coords(coordinates)


def column_name(name: Any, variable: Any) -> Any:
    """The name that a variable had as a column, unless it has been given a new one since."""
    own_name = variable.attrs.get(OWN_NAME)
    is_ours = isinstance(own_name, str) and _legal(own_name).rstrip("_") == str(name).rstrip("_")
    return own_name if is_ours else name


def _elements(rows: _core.Table, column: int) -> tuple[NDArray[Any], dict[str, Any]]:
    """With their encoding. A constant is one scalar."""
    if rows.is_constant(column) and rows.rows() > 0:
        elements, encoding = _unmasked(rows.slice(0, 1).column(column))
        return elements.reshape(()), encoding
    return _unmasked(rows.column(column))


def _unmasked(array: _core.Array) -> tuple[NDArray[Any], dict[str, Any]]:
    """xarray has no masks, so what is missing is NaN: among floats if they hold the rest exactly, or else objects."""
    elements, mask = _arrays.plain(array), _arrays.missing(array)
    if mask is None:
        return elements, {}
    is_large = array.dtype != "string" and np.abs(elements.astype(float)).max(initial=0) >= 2**53
    widened = elements.astype(object if is_large or array.dtype == "string" else float)
    widened[mask] = np.nan
    # Without a value for the gaps, xarray would write them all as floats.
    return widened, {"_FillValue": _unused(elements[~mask])} if is_large else {}


def _unused(integers: NDArray[Any]) -> int:
    used = set(integers.tolist())
    limits = np.iinfo(integers.dtype)
    return next(x for x in range(limits.max, limits.min, -1) if x not in used)


def _column_attributes(meta: dict[str, Any]) -> dict[str, Any]:
    return _attributes({**meta, "units": meta["unit"]} if "unit" in meta else meta)


def _attributes(meta: dict[str, Any]) -> dict[str, Any]:
    """A log's record of its parameters says nothing of the table."""
    names = _legal_names((key for key in meta if key != "datafs.parameters"), RESERVED)
    return {name: meta[key] if _suits_netcdf(meta[key]) else json.dumps(meta[key]) for key, name in names.items()}


def _suits_netcdf(x: Any) -> bool:
    if not isinstance(x, list):
        return type(x) in (int, float, str)
    kinds = set(map(type, x))
    return kinds == {str} or bool(kinds) and kinds <= {int, float} and np.array(x).tolist() == x
