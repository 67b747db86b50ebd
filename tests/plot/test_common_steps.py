"""The mean of runs whose steps differ."""
import numpy as np
import pandas as pd
import pytest
from drawing import drawn, notes
from harness import refused, write
from runs import FAILED, save_run


def test_episodes_are_interpolated():
    write("a.csv", "step,ret\n10,1\n30,3\n50,5\n70,7\n")
    write("b.csv", "step,ret\n20,12\n40,14\n60,16\n80,18\n")
    for words in [], ["-x", "step"], ["--kind", "errorbar"], ["--grid", "step=0:100:10"]:
        found = drawn("?.csv", "--mean", *words)
        assert found["x"].tolist() == list(range(10, 90, 10))
        assert found["mean"].tolist() == [1, 7, 8, 9, 10, 11, 12, 18] and found["count"].tolist() == [1, *[2] * 6, 1]
        assert "interpolated along step" in notes("?.csv", "--mean", *words)
    assert "interpolated" not in notes("?.csv")
    assert "fit each run by itself" in refused("plot", "?.csv", "--mean", "--model", "ret = a*step")


@pytest.mark.parametrize("rows", [50, 100000])
def test_each_series_is_the_mean_of_numpy_s_runs(rows):
    rng = np.random.default_rng(2)
    runs = {(lr, seed): (np.cumsum(rng.random(rows)) * lr, rng.normal(size=rows)) for lr in (1, 9) for seed in range(3)}
    for (lr, seed), (t, y) in runs.items():
        save_run(f"runs/{lr}_{seed}.zip", params__lr=lr, log__t=t, log__y=y)
    found = drawn("runs/*.zip/log", "--with", "params", "--by", "lr", "-x", "t")
    for lr in 1, 9:
        own = found[found["series"] == f"lr {lr}"]
        assert rows / 2 < len(own) <= 3 * rows
        each = pd.DataFrame({seed: np.interp(own["x"], *runs[lr, seed]) for seed in range(3)})[own["count"].values == 3]
        assert len(each) > 0.7 * len(own)
        expected = np.column_stack([each.mean(axis=1), each.sem(axis=1)])
        np.testing.assert_allclose(own.query("count == 3")[["mean", "error"]], expected, atol=1e-4)


@pytest.mark.parametrize("steps", [range(0, 50, 10), [0, 10, 30, 40, 70], [0, 10, 20, 23]])
def test_runs_that_stop_early_or_skip_steps_are_not(steps):
    for name, own in ("a", range(0, 100, 10)), ("b", steps):
        write(f"{name}.csv", "step,y\n" + "".join(f"{step},1\n" for step in own))
    assert drawn("?.csv", "--mean")["count"].sum() == 10 + len(steps)


def test_a_run_that_logs_less_often_makes_no_sawtooth():
    for name, every, level in ("a", 10, 0), ("b", 20, 8):
        write(f"{name}.csv", "step,y\n" + "".join(f"{step},{level}\n" for step in range(0, 101, every)))
    assert drawn("?.csv", "--mean")["mean"].tolist() == [4] * 11


def test_nothing_is_made_up_between_runs_that_do_not_overlap():
    write("a.csv", "step,y\n100,9\n110,9\n120,9\n")
    write("b.csv", "step,y\n0,0\n10,2\n")
    write("c.csv", "step,y\n5,3\n15,7\n")
    assert drawn("?.csv", "--mean")[["x", "mean", "count"]].values.tolist() == [
        [0, 0, 1], [5, 2, 2], [10, 3.5, 2], [15, 7, 1], [100, 9, 1], [110, 9, 1], [120, 9, 1]]


def test_a_column_has_its_own_steps_and_ties_are_averaged():
    for seed, every in (0, 2), (1, 3):
        write(f"{seed}.csv", "step,val\n" + "".join(f"{i},{'' if i % (2 * every) != seed else i}\n" for i in range(30)))
    assert drawn("?.csv", "--mean").query("1 <= x <= 25")["count"].tolist() == [2] * 25
    write("a.tsv", "time\ty\n0\t0\n2\t1\n2\t3\n4\t4\n")
    write("b.tsv", "time\ty\n1\t1\n3\t3\n5\t5\n")
    assert drawn("?.tsv", "--mean")["mean"].tolist() == [0, 1, 2, 3, 4, 5]


def test_a_failure_is_named_at_its_own_step():
    save_run("a.zip", step=[10, 30, 50], y=[1, 3, FAILED])
    save_run("b.zip", step=[20, 40, 60, 80], y=[2, 4, 6, 8.0])
    assert "y failed in a.zip at step 50" in notes("?.zip", "--mean")
    assert drawn("?.zip", "--mean").dropna(subset="mean")["x"].tolist() == [10, 20, 30]
