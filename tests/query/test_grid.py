"""Runs whose steps differ: `--grid`, `--interpolate`, and the plots that interpolate by themselves."""
import numpy as np
import pandas as pd
import pytest
from harness import datafs, frame, refused, write
from runs import FAILED, save_run

GRID = np.arange(0, 1001, 10)


def on_grid(rows, column, grid=GRID, x="step"):
    known = rows.dropna(subset=column)
    return np.interp(grid, known[x], known[column], left=np.nan, right=np.nan)


def values(*words, **options):
    return frame(*words, **options).values.tolist()


@pytest.fixture
def runs():
    """Episodes of any length, with a validation now and then."""
    rng = np.random.default_rng(30)
    runs = []
    for seed in range(6):
        steps = np.cumsum(rng.integers(1, 30, 40 + 8 * seed))
        val = np.where(rng.random(len(steps)) < 0.2, rng.normal(size=len(steps)), np.nan)
        runs.append(pd.DataFrame({"step": steps, "ret": rng.normal(size=len(steps)).cumsum(), "val": val}))
        runs[-1].to_csv(write(f"runs/{seed}.csv", ""), index=False)
    return runs


def test_each_run_is_as_numpy_gives_it(runs):
    expected = pd.concat(
        pd.DataFrame({"step": GRID, "ret": on_grid(run, "ret"), "val": on_grid(run, "val")}).dropna(subset="ret")
        for run in runs)
    together = pd.concat(run.assign(seed=seed) for seed, run in enumerate(runs))
    together.sort_values("step", kind="stable").to_csv("all.csv", index=False)
    found = frame("cat", "runs/*.csv", "--grid", "step=0:1000:10")
    assert found["step"].dtype == np.int64
    np.testing.assert_allclose(found[["step", "ret", "val"]], expected, rtol=1e-13)
    np.testing.assert_allclose(frame("head", "runs/0.csv", "--grid", "step=0:1000:10"), expected[:10], rtol=1e-13)
    np.testing.assert_allclose(frame("tail", "runs/5.csv", "--grid", "step=0:1000:10"), expected[-10:], rtol=1e-13)
    statistics = expected.groupby("step")[["ret", "val"]].agg(["mean", "count", "sem"])
    for source in ["runs/*.csv"], ["all.csv"], ["runs/*.csv", "--over", "source"]:
        found = frame("stats", *source, "--grid", "step=0:1000:10", "--by", "step", "--sort", "step",
                      "--columns", "ret,val", "--stat", "mean,count,err")
        np.testing.assert_allclose(found.set_index("step"), statistics, rtol=1e-9)


def test_the_grid_comes_after_the_filters_and_before_per_run(runs):
    found = frame("cat", "runs/*.csv", "--calc", "y=ret^2", "--burn-in", 3, "--where", "y < 9", "--grid",
                  "step=0:1000:10", "--per-run", "area=mean(y)", warns="burn-in")
    expected = [np.nanmean(on_grid(run.assign(y=run["ret"] ** 2)[3:].query("y < 9"), "y")) for run in runs]
    np.testing.assert_allclose(found["area"], expected)


def test_interpolated_rows_are_not_taken_for_observations(runs):
    model = ["--model", "ret = a*step"]
    for words in (["stats"], ["stats", "--by", "source"], ["plot", "--mean", "-x", "ret"],
                  ["fit", *model], ["plot", *model]):
        assert "no new observations" in refused(*words, "runs/*.csv", "--grid", "step=0:1000:1")


def test_stats_point_to_the_grid(runs):
    pd.concat(run.assign(seed=seed) for seed, run in enumerate(runs)).to_csv("all.csv", index=False)
    for source in ["runs/*.csv"], ["all.csv"], ["runs/*.csv", "--over", "source"]:
        datafs("stats", *source, "--by", "step", warns="few values of 'step' in common.*--grid")
    datafs("stats", "runs/*.csv", "--by", "source,step")


def test_runs_that_cool_and_do_not_overlap():
    rng = np.random.default_rng(3)
    grid = np.arange(0, 41) / 4
    expected = []
    for low in 0, 6:
        run = pd.DataFrame({"T": np.sort(rng.uniform(low, low + 4, 20)), "m": rng.normal(size=20)})
        run[::-1].to_csv(f"{low}.csv", index=False)
        expected.append(pd.DataFrame({"T": grid, "m": on_grid(run, "m", grid, "T"), "count": 1}).dropna())
    found = frame("stats", "?.csv", "--grid", "T=0:10:0.25", "--by", "T", "--stat", "mean,count")
    np.testing.assert_allclose(found, pd.concat(expected), rtol=1e-12)


def test_values_are_free_of_rounding():
    write("t.csv", "t,y\n" + "".join(f"{t!r},{t!r}\n" for t in [0.0, *np.cumsum([0.1] * 10).tolist()]))
    assert frame("cat", "t.csv", "--grid", "t=-1:2:0.1")["t"].tolist() == [i / 10 for i in range(11)]
    assert frame("cat", "t.csv", "--grid", "t=0.1:0.7:0.2")["t"].tolist() == [0.1, 0.3, 0.5, 0.7]
    write("u.csv", "step,y\n0,0\n1,2\n")
    assert values("cat", "u.csv", "--grid", "step=0:1:0.5") == [[0, 0], [0.5, 1], [1, 2]]
    assert values("cat", "u.csv", "--grid", "step=5:9:1") == []


def test_what_cannot_be_interpolated_keeps_its_last_value():
    write("t.csv", "epoch,step,phase,ok,n\n1,0,warm,false,0\n1,10,,true,1\n2,20,cold,false,3\n2,30,,false,4\n")
    assert values("cat", "t.csv", "--grid", "step=5:25:10") == [
        [1, 5, "warm", False, 0.5], [1, 15, "warm", True, 2], [2, 25, "cold", False, 3.5]]


def test_tensors_complex_numbers_and_parameters():
    save_run("r.zip", params__lr=0.1, log__step=[0, 2, 4], log__pos=[[0, 0], [2, np.nan], [0, 8]], log__z=[0, 2j, 2])
    datafs("cat", "r.zip/log", "--with", "params", "--grid", "step=1:3:2", "-o", "out.npz")
    with np.load("out.npz") as out:
        assert [out[name].tolist() for name in ("pos", "z", "lr")] == [[[1, 2], [1, 6]], [1j, 1 + 1j], [0.1, 0.1]]


def test_a_failed_number_spreads_to_the_intervals_beside_it():
    save_run("r.zip", step=[0, 2, 4, 6, 8], y=[0, 2, FAILED, 6, np.inf])
    found = frame("stats", "r.zip", "--grid", "step=0:8:1", "--by", "step", "--stat", "mean,count", warns="NaN.*'y'")
    np.testing.assert_array_equal(found["y/mean"], [0, 1, 2, np.nan, np.nan, np.nan, 6, np.inf, np.inf])
    assert found["y/count"].tolist() == [1] * 9


@pytest.mark.parametrize("text, words, expected", [
    ("epoch,step,y\n1,0,0\n1,2,2\n2,0,4\n2,2,8\n", [], [[1, 1, 1], [2, 1, 6]]),
    ("step,train,val\n0,0,\n0,,4\n2,2,\n2,,8\n", [], [[1, 1, 6]]),
    ("step,y\n2,4\n0,0\n", ["--runs", "source"], [[1, 2]]),
    ("step,y\n0,0\n2,9\n3,9\n2,4\n4,0\n", ["--restarts", "later"], [[1, 2]]),
    ("model,step,y\na,0,0\nb,0,2\na,2,2\nb,2,4\n", ["--runs", "model"], [["a", 1, 1], ["b", 1, 3]]),
])
def test_steps_that_come_again(text, words, expected):
    assert values("cat", write("t.csv", text), "--grid", "step=1:1:1", *words, warns="") == expected


@pytest.mark.parametrize("grid, message", [
    ("a=0:9:1", "'a' goes back at a = 1"), ("b=0:9:1", "'a' has several values at b = 1"),
    ("c=0:9:1", "'c' must have one real number"), ("d=0:9:1", "'d'"), ("a=0:1e18:1", "at most 10000000"),
    ("a=0:1:1e-300", "at most"), ("a=0:9:0", "steps above 0"), ("a=9:0:1", "up to another"), ("a=0:nan:1", "a number"),
])
def test_refusals_name_the_cause(grid, message):
    assert message in refused("cat", write("t.csv", "a,b,c\n0,0,x\n2,1,y\n1,1,z\n"), "--grid", grid)


@pytest.mark.parametrize("grid", ["a", "a=1", "a=0:1", "=0:1:1", "a=0:x:1", "a=0:1:2:3"])
def test_a_grid_has_three_numbers(grid):
    assert "COLUMN=FROM:TO:STEP" in refused("cat", write("t.csv", "a\n0\n"), "--grid", grid, status=2)


def test_a_grid_too_large_for_its_runs_is_refused():
    write("t.csv", "seed,step,y\n" + "".join(f"{seed},0,0\n{seed},1000000,1\n" for seed in range(1000)))
    assert "take a coarser one" in refused("cat", "t.csv", "--grid", "step=0:1e6:1")


def test_a_join_interpolates_within_its_other_keys(runs):
    right = pd.concat(run.assign(seed=seed) for seed, run in enumerate(runs))
    right.to_csv("right.csv", index=False)
    rng = np.random.default_rng(1)
    left = pd.DataFrame({"seed": rng.integers(0, 7, 300), "step": rng.uniform(0, 1000, 300), "ret": 0})
    left.to_csv("left.csv", index=False)
    found = frame("cat", "left.csv", "--join", "right.csv", "--on", "seed,step", "--interpolate", warns="no match")
    for name, own in ("joined/ret", "ret"), ("val", "val"):
        expected = [on_grid(runs[seed], own, step) if seed < 6 else np.nan for seed, step in zip(left.seed, left.step)]
        np.testing.assert_allclose(found[name], expected, rtol=1e-12)
    found = frame("cat", "runs/0.csv", "--join", "runs/5.csv", "--on", "step", "--interpolate", warns="")
    np.testing.assert_allclose(found["joined/ret"], on_grid(runs[5], "ret", runs[0]["step"]), rtol=1e-12)
    assert "'step' goes back" in refused("cat", "left.csv", "--join", "right.csv", "--on", "step", "--interpolate")
    assert "needs --join and --on" in refused("cat", "left.csv", "--join", "right.csv", "--interpolate", status=2)
