"""Tensors of other libraries as values. Stand-ins act as they do, and torch and JAX are tested where they are."""
import importlib
import importlib.util

import numpy as np
import pandas as pd
import pytest
from harness import python_package

datafs = python_package()
pytestmark = [pytest.mark.unsanitized, pytest.mark.usefixtures("python")]
MATRIX = np.array([[0.5, -2], [3, 2**100]], "f4")


class Torch:
    """It refuses to be an array until each of its `obstacles` is gone."""

    def __init__(self, array, obstacles=frozenset({"gradient", "gpu", "conj", "neg", "bfloat16"})):
        self.array, self.obstacles = np.asarray(array), obstacles

    def without(self, obstacle):
        return Torch(self.array, self.obstacles - {obstacle})

    def detach(self):
        return self.without("gradient")

    def cpu(self):
        return self.without("gpu")

    def resolve_conj(self):
        return self.without("conj")

    def resolve_neg(self):
        return self.without("neg")

    def float(self):
        return Torch(self.array.astype("f4"), self.obstacles - {"bfloat16"})

    def is_floating_point(self):
        return self.array.dtype.kind == "f"

    def element_size(self):
        return 2 if "bfloat16" in self.obstacles else self.array.itemsize

    def __array__(self, dtype=None, copy=None):
        if self.obstacles:
            raise TypeError(f"it has {self.obstacles}")
        return self.array


class DLPack:
    def __init__(self, array):
        self.array = np.array(array)

    def __dlpack_device__(self):
        return 1, 0

    def __dlpack__(self, **options):
        return self.array.__dlpack__()


class OnGpu(DLPack):
    def __array__(self, dtype=None, copy=None):
        raise TypeError("an implicit conversion is not allowed")

    def __dlpack_device__(self):
        return 2, 0

    def __dlpack__(self, dl_device=None, **options):
        if dl_device != (1, 0):
            raise BufferError("it is on a GPU")
        return self.array.__dlpack__()


MAKERS = [Torch, DLPack, OnGpu]
if importlib.util.find_spec("torch"):
    torch = importlib.import_module("torch")
    MAKERS += [lambda x, dtype=dtype: torch.tensor(x, dtype=dtype, requires_grad=True) * 1
               for dtype in (torch.float32, torch.bfloat16)]
if importlib.util.find_spec("jax"):
    jnp = importlib.import_module("jax.numpy")
    MAKERS += [lambda x, dtype=dtype: jnp.asarray(x, dtype) for dtype in (jnp.float32, jnp.bfloat16)]


@pytest.mark.parametrize("make", MAKERS)
def test_a_tensor_is_taken_wherever_a_value_is(make):
    store = datafs.Store({"set": make(MATRIX), "rows": [make(row) for row in MATRIX],
                          "scalars": [[make(x) for x in row] for row in MATRIX]})
    log = datafs.Log(store.dir("log"), ["step"])
    for row in MATRIX:
        log.end("step", row=make(row), first=make(row[0]))
        store.append("appended", make(row))
        store.dir("table").append_row(row=make(row))
    cells = np.empty(2, object)
    cells[0], cells[1] = map(make, MATRIX)
    store["frame"] = pd.DataFrame({"row": cells})
    for path in "set", "rows", "scalars", "log/step/row", "appended", "table/row", "frame/row":
        assert store[path].dtype == "f4" and np.array_equal(store[path], MATRIX), path
    assert store["log/step/first"].tolist() == [0.5, 3]


def test_wide_numbers_are_not_rounded():
    store = datafs.Store({"n": Torch(2**60 + 1, {"gpu"}), "x": Torch(0.1, {"gpu", "gradient"})})
    assert (store["n"].item(), store["x"].item()) == (2**60 + 1, 0.1)


def test_a_tensor_that_cannot_leave_its_gpu_says_so():
    class Stuck(OnGpu):
        def __dlpack__(self, stream=None):
            return None

    with pytest.raises(TypeError, match="implicit conversion"):
        datafs.Store({"x": Stuck(MATRIX)})
