"""`datafs acf` against numpy."""
import numpy as np
import pandas as pd
import pytest
import scipy.signal
import scipy.stats
from harness import datafs, frame, python_package, read, refused, write

package = python_package()


def chain(seed, rows, memory=0.8):
    return 100 + scipy.signal.lfilter([1], [1, -memory], np.random.default_rng(seed).normal(size=rows))


def textbook(x, lags):
    d = x - x.mean()
    return (np.correlate(d, d, "full")[len(d) - 1:] / (d @ d))[:lags + 1]


@pytest.mark.parametrize("rows, lags", [(2, 5), (100, 0), (100, 15), (100, 16), (3000, 700), (3000, 10 ** 12)])
def test_one_run(rows, lags):
    x = chain(1, rows)
    np.savez("t.npz", x=x, tiny=x * 1e-200)
    found = frame("acf", "t.npz", "--lags", lags)
    assert found["lag"].tolist() == list(range(min(lags + 1, rows)))
    for name in "x/mean", "tiny/mean":
        np.testing.assert_allclose(found[name], textbook(x, lags), atol=1e-11)


def test_runs_are_averaged_after_burn_in_and_where():
    runs = {(T, seed): chain(10 * T + seed, 400) for T in (1, 2) for seed in range(3)}
    rows = [pd.DataFrame({"T": T, "seed": seed, "step": range(400), "x": x}) for (T, seed), x in runs.items()]
    pd.concat(rows).sort_values("step", kind="stable").to_csv("t.csv", index=False)
    found = frame("acf", "t.csv", "--by", "T", "--burn-in", 50, "--where", "step < 300", "--lags", 30, warns="")
    assert list(found) == ["T", "lag", "x/mean", "x/err", "x/count"]
    for T, curve in found.groupby("T"):
        each = [textbook(runs[T, seed][50:300], 30) for seed in range(3)]
        np.testing.assert_allclose(curve["x/mean"], np.mean(each, axis=0), atol=1e-12)
        np.testing.assert_allclose(curve["x/err"], scipy.stats.sem(each), atol=1e-12)


def test_the_default_lags_follow_each_group():
    np.savez("fast.npz", x=chain(1, 20000, 0))
    np.savez("slow.npz", x=chain(2, 20000, 0.98))
    last = frame("acf", "*.npz", "--by", "source").groupby("source")["lag"].max()
    assert last["fast.npz"] == 20 and 300 < last["slow.npz"] < 900
    assert set(frame("acf", "*.npz")["x/count"]) == {2}
    datafs("acf", "*.npz", "-o", "acf.svg")
    assert ">lag<" in read("acf.svg")


def test_a_short_run_does_not_end_the_curve():
    slow = chain(2, 20000, 0.98)
    np.savez("short.npz", x=chain(1, 50))
    np.savez("slow.npz", x=slow)
    found = frame("acf", "*.npz")
    assert len(found) > 300 and found["x/count"].tolist() == [2] * 50 + [1] * (len(found) - 50)
    np.testing.assert_allclose(found["x/mean"][50:], textbook(slow, len(found) - 1)[50:], atol=1e-11)


def test_the_parts_of_a_run_count_as_one_run():
    atoms = {(seed, atom): chain(10 * seed + atom, 60) for seed in range(3) for atom in range(2)}
    dump = "ITEM: TIMESTEP\n{}\nITEM: NUMBER OF ATOMS\n2\nITEM: ATOMS id x\n1 {}\n2 {}\n"
    for seed in range(3):
        write(f"{seed}.dump", "".join(map(dump.format, range(60), atoms[seed, 0], atoms[seed, 1])))
    found = frame("acf", "*.dump", "--columns", "x", "--lags", 5)
    each = [np.mean([textbook(atoms[seed, atom], 5) for atom in range(2)], axis=0) for seed in range(3)]
    np.testing.assert_allclose(found["x/mean"], np.mean(each, axis=0), atol=1e-12)
    np.testing.assert_allclose(found["x/err"], scipy.stats.sem(each), atol=1e-12)


def test_gaps_failures_and_constants():
    x = chain(3, 50)
    np.savez("t.npz", x=np.insert(x, [3, 9], np.nan), same=np.full(52, 0.1), wild=np.append(x, [1, np.inf]))
    found = frame("acf", "t.npz", "--lags", 4, warns=r"(?s)'same' never changes.*'wild' has a number")
    np.testing.assert_allclose(found["x/mean"], textbook(x, 4), atol=1e-12)
    assert found[["same/mean", "wild/mean"]].isna().all(axis=None)
    write("t.csv", "name,x\na,1\nb,2\n")
    assert "not one real number" in refused("acf", "t.csv", "--columns", "name")
    assert "no rows" in refused("acf", "t.csv", "--where", "x > 2")
    assert "neither --per-run" in refused("acf", "t.csv", "--per-run", "y=max(x)")


@pytest.mark.unsanitized
def test_python():
    x = chain(4, 200)
    curve = package.acf({"x": x}, lags=9)
    np.testing.assert_allclose(curve["x/mean"], textbook(x, 9), atol=1e-12)
    assert ">lag<" in package.plot(curve).to_svg()


def write_particles(index="step", name="particle", values=(0, 1, 2)):
    series = {value: chain(seed, 200) + 50 * seed for seed, value in enumerate(values)}
    rows = pd.concat(pd.DataFrame({index: range(200), name: value, "x": x}) for value, x in series.items())
    rows = rows.sort_values(index, kind="stable").reset_index(drop=True)
    rows.to_csv("t.csv", index=False)
    return series, rows


@pytest.mark.parametrize("index, name, values", [("step", "particle", (0, 1, 2)), ("t", "T", (0.5, 1.5)),
                                                 ("time", "id", (7, 3)), ("epoch", "split", ("train", "val"))])
def test_series_that_share_their_steps_are_not_mixed(index, name, values):
    series, rows = write_particles(index, name, values)
    for words in [["acf"], ["cat", "--calc", "y=lag(x)"], ["cat", "--calc", "y=cumsum(x)", "--where", "x > 0"],
                  ["stats", "--calc", "y=diff(x)", "--by", index], ["stats", "--stat", "mcse"],
                  ["stats", "--burn-in", 10], ["cat", "--per-run", "y=mean(diff(x))"]]:
        assert f"say --runs {name}, and" in refused(*words, "t.csv")
    curves = [textbook(x, 5) for x in series.values()]
    asked = "acf", "t.csv", "--columns", "x", "--lags", 5
    np.testing.assert_allclose(frame(*asked, "--runs", name)["x/mean"], np.mean(curves, axis=0))
    np.testing.assert_allclose(frame(*asked, "--by", name)["x/mean"], np.concatenate(curves))
    np.testing.assert_allclose(frame(*asked, "--where", f"{name} == {values[0]!r}")["x/mean"], curves[0])
    asked = "cat", "t.csv", "--calc", "y=lag(x)", "--runs"
    np.testing.assert_allclose(frame(*asked, name)["y"], rows.groupby(name)["x"].shift())
    np.testing.assert_allclose(frame(*asked, "source")["y"], rows["x"].shift())


@pytest.mark.parametrize("columns", [
    dict(epoch=np.arange(12) // 4), dict(epoch=np.arange(12) // 4, batch_idx=np.arange(12) % 4),
    dict(epoch=np.arange(12) // 4, correct=[0, 1, 1, 0, 1, 1, 1, 0, 0, 1, 1, 1]),
    dict(step=np.arange(12) // 2, hits=np.arange(12) % 5),
    dict(step=np.arange(12) // 2, val=[np.nan, 1] * 6), dict(time=[0, 0, *range(1, 11)], kind=["in", "out"] * 6)])
def test_rows_of_one_series_may_share_a_step(columns):
    x = chain(1, 12)
    pd.DataFrame({**columns, "x": x}).to_csv("t.csv", index=False)
    np.testing.assert_allclose(frame("cat", "t.csv", "--calc", "y=diff(x)")["y"][1:], np.diff(x))


def test_the_errors_of_a_fit_to_the_curve_are_bartlett_s():
    lags = np.arange(81)
    m, k = np.arange(1, 400)[:, None], lags[None, 1:]
    moves = 0.8 ** (m + k) + 0.8 ** abs(m - k) - 2 * 0.8 ** k * 0.8 ** m
    covariance = moves.T @ moves / 1e4
    errors = np.sqrt(np.diag(covariance))
    pd.DataFrame({"lag": lags, "x/mean": 0.8 ** lags, "x/err": [0, *errors], "x/count": 9}).to_csv("t.csv", index=False)
    slopes = np.stack([0.8 ** lags[1:], lags[1:] * 0.8 ** (lags[1:] - 1.0)], 1)
    pulls = np.linalg.pinv(slopes / errors[:, None]) / errors
    expected = np.sqrt(np.diag(pulls @ covariance @ pulls.T))
    found = frame("fit", "t.csv", "--model", "x = a*r^lag", "--start", "a=1,r=0.5")
    np.testing.assert_allclose(found[["a", "r", "a/err", "r/err", "dof"]], [[1, 0.8, *expected, 78]], rtol=1e-4)
    datafs("plot", "t.csv", "--model", "x = a*r^lag", "--start", "a=1,r=0.5", "-o", "t.svg")
    assert f"± {expected[1]:.1g}" in read("t.svg")


@pytest.mark.parametrize("runs", [1, 6])
@pytest.mark.parametrize("model, where", [("x = exp(-lag/tau)", "lag >= 0"), ("x = a*exp(-lag/tau)", "lag > 1"),
                                          ("log(x) = -lag/tau", "lag <= 8")])
def test_those_errors_are_as_large_as_the_scatter_of_such_fits(runs, model, where):
    trials, rows = 150, 12000 // runs
    np.savez("t.npz", x=np.concatenate([chain(seed, rows) for seed in range(trials * runs)]),
             seed=np.arange(trials * runs).repeat(rows), group=np.arange(trials).repeat(runs * rows))
    datafs("acf", "t.npz", "--by", "group", "--lags", 40, "-o", "acf.csv")
    found = frame("fit", "acf.csv", "--by", "group", "--model", model, "--where", where, "--start", "tau=3", warns="")
    assert np.sqrt(np.mean(found["tau/err"] ** 2)) == pytest.approx(found["tau"].std(), rel=0.25)
