"""`datafs.Run`, and what people give a log."""
import math
import signal
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import pytest
from harness import PATIENCE, SOURCE, frame, python_package, wait_until, write

datafs = python_package()
pytestmark = [pytest.mark.unsanitized, pytest.mark.usefixtures("python")]


def rows(path="a.zip/log/step"):
    return datafs.table(path).to_pandas().drop(columns="wall_time", errors="ignore")


@pytest.mark.parametrize("seed", range(10))
def test_random_calls_flushes_and_resumes_give_the_rows_of_a_dict(seed):
    random, expected = np.random.default_rng(seed), {}
    kinds = [int, float, np.float32, np.int64, np.float64, np.int16]
    for _ in range(4):
        with datafs.Run("a.zip", if_exists="resume", provenance=False) as run:
            assert run.step == max(expected, default=None)
            step = int(random.integers(min(expected, default=-1) + 1, max(expected, default=0) + 3))
            expected = {earlier: row for earlier, row in expected.items() if earlier <= step}
            for call in range(60):
                keys = random.choice(["a", "a/b", "c/d", "c", "step/e"], random.integers(1, 4), replace=False)
                values = {str(key): kinds[random.integers(len(kinds))](random.normal() * 100) for key in keys}
                run.log(values, step=step)
                if call == 0 and values.keys() & expected.get(step, {}).keys():
                    del expected[step]
                expected.setdefault(step, {}).update({key: float(x) for key, x in values.items()})
                if random.random() < 0.05:
                    run.flush()
                step += int(random.choice([0, 0, 1, 5]))
    found = rows().astype(float).set_index("step").dropna(axis=1, how="all")
    pd.testing.assert_frame_equal(found, pd.DataFrame(expected).T.rename(index=float), check_like=True,
                                  check_names=False, check_exact=True)


def test_nested_dicts_of_known_stats_give_the_rows_of_their_flat_keys():
    with datafs.Run("a.zip") as run:
        for i in range(3):
            run.log({"train": {"loss": i, "top": {"1": 2 * i}}, "lr": 0.5}, val={"loss": -i})
        run.log({"val": {"loss": 7}, "train": {"top": {1: 8}, "loss": 9}})
        run.log({"train/top": {"1": 10}, "val": {}, "train": {"loss": None}})
        with pytest.raises(ValueError, match="'val/loss' is given twice"):
            run.log({"val": {"loss": 1}, "val/loss": 2})
        endless = {}
        endless[""] = endless
        with pytest.raises(RecursionError):
            run.log(endless)
    assert rows().astype(float).fillna(99).to_dict("list") == {
        "step": [0, 1, 2, 3, 4], "train/loss": [0, 1, 2, 9, 99], "train/top/1": [0, 2, 4, 8, 10],
        "lr": [0.5, 0.5, 0.5, 99, 99], "val/loss": [0, -1, -2, 7, 99]}


def test_steps_count_on_and_never_go_back():
    with datafs.Run("deep/a.zip") as run:
        run.log(x=1)
        run.log({"x": 2})
        run.log({"x": 3, "step": 10})
        run.log({"x": 4, "step": 0}, np.int64(11))
        with pytest.raises(ValueError, match="at step 11 already"):
            run.log(x=5, step=10)
        with pytest.raises(TypeError, match="whole number"):
            run.log(x=5, step=11.5)
        with pytest.raises(TypeError, match="'/log/x'|'x'"):
            run.log(y=1, x="text", step=12)
    with pytest.raises(ValueError, match="closed"):
        run.log(x=6)
    assert rows("deep/a.zip/log/step")[["step", "x"]].to_numpy().tolist() == [[0, 1], [1, 2], [10, 3], [11, 4]]
    assert rows("deep/a.zip/log/step")["own_step"][3] == 0 and "provenance/command" in datafs.load("deep/a.zip")


@pytest.mark.parametrize("ending, state", [
    ("pass", "finished"), ("del run", "finished"), ("1 / 0", "failed"), ("sys.exit(3)", "failed"),
    ("os.kill(os.getpid(), 15); time.sleep(60)", "interrupted"), ("raise KeyboardInterrupt", "interrupted"),
    ("run.flush(); os.kill(os.getpid(), 9)", "dead")])
def test_no_ending_loses_the_newest_row(ending, state):
    script = f"import datafs, os, sys, time\nrun = datafs.Run('a.zip')\nrun.log(x=1)\nrun.log(x=2)\n{ending}"
    subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=PATIENCE)
    assert rows()["x"].tolist() == [1, 2] and datafs.status("a.zip")["state"][0] == state


def test_a_row_that_waits_is_saved_and_still_takes_more():
    with datafs.Run("a.zip", interval=0.02) as run:
        run.log(loss=math.nan, name="a", pos=[1.0, 2.0], step=7)
        wait_until(lambda: len(datafs.load("a.zip").get("log/step/step", ())) == 1)
        run.log(acc=0.5, step=7)
    assert rows().drop(columns="loss").to_numpy().tolist() == [[7, "a", 1, 2, 0.5]]
    assert frame("stats", "a.zip/log/step", "--columns", "loss", "--stat", "count")["count"][0] == 1


def test_a_stored_checkpoint_is_never_ahead_of_the_rows():
    with datafs.Run("a.zip", interval=1000) as run:
        for step, checkpoint in enumerate([np.ones(2), {"step": 1}, b"pickled"]):
            run.log(x=1, step=step)
            run.store[f"checkpoint{step}"] = checkpoint
            assert run.store["log/step/step"][-1] == step


def test_a_row_keeps_the_parameters_that_it_was_logged_with():
    with datafs.Run("a.zip", {"T": 1.0}) as run:
        for step in range(200):
            run.log(x=step)
            if step == 99:
                run.store["params/T"] = 2.0
    assert datafs.table("a.zip/log/step", with_="params")["T"].tolist() == [1] * 100 + [2] * 100


def test_histograms_and_pictures():
    counts, edges = np.histogram([1, 2, 2, 4], 3)
    with datafs.Run("a.zip") as run:
        for step in 5, 9:
            run.log({"w": (counts, edges), "val/image": b"\x89PNG" + bytes([step])}, step=step)
    with datafs.Run("a.zip", if_exists="resume") as run:
        run.log(x=1, step=6)
    log = datafs.load("a.zip")["log"]
    assert log["step/w/counts"][0].tolist() == [1, 2, 1] and log["step/w/edges"][0].tolist() == [1, 2, 3, 4]
    assert [log[path] for path in log.glob("files/*/*.png")] == [log[log["step/val/image"][0]]] == [b"\x89PNG\x05"]


@pytest.mark.filterwarnings("ignore:the resumed run logged step 0 again")
@pytest.mark.parametrize("steps, expected", [([0, 4, 5], "aaaabb"), ([0, 6], "aaaaaab"), ([0], "aaaaaa"),
                                             ([0, 0, 1], "bb"), ([2], "aab")])
def test_a_baseline_at_every_start_drops_nothing(steps, expected):
    for name, own in ("a", range(6)), ("b", steps):
        with datafs.Run("a.zip", if_exists="resume") as run:
            for step in own:
                run.log({"job": name, name: 1.0}, step=step)
    assert "".join(rows()["job"]) == expected and rows()["a"].count() == expected.count("a")
    aside = datafs.load("a.zip").get("log/repeated/1")
    assert dict(aside or {}) == ({"step": 0, "job": "b", "b": 1} if steps[0] == 0 and expected[0] == "a" else {})


def test_habits_from_other_loggers():
    config = {"api_key": "SECRET", "db": "pg://me:SECRET@host.invalid/x", "pad_token": "<pad>"}
    with datafs.Run("a.zip", config) as run:
        for bins in 2, 3, 2:
            run.log({"w": np.histogram([1, 2], bins), "f1": pd.Series({"b": bins, "a": 0}).sort_values()}, commit=False)
            run.log(loss=1.0)
        with pytest.raises(AttributeError, match="run.close"):
            run.finish()
    assert rows()[["step", "loss", "f1/b"]].to_numpy().tolist() == [[0, 1, 2], [1, 1, 3], [2, 1, 2]]
    assert datafs.load("a.zip")["log/step/w/3_bins/counts"][1].tolist() == [1, 0, 1]
    assert list(datafs.load("a.zip")["params"].values()) == ["***", "pg://***@host.invalid/x", "<pad>"]


def test_a_logged_rate_and_a_crashed_summary_do_not_mislead():
    for name in "ab":
        with datafs.Run(f"{name}.zip", {"lr": 0.1}) as run:
            for step in range(3):
                run.log(lr=0.1 / (1 + step), acc=step)
            run.store["summary/best"] = 2.0
            if name == "b":
                run.fail("out of memory")
    with pytest.raises(ValueError, match="group by params/lr"):
        len(datafs.stats("*.zip/log/step", with_="params", by="lr", per_run={"best": "max(acc)"}))
    assert len(frame("stats", "*.zip/log/step", "--with", "params", "--calc", "logged=lr", "--by", "logged", warns=""))
    assert frame("stats", "*.zip/summary", warns="not finished.*b.zip")["count"][0] == 1
    assert frame("stats", "*.zip/summary", "--where", 'state == "finished"', "--columns", "best")["count"][0] == 1


def test_threads_log_whole_rows():
    with datafs.Run("a.zip", interval=0.001) as run:
        def work(own):
            for i in range(2000):
                run.log(a=own, b=[own, i] if i % 2 else np.array([own, i], np.int32))
        threads = [threading.Thread(target=work, args=(own,)) for own in range(3)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    assert len(rows()) == 6000 and rows()["a"].tolist() == rows()["b[0]"].tolist()


@pytest.mark.parametrize("first, later, dtype", [
    (0, 0.5, "float64"), (np.float32(1), 67128463, "float64"), (np.float32(1), 0.1, "float64"), (True, 2, "int64"),
    (np.float32(1), 0.5, "float32"), (np.int8(1), 300, "int64"), (1, 2.0, "int64"), (np.uint8(1), -1, "int64")])
def test_a_type_that_nobody_declared_widens_when_it_must(first, later, dtype):
    store = datafs.Store()
    with datafs.Autosave(store, "a.zip") as autosave:
        log = datafs.Log(store.dir("log"), ["epoch", "step"], reducers="max,mean")
        for x in first, later:
            log.set(waiting=first)
            log.end("step", x=x, waiting=None, other=1)
            log.end("epoch")
            store["scalar"] = x
            store.append("series", x)
            store.dir("table").append_row(x=x)
            autosave.flush()
        log.set(waiting=first)
        log.set(waiting=later)
        log.end("step")
    saved = datafs.load("a.zip")
    for values in saved["log/step/x"][:2], saved["log/epoch/x/max"], saved["series"], saved["table/x"]:
        assert values.dtype == dtype and values.tolist() == [first, later]
    assert saved["scalar"].item() == later and saved["log/step/waiting"].tolist() == [first, first, later]
    assert list(saved["log/step"]) == ["epoch", "step", "waiting", "x", "other"]


def test_what_is_declared_or_would_be_rounded_does_not_widen():
    store = datafs.Store()
    log = datafs.Log(store.dir("log"), ["step"])
    log.stat("n", int)
    series = store.series("m", int)
    log.end("step", n=1, large=2**60 + 1)
    for attempt in lambda: log.end("step", n=0.5), lambda: log.end("step", large=0.5), lambda: store.append("m", 0.5):
        with pytest.raises(TypeError):
            attempt()
    series.append(2)
    assert store["log/step/large"].tolist() == [2**60 + 1] and store["m"].tolist() == [2]


def test_a_key_named_like_a_level_is_its_counter():
    store = datafs.Store()
    with datafs.Log(store.dir("log"), ["epoch", "step"]) as log:
        for epoch, step in (1, 10), (1, 20), (2, 30):
            log.end("step", {"loss": step, "loss/aux": 1.0, "epoch": epoch}, step=step)
        with pytest.raises(ValueError, match="cannot go back"):
            log.end("step", loss=0, step=30)
    assert rows(store["log/step"]).to_numpy().tolist() == [[1, 10, 10, 1], [1, 20, 20, 1], [2, 30, 30, 1]]
    assert rows(store["log/epoch"])[["epoch", "loss/mean", "loss/aux/count"]].to_numpy().tolist() == [
        [1, 15, 2], [2, 30, 1]]


def test_scalars_come_back_as_numpy_s():
    given = [1.5, 3, True, np.float32(0.1), np.uint8(200), np.int16(-3), np.uint64(2**63), "é"]
    store = datafs.Store({str(i): x for i, x in enumerate(given)})
    assert [(type(x), x) for x in store.values()] == [(type(np.array(x)[()]) if x != "é" else str, x) for x in given]


SWEEP = f"""import os, sys
sys.path.insert(0, {str(SOURCE / "examples")!r})
import datafs, sweep
lr, seed, mishap = float(sys.argv[1]), int(sys.argv[2]), sys.argv[3]
learn = sweep.learn
def learn_or_not(w, config, step):
    if step == 61 and mishap == "raise":
        raise MemoryError("out of memory")
    while step == 61 and mishap == "kill":
        if datafs.load(path).get("log/step/step", [0])[-1:] == [60]:
            os.kill(os.getpid(), 9)
    return learn(w * float("nan") if mishap == "diverge" and step == 61 else w, config, step)
sweep.learn, path = learn_or_not, f"runs/lr{{lr}}_seed{{seed}}.zip"
sweep.train(sweep.Config(lr, seed), path)
"""


def test_the_sweep_example_agrees_with_pandas(monkeypatch):
    def job(*words):
        return subprocess.run([sys.executable, *map(str, words)], capture_output=True, timeout=PATIENCE)

    write("job.py", SWEEP)
    assert job("job.py", 0.1, 0, "diverge").returncode == 0
    assert job("job.py", 0.01, 1, "kill").returncode == -signal.SIGKILL
    assert b"test/mean" in job(SOURCE / "examples/sweep.py").stdout
    assert job("job.py", 0.01, 9, "raise").returncode == 1

    monkeypatch.syspath_prepend(SOURCE / "examples")
    sweep = pytest.importorskip("sweep")
    each = []
    for lr, seed in ((lr, seed) for lr in (0.001, 0.01, 0.1) for seed in range(4)):
        config, w, log = sweep.Config(lr, seed), np.zeros(20), []
        for step in range(1, config.steps + 1):
            w, loss = sweep.learn(w * math.nan if (lr, seed, step) == (0.1, 0, 61) else w, config, step)
            scores = [sweep.accuracy(w, *sweep.samples(500, seed, part)) for part in (0, 1) if step % 25 == 0]
            log.append([step, loss, *scores])
            if scores and step - 25 * config.patience == max(log[24::25], key=lambda row: row[2])[0]:
                break
        log = pd.DataFrame(log, columns=["step", "train/loss", "val/acc", "test/acc"])
        pd.testing.assert_frame_equal(rows(f"runs/lr{lr}_seed{seed}.zip/log/step").astype(float), log.astype(float))
        each.append([lr, log["test/acc"][log["val/acc"].idxmax()], log["train/loss"].iloc[-1]])
    groups = pd.DataFrame(each, columns=["lr", "test", "loss"]).groupby("lr")
    with pytest.warns(datafs.DataWarning) as warnings:
        found = sweep.compare("runs").to_pandas()
    assert all(name in str([str(one.message) for one in warnings]) for name in ("lr0.01_seed9", "lr0.1_seed0"))
    np.testing.assert_allclose(found[["test/mean", "test/err"]], groups["test"].agg(["mean", "sem"]))
    np.testing.assert_allclose(found["loss/mean"], groups["loss"].agg(lambda x: x.to_numpy().mean()))
    assert found["unfinished"].tolist() == [0, 1, 0] and math.isnan(found["loss/mean"][2])
