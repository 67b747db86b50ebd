"""Parameters as people have them."""
import argparse
import collections
import dataclasses
import enum
import functools
import os
import pathlib
import re
import sys
import types
from collections.abc import Mapping

import numpy as np
import pytest
from harness import frame, python_package, sh, write
from page import chromium, page  # noqa: F401

datafs = python_package()
pytestmark = pytest.mark.unsanitized
Point = collections.namedtuple("Point", "x y")
Mode = enum.Enum("Mode", "fast slow")


@dataclasses.dataclass
class Config:
    x: object = 1
    y: object = None


class Plain:
    x = 1

    def __init__(self, y=None):
        self.y = y


class Lazy(Mapping):
    """As OmegaConf's, it raises for a setting that has no value yet."""

    def __init__(self, **members):
        self.members = members

    def __getitem__(self, key):
        if self.members[key] == "???":
            raise LookupError(key)
        return self.members[key]

    def __iter__(self):
        return iter(self.members)

    def __len__(self):
        return len(self.members)


def scaled(factor):
    return lambda x: factor * x


def log_run(file, params, y):
    store = datafs.Store()
    with datafs.Autosave(store, file, if_exists="resume"):
        store["params"] = params
        log = datafs.Log(store.dir("log"), ["step"])
        for _ in range(3):
            log.end("step", y=y)
    return store


@pytest.mark.parametrize("given, kept", [
    (None, None), ([], []), ((0.9, 0.99), [0.9, 0.99]), ([1, None], [1, None]), ([1, "a"], '[1, "a"]'),
    ([{"b": 1, "a": None}], '[{"a": null, "b": 1}]'), ([[1], [1, 2]], "[[1], [1, 2]]"), (pathlib.Path("/x"), "/x"),
    (Mode.fast, "fast"), ([Mode.slow], ["slow"]), (int, "int"), (np.float32, "float32"), (np.dtype("f4"), "float32"),
    (os.path.join, "posixpath.join"), (functools.partial(max, 1, key=abs), "max(1, key=abs)"), ({10, 9}, [9, 10]),
    (2**64 + 5, "18446744073709551621"), (object(), "object"), (Plain(2), f"{__name__}.Plain(x=1, y=2)"),
    ((x for x in ()), "<generator object <genexpr>>"), ("\udcff", r"\udcff"),
    (np.timedelta64(2, "s"), "2 seconds")])
def test_what_a_parameter_becomes(given, kept):
    store = datafs.Store({"params": {"a": given}})
    store["params/b"] = given
    for x in store["params"].values():
        assert (x.tolist() if isinstance(x, np.ndarray) else x) == kept


@pytest.mark.parametrize("config", [Config(), argparse.Namespace(x=1, y=None), types.SimpleNamespace(x=1, y=None),
                                    Point(1, None), Lazy(x=1, y=None)])
def test_what_becomes_a_directory(config):
    store = datafs.Store(config)
    store["params"] = {"inner": config}
    store["other"] = config
    assert store["y"] is None and dict(store["params/inner"]) == dict(store["other"]) == {"x": 1, "y": None}


def test_awkward_configs():
    store = datafs.Store()
    store["params"] = Plain()
    assert dict(store["params"]) == {"x": 1, "y": None}
    for y in 3, None, "a":
        store["params/y"] = y
        assert store["params/y"] == y
    endless = {"lazy": Lazy(x="???"), "huge": 10**5000}
    endless["self"] = endless["list"] = endless
    store["params"] = endless
    assert store["params/lazy/x"] == "???" and store["params/self"] == "..." and len(store["params/huge"]) == 5001
    keys = [1, "1", None, (1, 2), "a/b", "a", "c/d", "/c/d", "", "..", "x\n", "x", "x.npy", "y" * 300, "y" * 301]
    store["params"] = {key: i for i, key in enumerate(keys)}
    assert [store["params"][name] for name in ("1", "a%2Fb", "a", "c/d")] == [0, 4, 5, 6]
    assert len(store["params"]) == len(keys)
    with pytest.raises(TypeError, match="only a parameter"):
        store["results"] = {"model": Plain()}


@pytest.mark.parametrize("others", [False, True])
@pytest.mark.parametrize("settings", [
    [None, 0, 0.5], [None, "a", ""], [None, False, True], [None, 3, "auto"], [[32], [64, 64], [], None],
    [[0] * 40, [0] * 20 + [1] + [0] * 19], [[[1, 2], [3, 4]], [1, 2, 3, 4]], [["a b"], ["a", "b"], ["a", None]],
    [[{"n": 1}], [{"n": 2}], [Config()], [Point(1, "a")]], [2**64, 2**64 + 1, 1], [Plain(1), Plain(2)],
    [scaled(1), scaled(2), lambda x: x + 1, lambda x: x + 2]])
def test_unlike_settings_are_never_one_group(settings, others):
    for i, x in enumerate(settings):
        for seed in range(2):
            log_run(f"runs/{i}_{seed}.zip", {"x": x, "seed": seed} if others else {"x": x}, 10.0 * i + seed)
    query = ["runs/*.zip/log/step", "--with", "params", "--by", "x", "--columns", "y"]
    found = datafs.stats(query[0], with_="params", by="x", columns="y", stat="mean")
    assert sorted(found["y/mean"]) == [10 * i + 0.5 for i in range(len(settings))]
    assert len(frame("stats", *query, "--per-run", "y=max(y)", "--stat", "mean")) == len(settings)
    assert "x" in frame("runs", "runs")


@pytest.mark.parametrize("settings", [[None, 0], [None, "", "a"], [[32], [64, 64], [0] * 40, [0] * 41, None]])
def test_the_page_draws_each_setting_apart(page, browse, settings):  # noqa: F811
    for i, x in enumerate(settings):
        for seed in range(2):
            log_run(f"runs/{i}_{seed}.zip", {"x": x, "seed": seed}, 10.0 * i + seed)
    page.open(browse("runs"))
    assert sorted(set(page.download()["mean"])) == [10 * i + 0.5 for i in range(len(settings))]


def test_a_nested_list_is_not_taken_for_the_run_s_table():
    log_run("runs/a.zip", {"model": {"hidden": [8] * 300}}, 2.5)
    assert frame("runs", "runs")["y"].tolist() == [2.5]


def test_none_is_no_empty_text():
    for x in None, "":
        log_run("run.zip", {"x": x}, 1.0)
    assert datafs.table("run.zip/log/step", with_="params")["x"].tolist() == [None] * 3 + [""] * 3


def test_the_same_config_in_another_process_is_no_change(python):
    write("job.py", """import datafs, functools, sys, threading
class Plain:
    def __init__(self): self.me, self.names = self, {"a", "b", "c"}
    def method(self): pass
store = datafs.Store()
with datafs.Autosave(store, "run.zip", if_exists="resume"):
    store["params"] = {"none": None, "empty": [], "one": [1], "long": list(range(99)), "set": {"a", "b", "c", 1},
                       "lambda": lambda x: x in {"p", "q", "r"}, "objects": [Plain(), Plain().method, threading.Lock()],
                       "partial": functools.partial(print, object()), "clip": eval(sys.argv[1])}
    datafs.Log(store.dir("log"), ["step"]).end("step", y=1.0)
""")
    for seed in 1, 2, 3:
        sh(f"PYTHONHASHSEED={seed} {sys.executable} job.py None")
    assert "log/datafs.parameters" not in datafs.load("run.zip")
    assert not re.search(r"0x[0-9a-f]{6}", str(dict(datafs.load("run.zip")["params"])))
    sh(f"{sys.executable} job.py 0.5")
    clip = datafs.table("run.zip/log/step", with_="params")["clip"]
    np.testing.assert_array_equal(clip, [np.nan, np.nan, np.nan, 0.5])
