"""The error that is shown unasked."""
import numpy as np
import pandas as pd
import pytest
from harness import datafs, frame, write
from runs import save_run
from series import autoregressive


@pytest.mark.unsanitized
@pytest.mark.parametrize("runs", [1, 2, 4, 10])
@pytest.mark.parametrize("rho", [0, 0.7, 0.9, 0.99])
def test_it_covers_the_truth(rho, runs):
    trials, rows = 1000, (32768 if rho == 0.99 else 4096) // min(runs, 2)
    for seed in range(runs):
        save_run(f"{seed}.npz", x=autoregressive(rho, rows, trials, seed).astype(np.float32))
    found = frame("stats", "*.npz", "--stat", "mean,err")
    assert 0.93 <= (found["mean"].abs() <= 1.96 * found["err"]).mean() <= 0.98


def test_of_one_run_it_is_mcse_but_never_less_than_sem():
    np.savez("short.npz", rising=autoregressive(0.5, 120), swinging=autoregressive(-0.8, 120))
    found = frame("stats", "short.npz", "--stat", "err,mcse,sem", warns="")
    assert found["err"].tolist() == pytest.approx([found["mcse"][0], found["sem"][1]], rel=1e-12)
    np.save("long.npy", autoregressive(0.95, 300_000) + 1e9)
    found = frame("stats", "long.npy", "--stat", "err,mcse")
    assert found["err"][0] == pytest.approx(found["mcse"][0], rel=0.1)
    assert frame("cat", "long.npy", "--calc", "e=err(long)", "--columns", "e")["e"][0] == pytest.approx(found["err"][0])


def test_of_runs_that_disagree_it_is_their_spread_however_they_are_stored():
    runs = [autoregressive(0.5, rows, seed=rows) + mean for rows, mean in [(500, 0), (900, 2), (1, 7), (70_000, 1)]]
    whole = np.concatenate(runs)
    moves = np.array([len(run) * (run.mean() - whole.mean()) for run in runs])
    expected = np.sqrt((moves ** 2).sum() * 4 / 3) / len(whole)
    for seed, run in enumerate(runs):
        save_run(f"apart/{seed}.npz", x=run)
    table = pd.concat(pd.DataFrame({"seed": seed, "x": run}) for seed, run in enumerate(runs))
    table.to_csv("in_turn.csv", index=False)
    table.sort_index(kind="stable").to_csv("mixed.csv", index=False)
    for path, columns in ("apart/*.npz", []), ("in_turn.csv", []), ("mixed.csv", []), ("mixed.csv", ["--columns", "x"]):
        found = frame("stats", path, *columns).set_index("name")
        assert found["err"]["x"] == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("key", ["step", "tick"])
def test_of_one_row_from_each_run_it_is_sem(key):
    x = np.sort(autoregressive(0, 6, 100), axis=0)
    for seed, run in enumerate(x):
        save_run(f"{seed}.npz", x=run, **{key: np.arange(100)})
    datafs("cat", "*.npz", "-o", "all.csv")
    for path in "*.npz", "all.csv":
        found = frame("stats", path, "--by", key)
        assert list(found)[-1] == "x/err" and found["x/err"].tolist() == found["x/sem"].tolist()


def test_a_series_that_is_too_short_for_it_is_named_but_no_clock():
    pd.DataFrame({"clock": np.arange(300) / 7, "x": autoregressive(0.99, 300)}).to_csv("a.csv", index=False)
    datafs("stats", "a.csv", warns=r"likely too small.*: 'x' \(worth \d+ independent rows\)\n$")


def test_a_wild_first_row_does_not_hide_the_transient():
    x = autoregressive(0.5, 2000) + 20 * np.exp(-np.arange(2000) / 50)
    needed = []
    for first in x[0], -3000, 3000:
        write("a.csv", "x\n" + "\n".join(map(str, [first, *x[1:]])))
        needed.append(frame("stats", "a.csv", "--stat", "burn_in")["burn_in"][0])
    assert needed == [needed[0]] * 3 and needed[0] > 150
