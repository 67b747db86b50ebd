"""Weights, failed numbers, and all else that could be dropped or pooled in silence."""
import numpy as np
import pandas as pd
import pytest
from harness import datafs, frame, refused, write
from runs import FAILED, save_run
from series import autoregressive


def test_weights_give_numpy_s_averages():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"g": rng.integers(0, 3, 200_000), "dt": rng.random(200_000)})
    table["Q"] = np.where(rng.random(len(table)) < 0.1, np.nan, rng.normal(table["dt"]))
    save_run("a.zip", **table)
    asked = ["stats", "a.zip", "--by", "g", "--columns", "Q,dt", "--stat", "mean,var,count,max,median", "--sort", "g"]
    found = frame(*asked, "--weight", "dt")
    for row, (g, own) in zip(found.to_numpy(), table.dropna().groupby("g"), strict=True):
        expected = [g, np.average(own.Q, weights=own.dt), float(np.cov(own.Q, aweights=own.dt)), len(own), own.Q.max()]
        assert row[:5] == pytest.approx(expected, rel=1e-10)
        assert own.dt[own.Q < row[5]].sum() / own.dt.sum() == pytest.approx(0.5, abs=1e-4)
    np.testing.assert_allclose(found["dt/mean"], table.groupby("g")["dt"].mean())
    plain = frame(*asked)
    pd.testing.assert_frame_equal(frame(*asked, "--weight", "3 + 0*g"), plain)

    datafs("meta", "a.zip/dt", "datafs.role=weight")
    pd.testing.assert_frame_equal(frame(*asked), found)
    pd.testing.assert_frame_equal(frame(*asked, "--weight", 1), plain)
    mean = np.average(table.dropna().Q, weights=table.dropna().dt)
    assert frame("stats", "a.zip").set_index("name")["mean"]["Q"] == pytest.approx(mean)
    derived = frame("stats", "a.zip", "--derive=m=mean(Q)", "--derive=v=var(Q)", "--derive=q=median(Q)").iloc[0]
    whole = frame("stats", "a.zip", "--columns", "Q", "--stat", "mean,var,median,err").iloc[0]
    assert derived[["m", "v", "q"]].tolist() == pytest.approx(whole[["mean", "var", "median"]].tolist())
    assert derived["m/err"] == pytest.approx(whole["err"], rel=0.2)
    assert frame("stats", "a.zip", "--over", "source", "--columns", "Q")["Q/mean"][0] == pytest.approx(mean)
    assert frame("cat", "a.zip", "--per-run", "m=mean(Q)")["m"][0] == pytest.approx(mean)


@pytest.mark.unsanitized
def test_the_error_of_a_weighted_mean_covers_the_truth():
    save_run("a.npz", x=autoregressive(0.8, 4000, 1000), dt=np.exp(autoregressive(0.9, 4000, seed=1)))
    found = frame("stats", "a.npz", "--columns", "x", "--weight", "dt", "--stat", "mean,err")
    assert 0.93 <= (found["mean"].abs() <= 1.96 * found["err"]).mean() <= 0.98


def test_bad_weights_are_refused():
    write("a.csv", "x,less,lacks\n1,1,1\n2,-1,\n")
    assert "the weight -1" in refused("stats", "a.csv", "--weight", "less")
    assert "no weight" in refused("stats", "a.csv", "--weight", "lacks")
    assert "'dt'" in refused("stats", "a.csv", "--weight", "dt")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("rows", [6, 400_000])
def test_what_is_made_of_a_failed_number_is_nan_but_a_gap_is_skipped(dtype, rows):
    good = np.arange(rows, dtype=dtype)
    good[1] = np.nan
    bad = good.copy()
    bad[-2:] = FAILED, np.nan
    for name, x in ("good", good), ("bad", bad):
        save_run(f"{name}.npz", step=np.arange(rows), half=np.arange(rows) * 2 // rows, x=x)
    named = "set to NaN.*'[xy]' in bad.npz\n$"
    for stat in "mean,sd,sem,err", "sum,min,max,last", "median", "mode,mean_last2,l2":
        found = frame("stats", "*.npz", "--by", "source", "--columns", "x", "--stat", stat, warns=named)
        assert found.iloc[0, 1:].isna().all() and found.iloc[1, 1:].notna().all()
        found = frame("stats", "*.npz", "--by", "half", "--columns", "x", "--stat", stat.replace(",last", ""),
                      warns=named)
        assert found.iloc[0].notna().all() and np.isnan(found.iloc[1, 1])
    found = frame("stats", "*.npz", "--by", "step", "--columns", "x", "--stat", "mean,max,count", warns=named).tail(2)
    np.testing.assert_array_equal(found.iloc[:, 1:], [[np.nan, np.nan, 2], [rows - 1, rows - 1, 1]])
    for formula in "x*2", "log(x+1)", "max(x, 0)", "cumsum(x)", "rolling_mean(x, 2)", "if(step > 0, x, 0)":
        found = frame("stats", "*.npz", "--calc", f"y={formula}", "--columns", "y", "--stat", "mean", warns=named)
        assert np.isnan(found["mean"][0])
    for more in ["--over", "source", "--columns", "x"], ["--derive", "m=mean(x)"]:
        assert np.isnan(frame("stats", "*.npz", *more, warns=named).iloc[0, 0])


def test_a_carried_value_goes_only_to_the_steps_at_which_it_is_measured():
    for seed, (rows, value) in enumerate([(15, 0.5), (35, 0.9)]):
        step = np.arange(rows)
        save_run(f"{seed}.npz", step=step, loss=np.full(rows, value), val=np.where(step % 10 == 0, value, np.nan))
    found = frame("stats", "*.npz", "--by", "step", "--carry")
    assert found["loss/mean"].tolist() == [0.7] * 35 and found["loss/err"].tolist() == found["loss/sem"].tolist()
    assert found.dropna().set_index("step")["val/mean"].to_dict() == {0: 0.7, 10: 0.7, 20: 0.7, 30: 0.7}


@pytest.mark.parametrize("trials", [3, 65536])
def test_a_counter_that_starts_again_is_not_mixed_unasked(trials):
    rows = np.arange(2 * trials)
    save_run("a.npz", epoch=rows // trials, step=rows % trials, x=rows)
    assert "--by epoch,step" in refused("stats", "a.npz", "--by", "step")
    asked = ["stats", "a.npz", "--by", "step", "--columns", "x", "--stat", "mean"]
    assert frame(*asked, "--where", "epoch == 1")["x/mean"][0] == trials
    for way in "--over", "--runs":
        assert frame(*asked, way, "epoch")["x/mean"][0] == trials / 2
    save_run("a.npz", epoch=rows // trials, step=rows, x=rows)
    assert frame(*asked)["x/mean"].tolist() == rows.tolist()


def test_a_path_s_scalar_counts_once():
    for i, rows in enumerate([2, 10, 200_000]):
        save_run(f"{i}.npz", score=float(i * i), half=np.arange(rows) % 2, x=np.ones(rows))
    scores = pd.Series([0.0, 1, 4])
    expected = [scores.mean(), scores.median(), 3, scores.sem()]
    asked = ["stats", "*.npz", "--columns", "score", "--stat", "mean,median,count,err"]
    for more in [], ["--by", "half"], ["--where", "x > 0"], ["--weight", "half + 1"]:
        assert frame(*asked, *more).iloc[-1, 1:].tolist() == pytest.approx(expected)
    found = frame("stats", "*.npz", "--derive", "s=mean(score)*mean(x)", warns="")
    assert found["s"][0] == pytest.approx(scores.mean())


def test_keys_that_differ_only_by_rounding_are_one():
    exact = np.arange(1, 20_001)
    for name, t in ("a", exact / 10), ("b", exact * 0.1), ("c", np.cumsum(np.full(len(exact), 0.1))), (
            "d", (exact / 10).astype(np.float32).astype(float)):
        save_run(f"{name}.npz", t=t, x=exact)
    found = frame("stats", "*.npz", "--by", "t", "--stat", "count")
    assert found["t"].tolist() == (exact / 10).tolist() and (found["x/count"] == 4).all()
    apart = [0, 1e-300, 1e-17, 1, 1 + 1e-9, 1.7e9, 1.7e9 + 1e-6, 1234599936, 1234600000, 2.0 ** 53, 2.0 ** 53 + 2]
    save_run("e.npz", t=apart, x=apart)
    assert frame("stats", "e.npz", "--by", "t")["t"].tolist() == apart


def test_by_source_has_a_row_for_every_path():
    for i in range(3):
        save_run(f"{i}.npz", lr=i, step=np.arange(i * 2), x=np.arange(i * 2.0))
    for by in "source", "source,step", "source,lr":
        found = frame("stats", "*.npz", "--by", by, "--where", "x > 2", "--columns", "x")
        assert found["x/count"].tolist() == [0, 0, 1]
    assert found["lr"].tolist() == [0, 1, 2]
    assert len(frame("stats", "*.npz", "--by", "source", "--where", "x > 2", "--derive", "m=mean(x)")) == 3


def test_one_complex_column_leaves_the_others_real():
    save_run("a.npz", x=[1, 3], z=[1 + 1j, 3 + 5j])
    found = frame("stats", "a.npz", "--stat", "mean,err")
    assert found.to_numpy().tolist() == [["x", 2, 0, 1], ["z", 2, 3, pytest.approx(5 ** 0.5)]]


def test_unlike_units_are_converted_or_refused():
    for name, unit, values in ("a", "ms", [1000, 3000]), ("b", "s", [2.0]), ("c", "K", [300.0]):
        save_run(f"{name}.zip", t=values, x=values)
        datafs("meta", f"{name}.zip/t", f"unit={unit}")
    converted = "'t' is converted from s to ms in b.zip"
    found = frame("stats", "a.zip", "b.zip", "--where", "t > 1500", "--columns", "t", warns=converted)
    assert (found["mean"][0], found["count"][0]) == (2500, 2)
    assert frame("tail", "a.zip", "b.zip", "-n", 1, warns=converted)["t"][0] == 2000
    for asked in ["--columns", "t"], ["--columns", "x", "--where", "t > 0"]:
        assert "cannot be taken together" in refused("stats", "a.zip", "c.zip", *asked)
    assert frame("stats", "a.zip", "c.zip", "--columns", "x")["count"][0] == 3
