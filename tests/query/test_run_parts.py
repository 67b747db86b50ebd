"""The parts of a run, such as its ranks, are never taken for independent runs."""
import numpy as np
import pandas as pd
import pytest
from harness import datafs, frame
from runs import save_run
from series import autoregressive

STEPS = 3000
ORDERS = pytest.mark.parametrize("order", [["step", "rank"], ["rank", "step"]])


def ranks(*series):
    return pd.concat(pd.DataFrame({"step": range(len(x)), "rank": rank, "x": x}) for rank, x in enumerate(series))


def save(path, rows, order=("step", "rank"), part="rank"):
    save_run(path, **{name: column.values for name, column in rows.sort_values(list(order), kind="stable").items()})
    if part in rows:
        datafs("meta", f"{path}/{part}", "datafs.role=part")


def save_serial(path, x):
    save(path, pd.DataFrame({"step": range(len(x)), "x": x}), ["step"])


def numbers(*words):
    return frame(*words, warns="").select_dtypes("number").values


def drawn(*words, **options):
    datafs("plot", *words, "-o", "drawn.csv", **options)
    return pd.read_csv("drawn.csv")


QUERIES = [
    "--columns x --stat mean,err,mcse,tau,ess,burn_in", "--columns x --stat mean,err --burn-in auto",
    "--columns x --stat mean,err --burn-in 100", "--columns x --stat mean,err,mcse --weight 1+step%3",
    "--derive m=mean(x^2)", "--derive m=mean(diff(x)^2)", "--derive m=mean(x)/mcse(x)",
    "--per-run e=err(x) --per-run d=max(diff(x)) --stat mean,count", "--calc e=tau(x) --columns e --stat max",
    "--calc late=step>999 --by late --columns x --stat mean,err", "--columns x --over source --stat mean,err,rhat"]


@ORDERS
@pytest.mark.parametrize("jobs", [1, 3])
def test_identical_ranks_are_worth_one(order, jobs):
    for seed in range(jobs):
        x = autoregressive(0.8, STEPS, seed=seed) + 9 * np.exp(-np.arange(STEPS) / 30)
        save_serial(f"one/{seed}.zip", x)
        save(f"four/{seed}.zip", ranks(x, x, x, x), order)
    for query in QUERIES if jobs > 1 else QUERIES[:-1]:
        np.testing.assert_allclose(numbers("stats", "four/*.zip", *query.split()),
                                   numbers("stats", "one/*.zip", *query.split()), rtol=1e-6, err_msg=query)


@ORDERS
def test_the_error_of_different_ranks_is_that_of_the_means_of_steps(order):
    steps = 40_000
    rows = ranks(*(autoregressive(0.9, steps, seed=rank) + 100 * rank for rank in range(4)))
    save("job.zip", rows, order)
    save_serial("means.zip", rows.groupby("step").x.mean().values)
    query = "--columns x --stat mean,err,mcse,tau".split()
    expected = numbers("stats", "means.zip", *query)
    np.testing.assert_allclose(numbers("stats", "job.zip", *query), expected, rtol=1e-6)
    assert frame("stats", "job.zip", warns="").set_index("name").err["x"] == pytest.approx(expected[0, 1])
    own = frame("stats", "job.zip", "--by", "rank", "--columns", "x")
    save_serial("last.zip", rows[rows["rank"] == 3].x.values)
    assert own["x/err"][3] == pytest.approx(frame("stats", "last.zip", "--columns", "x").err[0])
    assert frame("stats", "job.zip", "--runs", "rank", "--columns", "x").err[0] > 50


@pytest.mark.unsanitized
@pytest.mark.parametrize("shared", [0, 0.5, 1])
def test_it_covers_the_truth_through_a_restart_on_fewer_ranks(shared):
    trials, steps = 600, 2048
    common = np.sqrt(shared) * autoregressive(0.8, steps, trials, seed=9)
    x = np.stack([common + np.sqrt(1 - shared) * autoregressive(0.8, steps, trials, rank) for rank in range(4)], axis=1)
    step, rank = np.divmod(np.arange(4 * steps), 4)
    kept = (step < steps // 2) | (rank == 0)
    save_run("job.zip", step=step[kept], rank=rank[kept], x=x.reshape(-1, trials)[kept].astype(np.float32))
    datafs("meta", "job.zip/rank", "datafs.role=part")
    found = frame("stats", "job.zip", "--columns", "x", "--stat", "mean,err,mcse", warns="")
    for error in "err", "mcse":
        assert 0.92 <= (found["mean"].abs() <= 1.96 * found[error]).mean() <= 0.98


@ORDERS
def test_one_step_has_an_error_only_between_jobs(order):
    jobs = [ranks(*autoregressive(0, 4, 50, seed)) for seed in range(3)]
    for seed, rows in enumerate(jobs):
        save(f"{seed}.zip", rows, order)
    query = "--by step --columns x --stat sum,err".split()
    one = frame("stats", "0.zip", *query)
    np.testing.assert_allclose(one["x/sum"], jobs[0].groupby("step").x.sum())
    assert one["x/err"].isna().all()
    spread = pd.concat([rows.groupby("step").x.mean() for rows in jobs], axis=1).sem(axis=1)
    np.testing.assert_allclose(frame("stats", "?.zip", *query)["x/err"], spread)
    np.testing.assert_allclose(drawn("?.zip", "--mean")["error"], spread)
    assert drawn("0.zip", "--mean").get("error", pd.Series(dtype=float)).isna().all()


def test_a_job_and_a_serial_run_are_two_runs():
    save("0.zip", ranks([1.0, 2.0], [3.0, 6.0]))
    save_serial("1.zip", [5.0, 7.0])
    found = frame("stats", "?.zip", "--by", "step", "--columns", "x", "--stat", "mean,err,mcse", warns="")
    assert found["x/mean"].tolist() == [3, 5] and found["x/err"].tolist() == pytest.approx([4 / 3, 4 / 3])


@ORDERS
def test_a_burn_in_counts_the_steps_of_the_run_and_no_step_is_a_restart(order):
    rows = ranks(*autoregressive(0, 4, 100)).query("rank < 2 or step >= 50")
    save("job.zip", rows, order)
    found = frame("stats", "job.zip", "--burn-in", 10, "--columns", "x", warns="the first 10 of 100 steps")
    assert (found["count"][0], found["mean"][0]) == (280, pytest.approx(rows.query("step >= 10").x.mean()))


def test_only_the_last_step_of_a_job_is_carried_on():
    save("0.zip", ranks([0.0, 1.0], [0.0, 3.0], [50.0]))
    save("1.zip", ranks([0.0, 0.0, 5.0], [0.0, 0.0, 7.0]))
    found = frame("stats", "?.zip", "--by", "step", "--carry", "--columns", "x", "--stat", "mean,err")
    assert found.values[-1].tolist() == pytest.approx([2, 4, 2])


def test_without_an_index_the_nth_rows_are_a_step_and_stages_are_series_of_their_own():
    x = autoregressive(0.8, STEPS)
    save("job.zip", ranks(x, x).drop(columns="step"), ["rank"])
    save("stages.zip", ranks(x, x + 10).rename(columns={"rank": "stage"}), ["stage"], "stage")
    save_serial("one.zip", x)
    found = [frame("stats", f"{name}.zip", "--columns", "x").err[0] for name in ("job", "one", "stages")]
    assert found == pytest.approx([found[1], found[1], 5])


@ORDERS
def test_a_few_ranks_have_a_line_each_and_many_have_their_mean(order):
    few, many = ranks(*autoregressive(0, 3, 20)), ranks(*autoregressive(0, 40, 20))
    save("few.zip", few, order)
    save("many.zip", many, order)
    lines, mean = drawn("few.zip"), drawn("many.zip")
    np.testing.assert_allclose(lines["mean"], few.x)
    assert lines["series"].nunique() == 3 and lines["x"].max() == mean["x"].max() == 19
    np.testing.assert_allclose(mean["mean"], many.groupby("step").x.mean())
