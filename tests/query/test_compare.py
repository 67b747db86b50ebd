"""Which setting is better."""
import itertools
import os
import pty
import subprocess

import numpy as np
import pandas as pd
import pytest
from harness import datafs, frame, python_package, read, refused, scene, write
from runs import FAILED, save_run
from scipy import optimize, stats

BEST = ["runs/*.zip/log", "--per-run", "best=max(acc)"]
TABLE = ["t.csv", "--columns", "y", "--better", "max"]


def add_run(acc, **params):
    name = "_".join(map(str, params.values()))
    save_run(f"runs/{name}.zip", log__step=np.arange(len(acc)), log__acc=acc, log__loss=1 - np.array(acc),
             **{f"params/{key}": value for key, value in params.items()}, params__out_dir=name, params__epochs=9)


@pytest.fixture
def sweep():
    rng = np.random.default_rng(3)
    rows = []
    for (opt, gain), lr, seed in itertools.product({"sgd": 0, "adam": 0.3}.items(), [0.1, 0.2], range(4)):
        acc = gain + lr + seed / 30 + rng.random(5) / 10
        add_run(acc, opt=opt, lr=np.float32(lr), seed=seed)
        rows.append((opt, lr, seed, acc.max()))
    return pd.DataFrame(rows, columns=["opt", "lr", "seed", "best"])


def expected(samples, base, paired=False):
    """Each other sample's diff, low, high and p."""
    rows = []
    for own in samples:
        if paired:
            p, error, freedom = stats.ttest_rel(own, base).pvalue, stats.sem(own - base), len(own) - 1
        else:
            p, a, b = stats.ttest_ind(own, base, equal_var=False).pvalue, stats.sem(own) ** 2, stats.sem(base) ** 2
            error, freedom = np.sqrt(a + b), (a + b) ** 2 / (a ** 2 / (len(own) - 1) + b ** 2 / (len(base) - 1))
        reach = error * optimize.brentq(lambda t: stats.t.sf(t, freedom) - 0.025, 1, 20)  # t.ppf has nine digits
        diff = own.mean() - base.mean()
        rows.append([diff, diff - reach, diff + reach, p])
    rows = np.array(rows)
    order = np.argsort(rows[:, 3])
    rows[order, 3] = np.minimum(np.maximum.accumulate(rows[order, 3] * np.arange(len(rows), 0, -1)), 1)
    return rows


def check(found, runs, keys, value, baseline=0, paired=False):
    samples = [runs.merge(found.loc[[row], keys])[value].to_numpy() for row in found.index]
    np.testing.assert_allclose(found[[f"{value}/mean", f"{value}/err", f"{value}/count"]],
                               [[own.mean(), stats.sem(own), len(own)] for own in samples], rtol=1e-9)
    tests = found[[f"{value}/{part}" for part in ("diff", "low", "high", "p")]]
    np.testing.assert_array_equal(tests.loc[baseline], [0, np.nan, np.nan, np.nan])
    base = samples.pop(baseline)
    np.testing.assert_allclose(tests.drop(baseline), expected(samples, base, paired), rtol=1e-9)


def shares(*words):
    return frame("compare", *words, "--shares").set_index("parameter").iloc[:, 0].to_dict()


@pytest.mark.parametrize("paired", [False, True])
def test_groups_are_by_the_parameters_that_differ_and_equal_scipy(sweep, paired):
    words = [*BEST, "--per-run", "least=min(loss)", *["--paired"] * paired]
    found = frame("compare", *words)
    assert list(found)[:9] == ["opt", "lr", *(f"best/{part}" for part in "mean err count diff low high p".split())]
    assert found["best/mean"].is_monotonic_decreasing
    check(found, sweep, ["opt", "lr"], "best", paired=paired)
    check(found, sweep.assign(least=1 - sweep["best"]), ["opt", "lr"], "least", paired=paired)
    found = frame("compare", *words, "--baseline", 'opt == "sgd" and lr == 0.1')
    check(found, sweep, ["opt", "lr"], "best", 3, paired)


@pytest.mark.parametrize("count, gap", [(2, 0), (2, 1e6), (3, 1), (30, 50), (5000, 1e-9), (5000, 0.03), (5000, 0.6)])
def test_p_is_scipy_s_however_small(count, gap):
    rng = np.random.default_rng(count)
    a, b = rng.normal(size=count), 2 * rng.normal(size=count + 1)
    runs = pd.DataFrame({"g": [0] * count + [1] * (count + 1), "y": [*(a - a.mean()), *(b - b.mean() + (gap or 0.1))]})
    runs.to_csv("t.csv", index=False)
    found = frame("compare", *TABLE)
    np.testing.assert_allclose(found.iloc[1, -3:], expected([runs["y"][:count]], runs["y"][count:])[0, 1:], rtol=1e-9)


def test_which_way_is_better_is_never_guessed_from_a_name(sweep):
    def winner(value, *words):
        return frame("compare", "runs/*.zip/log", "--per-run", f"v={value}", *words)["opt"][0]

    assert winner("min(loss)") == winner("max(acc)") == winner("last(acc)", "--better", "max") == "adam"
    assert winner("max(loss)") == winner("max(acc)", "--better", "min") == "sgd"
    for value in "last(acc)", "at_min(acc, loss)", "at_max(loss, acc)":
        assert "--better max" in refused("compare", "runs/*.zip/log", "--per-run", f"acc={value}")
    for name in os.listdir("runs"):
        datafs("meta", f"runs/{name}/log/loss", "better=min")
    assert winner("at_max(loss, acc)") == winner("last(loss)") == winner("max(loss)") == "adam"
    assert "--better" in refused("compare", "runs/*.zip/log", "--per-run", "v=sd(loss)")


def test_runs_that_differ_are_pooled_only_on_request(sweep):
    sweep.to_csv("t.csv", index=False)
    for source in BEST, ["t.csv", "--better", "max"]:
        check(frame("compare", *source, "--by", "opt", warns="--pool lr"), sweep, ["opt", "lr"], "best")
        check(frame("compare", *source, "--by", "opt", "--pool", "*"), sweep, ["opt"], "best")
        pooled = [*source, "--pool", "lr"]
        assert "seed = 0 occurs twice" in refused("compare", *pooled, "--paired")
        check(frame("compare", *pooled, "--pair-by", "seed,lr"), sweep, ["opt"], "best", paired=True)
    assert "nope" in refused("compare", *BEST, "--pool", "nope")


def test_a_table_of_results_needs_no_per_run_but_series_do(sweep):
    sweep.assign(time=sweep.index % 5, epoch=sweep.index % 3, converged=sweep.index % 2).to_csv("t.csv", index=False)
    check(frame("compare", "t.csv", "--columns", "best", "--better", "max"), sweep, ["opt", "lr"], "best")
    write("steps.csv", "opt,step,y\na,0,1\na,1,2\nb,0,3\nb,1,5\n")
    write("seeds.csv", "opt,seed,y\na,0,1\na,0,2\nb,0,3\nb,0,5\n")
    for source in "runs/*.zip/log", "steps.csv", "seeds.csv":
        assert "--per-run" in refused("compare", source, "--better", "max")
    assert "--by" in refused("compare", "runs/sgd_0.1_*.zip/log", *BEST[1:])


def test_a_baseline_must_be_one_group_and_a_seed_must_have_a_partner(sweep):
    assert "matches no group" in refused("compare", *BEST, "--baseline", "lr == 7")
    assert "matches 2" in refused("compare", *BEST, "--baseline", "lr == 0.1")
    os.remove("runs/sgd_0.1_2.zip")
    assert "seed = 2 has a value of 'best' in the group opt = adam" in refused("compare", *BEST, "--paired")
    assert frame("compare", *BEST, "--paired", "--where", "seed != 2")["best/count"].tolist() == [3] * 4


def test_what_cannot_be_tested_is_a_gap_and_is_no_comparison_for_holm():
    values = {"top": [9, 9, 9], "flat": [0.1, 0.1, 0.1], "lone": [5], "usual": [1, 2, 4], "bad": [99, FAILED],
              "none": [np.nan]}
    for opt, own in values.items():
        for seed, value in enumerate(own):
            add_run([float(value)], opt=opt, seed=seed)
    found = frame("compare", *BEST, warns="(?s)NaN.*bad_1.zip.*have no spread.*flat.*one run.*lone").set_index("opt")
    assert list(found.index) == ["top", "lone", "usual", "flat", "bad", "none"]
    np.testing.assert_allclose(found["best/diff"], [0, -4, 7 / 3 - 9, -8.9, np.nan, np.nan])
    assert found["best/p"].dropna().to_dict() == {"usual": pytest.approx(stats.ttest_1samp([1, 2, 4], 9).pvalue)}
    assert found["best/count"].tolist() == [3, 1, 3, 3, 2, 0] and found["best/never"].tolist() == [0] * 5 + [1]


def test_a_baseline_must_have_a_mean():
    for seed, (opt, value) in enumerate([("bad", FAILED), ("bad", 1.0), ("none", np.nan), ("good", 1.0)]):
        add_run([value], opt=opt, seed=seed)
    for opt in "bad", "none":
        assert f"(opt = {opt}) has no mean" in refused("compare", *BEST, "--baseline", f'opt == "{opt}"')
    assert "no group has a mean" in refused("compare", *BEST, "--where", 'opt != "good"')


def test_where_no_group_has_a_mean_the_way_on_works():
    for seed, (opt, value) in enumerate([("a", 1.0), ("a", 2.0), ("b", 4.0), ("b", 6.0)]):
        save_run(f"late/{seed}.zip", params__opt=opt, params__seed=seed, **{"log/val/loss": [FAILED, value]})
    asked = ["compare", "late/*.zip/log", "--per-run", "least=min(val/loss)"]
    said = refused(*asked)
    assert "NaN in 4 of 4 runs" in said and "--where 'not isnan(val/loss)'" in said and "--burn-in" in said
    assert frame(*asked, "--where", "not isnan(val/loss)")["least/mean"].tolist() == [1.5, 5]


def test_a_gap_in_a_table_of_results_is_named():
    write("t.csv", "opt,seed,y\na,1,nan\na,2,5\na,3,6\nb,1,1\nb,2,2\nb,3,4\n")
    assert frame("compare", *TABLE, warns="no value.*opt = a, seed = 1")["y/count"].tolist() == [2, 3]


@pytest.mark.parametrize("seeds, counts", [([0, 1, 2] * 2, [3, 3]), (range(6), [1] * 6), ([0] * 6, [1] * 6)])
def test_text_keeps_runs_apart_unless_it_only_names_them(seeds, counts):
    for number, (opt, seed) in enumerate(zip("aaabbb", seeds)):
        add_run([number ** 2], opt=opt, seed=seed, nick=f"n{number}")
    assert frame("compare", *BEST, warns="")["best/count"].tolist() == counts
    assert frame("compare", *BEST, "--by", "nick", warns="one run")["best/count"].tolist() == [1] * 6


def test_runs_that_have_not_finished_are_counted_in_their_groups():
    for name in "exit_a_1", "exit_a_2", "throw_a_3", "throw_b_1":
        scene("ends", name.split("_")[0])
        os.rename("run.zip", f"{name}.zip")
    found = frame("compare", "*.zip", "--from-path", "_{opt}_{seed}.zip", "--per-run", "n=count(x)", "--better", "max",
                  warns="not finished")
    assert found[["opt", "n/count", "unfinished"]].to_numpy().tolist() == [["a", 2, 1], ["b", 0, 1]]


def shares_of(runs):
    runs.to_csv("t.csv", index=False)
    return shares("t.csv", "--columns", "y", "--by", ",".join(runs.columns.drop("y")))


def test_an_idle_parameter_has_no_share_in_an_unbalanced_sweep():
    rng = np.random.default_rng(1)
    opt = rng.integers(2, size=200)
    runs = pd.DataFrame({"opt": np.array(["a", "b"])[opt], "idle": np.where(rng.random(200) < 0.8, opt, 1 - opt),
                         "y": opt + rng.normal(size=200) / 4})

    def residual(*columns):
        return np.linalg.lstsq(np.column_stack([np.ones(200), *columns]), runs["y"], rcond=None)[1][0]

    found, full = shares_of(runs), residual(opt, runs["idle"])
    assert found["opt"] == pytest.approx((residual(runs["idle"]) - full - full / 197) / residual())
    assert found["idle"] < 0.01 and sum(found.values()) == pytest.approx(1)


@pytest.mark.parametrize("seeds", [1, 3])
def test_a_random_search_has_its_true_shares(seeds):
    rng = np.random.default_rng(2)
    runs = pd.DataFrame({"lr": 10 ** rng.uniform(-5, -1, 100), "idle": rng.random(100)}).loc[list(range(100)) * seeds]
    effect = (np.log10(runs["lr"]) + 3) ** 2
    runs = runs.assign(name=[f"n{i}" for i in range(len(runs))], y=effect + rng.normal(size=len(runs)) * effect.std())
    found = shares_of(runs)
    assert found["lr"] == pytest.approx(0.5, abs=0.12) and found["idle"] < 0.04 and np.isnan(found["name"])


def test_parameters_that_depend_on_each_other_keep_their_shares():
    rng = np.random.default_rng(4)
    runs = pd.DataFrame([("adam", "A", np.nan), ("sgd", "S", 0), ("sgd", "S", 0.9)] * 10,
                        columns=["opt", "tag", "momentum"])
    found = shares_of(runs.assign(y=(runs["opt"] == "adam") + rng.normal(size=30) / 20))
    assert found["opt,tag"] > 0.95 and found["momentum"] < 0.01


def test_a_terminal_shows_the_shares_under_the_table(sweep):
    main, terminal = pty.openpty()
    subprocess.run(["datafs", "compare", *BEST], stdout=terminal, check=True)
    os.close(terminal)
    with open(main, "rb", buffering=0) as screen:
        text = b""
        while not text.endswith(b"%\r\n"):
            text += screen.read(4096)
    lines = text.decode().splitlines()
    assert "95% interval" in lines[0] and lines[1].startswith("adam") and "baseline" in lines[1]
    assert lines[-1].startswith(f"Variance of best in 16 runs: opt {shares(*BEST)['opt']:.0%}, lr ")


@pytest.mark.parametrize("nan", ["nan", "-nan"])
def test_a_run_in_text_that_has_diverged_does_not_win(nan):
    for seed in range(2):
        write(f"runs/sgd_{seed}.csv", f"step,loss,val\n0,0.{seed + 1},{nan}\n1,{nan},0.5\n2,{nan},{nan}\n3,,\n")
        write(f"runs/adam_{seed}.csv", f"step,loss,val\n0,2.5,{nan}\n1,1.{seed},0.25\n2,,{nan}\n")
    words = ["runs/*.csv", "--from-path", "{opt}_{seed}.csv"]
    found = frame("compare", *words, "--per-run", "end=last(loss)", "--per-run", "v=last(val)", "--better", "min",
                  warns="sgd_0")
    assert found["opt"].tolist() == ["adam", "sgd"] and found["v/mean"].tolist() == [0.25, 0.5]
    assert found["end/mean"].tolist() == pytest.approx([1.05, np.nan], nan_ok=True)
    assert frame("runs", "runs", warns="2 diverged")["problem"].notna().tolist() == [False, False, True, True]
    assert frame("stats", "runs/sgd_0.csv", "--columns", "loss", "--stat", "mean")["mean"][0] == 0.1


def test_a_comparison_for_a_paper():
    write("r.csv", "opt,seed,acc\nsgd,1,70\nsgd,2,73\nsgd,3,76\nadam,1,74\nadam,2,78\nadam,3,79\n")
    last = datafs("compare", "r.csv", "--better", "max", "--format", "markdown").splitlines()[-1]
    cells = [cell.strip() for cell in last.split("|")[1:-1]]
    assert cells == ["sgd", "73.0 ± 1.7", "3", "-4.0", "-10.5 … +2.5", "0.16"]
    datafs("compare", "r.csv", "--better", "max", "-o", "r.svg")
    assert ">adam<" in read("r.svg") and "low" not in read("r.svg")


def test_a_parameter_that_was_not_added_gets_the_way_to_add_it():
    for run in 1, 2:
        write(f"{run}/metrics.csv", "step,acc\n0,1\n")
        write(f"{run}/config.json", f'{{"lr": {run}}}')
    assert "--with config" in refused("stats", "*/metrics.csv", "--by", "lr")


@pytest.mark.unsanitized
def test_python_typesets_a_comparison_as_the_program_does():
    write("t.csv", "opt,seed,acc\nsgd,1,70\nsgd,2,73\nsgd,3,76\nadam,1,74\nadam,2,78\nadam,3,79\n")
    comparison = python_package().compare("t.csv", better="max")
    asked = "compare", "t.csv", "--better", "max", "--format"
    assert f"{comparison['acc/low'][1]:+.1f} … {comparison['acc/high'][1]:+.1f}" in comparison.to_markdown()
    assert comparison.to_markdown() == datafs(*asked, "markdown")
    assert comparison.to_latex() == datafs(*asked, "latex")
    assert comparison.to_markdown(full=True) == datafs(*asked, "markdown", "--full")
