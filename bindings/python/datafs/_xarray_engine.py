"""The engine of `xarray.open_dataset`. Only xarray imports this."""
import os
from collections.abc import Iterable
from typing import Any

import xarray

from ._errors import warn
from ._queries import table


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
