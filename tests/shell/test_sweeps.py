"""Many runs in one command: their parameters, units, derived values and burn-in."""
import json
import os

import numpy as np
import pandas as pd
import pytest
from harness import datafs, frame, not_under_tsan, read, refused, write
from runs import save_run
from series import autoregressive, jackknife

DESIGN = ["stats", "runs/*.zip/log/sweep", "--with", "params", "--where", "block >= 2", "--by", "T", "--over", "source"]


@pytest.fixture
def kept():
    """The rows of E with block >= 2, by temperature and run. The runs differ in length."""
    found = {}
    for t in 2.15, 2.5:
        for seed in range(5):
            e = autoregressive(0.5, 1000 + 100 * seed, seed=seed + int(100 * t)) - t
            rows = np.arange(len(e))
            save_run(f"runs/T{t}_s{seed}.zip", params__T=t, params__L=8, params__name="a", params__box=[1, 2],
                     log__sweep__block=rows // 100, log__sweep__sweep=rows % 100, log__sweep__E=e)
            found.setdefault(t, []).append(e[200:])
    return found


def test_the_whole_sweep_equals_numpy(kept):
    found = frame(*DESIGN, "--columns", "E", "--stat", "mean,sem,count", "--derive", "C=L^2*var(E)/T^2")
    assert list(found) == ["T", "E/mean", "E/sem", "E/count", "C", "C/err"]
    for row, (t, runs) in zip(found.to_numpy(), kept.items(), strict=True):
        means = pd.Series([run.mean() for run in runs])
        heat = jackknife(runs, lambda e: 64 * e.var(ddof=1) / t ** 2)
        assert row[:-1] == pytest.approx([t, means.mean(), means.sem(), 5, heat[0]], rel=1e-9)
        assert heat[1] * (1 - 1e-9) <= row[-1] < 2 * heat[1]


@pytest.mark.parametrize("formula, statistic", [
    ("1-mean(E^4)/(3*mean(E^2)^2)", lambda e: 1 - (e ** 4).mean() / (3 * (e ** 2).mean() ** 2)),
    ("median(E)-mean(E)", lambda e: np.median(e) - e.mean()),
    ("mean((E-mean(E))^3)", lambda e: ((e - e.mean()) ** 3).mean()),
    ("sum(E<-2)/count(E)", lambda e: (e < -2).mean()),
    ("m^2", lambda e: e.mean() ** 2)])
def test_derived_values_equal_a_numpy_jackknife(kept, formula, statistic):
    found = frame(*DESIGN, "--derive", "m=mean(E)", "--derive", f"X={formula}")
    assert list(found) == ["T", "m", "m/err", "X", "X/err"]
    values, errors = np.transpose([jackknife(runs, statistic) for runs in kept.values()])
    np.testing.assert_allclose(found["X"], values, rtol=1e-9)
    assert (errors * (1 - 1e-9) <= found["X/err"]).all() and (found["X/err"] < 2 * errors).all()


def test_a_derived_error_is_the_larger_of_that_between_runs_and_their_own():
    x = autoregressive(0.8, 20000, 4)
    own = np.sqrt(9 / x.size)
    for name, means in ("alike", [0, 0, 0, 1e-4]), ("apart", [0, 1, 2, 5]):
        runs = list((x - x.mean(0) + means).T)
        for seed, run in enumerate(runs):
            save_run(f"{name}/{seed}.npz", x=run)
        for over in [], ["--over", "source"]:
            found = frame("stats", f"{name}/*.npz", *over, "--derive", "m=mean(x)", "--columns", "x", "--stat", "err")
            expected = pytest.approx(own, rel=0.15) if name == "alike" else pytest.approx(jackknife(runs, np.mean)[1])
            assert found["x/err"][0] == expected
            assert found["m/err"][0] == expected if name == "alike" else found["m/err"][0] >= found["x/err"][0] - 1e-9


@pytest.mark.parametrize("rho, over", [(0, []), (0.9, []), (0.9, ["--over", "run"])])
@pytest.mark.unsanitized
def test_derived_errors_cover_the_truth(rho, over):
    groups, runs, rows = 300, 16 if over else 1, 256 if over else 4096
    x = autoregressive(rho, rows, groups * runs).T.ravel()
    np.savez("x.npz", g=np.arange(len(x)) // 4096, run=np.arange(len(x)) // rows, x=x)
    found = frame("stats", "x.npz", "--by", "g", *over, "--derive", "v=var(x)", warns="")
    assert 0.9 <= ((found["v"] - 1).abs() <= 1.96 * found["v/err"]).mean() <= 0.98


def test_units_may_be_spread_over_paths_or_share_one(kept):
    columns = ["--columns", "E", "--derive", "C=var(E)", "--derive", "M=median(E)"]
    expected = frame(*DESIGN, *columns)
    datafs("cat", *DESIGN[1:6], "--from-path", "_s{seed}", "-o", "all.zip")
    pd.testing.assert_frame_equal(frame("stats", "all.zip", *DESIGN[6:], *columns), expected)
    for name, half in ("a", "block < 5"), ("b", "block >= 5"):
        datafs("cp", "all.zip", f"{name}.csv", "--where", half, "--columns", "T,seed,E")
    halves = frame("stats", "a.csv", "b.csv", "--by", "T", "--over", "seed", *columns)
    exact = [name for name in expected if not name.endswith("/err")]
    pd.testing.assert_frame_equal(halves[exact], expected[exact])
    pd.testing.assert_frame_equal(halves, expected, rtol=0.25)


def test_mistakes_name_their_cause(kept):
    assert "'Temp': the table has block, sweep, E, T, L, name" in refused(*DESIGN, "--by", "Temp")
    assert "'l': the table has" in refused(*DESIGN, "--derive", "C=l^2*var(E)")
    assert "'parms': it is not in" in refused(*DESIGN[:2], "--with", "parms")
    assert "'E' varies within a group" in refused(*DESIGN, "--derive", "C=E/T")
    assert "'T' varies within a group (T = 2.15 and T = 2.5)" in refused(*DESIGN[:4], "--derive", "C=var(E)/T")
    assert "needs a reducer" in refused(*DESIGN, "--derive", "C=diff(mean(E))")
    assert "needs --over" in refused(*DESIGN[:2], "--stat", "rhat")
    assert "auto or a number" in refused(*DESIGN, "--burn-in", "some", status=2)
    for formula in "max(E)", "last(E)", "mean(E-min(E))", "at_max(E, sweep)", "max(var(E)/T)":
        assert "--per-run 'C=" in refused(*DESIGN, "--derive", f"C={formula}")
    assert "'T' varies within a group" in refused(*DESIGN[:4], "--derive", "C=mean(var(E)/T)")
    assert "--per-run 'NAME=last(COLUMN)'" in refused(*DESIGN, "--stat", "last")
    alone = ["stats", "runs/*_s1.zip/log/sweep", *DESIGN[2:], "--columns", "E"]
    assert frame(*alone, "--stat", "sem", warns="only one unit.*one source at T = 2.15")["E/sem"].isna().all()
    assert frame(*alone, "--derive", "C=var(E)")[["E/err", "C/err"]].notna().all(axis=None)


def test_parameters_come_from_directories_tables_and_json():
    for run, lr in ("a", 0.1), ("b", 0.2):
        write(f"study/{run}/log.csv", "x,seed\n1,7\n2,7\n")
        write(f"study/{run}/config.json", json.dumps({"opt": {"lr": lr, "name": "adam"}, "layers": [1], "no": None}))
    write("study/common.csv", "batch,seed\n32,1\n")
    assert datafs("cat", "study/*/log.csv", "--with", "config,common", "--where", "x == 1 and opt/lr > 0.15",
                  warns="called 'common/seed'").split() == (
        "source x seed opt/lr opt/name layers no batch common/seed".split()
        + "study/b/log.csv 1 7 0.2 adam [1] NaN 32 1".split())
    os.remove("study/a/config.json")
    found = frame("cat", "study/*/log.csv", "--with", "config.json", warns="no 'config.json' in study/a/log.csv")
    assert found["opt/lr"].isna().tolist() == [True, True, False, False]
    write("P.JSON", '{"k": 4}')
    assert frame("cat", "study/common.csv", "--with", "P.JSON")["k"][0] == 4
    assert "--join takes longer" in refused("cat", "study/common.csv", "--with", "a/log.csv")


@pytest.mark.parametrize("pattern, path, expected", [
    ("T{T}_s{seed}", "Tom/T2.5_s07.csv", "2.5 7"), ("T{T}", "Tests/T-1e-3_b/Temp.csv", "-0.001"),
    ("{opt}_lr{lr}", "r/adam_w_lr0.1.csv", "adam_w 0.1"), ("T{T}", "T2p5.csv", "2p5"), ("T{T}", "T2,5.csv", '"2,5"'),
    ("h{h}_", "h+0.5_.csv", "0.5"), ("L{L}T{T}", "L16T2.csv", "16 2"), ("{a}/*_{b}.csv", "x/y_3.csv", "x 3"),
    ("id{id}", "id123456789012345678901.csv", '"123456789012345678901"')])
def test_fields_of_paths(pattern, path, expected):
    write(path, "x\n1\n")
    assert datafs("cat", path, "--from-path", pattern).splitlines()[1].split()[1:] == expected.split()


def test_bad_patterns():
    write("T1.csv", "x\n1\n")
    for pattern, cause in ("L{L}", "'T1.csv' does not match"), ("T{T", "not closed"), ("T", "no field"), (
            "{a}{b}", "no text between"):
        assert cause in refused("cat", "T1.csv", "--from-path", pattern)


def test_burn_in_is_of_each_run():
    x = autoregressive(0, 3000, 3)
    x[:50, 0] = x[:400, 1] = 30
    pd.DataFrame({"T": np.tile([1, 2, 3], 3000), "time": np.arange(9000) * 0.1, "x": x.ravel()}).to_csv(
        "a.csv", index=False)
    fixed = frame("stats", "a.csv", "--by", "T", "--burn-in", 400, "--where", "time >= 60",
                  warns="first 400 rows of each of 3 runs, 1200 of 9000 rows in all; runs are told apart by T")
    assert fixed["x/mean"].tolist() == pytest.approx(x[400:].mean(0))
    np.save("x.npy", x)
    needed = frame("stats", "x.npy", "--stat", "burn_in")["burn_in"]
    assert needed[0] >= 50 and needed[1] >= 400
    found = frame("stats", "a.csv", "--by", "T", "--burn-in", "auto", "--sort", "T", warns=f"{needed.sum()} of 9000")
    assert found["x/count"].tolist() == (3000 - needed).tolist()
    datafs("stats", "a.csv", "--burn-in", "auto", "--columns", "time", warns="has not settled")
    datafs("stats", "a.csv", "--burn-in", 9000, warns="no row of 1 of the runs")


def test_the_advice_on_replicas_keeps_temperatures_apart():
    step = np.repeat(np.arange(400), 2)
    T = np.tile([1, 2], 400)
    pd.DataFrame({"T": T, "replica": (step // 3 + T) % 2, "E": step + 1000 * T}).to_csv("a.csv", index=False)
    query = ["stats", "a.csv", "--by", "T", "--calc", "d=diff(E)", "--columns", "d", "--stat"]
    assert refused(*query, "max").endswith("or source,T\n")
    datafs(*query[:4], "--stat", "mcse", warns="differ in 'replica' .* say --runs source,T\n")
    assert frame(*query, "max", "--runs", "source,T")["d/max"].tolist() == [1, 1]


def test_the_counters_of_a_log_are_not_runs(kept):
    found = frame("stats", "runs/T2.5_s0.zip/log/sweep", "--by", "block", "--burn-in", 250, warns="250 of 1000 rows")
    assert found["E/count"].tolist() == [50] + [100] * 7


@not_under_tsan  # there it takes minutes
def test_many_paths_are_reduced_one_at_a_time_to_the_same_results():
    x = autoregressive(0, 9000, 70) + 1e6
    x[::7] = np.nan
    key = np.arange(9000) % 2000
    for i, column in enumerate(x.T):
        save_run(f"r/{i}.npz", key=key, x=column, v=np.stack([column, -column], 1), n=key + i, note="text")
    whole = pd.DataFrame({"key": np.tile(key, 70), "x": x.T.ravel(), "n": np.add.outer(range(70), key).ravel()})
    names, theirs = "mean,sd,count,min,sum", ["mean", "std", "count", "min", "sum"]
    found = frame("stats", "r/*.npz", "--by", "key", "--stat", names)
    np.testing.assert_allclose(found.filter(regex="^[xn]/"), whole.groupby("key").agg(theirs), rtol=1e-9)
    assert found["v/mean[1]"].tolist() == (-found["x/mean"]).tolist()
    units = frame("stats", "r/*.npz", "--by", "key", "--over", "source", "--columns", "x,v", "--stat", "mean,sem")
    means = whole.groupby([whole.index // 9000, "key"])["x"].mean().groupby("key")
    np.testing.assert_allclose(units[["x/mean", "x/sem"]], means.agg(["mean", "sem"]), rtol=1e-8)
    tall = frame("stats", "r/*.npz", "--stat", names).set_index("name")
    assert list(tall.index) == ["key", "x", "v[0]", "v[1]", "n"]
    np.testing.assert_allclose(tall.loc[["key", "x", "n"]], whole.agg(theirs).T, rtol=1e-9)


def test_results_go_to_files(kept):
    printed = datafs(*DESIGN)
    assert datafs(*DESIGN, "-o", "out.tsv") == "" and read("out.tsv") == printed
    assert "--force replaces" in refused(*DESIGN, "-o", "out.tsv")
    datafs(*DESIGN, "-o", "out.zip")
    assert np.load("out.zip")["E/count"].tolist() == [5, 5]
    assert "is being read" in refused("cat", "out.zip/T", "-f", "-o", "out.zip", status=2)
    datafs("cp", "runs/*_s0.zip", "small/", "--columns", "log/sweep/E", "--where", "log/sweep/block >= 2")
    assert np.load("small/T2.5_s0/log/sweep/E.npy").tolist() == kept[2.5][0].tolist()
    datafs("cp", "runs/*_s0.zip/log/sweep", "both.csv", "--columns", "E")
    assert list(pd.read_csv("both.csv")) == ["source", "E"]


def test_a_join_may_be_a_glob_or_go_by_source(kept):
    for t in kept:
        save_run(f"runs/T{t}_s0.zip", log__sweep__block=[0, 0, 1], log__block__block=[0, 1], log__block__h=[t, -t])
    sweeps = "runs/*_s0.zip/log/sweep"
    joined = frame("cat", sweeps, "--join", "runs/*_s0.zip/log/block")
    assert joined["h"].tolist() == [2.15, 2.15, -2.15, 2.5, 2.5, -2.5]
    write("tags.csv", "source,tag\n./runs/T2.5_s0.zip,hot\nruns/T2.15_s0.zip/log/block,cold\n")
    for on in [], ["--on", "source"]:
        assert frame("cat", sweeps, "--join", "tags.csv", *on)["tag"].tolist() == ["cold"] * 3 + ["hot"] * 3
    write("more/a.csv", "block,g\n0,5\n")
    write("more/b.csv", "block,g\n1,6\n")
    assert frame("cat", sweeps, "--join", "more/*.csv")["g"].tolist() == [5, 5, 6] * 2
