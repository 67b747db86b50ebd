"""Functions along rows, and slices of cells, against numpy and pandas."""
import numpy as np
import pandas as pd
import pytest
import scipy.integrate
import scipy.special
from harness import datafs, frame, refused, write


def calculated(expression, **columns):
    np.savez("in.npz", **columns)
    datafs("cat", "in.npz", "--calc", f"y={expression}", "-f", "-o", "out.npz")
    return np.load("out.npz")["y"]


@pytest.mark.parametrize("name", ["sinh", "cosh", "asinh", "acosh", "atanh", "erf"])
def test_functions_of_numbers(name):
    x = np.array([1.5, 7]) if name == "acosh" else np.array([-0.7, 0.2, np.nan])
    function = scipy.special.erf if name == "erf" else getattr(np, name.replace("a", "arc", 1))
    np.testing.assert_allclose(calculated(f"{name}(x)", x=x), function(x), rtol=1e-14)


@pytest.mark.parametrize("window", [1, 3, 7, 500])
def test_functions_along_rows_keep_to_their_run(window):
    random = np.random.default_rng(window)
    x, run = random.normal(size=200), random.integers(3, size=200)
    x[random.integers(200, size=20)] = np.nan
    by = pd.Series(x).groupby(run)
    np.testing.assert_array_equal(calculated("diff(x)", x=x, run=run), by.diff())
    np.testing.assert_allclose(calculated("cumsum(x)", x=x, run=run), by.cumsum(), atol=1e-12)
    means = by.transform(lambda one: one.rolling(window, 1).mean()).mask(np.isnan(x) | (by.cumcount() < window - 1))
    np.testing.assert_allclose(calculated(f"rolling_mean(x, {window})", x=x, run=run), means, atol=1e-12)


@pytest.mark.parametrize("rows", [1, 0, 3, -2, 500, -2 ** 63 + 1])
def test_lag_keeps_to_its_run(rows):
    random = np.random.default_rng(1)
    x, run = random.normal(size=200), random.integers(3, size=200)
    expected = pd.Series(x).groupby(run).shift(max(rows, -500))
    np.testing.assert_array_equal(calculated(f"lag(x, {rows})", x=x, run=run), expected)


def test_lag_of_any_type():
    np.savez("in.npz", n=[2 ** 60 + 1, 2, 3], s=["a", "a", "b"])
    assert datafs("cat", "in.npz", "--calc", "n=lag(n)", "--where", "s == lag(s)") == f"n\ts\n{2 ** 60 + 1}\ta\n"
    assert "one whole number" in refused("cat", "in.npz", "--calc", "y=lag(n, 0.5)")


def test_an_integral_spans_neither_two_series_nor_dropped_stretches():
    write("t.csv", "sample,t,v\nA,0,0\nA,1,1\nA,2,2\nB,0,10\nB,1,10\nB,2,10\n")
    assert "say --runs sample" in refused("cat", "t.csv", "--calc", "i=integral(v, t)")
    write("unnamed.csv", "t,v\n0,0\n1,1\n2,2\n0,3\n")
    assert "goes back to t = 0" in refused("cat", "unnamed.csv", "--calc", "i=integral(v, t)")
    apart = frame("cat", "t.csv", "--calc", "i=integral(v, t)", "--runs", "sample")
    assert apart["i"].tolist() == [0, .5, 2, 0, 10, 20]
    total = ["cat", "t.csv", "--runs", "sample", "--per-run", "i=integral(v, t)", "--where"]
    assert "integral(if(v > 0, Y, 0), X)" in refused(*total, "v > 0")
    assert frame(*total, "t > 0")["i"].tolist() == [1.5, 10]


def test_an_integral_runs_along_the_rows_and_has_a_total():
    random = np.random.default_rng(2)
    v, t, run = random.normal(size=90), random.random(90).cumsum(), np.arange(90) % 3
    v[[0, 40, 89]] = np.nan
    running = calculated("integral(v, t)", v=v, t=t, run=run)
    totals = frame("cat", "in.npz", "--per-run", "area=integral(v, t)", "--per-run", "top=max(integral(v, t))")
    assert np.isnan(running).tolist() == np.isnan(v).tolist()
    for one in range(3):
        own = (run == one) & ~np.isnan(v)
        expected = scipy.integrate.cumulative_trapezoid(v[own], t[own], initial=0)
        np.testing.assert_allclose(running[own], expected, atol=1e-13)
        np.testing.assert_allclose(totals.loc[one, ["area", "top"]], [expected[-1], expected.max()], atol=1e-13)
    assert calculated("integral(2, t)", t=[0, 1, 4]).tolist() == [0, 2, 8]
    assert calculated("integral(v, t)", v=[[1, 2], [3, 4]], t=[0, 2]).tolist() == [[0, 0], [4, 6]]


def test_large_numbers_stay_exact_and_leave_no_trace():
    assert calculated("cumsum(n)", n=[2 ** 60, 1]).tolist() == [2 ** 60, 2 ** 60 + 1]
    assert calculated("diff(n)", n=np.uint64([2 ** 63 + 5, 2 ** 63]))[1] == -5
    assert calculated("rolling_mean(x, 2)", x=[1e300, np.inf, 1, 2, 4])[3:].tolist() == [1.5, 3]
    np.savez("in.npz", n=[2 ** 62] * 2)
    assert "does not fit" in refused("cat", "in.npz", "--calc", "y=cumsum(n)")
    assert "whole number from 1" in refused("cat", "in.npz", "--calc", "y=rolling_mean(n, 0)")


@pytest.mark.parametrize("expression, expected", [
    ("p[:,0]", lambda p: p[:, :, 0]), ("p[1:3,-1]", lambda p: p[:, 1:3, -1]), ("p[-1,:2]", lambda p: p[:, -1, :2]),
    ("mean(p[:,0])", lambda p: p[:, :, 0].mean(1)), ("sum(p[:,:]^2)", lambda p: (p ** 2).sum((1, 2))),
    ("max(p[:,0] - mean(p[:,0]))", lambda p: p[:, :, 0].max(1) - p[:, :, 0].mean(1)),
    ("p[0,0] - mean(p)", lambda p: p[:, 0, 0] - p.mean()), ("cumsum(p)", lambda p: p.cumsum(0))])
def test_slices_of_cells(expression, expected):
    p = np.random.default_rng(0).normal(size=(6, 4, 3))
    np.testing.assert_allclose(calculated(expression, p=p), expected(p), atol=1e-12)


def test_slices_in_a_derived_value_and_outside_their_cell():
    p = np.random.default_rng(0).normal(size=(60, 4, 3))
    np.savez("in.npz", p=p, seed=np.arange(60) // 10)
    found = frame("stats", "in.npz", "--over", "seed", "--derive", "a=var(p[:,0])", "--derive", "b=var(mean(p[:,0]))")
    assert found[["a", "b"]].iloc[0].tolist() == pytest.approx([p[:, :, 0].var(ddof=1), p[:, :, 0].mean(1).var(ddof=1)])
    for subscripts, cause in (":,3", "no element [:,3]"), ("2:9,0", "no element [2:9,0]"), (":,:,0", "for the rows"):
        assert cause in refused("cat", "in.npz", "--calc", f"y=p[{subscripts}]")
    assert "one number a row" in refused("cat", "in.npz", "--calc", "y=mcse(p)")
