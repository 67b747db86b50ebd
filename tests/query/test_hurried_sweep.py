"""What a run's ending, failure, weight and units mean stays through the commands that come first to mind."""
import contextlib
import json
import math

import numpy as np
import pandas as pd
import pytest
from harness import datafs, frame, python_package, write

package = python_package()
pytestmark = pytest.mark.unsanitized
BEST = ["--per-run", "best=max(acc)"]


def train(name, scores, lr=0.1, raises=False):
    store = package.Store()
    with contextlib.suppress(MemoryError), package.Autosave(store, f"runs/{name}.zip", if_exists="resume"):
        store["params/lr"] = lr
        log = package.Log(store.dir("log"), ["epoch", "step"])
        for score in scores:
            log.end("step", acc=score)
        if raises:
            raise MemoryError
        log.end("epoch")


def test_copies_and_merges_keep_that_a_run_has_not_finished():
    train("a", [1.0, 2.0])
    train("b", [3.0, 4.0])
    train("c", [0.5], raises=True)
    datafs("merge", "runs/*.zip", "all.zip")
    datafs("merge", "all.zip", "runs/a.zip", "again.zip")
    datafs("cp", "runs/c.zip", "folder")
    datafs("cp", "folder", "back.zip")
    datafs("cp", "runs/c.zip", "nested.zip/c")
    whole = ["runs/a.zip/log/step", "runs/b.zip/log/step"]
    for paths in [["all.zip/log/step"], *([*whole, f"{c}/log/step"] for c in ("folder", "back.zip", "nested.zip/c"))]:
        found = frame("stats", *paths, *BEST, warns="not finished")
        assert found[["mean", "count", "unfinished"]].to_numpy().tolist() == [[3, 2, 1]]
        assert frame("cat", *paths, *BEST, warns="not finished")["best"].tolist() == [2, 4]
        assert frame("cat", *paths, *BEST, "--unfinished", "--where", "state == 'failed'")["best"].tolist() == [0.5]
    assert frame("cat", "again.zip/log/step", *BEST, warns="runs/c.zip")["best"].tolist() == [2, 4, 2]
    assert frame("status", "runs")["state"].tolist() == ["finished", "finished", "failed"]
    datafs("merge", "runs/[ab].zip", "two.zip")
    assert "state" not in frame("cat", "two.zip/log/step")


def test_a_run_with_two_settings_is_a_run_of_neither():
    train("a", [8.0, 9.0])
    train("b", [1.0], raises=True)
    train("b", [5.0], lr=0.2)
    train("c", [6.0, 7.0], lr=0.2)
    asked = ["runs/*.zip/log/step", "--with", "params", *BEST]
    found = frame("stats", *asked, "--by", "lr", warns="'lr' has changed.*--runs source,lr.*b.zip")
    assert found[["lr", "best/mean", "best/count", "changed"]].to_numpy().tolist() == [[0.1, 9, 1, 1], [0.2, 7, 1, 1]]
    assert frame("cat", *asked, "--where", "lr == 0.1", warns="has changed")["best"].tolist() == [9]
    assert frame("stats", *asked, "--by", "lr", "--runs", "source,lr")["best/mean"].tolist() == [5, 6]
    compared = ["compare", asked[0], *BEST]
    assert frame(*compared, warns="'lr' has changed")[["best/mean", "changed"]].to_numpy().tolist() == [[9, 1], [7, 1]]
    assert frame(*compared, "--runs", "source,lr")["best/mean"].tolist() == [6, 5]
    assert frame("cat", *asked)["best"].tolist() == [9, 5, 7]
    by_epoch = ["runs/*.zip/log/epoch", "--with", "params", "--by", "lr", "--per-run", "best=max(acc/mean)"]
    assert frame("stats", *by_epoch, warns="")["lr"].tolist() == [0.1, 0.2]


def test_a_nan_in_a_row_has_failed_and_does_not_vanish_unsaid():
    store = package.Store()
    for step, loss in enumerate([2.0, None, 1.0, math.nan]):
        store.dir("log").append_row(step=step, loss=loss)
    package.save(store, "a.zip")
    assert math.isnan(frame("cat", "a.zip/log", "--per-run", "end=last(loss)", warns="")["end"][0])
    mean = ["stats", "a.zip/log", "--columns", "loss", "--stat", "mean", "--where"]
    assert frame(*mean, "loss < 10", warns="'loss' has failed.*a.zip")["mean"][0] == 1.5
    assert frame(*mean, "not isnan(loss)")["mean"][0] == 1.5
    datafs("cp", "a.zip/log", "a.csv", warns="'loss' has failed numbers")


def test_a_declared_weight_holds_at_every_level_and_in_calculations():
    store = package.Store()
    log = package.Log(store.dir("log"), ["block", "step"])
    log.stat("dt", is_weight=True)
    dt = np.random.default_rng(0).exponential(size=(5, 4))
    for block in dt:
        for one in block:
            log.end("step", dt=one, x=one ** 2)
        log.end("block")
    package.save(store, "a.zip")
    right = pytest.approx(np.average(dt ** 2, weights=dt))
    assert frame("stats", "a.zip/log/block", "--columns", "x/mean", "--stat", "mean")["mean"][0] == right
    assert frame("head", "a.zip/log/step", "--calc", "m=mean(x)", "--columns", "m")["m"][0] == right
    datafs("cp", "a.zip/log/step", "a.csv", warns="--weight dt")


def test_a_filter_chooses_as_a_key_does():
    rows = [(t, step) for t in (0.1 + 0.2, 0.5) for step in range(10)]
    write("a.csv", "T,E\n" + "".join(f"{t!r},{step + t}\n" for t, step in rows))
    mean = ["stats", "a.csv", "--columns", "E", "--stat", "mean", "--burn-in", 4]
    assert frame(*mean, "--where", "T == 0.5", warns="each of 2 runs")["mean"].tolist() == [7]
    for condition in "T == 0.3", "0.3 >= T", "not T > 0.3":
        assert frame(*mean, "--by", "T", "--where", condition, warns="")["E/mean"].tolist() == [pytest.approx(6.8)]
    train("a", [1.0], lr=0.1 + 0.2)
    assert frame("cat", "runs/a.zip/log/step", "--with", "params", "--where", "lr == 0.3", *BEST)["best"][0] == 1


def test_runs_are_listed_in_one_unit():
    for name, unit, value in ("a", "s", 3.0), ("b", "ms", 2000.0), ("c", "K", 1.0):
        store = package.Store()
        package.Log(store.dir("log"), ["step"]).stat("t", unit=unit)
        package.Log(store.dir("log"), ["step"]).end("step", t=value)
        package.save(store, write(f"runs/{name}.zip", ""))
    found = frame("runs", "runs").fillna(0)
    assert found[["t", "t [K]"]].to_numpy().tolist() == [[3, 0], [2, 0], [0, 1]]


@pytest.mark.parametrize("as_stored", [float, np.atleast_1d])
def test_the_summary_of_an_unfinished_run_is_left_out_and_counted(as_stored):
    runs = pd.DataFrame({"lr": [1, 1, 1, 2, 2, 3], "acc": [7.0, 9, 0.5, 4, 5, 0.25], "fails": [0, 0, 1, 0, 0, 1]})
    for seed, lr, acc, fails in runs.itertuples():
        with contextlib.suppress(MemoryError), package.Run(f"runs/{seed}.zip", params={"lr": lr, "seed": seed}) as run:
            run.store["summary/acc"] = as_stored(acc)
            run.log({"loss": acc}, step=0)
            if fails:
                raise MemoryError
    whole = runs[runs["fails"] == 0]
    asked = "runs/*.zip/summary", "--with", "params"
    named = r"^[^\n]*not finished.*--unfinished.*runs/2.zip[^\n]* and 1 more\n$"
    for words in [asked[0]], ["runs/*.zip", "--columns", "summary/acc"]:
        found = frame("stats", *words, warns=named)
        np.testing.assert_allclose(found[["mean", "err", "count", "unfinished"]],
                                   [[whole["acc"].mean(), whole["acc"].sem(), 4, 2]])
    for words in ["stats", "--by", "lr", "--columns", "acc", "--stat", "mean,count"], ["compare", "--better", "max"]:
        found = frame(*words, *asked, warns=named)
        np.testing.assert_allclose(found[["lr", "acc/mean", "acc/count", "unfinished"]],
                                   [[1, 8, 2, 1], [2, 4.5, 2, 0], [3, np.nan, 0, 1]])
    found = frame("fit", *asked, "--model", "acc = a*lr + b", warns=named)
    np.testing.assert_allclose(found[["a", "b"]], [np.polyfit(whole["lr"], whole["acc"], 1)])
    datafs("plot", *asked, "-x", "lr", "--columns", "acc", "--mean", "-o", "drawn.csv", warns=named)
    assert pd.read_csv("drawn.csv")["mean"].tolist() == [8, 4.5]
    assert frame("stats", asked[0], "--unfinished")["mean"][0] == pytest.approx(runs["acc"].mean())
    found = frame("stats", "runs/*.zip/log/step", "--columns", "loss", warns="are included.*2.zip.*5.zip")
    assert found["mean"][0] == pytest.approx(runs["acc"].mean())
    assert frame("stats", asked[0], "--by", "state", "--stat", "count")["acc/count"].tolist() == [4, 2]
    assert len(frame("cat", *asked)) == 6
    datafs("merge", "runs/*.zip", "all.zip")
    for words in ["all.zip/summary"], ["all.zip", "--columns", "summary/acc"]:
        found = frame("stats", *words, warns="not finished.*row 3 of all.zip")
        np.testing.assert_allclose(found[["mean", "count"]], [[whole["acc"].mean(), 4]])
    assert frame("stats", "all.zip/summary", "--unfinished")["mean"][0] == pytest.approx(runs["acc"].mean())
    assert frame("cat", "all.zip/summary")["acc"].tolist() == runs["acc"].tolist()


@pytest.mark.parametrize("first, least", [(None, 2), (math.nan, math.nan)])
def test_a_metric_that_is_not_yet_computed_is_a_gap_only_if_it_is_not_set(first, least):
    losses = [first, 3.0, 2.0, 4.0]
    with package.Run("run.zip") as run:
        for step, loss in enumerate(losses):
            run.log({"loss": loss}, step=step)
    asked = "cat", "run.zip/log/step", "--per-run", "least=min(loss)", "--format", "json"
    assert float(json.loads(datafs(*asked))[0]["least"]) == pytest.approx(least, nan_ok=True)
    assert frame(*asked[:4], "--where", "not isnan(loss)")["least"][0] == np.min(losses[1:])
    write("run.csv", "step,loss\n0,nan\n1,3\n2,2\n3,4\n")
    assert frame("cat", "run.csv", *asked[2:4])["least"][0] == 2
