"""One value for each run."""
import os

import numpy as np
import pandas as pd
import pytest
from harness import datafs, frame, refused, scene, write
from runs import FAILED, save_run

RUNS = ["runs/*.zip/log", "--with", "params"]


@pytest.fixture
def rows():
    rng = np.random.default_rng(5)
    parts = []
    for lr in 0.1, 0.2:
        for seed in range(4):
            steps = np.arange(40 + 10 * seed)
            log = {"step": steps, "val/acc": rng.random(len(steps)) * (0.8 if seed == 0 else 1),
                   "test/acc": rng.random(len(steps))}
            save_run(f"runs/{lr}_{seed}.zip", params__lr=lr, params__seed=seed,
                     **{f"log/{name}": values for name, values in log.items()})
            parts.append(pd.DataFrame(log).assign(lr=lr, seed=seed))
    return pd.concat(parts, ignore_index=True)


def test_statistics_go_across_the_runs_as_in_pandas(rows):
    runs = rows.groupby(["lr", "seed"])["val/acc"]
    each = pd.DataFrame({"best": runs.max(), "test": rows["test/acc"][runs.idxmax()].to_numpy(),
                         "worst": rows["step"][runs.idxmin()].to_numpy()})
    asked = ["--per-run", "best=max(val/acc)", "--per-run", "test=at_max(test/acc, val/acc)",
             "--per-run", "worst=at_min(step, val/acc)"]
    datafs("cat", *RUNS, "-o", "all.zip")
    rows.sort_values("step", kind="stable").to_csv("all.csv", index=False)
    for source in RUNS, ["all.zip"], ["all.csv"], [*RUNS, "--over", "source"]:
        found = frame("stats", *source, "--by", "lr", *asked).set_index("lr")
        assert list(found)[:5] == ["best/mean", "best/sd", "best/sem", "best/count", "best/err"]
        expected = each.groupby("lr").agg(["mean", "std", "sem", "count"])
        np.testing.assert_allclose(found.filter(regex="(?<!err)$"), expected, rtol=1e-12)
        np.testing.assert_array_equal(found.filter(like="/err"), found.filter(like="/sem"))
    listed = frame("cat", *RUNS, *asked, "--sort", "-best")
    assert list(listed) == ["source", "lr", "seed", "best", "test", "worst"]
    np.testing.assert_array_equal(listed[["best", "test", "worst"]], each.sort_values("best", ascending=False))
    ratio = frame("stats", *RUNS, *asked, "--derive", "r=mean(test)/mean(best)")
    assert ratio["r"][0] == pytest.approx(each["test"].mean() / each["best"].mean())


@pytest.mark.parametrize("asked", [["--where", "val/acc >= 0.9 and lr > 0.15", "--per-run", "t=first(step)"],
                                   ["--where", "lr > 0.15", "--per-run", "t=at_max(step, val/acc >= 0.9)"],
                                   ["--where", "lr > 0.15", "--per-run", "t=min(if(val/acc >= 0.9, step, nan))"]])
def test_a_run_that_never_meets_a_condition_is_counted(rows, asked):
    times = rows[(rows["val/acc"] >= 0.9) & (rows["lr"] > 0.15)].groupby("seed")["step"].first()
    found = frame("stats", *RUNS, "--by", "lr", *asked, "--stat", "mean,count")
    assert found.to_dict("list") == {"lr": [0.2], "t/mean": [times.mean()], "t/count": [3], "t/never": [1]}
    assert frame("stats", *RUNS, *asked)[["name", "count", "never"]].to_numpy().tolist() == [["t", 3, 1]]


def test_a_run_that_has_diverged_ranks_last_and_is_named(rows):
    save_run("runs/bad.zip", params__lr=0.3, params__seed=0,
             **{"log/step": [0, 1, 2], "log/val/acc": [2, FAILED, np.nan]})
    for value in "last", "max", "mean", "median":
        for order in "v", "-v":
            listed = frame("cat", *RUNS, "--per-run", f"v={value}(val/acc)", "--sort", order)
            assert listed["source"].iloc[-1] == "runs/bad.zip/log" and np.isnan(listed["v"].iloc[-1])
    found = frame("stats", *RUNS, "--per-run", "v=last(val/acc)", warns="NaN.*'v' in runs/bad.zip/log\n")
    assert np.isnan(found["mean"][0]) and found["count"][0] == 9 and "never" not in found


def test_runs_that_have_not_finished_are_left_out_and_counted():
    for how in "exit", "throw":
        scene("ends", how)
        os.rename("run.zip", f"{how}.zip")
    paths = ["*.zip"]
    assert frame("cat", *paths, "--columns", "state")["state"].unique().tolist() == ["finished", "failed"]
    assert frame("stats", *paths, "--by", "source", "--where", "state == 'failed'", "--columns", "x",
                 "--stat", "count")["x/count"][0] == 0
    asked = ["stats", *paths, "--per-run", "n=count(x)"]
    found = frame(*asked, warns="not finished.*--unfinished.*throw.zip")
    assert (found["count"][0], found["unfinished"][0]) == (1, 1)
    found = frame(*asked, "--unfinished")
    assert found["count"][0] == 2 and "unfinished" not in found
    assert frame(*asked, "--unfinished", "--by", "state")["state"].tolist() == ["finished", "failed"]
    assert len(frame("cat", *asked[1:], warns="not finished")) == 1


def test_mistakes_name_their_cause(rows):
    assert "'val/acc' varies within a run" in refused("stats", *RUNS, "--per-run", "a=val/acc")
    assert "'step' varies within a run" in refused("cat", *RUNS, "--per-run", "a=max(val/acc)", "--columns", "step")
    assert "needs a reducer" in refused("stats", *RUNS, "--per-run", "a=diff(max(step))")
    assert "'ac'" in refused("stats", *RUNS, "--per-run", "a=max(ac)")
    assert "needs --per-run" in refused("stats", *RUNS, "--unfinished", status=2)
    write("two.csv", "step,x\n0,1\n1,2\n0,3\n1,4\n")
    assert "goes back" in refused("stats", "two.csv", "--per-run", "a=max(x)")
