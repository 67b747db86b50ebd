"""What people log, as the keys and values of stats."""
import operator
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote

import numpy as np

from ._store import Dir

_SIGNATURES = {b"\x89PNG": ".png", b"\xff\xd8\xff": ".jpg", b"GIF8": ".gif", b"%PDF": ".pdf"}


def flat(values: Mapping[Any, Any], dir: Dir, row: str) -> dict[str, Any]:
    """Bytes become a plain file in `dir` that is named after the row, and their stat gets its path."""
    stats: dict[str, Any] = {}
    for key, x in _leaves(values, ""):
        if key in stats:
            raise ValueError(f"{key!r} is given twice")
        stats[key] = x
    for key, x in stats.items():
        if isinstance(x, (bytes, bytearray)):
            extension = next((end for start, end in _SIGNATURES.items() if x.startswith(start)), ".bin")
            stats[key] = f"files/{quote(key, safe=' ')}/{row}{extension}"
            dir.write_bytes(stats[key], bytes(x))
    return stats


def _leaves(values: Mapping[Any, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, x in values.items():
        key = f"{prefix}{name}"
        if isinstance(x, Mapping):
            yield from _leaves(x, f"{key}/")
        elif _is_histogram(x):
            yield from ((f"{key}/counts", x[0]), (f"{key}/edges", x[1]))
        else:
            yield key, x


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
