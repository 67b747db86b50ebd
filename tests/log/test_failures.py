"""A stat that is set to NaN has failed, and one that is not set has a gap."""
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from harness import python_package

datafs = python_package()
NAN = float("nan")


def kinds(array):
    """A letter for each real number: a value, a gap, or failed."""
    parts = np.ascontiguousarray(array).reshape(-1).view(np.finfo(array.dtype).dtype)
    gap, failed = (0x7FC00000, 0x7FC00001) if parts.itemsize == 4 else (0x7FF8 << 48, 0x7FF8000020000000)
    return "".join({gap: "g", failed: "F"}.get(int(bits), "v") for bits in parts.view(f"u{parts.itemsize}"))


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])
@pytest.mark.parametrize("nan", [NAN, -NAN, np.float32(NAN), np.array(NAN), [NAN]])
def test_it_rolls_up_as_failed_through_every_level(dtype, nan):
    store = datafs.Store()
    log = datafs.Log(store, "top/middle/block/step")
    x = log.stat("x", dtype)
    for block in [1, None, 3], [1, nan, 3], [None]:
        for value in block:
            x.set(value)
            log.end("step")
        log.end("block")
    log.end("top")
    assert kinds(store["step/x"].real) == "vgvvFvg"
    assert store["block/x/mean"][0] == 2 and store["block/x/count"].tolist() == [2, 3, 0]
    for name in "mean", "sd", "sem", "err":
        assert kinds(store[f"block/x/{name}"].real)[:2] == "vF" and np.isnan(store[f"block/x/{name}"][2])
        assert kinds(store[f"middle/x/{name}"].real) == kinds(store[f"top/x/{name}"].real) == "F"


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("given", [[1, None, NAN], np.ma.masked_array([1, 2, NAN], [0, 1, 0]),
                                   np.ma.masked_array([1, 2, NAN], [0, 1, 0], "f4"),
                                   pd.arrays.FloatingArray(np.array([1, 2, NAN]), np.array([False, True, False]))])
def test_what_python_has_for_missing_stays_a_gap(dtype, given):
    store = datafs.Store()
    log = datafs.Log(store, "block/step")
    log.stat("cell", dtype, cell=[3])
    log.stat("column", dtype)
    log.end("step", cell=given)
    log.end_rows({"column": given, "new": given})
    log.end("block")
    assert kinds(store["step/cell"][0]) == kinds(store["step/column"][1:]) == kinds(store["step/new"][1:]) == "vgF"
    assert kinds(store["block/cell/mean"])[::2] == "vF" and store["block/cell/count"].tolist() == [[1, 0, 1]]
    store["raw"] = given
    assert kinds(store["raw"]) == "vgg"


def test_the_callers_array_is_not_changed():
    given = np.array([1, NAN])
    datafs.Log(datafs.Store(), "step").end_rows({"x": given})
    assert kinds(given) == "vg"


@pytest.mark.parametrize("if_exists", ["resume", "from_checkpoint"])
def test_it_survives_a_kill_and_a_rewind(python, if_exists):
    subprocess.run([sys.executable, "-c", """
import datafs, os
store = datafs.Store()
autosave = datafs.Autosave(store, "run.zip")
log = datafs.Log(store, "block/step")
log.end("step", x=float("nan"))
log.end("step")
log.set(x=float("nan"), cell=[None, float("nan")])
autosave.checkpoint()
os._exit(0)"""], check=True)
    store = datafs.Store()
    with datafs.Autosave(store, "run.zip", if_exists=if_exists):
        log = datafs.Log(store, "block/step")
        log.end("step")
        assert (kinds(store["step/x"]), kinds(store["step/cell"][-1])) == ("FgF", "gF")
        log.end("block")
        log.rewind([0, 2])
        log.end("step", x=1.0)
        log.end("block")
    saved = np.load("run.zip")
    assert (kinds(saved["step/x"]), kinds(saved["block/x/mean"])) == ("Fgv", "F")
