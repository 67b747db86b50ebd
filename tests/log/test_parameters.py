"""Each row keeps the parameters that it was made with."""
import pathlib

import numpy as np
import pytest
from harness import datafs as command
from harness import frame, python_package, refused, sh

datafs = python_package()


def made_with(path, name="T", origin="params"):
    return frame("cat", path, "--with", origin)[name].fillna("several").tolist()


def job(T, until, *, late=False, if_exists="resume", file="run.zip"):
    store = datafs.Store()
    with datafs.Autosave(store, file, if_exists=if_exists):
        if not late:
            store["params"] = {"T": T, "L": 8}
        log = datafs.Log(store.dir("log"), ["run", "block", "step"])
        store["params"] = {"T": T, "L": 8}
        while (done := len(store["log/step/step"])) < until:
            log.end("step", E=float(done))
            if done % 2 == 1:
                log.end("block")


@pytest.mark.parametrize("late", [False, True])
def test_a_resume_with_another_value(late):
    job(1.5, 3, late=late)
    job(2.5, 3, late=late)
    assert made_with("run.zip/log/step") == [1.5] * 3
    job(2.5, 6, late=late)
    job(3, 8, late=late)
    command("cp", "run.zip", "copy")
    command("cp", "run.zip", "copy.npz")
    for run in "run.zip", "copy", "copy.npz":
        for path in "log/step", "log/step/E":
            assert made_with(f"{run}/{path}") == [1.5] * 3 + [2.5] * 3 + [3] * 2
        for path in "log/block", "log/block/E/mean":
            assert made_with(f"{run}/{path}") == [1.5, "several", 2.5, 3]
    assert made_with("run.zip/log/step", "L") == [8] * 8
    assert made_with("run.zip/log/step", origin="params/T") == made_with("run.zip/log/step")
    means = frame("stats", "run.zip/log/step", "--with", "params", "--by", "T", "--columns", "E", "--stat", "mean")
    assert means.values.tolist() == [[1.5, 1], [2.5, 4], [3, 6.5]]
    assert "end the path at one" in refused("cat", "run.zip/log", "--with", "params", "--columns", "step/E")


def test_a_run_whose_parameter_has_changed_is_still_one_run():
    job(1.5, 2, file="a.zip")
    job(2.5, 6, file="a.zip")
    job(2.5, 4, file="b.zip")
    query = "stats", "?.zip/log/step", "--with", "params", "--stat", "mean,count"
    assert frame(*query, "--by", "L", "--per-run", "best=max(E)").values.tolist() == [[8, 4, 2]]
    assert frame(*query, "--by", "T", "--runs", "source,T", "--per-run", "best=max(E)",
                 "--columns", "best").values.tolist() == [[1.5, 1, 1], [2.5, 4, 2]]
    for key, counts in ("L", [8]), ("T", [1, 6]):
        assert frame(*query, "--by", key, "--columns", "E", "--burn-in", 1, warns="burn")["E/count"].tolist() == counts
    assert frame("cat", *query[1:4], "--per-run", "best=max(E)")["best"].tolist() == [5, 3]


def test_a_merge_has_a_column_for_what_has_changed():
    job(1.5, 2, file="a.zip")
    job(2.5, 4, file="a.zip")
    job(3.5, 2, file="b.zip")
    command("merge", "a.zip", "b.zip", "all.zip")
    assert frame("cat", "all.zip/log/step")["params/T"].fillna(0).tolist() == [1.5, 1.5, 2.5, 2.5, 0, 0]
    assert frame("cat", "all.zip/params").fillna(0).values.tolist() == [["a.zip", 0, 8], ["b.zip", 3.5, 8]]


def test_reruns_and_restarts_give_the_same_bytes():
    for T, until in (1.5, 3), (2.5, 8):
        job(T, until, file="straight.zip")
    for T, until in (1.5, 1), (1.5, 3), (1.5, 3), (9.5, 3), (2.5, 5), (2.5, 8), (2.5, 8):
        job(T, until)
    assert pathlib.Path("run.zip").read_bytes() == pathlib.Path("straight.zip").read_bytes()
    job(1.5, 4, file="unchanged.zip")
    assert list(datafs.load("unchanged.zip")["log"]) == ["run", "block", "step"]


@pytest.mark.parametrize("first,second", [(1, 2.5), ("adam", "sgd"), (True, False), (2**62 + 1, 2**62 + 2),
                                          (np.float32(0.1), np.float32(0.2))])
def test_values_of_any_type_with_several_logs(first, second):
    store = datafs.Store({"config": {"opt": {"x": first}, "seed": 1}})
    train, test = datafs.Log(store.dir("logs/train"), "step"), datafs.Log(store.dir("logs/test"), "step")
    for value in first, second, second, first:
        store["config"] = {"opt": {"x": value}, "seed": 1}
        train.end_rows({"y": [0.0, 0.0]})
        test.end("step")
    datafs.save(store, "run.zip")
    for log, rows in ("train", 2), ("test", 1):
        column = datafs.table(f"run.zip/logs/{log}/step", with_="config")["opt/x"]
        assert column.tolist() == [first] * rows + [second] * 2 * rows + [first] * rows


def test_a_value_that_changes_at_every_row():
    store = datafs.Store()
    log = datafs.Log(store.dir("log"), "step")
    for step in range(2000):
        store["params/lr"] = step // 3 * 0.5
        log.end("step", loss=1.0)
    datafs.save(store, "run.zip")
    assert made_with("run.zip/log/step", "lr") == [step // 3 * 0.5 for step in range(2000)]


def test_counters_in_any_order_and_rows_that_are_dropped():
    store = datafs.Store()
    log = datafs.Log(store.dir("log"), "seed/block/step", keep_open_only="step")
    for seed, temperatures in (7, [1, 1]), (9, [1, 2]), (3, [3, 3]), (5, [3, 4]):
        log.set_counter("seed", seed)
        for T in temperatures:
            store["params/T"] = T
            log.end("step")
        if seed != 5:
            log.end("block")
            store["params/T"] = 100  # no row is made with it
            log.end("seed")
    datafs.save(store, "run.zip")
    assert made_with("run.zip/log/seed") == made_with("run.zip/log/block") == [1, "several", 3]
    assert made_with("run.zip/log/step") == [3, 4]


def test_rewind_takes_changes_back():
    store = datafs.Store()
    log = datafs.Log(store.dir("log"), "block/step")

    def go_on(*temperatures):
        for T in temperatures:
            store["params/T"] = T
            log.end("step")
        datafs.save(store, "run.zip")
        return made_with("run.zip/log/step")

    assert go_on(1, 2, 3, 4) == [1, 2, 3, 4]
    log.rewind([0, 2])
    assert go_on(4) == [1, 2, 4]
    log.rewind([0, 1])
    assert go_on(1) == [1, 1] and list(store["log"]) == ["block", "step"]
    log.rewind([0, 0])
    assert go_on(5) == [5]


def test_a_checkpoint_takes_changes_back():
    for T in 2, 3:
        store = datafs.Store({"params": {"T": 1}})
        with datafs.Autosave(store, "run.zip", if_exists="from_checkpoint") as autosave:
            log = datafs.Log(store.dir("log"), "step")
            if not autosave.resumed:
                log.end("step")
                autosave.checkpoint()
            log.end("step")
            store["params/T"] = T
            log.end("step")
        assert made_with("run.zip/log/step") == [1, 1, T]


def test_a_run_without_a_record_gets_one_when_it_needs_it():
    job(1.5, 2)
    store = datafs.load("run.zip")
    store.remove_meta("log/step", "datafs.parameters")
    datafs.save(store, "old.zip")
    before = pathlib.Path("old.zip").read_bytes()
    job(1.5, 2, file="old.zip")
    assert pathlib.Path("old.zip").read_bytes() == before
    job(2.5, 2, file="old.zip")
    assert made_with("old.zip/log/step") == [1.5] * 2


def test_steering_and_editing_through_a_mount(fuse):
    store = datafs.Store({"params": {"T": 1.5}})
    log = datafs.Log(store.dir("log"), "block/step")
    with datafs.Mount(store, "live", writable=True):
        for step in range(5):
            if step == 3:
                sh("echo 2.5 > live/params/T.txt")
            log.end("step", E=1.0)
        assert made_with("live/log/step") == [1.5] * 3 + [2.5] * 2
        sh("sed -i 2d live/log/step.tsv")
        assert made_with("live/log/step") == [1.5] * 2 + [2.5] * 2
