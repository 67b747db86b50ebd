"""The engine of `xarray.open_dataset`. Only xarray imports this."""
import os
from collections.abc import Iterable
from typing import Any

import xarray

from ._errors import warn
from ._queries import table
from ._xarray import column_name

DECODERS = "mask_and_scale", "decode_times", "decode_timedelta", "concat_characters"


class Backend(xarray.backends.BackendEntrypoint):
    description = "A directory of a datafs run, finished, killed or running"
    open_dataset_parameters = ("filename_or_obj", "drop_variables", "group", "decode_coords", "use_cftime", *DECODERS)

    def open_dataset(self, filename_or_obj: Any, *, drop_variables: str | Iterable[str] | None = None,
                     group: str | None = None, decode_coords: bool | str = True, use_cftime: bool | None = None,
                     **options: Any) -> Any:
        """The options are xarray's decoders, which are off unless they are asked for, and those of `datafs.table`."""
        decoders = {name: options.pop(name, False) for name in DECODERS}
        dataset = _without(_read(os.fspath(filename_or_obj), group, options), drop_variables or [])
        if any(decoders.values()):
            calendar = {"use_cftime": use_cftime} if use_cftime else {}
            dataset = xarray.decode_cf(dataset, **decoders, **calendar)
        return dataset if decode_coords else dataset.reset_coords()


def _read(path: str, group: str | None, options: dict[str, Any]) -> Any:
    rows = table(f"{path}/{group.strip('/')}" if group and group.strip("/") else path, **options)
    lengths = [rows._core.own_rows(c) for c in range(len(rows.columns)) if not rows._core.is_constant(c)]
    if lengths and max(lengths) - min(lengths) > 1:  # a running job may be in the middle of a row
        warn(f"values of {min(lengths)} to {max(lengths)} rows are padded to one length; group= names one table")
    return rows.to_xarray()


def _without(dataset: Any, names: str | Iterable[str]) -> Any:
    """A name is that of a variable or of its column."""
    dropped = {names} if isinstance(names, str) else set(names)
    return dataset.drop_vars([name for name, variable in dataset.variables.items()
                              if {name, column_name(name, variable)} & dropped])
