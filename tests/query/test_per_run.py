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
    write("two.csv", "step,x\n0,1\n1,2\n0,3\n1,4\n")
    assert "goes back" in refused("stats", "two.csv", "--per-run", "a=max(x)")


LONG = "0,val,4\n0,train,3\n1,val,2\n1,train,1\n"


@pytest.mark.parametrize("text, condition, value", [
    ("epoch,split,loss\n" + LONG, 'split == "val"', 2),
    ("iter,split,loss\n0,train,3\n1,train,1\n0,test,4\n1,test,2\n", 'split == "test"', 2),
    ("epoch,step,split,loss\n0,0,train,3\n0,1,train,3\n0,2,val,2\n1,3,train,1\n", 'split == "val"', 2),
    ("time,kind 1,loss\n0,a,4\n0,b,3\n1,a,2\n1,b,1\n", '`kind 1` == "a"', 2),
])
def test_rows_that_a_label_tells_apart_are_not_mixed(text, condition, value):
    write("t.csv", text)
    for command in "cat", "stats":
        assert f"--where '{condition}'" in refused(command, "t.csv", "--per-run", "x=last(loss)")
    assert frame("cat", "t.csv", "--per-run", "x=last(loss)", "--where", condition)["x"].tolist() == [value]


def test_a_label_may_be_a_key_or_be_settled_by_another_filter():
    write("t.csv", "epoch,split,loss\n" + LONG)
    found = frame("stats", "t.csv", "--per-run", "x=last(loss)", "--by", "split")
    assert dict(zip(found["split"], found["x/mean"])) == {"val": 2, "train": 1}
    assert frame("cat", "t.csv", "--per-run", "x=last(loss)", "--where", "loss == 2 or loss == 4")["x"].tolist() == [2]
    assert frame("cat", "t.csv", "--per-run", "x=last(epoch)")["x"].tolist() == [1]
    assert "--by split" in refused("cat", "t.csv", "--per-run", "x=last(loss)", "--where", "epoch > 0")


@pytest.mark.parametrize("text", [
    "epoch,split,loss,train_loss\n0,val,4,\n0,train,,3\n1,val,2,\n1,train,,1\n",
    "epoch,step,stage,loss\n0,0,warm,4\n0,1,cool,3\n1,2,cool,3\n1,3,cool,2\n",
    "epoch,message,loss\n0,a,4\n0,b,3\n1,c,3\n1,d,2\n",
])
def test_text_that_mixes_nothing_is_no_label(text):
    write("t.csv", text)
    assert frame("cat", "t.csv", "--per-run", "x=last(loss)")["x"].tolist() == [2]


def test_a_parameter_that_a_group_goes_across_is_named():
    runs = pd.DataFrame([(lr, wd, seed, lr + 10 * wd + seed / 7) for lr in (1, 2) for wd in (0, 1) for seed in (0, 1)],
                        columns=["lr", "wd", "seed", "y"])
    for run, lr, wd, seed, y in runs.itertuples():
        save_run(f"runs/{run}.zip", params__lr=lr, params__wd=wd, params__seed=seed, params__name=f"run {run}",
                 params__warmup=100 * lr, log__step=[0, 1], log__y=[0, y])
    named = "^datafs: the runs of a group also differ in wd, .* add wd to --by\n$"
    last = "--per-run", "y=last(y)"
    for words in [*last], ["--by", "step", "--where", "step == 1"], [*last, "--over", "source"]:
        found = frame("stats", *RUNS, "--by", "lr", "--columns", "y", *words, warns=named)
        np.testing.assert_allclose(found[["y/mean", "y/err"]], runs.groupby("lr")["y"].agg(["mean", "sem"]))
    datafs("plot", *RUNS, *last, "-x", "lr", warns=named)
    for words in [["--by", "lr,wd"], ["--by", "source"], ["--by", "lr", "--over", "wd"],
                  ["--by", "lr", "--where", "wd == 0"], []]:
        datafs("stats", *RUNS, *last, *words)
