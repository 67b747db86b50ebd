"""Only an option, a declaration or a conventional name says what a column is."""
import json

import numpy as np
import pandas as pd
import pytest
from harness import datafs, frame, python_package, refused, write
from series import autoregressive

package = python_package()
needs_package = pytest.mark.skipif(package is None, reason="a sanitizer's build has no Python package")


def log_run(path, levels, shape):
    """A run whose `x` counts all its rows."""
    store = package.Store()
    log = package.Log(store.dir("log"), levels)
    for row in range(shape[0] * shape[1]):
        log.end(levels[1], {"x": float(row)})
        if (row + 1) % shape[1] == 0:
            log.end(levels[0])
    package.save(store, path)


@pytest.mark.parametrize("rows", [49, 50])
@pytest.mark.parametrize("name", ["data", "energy"])
def test_each_temperature_has_its_burn_in_whatever_the_name_and_the_counts(name, rows):
    energy = np.tile(np.arange(rows), 50)
    pd.DataFrame({"T": np.repeat(np.arange(50), rows), "energy": energy}).to_csv(f"{name}.csv", index=False)
    found = frame("stats", f"{name}.csv", "--by", "T", "--burn-in", 20, warns="of each of 50 runs")
    assert found["energy/mean"].tolist() == [np.arange(20, rows).mean()] * 50


def test_a_column_named_by_its_path_settles_like_one_named_by_an_option():
    pd.DataFrame({"E": autoregressive(0.5, 3000) + 30 * np.exp(-np.arange(3000) / 60)}).to_csv("one.csv", index=False)
    by_path = frame("stats", "one.csv/E", "--burn-in", "auto", warns="dropped")
    assert by_path["count"][0] < 2900
    assert by_path.equals(frame("stats", "one.csv", "--columns", "E", "--burn-in", "auto", warns="dropped"))


def two_runs():
    return pd.DataFrame({"seed": np.repeat([1, 2], 12), "tick": np.tile(np.arange(12), 2),
                         "side": list("LLRRRLRRLLLR" * 2), "E": np.arange(24)})


def test_a_key_that_differs_in_every_row_of_a_run_is_a_step():
    two_runs().to_csv("a.csv", index=False)
    found = frame("stats", "a.csv", "--by", "tick", "--burn-in", 4, "--columns", "E", warns="told apart by seed\n")
    assert found["E/mean"].tolist() == list(range(10, 18))


def test_a_key_that_may_be_a_state_or_a_step_is_refused_with_an_option_that_settles_it():
    rows = two_runs()
    rows.to_csv("a.csv", index=False)
    rows.drop(columns="seed").to_csv("b.csv", index=False)
    for words in ["--burn-in", 4], ["--burn-in", "auto"], ["--calc", "E=diff(E)"]:
        assert "say --runs source,seed" in refused("stats", "a.csv", "--by", "side", *words)
        assert "say --index tick" in refused("stats", "b.csv", "--by", "tick", *words)
    found = frame("stats", "a.csv", "--by", "side", "--sort", "side", "--runs", "source,seed", "--burn-in", 4,
                  warns="8 of 24 rows in all; runs are told apart by seed\n")
    assert found["E/mean"].tolist() == rows[rows["tick"] >= 4].groupby("side")["E"].mean().tolist()
    found = frame("stats", "b.csv", "--by", "tick", "--runs", "source", "--burn-in", 4, warns="first 4 of 24")
    assert found["E/count"].tolist() == [2] * 8 + [1] * 4


def test_a_time_that_is_measured_has_a_say_in_the_burn_in():
    pd.DataFrame({"time": autoregressive(0, 2000) + 30 * np.exp(-np.arange(2000) / 40)}).to_csv("a.csv", index=False)
    assert frame("stats", "a.csv", "--burn-in", "auto", warns="dropped")["count"][0] < 1950


def test_runs_that_a_seed_tells_apart_are_carried():
    pd.DataFrame({"seed": [1, 1, 1, 2], "k": [0, 1, 2, 0], "y": [1, 2, 3, 9]}).to_csv("a.csv", index=False)
    found = frame("stats", "a.csv", "--by", "k", "--carry", "--columns", "y")
    assert found["y/mean"].tolist() == [5, 5.5, 6] and found["y/count"].tolist() == [2, 2, 2]


def test_runs_are_carried_along_their_index_whatever_the_order_of_the_keys():
    write("a.csv", "lr,epoch,step,v\n1,0,0,10\n1,0,1,20\n1,1,0,30\n2,0,0,100\n2,0,1,\n")
    for keys in "epoch,step,lr", "lr,step,epoch":
        found = frame("stats", "a.csv", "--by", keys, "--carry", "--stat", "max", "--sort", "lr,epoch,step")
        assert found["v/max"].fillna(0).tolist() == [10, 20, 30, 100, 0, 100]


def test_an_index_that_goes_back_is_refused_where_runs_matter():
    write("a.csv", "rep,step,E\n" + "".join(f"{rep},{step},{step}\n" for rep in (1, 2) for step in range(5)))
    write("unnamed.csv", "step,E\n" + "".join(f"{step % 5},{step}\n" for step in range(10)))
    for words in ["--burn-in", 2], ["--calc", "E=diff(E)"]:
        assert "say --runs rep, and" in refused("stats", "a.csv", *words)
        assert "goes back to step = 0 in row" in refused("stats", "unnamed.csv", *words)
    for runs, count in ("rep", 6), ("source", 8):
        assert frame("stats", "a.csv", "--burn-in", 2, "--runs", runs, warns="dropped")["count"][0] == count
    datafs("cat", "a.csv", "--runs", "rep", "-o", "a.zip")
    assert frame("stats", "a.zip", "--burn-in", 2, warns="told apart by rep")["count"][0] == 6


def test_blocks_and_schedules_do_not_cut_a_run():
    pd.DataFrame({"step": range(300), "lr": np.repeat([3, 2, 1], 100), "x": 1}).to_csv("a.csv", index=False)
    query = ["stats", "a.csv", "--calc", "b=step//100", "--calc", "c=cumsum(x)", "--columns", "c"]
    query += ["--stat", "max,count"]
    found = frame(*query, "--by", "b", "--burn-in", 50, warns="first 50 of 300")
    assert found["c/max"].tolist() == [100, 200, 300] and found["c/count"].tolist() == [50, 100, 100]
    assert "is a state within a run, say --runs source," in refused(*query, "--by", "lr")
    assert frame(*query, "--by", "lr", "--runs", "source")["c/max"].tolist() == [100, 200, 300]


def test_a_path_that_lacks_the_only_column_keeps_its_rows():
    write("a.csv", "v\n1\n2\n")
    write("b.csv", "w\n3\n")
    assert frame("cat", "?.csv", "--columns", "w", warns="missing")["w"].isna().tolist() == [True, True, False]
    found = frame("stats", "?.csv", "--by", "source", "--columns", "w", warns="missing")
    assert found["source"].tolist() == ["a.csv", "b.csv"]


@needs_package
def test_a_level_may_have_the_name_of_a_reducer():
    log_run("a.zip", ["mode", "trial"], (2, 3))
    assert "different Log levels" in refused("cat", "a.zip/log", "--where", "mode/mode == 1", "--columns", "trial/x")


@needs_package
def test_the_counters_of_a_log_stay_its_index_through_cp_and_merge():
    for run in "ab":
        log_run(f"{run}.zip", ["era", "tick"], (3, 4))
    datafs("cp", "a.zip/log/tick", "copy.zip")
    datafs("cat", "?.zip/log/tick", "-o", "stacked.zip")
    datafs("merge", "?.zip", "merged.zip")
    for path in "a.zip/log/tick", "copy.zip", "stacked.zip", "merged.zip/log/tick":
        found = frame("stats", path, "--by", "era", "--burn-in", 5, "--columns", "x", warns="the first 5")
        assert found["x/mean"].tolist() == [6, 9.5]


def test_a_result_declares_its_keys_and_errors():
    rows = pd.DataFrame({"lr": np.repeat([1, 2], 6), "k": np.tile([0, 1, 2], 4), "y": np.arange(12) ** 2})
    rows.to_csv("a.csv", index=False)
    datafs("stats", "a.csv", "--by", "lr,k", "-o", "means.zip")
    roles = {name: json.loads(datafs("meta", f"means.zip/{name}")) for name in ("lr", "k", "y/sem")}
    assert roles == {"lr": {"datafs.role": "parameter"}, "k": {"datafs.role": "index"},
                     "y/sem": {"datafs.role": "error", "datafs.of": "y/mean"}}
    assert frame("cat", "means.zip", "--calc", "d=diff(k)")["d"].isna().tolist() == [True, False, False] * 2
    datafs("meta", "means.zip/k", "datafs.role=clock")
    assert "must be one of measure, index" in refused("cat", "means.zip", "--calc", "d=diff(k)")


def test_keys_of_different_types_are_one_group():
    np.savez("a.npz", k=np.float32([0.1, 2]), y=[1, 2])
    np.savez("b.npz", k=np.int8([2, 3]), y=[3.5, 4])
    np.savez("c.npz", k=[0.1, np.nan], y=[5, 6])
    np.savez("d.npz", y=[7])
    found = frame("stats", "?.npz", "--by", "k", "--stat", "sum,median,max", warns="'k' is missing in d.npz")
    np.testing.assert_array_equal(found, [[0.1, 6, 3, 5], [2, 5.5, 2.75, 3.5], [3, 4, 4, 4], [np.nan, 13, 6.5, 7]])
