"""Queries whose plain result would mislead."""
import os
import zipfile

import numpy as np
import pytest
from harness import datafs, frame, refused, write
from series import autoregressive


@pytest.fixture
def run():
    np.savez("run.npz", **{
        "params/T": 2.0, "log/block/block": [0, 1], "log/block/E/mean": [1.5, 3.5], "log/sweep/block": [0, 0, 1, 1],
        "log/sweep/sweep": [0, 1, 0, 1], "log/sweep/E": [1.0, 2, 3, 4], "test/block/block": [0, 1, 2],
        "test/block/y": [5, 6, 7], "late/block/block": [1, 2], "late/block/y": [8, 9]})
    return "run.npz"


@pytest.mark.parametrize("words", [
    ["stats", "--where", "log/block/block >= 1", "--columns", "log/sweep/E"],
    ["stats", "--by", "log/block/block", "--columns", "log/sweep/E"],
    ["cat", "--calc", "d=log/sweep/E - log/block/E/mean"],
    ["cat", "--calc", "b=log/block/block + 1", "--where", "b > 1", "--columns", "log/sweep/E"],
    ["cat", "--where", "log/block/block == 1", "--columns", "late/block/y"],
    ["stats", "--derive", "r=mean(log/sweep/E * log/block/block)"], ["stats", "--burn-in", 1], ["corr"],
    ["plot", "-x", "log/block/block", "--columns", "log/sweep/E"]])
def test_rows_of_different_levels_are_not_matched(run, words):
    assert "different Log levels" in refused(*words, run)


def test_levels_that_do_go_together(run):
    assert frame("stats", run, "--where", "log/sweep/block >= 1 and params/T > 1", "--columns", "log/sweep/E")[
        "mean"][0] == 3.5
    assert frame("stats", run, "--burn-in", 1, "--columns", "log/sweep/E", warns="dropped")["count"][0] == 3
    assert len(frame("cat", run, "--where", "log/sweep/E > mean(log/block/E/mean)", "--columns", "log/sweep")) == 2
    assert frame("cat", run, "--where", "log/block/block == 1", "--columns", "test/block/y").iloc[0, 0] == 6
    assert len(frame("stats", run, "--columns", "log/block/E,log/sweep/E")) == 2
    datafs("cat", run, "--columns", "log/block/E,log/sweep/E", warns="different Log levels")


def test_a_reducer_in_calc_is_warned_of(run):
    sweeps = f"{run}/log/sweep"
    for more in ["--where", "block > 0"], ["--by", "block"]:
        datafs("stats", sweeps, "--calc", "C=var(E)", *more, warns="'C=var.E.' takes all.*--derive")
    assert frame("cat", sweeps, "--calc", "d=E-mean(E)", "--where", "d > 0")["d"].tolist() == [0.5, 1.5]


def test_a_run_that_lacks_the_table_is_named(run, simulation):
    os.mkdir("runs")
    datafs("cp", run, "runs/1.zip")
    write("nothing.csv", "T\n1\n")
    datafs("cp", "nothing.csv", "runs/2.zip/params")
    simulation("log", "runs/3.zip", 10 ** 9).kill()
    assert len(frame("cat", "runs/*.zip/log/sweep", warns="no 'runs/2.zip/log', so that run is left out.*1 more")) == 4
    write("jobs/a/out.csv", "x\n1\n")
    os.mkdir("jobs/b")
    datafs("cat", "jobs/*/out.csv", warns="no 'jobs/b/out.csv'")
    datafs("cat", "jobs/**/out.csv")
    datafs("cat", f"{run}/log/*/sweep")


def test_float32_keys_equal_the_same_number_in_text():
    np.savez("a.npz", lr=np.float32([0.1, 0.01]), loss=[1.0, 2.0])
    np.savez("wide.npz", lr=np.float64(np.float32([0.1, 0.01])), loss=[3.0, 4.0])
    write("b.csv", "lr,loss\n0.1,3\n0.01,4\n")
    for other in "b.csv", "wide.npz":
        assert frame("stats", "a.npz", other, "--by", "lr")["loss/mean"].tolist() == [2, 3]
    assert frame("stats", "a.npz", "b.csv", "--by", "lr", "--over", "source")["loss/count"].tolist() == [2, 2]
    write("tags.csv", "lr,tag\n1e-1,big\n0.010,small\n")
    assert frame("cat", "a.npz", "--join", "tags.csv")["tag"].tolist() == ["big", "small"]


def test_a_join_says_how_many_rows_found_no_match():
    write("left.csv", "run,loss\n1,0.5\n")
    write("right.csv", "run,loss,tag\n1,0.9,x\n")
    datafs("cat", "left.csv", "--join", "right.csv", warns="1 of 1 rows found no match by run and loss in 'right.csv'")
    assert frame("cat", "left.csv", "--join", "right.csv", "--on", "run")["tag"][0] == "x"
    write("b.csv", "run,loss\n1,0.5\n2,0.5\n3,0.5\n")
    write("c.csv", "run,loss\n1,0.5\n,0.5\n")
    datafs("cat", "left.csv", "b.csv", "c.csv", "--join", "right.csv", "--on", "run",
           warns=r"\A[^\n]*3 of 6 rows found no match by run in 'right.csv'; they are in b.csv and 1 more\n\Z")


def test_the_last_value_in_text_skips_nan_as_pandas_does():
    write("a.csv", "lr,loss,val\n0.1,1,\n0.1,0.2,\n0.1,0.3,5\n0.1,nan,\n0.01,1,\n0.01,0.4,6\n")
    assert frame("stats", "a.csv", "--by", "lr", "--stat", "last")["loss/last"].tolist() == [0.3, 0.4]


def test_natural_order_reads_decimals():
    names = ["T2", "T2.15", "T2.5", "T2.8_s2", "T2.8_s10", "T10", "lr1e-4", "lr0.001", "lr1e-2", "v1.2.9", "v1.2.10"]
    for name in names:
        write(f"runs/{name}_.csv", "x\n1\n")
    assert frame("cat", "runs/*.csv")["source"].tolist() == [f"runs/{name}_.csv" for name in names]


def test_merged_runs_are_no_larger_than_the_runs():
    os.mkdir("a_folder_of_runs")
    for seed in range(4):
        np.savez(f"a_folder_of_runs/{seed}.npz", x=np.random.default_rng(seed).normal(size=20000))
    datafs("merge", "a_folder_of_runs/*.npz", "all.zip")
    datafs("set", "all.zip/note", "text")
    assert os.path.getsize("all.zip") < 1.1 * 4 * os.path.getsize("a_folder_of_runs/0.npz")
    assert np.load("all.zip")["source"][-1] == "a_folder_of_runs/3.npz"
    member = zipfile.ZipFile("all.zip").getinfo("x.npy")
    with open("all.zip", "rb") as file:
        assert file.read().index(b"\x93NUMPY", member.header_offset) % 64 == 0 == member.compress_type


def test_rows_are_picked_before_they_are_flattened():
    pos, block = np.random.default_rng(0).normal(size=(30, 4, 2)), np.arange(30) // 10
    np.savez("a.npz", block=block, pos=pos, E=block + 0.5)
    flat = ["stats", "a.npz", "--flatten", "--stat", "mean", "--columns", "pos"]
    assert frame(*flat, "--by", "block")["pos/mean"].tolist() == pytest.approx(pos.reshape(3, -1).mean(1))
    for cut in ["--where", "block > 0"], ["--burn-in", 10]:
        assert frame(*flat, *cut, warns="")["mean"].tolist() == pytest.approx([pos[10:].mean()])
    assert "cells are of one size" in refused(*flat, "--columns", "E", "--by", "block")
    assert "mixes a tensor's series" in refused(*flat, "--stat", "mcse")


def test_a_scalar_counts_once_for_each_path():
    for seed in range(3):
        np.savez(f"{seed}.npz", T=1, final=seed, E=np.arange(9.0))
    runs = ["stats", "*.npz", "--by", "T"]
    for more in [], ["--columns", "E,final"], ["--columns", "final"], ["--columns", "E,final", "--over", "source"]:
        assert frame(*runs, *more)["final/count"][0] == 3


def test_series_that_take_turns():
    x = autoregressive(0.9, 4000, 20)
    np.savez("a.npz", particle=np.tile(range(20), 4000), x=x.ravel())
    datafs("stats", "a.npz", "--stat", "mcse", "--columns", "x", warns="take turns.*by the scatter of 64 batches")
    steps = frame("stats", "a.npz", "--by", "particle", "--calc", "d=diff(x)", "--stat", "sd")["d/sd"]
    assert steps.tolist() == pytest.approx(np.diff(x, axis=0).std(0, ddof=1))
    np.savez("b.npz", replica=np.random.default_rng(0).integers(8, size=4000), x=x[:, 0])
    np.savez("c.npz", x=x[:, 0])
    for asked in ["--stat", "mcse", "--columns", "x"], ["--derive", "m=mean(x)"]:
        datafs("stats", "b.npz", *asked, warns="differ in 'replica'.*--runs source")
        assert datafs("stats", "b.npz", *asked, "--runs", "source") == datafs("stats", "c.npz", *asked)


def test_parameters_from_different_levels_are_warned_of():
    for path in "runs/params.json", "runs/1/params.json":
        write(path, '{"T": 1}')
    for run in 1, 2:
        write(f"runs/{run}/o.csv", "x\n1\n")
    datafs("cat", "runs/*/o.csv", "--with", "params", warns="^[^\n]*at another level in runs/2/o.csv\n$")


def test_an_element_s_name_is_no_glob():
    write("t.csv", "k,v[0],v[1],v1,v7\na,1,2,40,7\na,NA,NA,50,7\nb,5,6,60,7\n")
    assert datafs("cat", "t.csv", "--columns", "v[1],v[7]") == "v[1]\tv7\n2\t7\nNaN\t7\n6\t7\n"
    assert frame("stats", "t.csv", "--columns", "v[1]", "--stat", "mean,count").values.tolist() == [["v[1]", 4, 2]]
    assert frame("stats", "t.csv", "--columns", "v[1]", "--by", "k")["v[1]/mean"].tolist() == [2, 6]
    datafs("plot", "t.csv", "--columns", "v[1]", "-x", "v[0]", "-o", "drawn.csv")
    assert frame("cat", "drawn.csv")[["x", "mean"]].dropna().values.tolist() == [[1, 2], [5, 6]]
    m = np.arange(24, dtype=np.float32).reshape(4, 2, 3) / 10
    np.savez("m.npz", m=m)
    assert datafs("cat", "m.npz", "--columns", "`m[1,2]`").split() == ['"m[1,2]"', *map(str, m[:, 1, 2])]
    for name in "m[1]", "`m[2,0]`", "`m[1,2,0]`", "m[]":
        assert "cannot find the column" in refused("cat", "m.npz", "--columns", name)


def test_a_name_that_is_a_glob_in_only_some_paths():
    write("1.csv", "k,E[eV]\n1,2\n")
    write("2.csv", "k,EV\n1,300\n")
    for paths in ("1.csv", "2.csv"), ("2.csv", "1.csv"):
        datafs("stats", *paths, "--by", "k", "--columns", "E[eV]", warns=r"^[^\n]*a glob in the others[^\n]*\n$")
        found = frame("stats", *paths, "--columns", r"E\[eV]", "--stat", "mean", warns="is missing in 2.csv")
        assert found.values.tolist() == [["E[eV]", 2]]
