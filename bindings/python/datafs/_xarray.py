"""Tables as Datasets, and the engine of `xarray.open_dataset`."""
import json
import os
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import xarray
from numpy.typing import NDArray

from . import _arrays, _core
from ._errors import warn
from ._queries import table
from ._recipe import Recipe


def to_dataset(rows: _core.Table, recipe: Recipe | None, keys: Sequence[str]) -> Any:
    own, above = _core.metadata_around(recipe) if recipe else ({}, {})
    log = above.get("log")
    coordinates = {"source", *keys, *(log.get("levels", ()) if isinstance(log, dict) else ())}
    names = rows.names()
    along = "row"
    while along in names:
        along += "_"
    variables = {name: _variable(rows, c, name, along) for c, name in enumerate(names)}
    dataset = xarray.Dataset(variables, attrs=_attributes(own if recipe and not recipe.with_source else {}))
    return dataset.set_coords([name for name in names if name in coordinates])


def _variable(rows: _core.Table, column: int, name: str, along: str) -> Any:
    meta = rows.meta(column)
    attributes = _attributes({**meta, "units": meta["unit"]} if "unit" in meta else meta)
    if rows.is_constant(column) and rows.rows() > 0:
        return xarray.Variable((), _elements(rows.slice(0, 1).column(column)).reshape(()), attributes)
    elements = _elements(rows.column(column))
    return xarray.Variable([along, *(f"{name}_{axis}" for axis in range(1, elements.ndim))], elements, attributes)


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
    """What netCDF could not keep is JSON."""
    def is_simple(x: Any) -> bool:
        return type(x) in (int, float, str)

    return {key: x if is_simple(x) or isinstance(x, list) and all(map(is_simple, x)) else json.dumps(x)
            for key, x in meta.items()}


class Backend(xarray.backends.BackendEntrypoint):
    description = "A directory of a datafs run, finished, killed or running"
    open_dataset_parameters = ("filename_or_obj", "drop_variables", "group")

    def open_dataset(self, filename_or_obj: Any, *, drop_variables: str | Iterable[str] | None = None,
                     group: str | None = None, **options: Any) -> Any:
        """The options are those of `datafs.table`."""
        path = os.fspath(filename_or_obj)
        rows = table(f"{path}/{group.strip('/')}" if group and group.strip("/") else path, **options)
        lengths = [rows._core.own_rows(c) for c in range(len(rows.columns)) if not rows._core.is_constant(c)]
        if lengths and max(lengths) - min(lengths) > 1:  # a running job may be in the middle of a row
            warn(f"values of {min(lengths)} to {max(lengths)} rows are padded to one length; group= names one table")
        dataset = rows.to_xarray()
        return dataset.drop_vars(drop_variables or [], errors="ignore")
