"""Tensors of torch, JAX and the like as numpy's arrays. None of those libraries is imported."""
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

DLPACK_CPU = 1, 0


def is_tensor_type(kind: type) -> bool:
    is_numpy_s = issubclass(kind, (np.ndarray, np.generic))
    return not is_numpy_s and (hasattr(kind, "__array__") or hasattr(kind, "__dlpack__"))


def as_numpy(x: Any) -> NDArray[Any]:
    """It may share memory with `x`. Anything that is no tensor is left to numpy."""
    if hasattr(x, "detach") and hasattr(x, "resolve_conj"):
        return _of_torch(x)
    if hasattr(x, "__dlpack__") and not hasattr(x, "__array__"):
        return _through_dlpack(x)
    try:
        return np.asarray(x)
    except (RuntimeError, TypeError):
        # An array on a GPU may refuse to be copied unasked, and still is a number or goes through DLPack.
        if hasattr(x, "__dlpack__"):
            try:
                return _through_dlpack(x)
            except (BufferError, RuntimeError, TypeError):
                pass
        if not hasattr(x, "__float__") or math.prod(getattr(x, "shape", ())) != 1:
            raise
        return np.asarray(float(x))


def widened(x: NDArray[Any]) -> NDArray[Any]:
    """The narrow types that JAX adds to numpy, such as bfloat16 and int4, as the least that holds them exactly."""
    for dtype in np.int8, np.float32:
        if x.dtype.names is None and np.can_cast(x.dtype, dtype):
            return x.astype(dtype)
    return x


def _of_torch(tensor: Any) -> NDArray[Any]:
    on_host = tensor.detach().cpu().resolve_conj().resolve_neg()
    is_narrow = on_host.is_floating_point() and on_host.element_size() < 4  # numpy has no bfloat16
    return np.asarray(on_host.float() if is_narrow else on_host)


class _OnHost:
    """Asks for a copy in main memory, which numpy itself does only from version 2.1 on."""

    def __init__(self, tensor: Any) -> None:
        self._tensor = tensor

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CPU

    def __dlpack__(self, **options: Any) -> Any:
        return self._tensor.__dlpack__(**{**options, "dl_device": DLPACK_CPU})


def _through_dlpack(tensor: Any) -> NDArray[Any]:
    is_on_host = tensor.__dlpack_device__()[0] == DLPACK_CPU[0]
    return np.from_dlpack(tensor if is_on_host else _OnHost(tensor))
