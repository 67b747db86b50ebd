"""The errors of correlated series: against their definitions, the truth, and arviz and pymbar where those are."""
import numpy as np
import pytest
import scipy.signal
import scipy.stats
from harness import attempt, frame
from series import autoregressive


def stats(x, names):
    np.save("x.npy", x)
    return frame("stats", "x.npy", "--stat", names, warns="")


def rhat(chains):
    np.savez("c.npz", chain=np.repeat(np.arange(len(chains)), chains.shape[1]), x=chains.ravel())
    return frame("stats", "c.npz", "--over", "chain", "--stat", "rhat")["x/rhat"][0]


def chains_of_each_kind():
    x = autoregressive(0.8, 1001, 4).T
    return [x, x + [[0], [0], [0], [1]], x * [[1], [1], [1], [3]], np.round(x), np.exp(3 * x)]


def with_transients(height, length, rho, count=200):
    return autoregressive(rho, 8000, count, seed=length) + height * np.exp(-np.arange(8000) / length)[:, None]


def error_after(x, cuts):
    return np.sqrt(np.mean([column[cut:].mean() ** 2 for column, cut in zip(x.T, cuts)]))


@pytest.mark.parametrize("rho", [0, 0.9, 0.99, -0.5])
@pytest.mark.unsanitized
def test_mcse_covers_the_truth(rho):
    found = stats(autoregressive(rho, 16384, 1000), "mean,mcse")
    assert 0.92 <= (found["mean"].abs() <= 1.96 * found["mcse"]).mean() <= 0.97


@pytest.mark.parametrize("rho, lengths", [(0.3, [900]), (0.97, [5001]), (0.9995, [600_000]), (0.99, [3000, 40, 7001])])
def test_tau_is_geyer_s(rho, lengths):
    runs = [autoregressive(rho, rows, seed=rows) + 1e3 for rows in lengths]
    for i, run in enumerate(runs):
        np.savez(f"{i}.npz", x=run)
    rows = np.concatenate(runs)
    sums = np.zeros(max(lengths) // 2 * 2 + 2)
    for run in runs:
        sums[:len(run)] += scipy.signal.correlate(run - rows.mean(), run - rows.mean())[len(run) - 1:]
    tau = 2 * np.minimum.accumulate(sums[::2] + sums[1::2]).clip(0).sum() / sums[0] - 1
    found = frame("stats", "*.npz", "--stat", "tau,ess,mcse", warns="").iloc[0, 1:].tolist()
    assert found == pytest.approx([tau, len(rows) / tau, rows.std(ddof=1) * np.sqrt(tau / len(rows))], rel=1e-9)


def test_the_bits_do_not_depend_on_the_threads(monkeypatch):
    np.save("x.npy", autoregressive(0.99, 2_000_000))
    printed = set()
    for threads in "1", "2", "5":
        monkeypatch.setenv("DATAFS_THREADS", threads)
        printed.add(attempt("stats", "x.npy", "--stat", "mcse", check=True).stdout)
    assert len(printed) == 1


def test_rhat_is_as_published():
    def of_ranks(x):
        z = scipy.stats.norm.ppf((scipy.stats.rankdata(x).reshape(x.shape) - 3 / 8) / (x.size + 1 / 4))
        return np.sqrt(1 - 1 / x.shape[1] + z.mean(1).var(ddof=1) / z.var(1, ddof=1).mean())
    for chains in chains_of_each_kind():
        halves = np.vstack([chains[:, :500], chains[:, -500:]])
        assert rhat(chains) == pytest.approx(max(of_ranks(halves), of_ranks(abs(halves - np.median(halves)))), abs=1e-9)


@pytest.mark.parametrize("height, length, rho", [(0, 1, 0.9), (20, 20, 0), (10, 200, 0.9), (2, 500, 0.5)])
@pytest.mark.unsanitized
def test_burn_in_is_nearly_as_good_as_the_best_fixed_cut(height, length, rho):
    x = with_transients(height, length, rho)
    best = min(error_after(x, [cut] * x.shape[1]) for cut in range(0, 4000, 100))
    assert error_after(x, stats(x, "burn_in")["burn_in"]) < 1.3 * best


@pytest.mark.unsanitized
def test_burn_in_leaves_rare_events_in():
    hits = (autoregressive(0.9, 2000, 1500) > 2.5) * 1.0
    kept = np.mean([column[cut:].mean() for column, cut in zip(hits.T, stats(hits, "burn_in")["burn_in"])])
    assert kept / hits.mean() > 0.92


@pytest.mark.slow
def test_against_arviz():
    arviz = pytest.importorskip("arviz")
    for rho in 0, 0.5, 0.9, 0.99, -0.5:
        x = autoregressive(rho, 200_000, 5)
        ratios = stats(x, "ess")["ess"] / [arviz.ess(column[None], method="mean") for column in x.T]
        print(f"ess at {rho}: {ratios.min():.4f} to {ratios.max():.4f} of arviz's")
        assert np.allclose(ratios, 1, atol=0.05)
    for chains in chains_of_each_kind():
        print(f"rhat {rhat(chains):.4f} differs by {abs(rhat(chains) - arviz.rhat(chains)):.1e}")
        assert rhat(chains) == pytest.approx(arviz.rhat(chains), abs=0.001)


@pytest.mark.slow
@pytest.mark.parametrize("height, length, rho", [(0, 1, 0.9), (20, 20, 0), (10, 200, 0.9), (2, 500, 0.5)])
def test_against_pymbar(height, length, rho):
    timeseries = pytest.importorskip("pymbar.timeseries")
    x = with_transients(height, length, rho, 100)
    ours = stats(x, "burn_in")["burn_in"]
    theirs = [timeseries.detect_equilibration(column, nskip=40)[0] for column in x.T]
    print(f"median cut {np.median(ours)} against {np.median(theirs)}, mean cut {np.mean(ours)} against "
          f"{np.mean(theirs)}, error {error_after(x, ours):.4f} against {error_after(x, theirs):.4f}")
    assert error_after(x, ours) < 1.15 * error_after(x, theirs)
