"""The errors and the weights of a plot's means, which are those of `stats`."""
import numpy as np
import pandas as pd
import pytest
from drawing import drawn, figure, notes, save_log
from harness import attempt, datafs, frame, refused, write
from series import autoregressive


@pytest.mark.parametrize("runs", [1, 2, 4, 10])
def test_the_default_bar_holds_the_truth(runs):
    trials, rows, held = 250, 16384 // runs, []
    for rho in 0, 0.5, 0.9, 0.99:
        for run in range(runs):
            y = autoregressive(rho, rows, trials, seed=int(1000 * rho) + run).astype(np.float32)
            np.savez(f"{run}.npz", T=np.repeat(np.arange(trials, dtype=np.uint8), rows), y=y.T.ravel())
        assert attempt("plot", "*.npz", "-x", "T", "--mean", "-o", "drawn.csv").returncode == 0
        found = pd.read_csv("drawn.csv")
        held.append(np.mean(abs(found["mean"]) < 1.96 * found["error"]))
    assert 0.93 <= np.mean(held) <= 0.98 and min(held) > 0.9, held


@pytest.mark.parametrize("band", ["auto", "err", "sem", "sd", "mcse"])
@pytest.mark.parametrize("in_one_file", [False, True])
def test_each_band_is_that_of_stats(band, in_one_file):
    runs = [pd.DataFrame({"seed": seed, "T": np.repeat([1, 2], 3000), "E": autoregressive(0.8, 6000, seed=seed)})
            for seed in range(3)]
    for number, rows in enumerate([pd.concat(runs)] if in_one_file else [run.drop(columns="seed") for run in runs]):
        rows.to_csv(f"{number}.tsv", sep="\t", index=False)
    stat = band.replace("auto", "err")
    expected = frame("stats", "*.tsv", "--by", "T", "--columns", "E", "--stat", f"mean,{stat},count")
    words = ["*.tsv", "-x", "T", "--mean", "--band", band]
    np.testing.assert_allclose(drawn(*words)[["x", "mean", "error", "count"]], expected, rtol=1e-10)
    assert notes(*words) == f"mean ± {stat} of up to 9000 rows"


def test_the_steps_that_a_resumed_run_repeats_are_not_independent():
    write("a.csv", "step,y\n0,1\n1,5\n1,5.2\n1,5.1\n")
    write("b.csv", "step,y\n0,2\n1,9\n")
    expected = frame("stats", "[ab].csv", "--by", "step", "--stat", "err,sem")
    assert drawn("[ab].csv", "--mean")["error"].tolist() == pytest.approx(expected["y/err"].tolist())
    assert expected["y/err"][1] > expected["y/sem"][1]


def test_the_panel_says_when_a_run_is_too_short_for_its_error():
    np.savez("a.npz", T=np.ones(400), slow=autoregressive(0.995, 400), quick=autoregressive(0, 400))
    assert "too few for their tau" in notes("a.npz", "-x", "T", "--columns", "slow")
    assert "too few" not in notes("a.npz", "-x", "T", "--columns", "quick")


def test_a_table_gives_the_error_that_is_asked_for():
    write("t.csv", "T,E/mean,E/sem,E/mcse,E/err\n1,5,1,2,3\n2,6,1,2,3\n")
    for band, error in ("auto", 3), ("err", 3), ("mcse", 2), ("sem", 1):
        assert drawn("t.csv", "--band", band)["error"].tolist() == [error] * 2
    assert drawn("t.csv", "--band", "sd")["error"].isna().all() and notes("t.csv", "--band", "sd") == "no sd to show"


@pytest.mark.parametrize("declared", [False, True])
def test_the_rows_of_a_run_are_weighed(declared):
    random = np.random.default_rng(0)
    rows = pd.DataFrame({"step": range(600), "T": np.repeat([1, 2], 300), "dt": random.uniform(0.1, 2, 600)})
    rows["Q"] = rows["dt"] + random.normal(size=600)
    np.savez("a.npz", **rows)
    if declared:
        datafs("meta", "a.npz/dt", "datafs.role=weight")
    words = ["a.npz", "--columns", "Q", *([] if declared else ["--weight", "2*dt"])]
    found = drawn(*words, "-x", "T")
    np.testing.assert_allclose(found["mean"], [np.average(g["Q"], weights=g["dt"]) for _, g in rows.groupby("T")])
    np.testing.assert_allclose(found["error"], frame("stats", *words, "--by", "T")["Q/err"])
    np.testing.assert_allclose(drawn(*words, "-x", "T", "--sort", "T")["mean"], found["mean"])
    bins = drawn(*words, "--kind", "histogram", "--bins", 5)
    np.testing.assert_allclose(bins["count"], np.histogram(rows["Q"], 5, weights=rows["dt"] * (2 - declared))[0])
    assert f"mean {np.average(rows['Q'], weights=rows['dt']):.4g}" in figure(*words, "--kind", "histogram")[0]
    plain = drawn("a.npz", "--columns", "Q", "-x", "T", "--weight", 1)
    np.testing.assert_allclose(plain["mean"], rows.groupby("T")["Q"].mean())


def test_a_declared_weight_does_not_weigh_the_runs_at_one_step():
    for run in 1, 3:
        np.savez(f"{run}.npz", step=[0, 1], dt=[run, run], y=[run, run])
        datafs("meta", f"{run}.npz/dt", "datafs.role=weight")
    for words in [], ["-x", "step"]:
        assert drawn("*.npz", "--mean", "--columns", "y", *words)["mean"].tolist() == [2, 2]
    assert drawn("*.npz", "--mean", "--columns", "y", "--weight", "dt")["mean"].tolist() == [2.5, 2.5]


def test_one_value_for_each_run_is_drawn_with_its_error_across_runs():
    random, rows = np.random.default_rng(1), []
    for run in range(12):
        y = random.uniform(size=(2, 5))
        rows.append({"opt": "ab"[run % 2], "lr": (1 + run // 2 % 2) / 10, "best": y.max()})
        save_log(f"runs/{run}.zip", ["epoch", "step"], y, opt=rows[-1]["opt"], lr=rows[-1]["lr"], seed=run)
    rows = pd.DataFrame(rows)
    words = ["runs/*.zip/log/step", "--with", "params", "--per-run", "best=max(y)"]
    for more, keys in ((["-x", "lr"], ["lr"]), (["--by", "lr"], ["lr"]), (["-x", "lr", "--by", "opt"], ["opt", "lr"]),
                       (["-x", "lr", "--kind", "errorbar"], ["lr"]), (["-x", "opt"], ["opt"]),
                       (["-x", "lr", "--over", "source"], ["lr"])):
        expected = rows.groupby(keys)["best"].agg(["mean", "sem", "count"])
        found = drawn(*words, *more, warns="also differ in (opt|lr)," if len(keys) == 1 else None)
        np.testing.assert_allclose(found[["mean", "error", "count"]], expected)
    assert notes(*words, "-x", "lr", warns="also differ in opt") == "mean ± err of up to 6 runs"
    assert sorted(drawn(*words)["mean"]) == sorted(rows["best"])
    assert drawn(*words, "--kind", "histogram")["count"].sum() == 12
    never = ["runs/*.zip/log/step", "--with", "params", "-x", "lr", "--per-run", "best=max(y)", "--where", "y > 0.9"]
    assert f"{sum(rows['best'] <= 0.9)} runs never had" in notes(*never, warns="also differ in opt")


def test_a_path_s_scalar_counts_once():
    for run, (rows, score) in enumerate([(70_000, 1), (2, 2), (3, 6)]):
        np.savez(f"{run}.npz", step=np.arange(rows), **{"params/lr": run, "params/score": score, "params/T": 1})
    words = ["*.npz", "--with", "params", "--columns", "score", "--mean"]
    assert drawn(*words, "--kind", "histogram")["count"].sum() == 3
    assert "mean 3" in figure(*words, "--kind", "histogram")[0]
    assert "y = (2.50 ± 0.87) x + (0.5 ± 1.1), r = 0.945" in figure(*words, "--kind", "scatter", "-x", "lr")[0]
    assert drawn(*words, "-x", "T")[["mean", "count"]].values.tolist() == [[3, 3]]


def test_keys_that_differ_by_rounding_are_one_series():
    for run, lr in enumerate([0.3, 0.1 + 0.2]):
        np.savez(f"{run}.npz", time=np.array([1, 2]) * lr, y=[run, run], **{"params/lr": lr})
    found = drawn("*.npz", "--with", "params", "--by", "lr", "--columns", "y")
    assert found["mean"].tolist() == [0.5, 0.5] and "partial" not in found


def test_the_rounds_of_a_counter_are_mixed_only_when_that_is_asked_for():
    for run in range(2):
        save_log(f"{run}.zip", ["epoch", "step"], np.arange(6.0).reshape(3, 2) + 2 * run, T=1)
    for words in ["--mean"], ["--over", "source"], ["--mean", "--carry"]:
        assert drawn("*.zip/log/step", "-x", "step", *words)["mean"].tolist() == [1, 2, 3, 4, 5, 6]
    assert drawn("0.zip/log/step", "-x", "step")["mean"].tolist() == [0, 1, 2, 3, 4, 5]
    assert drawn("0.zip/log/step", "-x", "step", "--over", "epoch")["mean"].tolist() == [2, 3]
    assert drawn("*.zip/log/step", "-x", "epoch", "--by", "step")["mean"].tolist() == [1, 3, 5, 2, 4, 6]
    assert "starts again" in refused("plot", "*.zip/log/step", "--with", "params", "-x", "T", "--by", "step")
