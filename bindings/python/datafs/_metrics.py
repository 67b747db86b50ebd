"""What people log, as the keys and values of stats."""
import datetime
import operator
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote

import numpy as np

from ._store import Dir, core_of

_SIGNATURES = {b"\x89PNG": ".png", b"\xff\xd8\xff": ".jpg", b"GIF8": ".gif", b"%PDF": ".pdf"}


def flat(values: Mapping[Any, Any], dir: Dir, level: str) -> dict[str, Any]:
    """For a row of that level of the log in `dir`."""
    stats: dict[str, Any] = {}
    for key, x in _leaves(values, ""):
        for name, value in _of_histogram(key, x, dir, level) if _is_histogram(x) else [(key, x)]:
            if name in stats:
                raise ValueError(f"{name!r} is given twice")
            stats[name] = value
    return stats


def with_files(stats: dict[str, Any], dir: Dir, row: str) -> dict[str, Any]:
    """Bytes become a plain file in `dir` that is named after the row, and their stat gets its path."""
    for key, x in stats.items():
        if isinstance(x, (bytes, bytearray)):
            extension = next((end for start, end in _SIGNATURES.items() if x.startswith(start)), ".bin")
            stats[key] = f"files/{quote(key, safe=' ')}/{row}{extension}"
            dir.write_bytes(stats[key], bytes(x))
    return stats


def _leaves(values: Any, prefix: str) -> Iterator[tuple[str, Any]]:
    for name, x in values.items():
        if isinstance(x, Mapping) or _has_labels(x):
            yield from _leaves(x, f"{prefix}{name}/")
        else:
            yield f"{prefix}{name}", x.total_seconds() if isinstance(x, datetime.timedelta) else x


def _has_labels(x: Any) -> bool:
    """As a Series of pandas with a score for each class has."""
    return getattr(x, "ndim", 0) == 1 and getattr(getattr(x, "index", None), "inferred_type", "") == "string"


def _of_histogram(key: str, x: Any, dir: Dir, level: str) -> list[tuple[str, Any]]:
    """A column's rows have one shape, so another number of bins gets columns of its own."""
    kind, _, shape = core_of(dir).status(f"{level}/{key}/counts")
    prefix = f"{key}/{len(x[0])}_bins" if kind == "value" and shape[-1] != len(x[0]) else key
    return [(f"{prefix}/counts", x[0]), (f"{prefix}/edges", x[1])]


def _is_histogram(x: Any) -> bool:
    """As `numpy.histogram` gives it."""
    if not isinstance(x, tuple) or len(x) != 2 or any(getattr(part, "ndim", 0) != 1 for part in x):
        return False
    return len(x[1]) == len(x[0]) + 1


def whole_number(name: str, x: Any) -> int:
    if isinstance(x, (float, np.floating)) and float(x).is_integer():
        return int(x)
    try:
        return operator.index(x)
    except TypeError:
        raise TypeError(f"{name} counts rows, so it is a whole number, and not {x!r}") from None
