"""Stores and logs from Python."""
import datetime
import decimal
import gc
import pickle

import numpy as np
import pandas as pd
import pytest

from harness import python_package

datafs = python_package()
pytestmark = pytest.mark.unsanitized
DTYPES = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64 complex64 complex128".split()


@pytest.fixture
def store():
    return datafs.Store()


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("shape", [(), (0,), (3,), (2, 0), (2, 3, 4)])
def test_every_type_and_shape_comes_back(store, dtype, shape):
    x = np.random.default_rng(1).integers(0, 100, shape).astype(dtype).T
    store["x"] = x
    assert store["x"].dtype == dtype and store["x"].shape == x.shape and np.array_equal(store["x"], x)


class OnGpu:
    shape = ()

    def __array__(self, *arguments, **options):
        raise TypeError("copy it to the host first")

    def __float__(self):
        return 0.25


@pytest.mark.parametrize("given, dtype, kept", [
    (True, "bool", True), (2**63, "uint64", 2**63), ([1, 2**63 + 1], "uint64", [1, 2**63 + 1]),
    ([1, None, 2**62 + 1], "int64", [1, None, 2**62 + 1]), ([1, 2.5], "float64", [1, 2.5]), (1j, "complex128", 1j),
    (["a\0", None, ""], "object", ["a\0", None, ""]), ([[1, 2], None], "int64", [[1, 2], [None, None]]),
    (np.float16([0.5]), "float32", [0.5]), (np.array([258], ">i4"), "int32", [258]), (range(2), "int64", [0, 1]),
    (np.arange(6)[::-2], "int64", [5, 3, 1]), (np.array([b"ab"]), "object", ["ab"]),
    (np.ma.array([1, 2], mask=[1, 0]), "int64", [None, 2]), (pd.array([1, None], "UInt8"), "uint8", [1, None]),
    (pd.Series(["a", None], dtype="category"), "object", ["a", None]),
    (pd.Series(["a", np.nan]), "object", ["a", None]), ([np.arange(2)], "int64", [[0, 1]]),
    (np.array(["2026-01-02", "NaT"], "M8[D]"), "object", ["2026-01-02", None]),
    ([datetime.date(2026, 1, 2)], "object", ["2026-01-02"]), (decimal.Decimal("1.5"), "float64", 1.5),
    (OnGpu(), "float64", 0.25), ([OnGpu(), 1], "float64", [0.25, 1])])
def test_what_can_be_logged(store, given, dtype, kept):
    store["x"] = given
    assert store["x"].dtype == dtype and store["x"].tolist() == kept


@pytest.mark.parametrize("given, error, message", [
    (None, TypeError, "None"), ([1, "2"], TypeError, "mixes"), ([[1], [2, 3]], ValueError, "differ in shape"),
    (2**64, OverflowError, "64 bits"), ([-1, 2**63], OverflowError, "64 bits"), ({1, 2}, TypeError, "not set"),
    (np.timedelta64(1, "s"), TypeError, "duration"), ([[1, None]], ValueError, "whole rows"),
    (np.zeros(1, "i4,f8"), TypeError, "no type like"), ("\udcff", TypeError, "not UTF-8")])
def test_what_cannot_changes_nothing(store, given, error, message):
    with pytest.raises(error, match=message):
        store["a/x"] = given
    assert list(store) == []


def test_an_array_is_no_copy_and_outlives_everything():
    x = np.arange(1e6)
    store = datafs.Store({"x": x})
    x[0] = 9
    held = store["x"]
    assert np.shares_memory(held, store["x"])
    with pytest.raises(ValueError):
        held.flags.writeable = True
    store.append("x", np.zeros(10**6))
    store["x"] = -x
    del store
    gc.collect()
    assert np.array_equal(held, np.arange(1e6))


def test_a_store_is_a_mapping(store):
    store.update({"b": {"n": 1, "deep/t": "text"}, "a": b"\0raw"})
    assert list(store) == ["b", "a"] and "b/deep/t" in store and "b/n/x" not in store and store.get("c") is None
    assert store["a"] == b"\0raw" and store["b"]["deep/t"] == "text" and store["b"] == store.dir("b")
    with pytest.raises(TypeError, match="string does not convert to int64"):
        store["b/n"] = "half"
    with pytest.raises(TypeError):
        store["b"] = {"fine": 1, "bad": object()}
    assert list(store["b"]) == ["n", "deep"]
    store["b"] = {"n": 0.5}
    assert dict(store.pop("b")) == {"n": 0.5}
    with pytest.raises(KeyError):
        del store["b"]
    with pytest.raises(TypeError, match="cannot be pickled"):
        pickle.dumps(store)


def test_pathlib_s_verbs(store):
    store.mkdir("a/b", parents=True)
    store.write_text("a/notes.md", "größe")
    store.copy("a", "c")
    store.rename("c/notes.md", "c/b/moved.md")
    assert list(store.iterdir("a")) == ["a/b", "a/notes.md"] and store.rglob("m*") == ["c/b/moved.md"]
    assert store.is_file("a/notes.md") and not store.is_dir("a/notes.md") and store.read_text("c/b/moved.md") == "größe"
    for verb, path, error in [(store.mkdir, "a", FileExistsError), (store.mkdir, "x/y", FileNotFoundError),
                              (store.unlink, "a", IsADirectoryError), (store.unlink, "x", FileNotFoundError),
                              (store.rmdir, "a", OSError), (store.read_bytes, "x", FileNotFoundError)]:
        with pytest.raises(error):
            verb(path)
    store.unlink("a/notes.md")
    store.rmdir("a/b")
    assert len(store["a"]) == 0


def test_metadata(store):
    store.set_meta("", "all", {"n": np.int8(3), "list": (2**64 - 1, None, True), "x": np.array([1.5])})
    assert store.meta() == {"all": {"n": 3, "list": [2**64 - 1, None, True], "x": [1.5]}}
    endless = []
    endless.append(endless)
    with pytest.raises(ValueError, match="nested"):
        store.set_meta("", "endless", endless)
    assert store.remove_meta("", "all") and store.meta() == {}


def test_the_tree_is_short_and_safe_for_a_terminal(store):
    store.update({"a": {"t": "\x1b[2J", "m": np.zeros((2, 3))}, "many": {str(i): i for i in range(1000)}})
    lines = repr(store).splitlines()
    assert lines[:4] == ["/", "├── a/", "│   ├── t = \\x1b[2J", "│   └── m  float64 (2, 3)"]
    assert lines[-1] == "    └── … 980 more"


def test_series_and_rows(store):
    hits = store.series("t/hits", np.int16)
    hits.append(1)
    hits.append(None)
    store["t"].append_row(hits=3, word="c")
    store["t"].append_rows(pd.DataFrame({"word": ["d"]}))
    assert hits.read().tolist() == [1, None, 3, None] and store["t/word"].tolist() == [None, None, "c", "d"]


def test_a_row_is_whole_or_absent(store):
    log = datafs.Log(store, "block/step")
    log.stat("n", int)
    log.end("step", n=1, x=0.5)
    with pytest.raises(TypeError, match="0.5 does not fit in int64"):
        log.end("step", x=9.0, n=0.5)
    with pytest.raises(ValueError, match="no level 'epoch'"):
        log.end("epoch")
    log.set({"a/b": np.float32(2)})
    log.end("step", {"n": np.int8(2)}, level=7)
    assert store["step/n"].tolist() == [1, 2] and np.isnan(store["step/x"][1]) and store["step/a/b"][1] == 2
    assert store["step/level"].tolist() == [None, 7]


def test_a_histogram_takes_a_stat_s_options(store):
    with datafs.Log(store, ["block", "step"]) as log:
        speeds = log.histogram("v", [0, 1, 2], reducers={"block": "max"}, unit="m/s", meta={"of": "ions"})
        for values in [0.5, 0.5], [0.5, 1.5]:
            speeds.add(values)
            log.end("step")
    assert store["block/v/max"].tolist() == [[2, 1]]
    assert {"unit": "m/s", "of": "ions"}.items() <= store.meta("step/v").items()


def test_a_resumed_log_keeps_its_types_and_reducers(store):
    first = datafs.Log(store, ["block", "step"])
    first.stat("x", np.float32, reducers={"block": "max"}, unit="m")
    first.histogram("h", np.arange(3)).add(np.ones((2, 2)))
    first.end("step", x=1, rare=4.0)
    again = datafs.Log(store, ["block", "step"])
    again.end("step", x=2.5)
    again.end("block")
    assert store["step/x"].dtype == "float32" and list(store["block/x"]) == ["max"]
    assert again.latest("block", "x/max") == 2.5 and again.latest("block", "rare/mean") == 4
    assert store["step/h"][0].tolist() == [0, 4] and again.step() == [1, 0]


@pytest.mark.parametrize("steps, blocks", [(0, []), (2, [2]), (3, [2, 1])])
def test_with_ends_the_levels_that_are_open(store, steps, blocks):
    with datafs.Log(store, ["run", "block", "step"]) as log:
        log.stat("x")
        for step in range(steps):
            log.end("step", x=step)
            if step == 1:
                log.end("block")
    assert store["block/x/count"].tolist() == blocks and len(store["run/run"]) == min(steps, 1)
    with pytest.raises(ZeroDivisionError), log:
        log.end("step", x=1)
        log.end("step", x=1 / 0)
    assert store["block/x/count"].tolist() == blocks
