"""The quick ways of the engine, on the numbers that are hardest for them."""
import numpy as np
import pandas as pd
import pytest
from harness import frame, write

ROWS = 1_200_000
RANDOM = np.random.default_rng(5)


@pytest.mark.parametrize("make", [
    lambda: -12345.6 + 1e-9 * RANDOM.normal(size=ROWS), lambda: np.arange(ROWS) % 2 * 3.0,
    lambda: np.where(RANDOM.random(ROWS) < 0.3, np.nan, RANDOM.standard_cauchy(ROWS)),
    lambda: RANDOM.integers(-3, 3, ROWS), lambda: RANDOM.normal(size=ROWS).astype("f4")])
@pytest.mark.unsanitized
def test_quantiles_of_many_batches_are_exact(make):
    x = make()
    np.savez("a.npz", x=x[:ROWS // 3])
    np.savez("b.npz", x=x[ROWS // 3:])
    found = frame("stats", "?.npz", "--stat", "p0,q1,median,p99.9,p100").iloc[0, 1:].astype(float)
    np.testing.assert_allclose(found, np.nanquantile(x.astype(float), [0, 0.25, 0.5, 0.999, 1]), rtol=1e-13)


@pytest.mark.parametrize("first", [1e9, np.inf, np.nan])
def test_a_group_s_first_number_costs_no_digits(first):
    x = 1e3 + np.random.default_rng(1).normal(size=50_000)
    x[0] = first
    key = np.arange(len(x)) % 2
    np.savez("a.npz", k=key, x=x)
    found = frame("stats", "a.npz", "--by", "k", "--stat", "mean,sd")
    with np.errstate(invalid="ignore"):
        expected = [[np.nanmean(x[key == k]), np.nanstd(x[key == k], ddof=1)] for k in (0, 1)]
    np.testing.assert_allclose(found[["x/mean", "x/sd"]], expected, rtol=1e-12)


def test_a_clock_in_nanoseconds_keeps_its_spread():
    ticks = np.arange(100) ** 2
    for run in range(3):
        np.savez(f"{run}.npz", step=np.arange(100), t=1_700_000_000_000_000_001 + ticks * run)
    found = frame("stats", "?.npz", "--by", "step", "--columns", "t", "--stat", "sd")
    np.testing.assert_allclose(found["t/sd"], ticks, rtol=1e-12)


@pytest.mark.parametrize("seed", range(4))
def test_steps_that_runs_share_in_part_are_found_again(seed):
    random = np.random.default_rng(seed)
    runs = []
    for run in range(6):
        steps = random.integers(-50, 50) + np.arange(random.integers(40, 400)) * random.choice([1, 1, 1, 3])
        keys = steps if run % 3 or seed % 2 else steps + 0.0
        runs.append(pd.DataFrame({"k": keys, "x": random.normal(size=len(steps))}))
        np.savez(f"{run}.npz", **runs[-1], g=run % 2)
    expected = pd.concat([run.assign(g=i % 2) for i, run in enumerate(runs)])
    expected = expected.groupby(["g", "k"]).x.agg(["mean", "count"])
    found = frame("stats", "?.npz", "--by", "g,k", "--sort", "g,k", "--stat", "mean,count", warns="^$|--grid")
    np.testing.assert_allclose(found, expected.reset_index(), rtol=1e-12)


@pytest.mark.parametrize("expression", ["a + b", "a - b", "a * b", "a // b", "a % b", "abs(a)", "max(a, b)", "-a"])
def test_integers_with_gaps_are_python_s(expression):
    pairs = [(7, 2), (-7, 2), (None, 3), (5, None), (2 ** 60 + 1, 3), (-2 ** 60 - 1, 7)]
    for sign in 1, -1:
        rows = [(a, b and b * sign) for a, b in pairs]
        write("a.csv", "a,b\n" + "".join(f"{a},{b}\n" for a, b in rows).replace("None", ""))
        expected = [None if a is None or (b is None and "b" in expression.replace("abs", "")) else eval(expression)
                    for a, b in rows]
        found = frame("cat", "a.csv", "--calc", f"y={expression}", "--calc", "y=y%1000", "--columns", "y")["y"]
        assert [None if np.isnan(y) else y for y in found] == [y and y % 1000 for y in expected]
