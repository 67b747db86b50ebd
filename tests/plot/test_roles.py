"""Which rows a plot averages, and what it draws them against."""
import json

import numpy as np
import pandas as pd
import pytest
from drawing import drawn, figure, save_log
from harness import datafs, frame, refused, sh, write
from series import autoregressive


def points(table):
    return table[["x", "mean"]].values.tolist()


@pytest.mark.parametrize("flags", [["--by", "lr"], ["--by", "lr", "--mean"], ["--mean"]])
@pytest.mark.parametrize("runs", [1, 2])
def test_epochs_are_not_folded_onto_one(flags, runs):
    for run in range(runs):
        save_log(f"{run}.zip", ["round", "trial"], np.arange(12.0).reshape(3, 4) + 2 * run, lr=0.1)
    assert points(drawn("*.zip/log/trial", "--with", "params", "--columns", "y", *flags)) == [
        [i, i + runs - 1] for i in range(12)]


def test_series_that_are_logged_at_different_rates_share_their_places():
    rows = [f"{opt},{epoch},{step},{epoch + step / 1000}\n" for opt, every in (("a", 100), ("b", 500))
            for epoch in range(3) for step in range(0, 1000, every)]
    write("t.csv", "opt,epoch,step,y\n" + "".join(rows))
    for words in [], ["--where", "step != 500"]:
        found = drawn("t.csv", "--by", "opt", *words)
        assert found["x"].tolist() == pytest.approx(1000 * found["mean"]) and found["x"].max() == 2900


def test_runs_of_unequal_length_are_averaged_at_the_same_index():
    save_log("a.zip", ["epoch", "step"], [[1.0, 2], [10.0, 20]])
    save_log("b.zip", ["epoch", "step"], [[3.0, 4, 5], [30.0, 40, 50], [7.0]])
    found = drawn("*.zip/log/step", "--mean")
    assert found["mean"].tolist() == [2, 3, 5, 20, 30, 50, 7] and found["count"].tolist() == [2, 2, 1, 2, 2, 1, 1]
    assert "step, counted on" in figure("*.zip/log/step", "--mean")[0]


@pytest.mark.parametrize("header", ["epoch,step", "step,epoch"])
def test_a_step_that_never_starts_again_is_the_whole_index(header):
    for name, length in ("a", 2), ("b", 3):
        rows = pd.DataFrame({"step": range(6), "epoch": np.arange(6) // length, "y": np.arange(6.0) * length})
        rows[[*header.split(","), "y"]].to_csv(f"{name}.csv", index=False)
    assert points(drawn("[ab].csv", "--mean")) == [[i, 2.5 * i] for i in range(6)]


def test_runs_count_for_lines_and_for_mcse():
    rows = pd.DataFrame([{"step": step, "particle": p, "T": 1, "E": e} for p in range(4)
                         for step, e in enumerate(autoregressive(0.9, 4000, seed=p))])
    rows.sort_values("step", kind="stable").to_csv("t.csv", index=False)
    lines = drawn("t.csv", "--runs", "particle", "--columns", "E")
    assert lines.groupby("series").size().to_dict() == {f"particle {p}": 4000 for p in range(4)}
    expected = frame("stats", "t.csv", "--runs", "particle", "--by", "T", "--columns", "E", "--stat", "mcse")
    found = drawn("t.csv", "--runs", "particle", "-x", "T", "--mean", "--columns", "E", "--band", "mcse")
    assert found["error"].tolist() == pytest.approx(expected["E/mcse"].tolist())
    assert found["error"][0] > 3 * rows["E"].sem()


def test_a_group_is_drawn_against_its_own_steps():
    write("t.json", json.dumps({"train": {"steps": [1, 2, 3, 4], "values": [4, 3, 2, 1.0]},
                                "valid": {"steps": [2, 4], "values": [3.5, 1.5]}}))
    found = drawn("t.json")
    assert points(found.query("series == 'train/values'")) == [[1, 4], [2, 3], [3, 2], [4, 1]]
    assert points(found.query("series == 'valid/values'")) == [[2, 3.5], [4, 1.5]] and len(found) == 6
    assert points(drawn("t.json", "--columns", "valid/values")) == [[2, 3.5], [4, 1.5]]
    assert "levels or groups" in refused("plot", "t.json", "-x", "train/steps", "--columns", "valid/values")


def test_a_guessed_x_decides_no_mean():
    write("a.csv", "t,y\n0.5,1\n1.5,2\n")
    write("b.csv", "t,y\n0.5,3\n1.5,4\n2.5,5\n")
    write("c.csv", "t,y\n1.5,6\n2.5,7\n")
    assert points(drawn("[ab].csv", "--mean")) == [[0.5, 2], [1.5, 3], [2.5, 5]]
    assert "-x names the column" in refused("plot", "[ac].csv", "--mean")
    assert points(drawn("[ac].csv", "--mean", "-x", "t")) == [[0.5, 1], [1.5, 4], [2.5, 7]]
    write("named.csv", "name,y\np,1\np,3\nq,5\n")
    assert drawn("named.csv")["mean"].tolist() == [1, 3, 5]
    assert drawn("named.csv", "--kind", "bar")["mean"].tolist() == [2, 5]


@pytest.mark.parametrize("runs", [2, 30])
def test_the_number_of_runs_decides_nothing(runs):
    write("t.csv", "seed,step,y\n" + "".join(f"{seed},{step},{seed}\n" for seed in range(runs) for step in range(3)))
    assert drawn("t.csv")["series"].nunique() == runs
    assert points(drawn("t.csv", "--mean")) == [[step, (runs - 1) / 2] for step in range(3)]


def test_the_means_are_those_of_stats():
    random = np.random.default_rng(2)
    for run in range(9):
        steps = np.sort(random.choice(340, 300, replace=False))
        np.savez(f"{run}.npz", step=steps, loss=random.normal(size=300), **{"params/lr": run % 3 / 10})
    words = ["*.npz", "--with", "params", "--columns", "loss"]
    expected = frame("stats", *words, "--by", "lr,step", "--stat", "mean,sem,count", "--sort", "lr,step")
    found = drawn(*words, "--by", "lr")
    np.testing.assert_allclose(found[["x", "mean", "error", "count"]], expected.iloc[:, 1:], rtol=1e-12)


def test_a_result_of_stats_has_a_series_for_each_other_key():
    pd.DataFrame({"model": list("aabb") * 2, "opt": list("pq") * 4, "y": np.arange(8.0)}).to_csv("t.csv", index=False)
    for name in "s.csv", "s.zip":
        datafs("stats", "t.csv", "--by", "model,opt", "-o", name)
        assert drawn(name)[["series", "x", "mean"]].values.tolist() == [
            ["a", "p", 2], ["a", "q", 3], ["b", "p", 4], ["b", "q", 5]]


def test_nothing_is_averaged_unasked():
    write("t.csv", "step,y\n1,1.0\n2,2.0\n2,4.0\n3,5.0\n")
    assert points(drawn("t.csv")) == [[1, 1], [2, 2], [2, 4], [3, 5]]
    assert points(drawn("t.csv", "--mean", "--restarts", "keep")) == [[1, 1], [2, 3], [3, 5]]
    write("u.csv", "epoch,trial,y\n0,0,1.0\n0,1,2.0\n1,0,4.0\n1,1,5.0\n")
    assert points(drawn("u.csv")) == [[0, 1], [1, 2], [2, 4], [3, 5]] and "trial, counted on" in figure("u.csv")[0]
    assert points(drawn(write("v.csv", "step\n5\n7\n"))) == [[0, 5], [1, 7]]
    assert drawn("v.csv", "--index", "step").empty


def test_an_index_that_goes_back_begins_another_line():
    steps = [*range(6), *range(3, 9), *range(4)]
    write("t.csv", "epoch,y\n" + "".join(f"{step},{row}\n" for row, step in enumerate(steps)))
    assert points(drawn("t.csv")) == [[step, row] for row, step in enumerate(steps)] and "epoch" in figure("t.csv")[0]
    smoothed = drawn("t.csv", "--smooth", 0.5).query("series == 'y'")
    assert smoothed["x"].tolist() == steps and smoothed["mean"].iloc[[0, 6, 12]].tolist() == [0, 6, 12]


def test_a_label_has_its_unit_once():
    assert "use [%]" in figure(write("t.csv", "step,use [%]\n0,5 %\n1,7 %\n"))[0]


def test_a_time_that_does_not_rise_is_drawn_as_a_measure():
    assert points(drawn(write("t.csv", "y,time\n3,0.5\n1,0.7\n"))) == [[0.5, 3], [0.7, 1]]
    assert set(drawn(write("t.csv", "y,time\n3,0.5\n1,0.2\n"))["series"]) == {"y", "time"}


def test_a_sweep_over_runs_keeps_epochs_apart_and_guesses_no_x():
    for run in range(2):
        save_log(f"{run}.zip", ["epoch", "step"], np.arange(6.0).reshape(3, 2) + 2 * run)
        write(f"{run}.csv", "t,y\n0.5,1\n1.5,2\n")
    assert points(drawn("*.zip/log/step", "--over", "source")) == [[i, i + 1] for i in range(6)]
    assert "-x names" in refused("plot", "[01].csv", "--over", "source")


def test_each_x_has_the_burn_in_that_stats_gives_it():
    write("t.csv", "T,E\n" + "".join(f"{t},{e}\n" for t in (1, 2) for e in (100, t, t + 2)))
    assert points(drawn("t.csv", "-x", "T", "--burn-in", 1, warns="first")) == [[1, 2], [2, 3]]


def test_a_column_that_only_a_later_path_has_is_drawn():
    write("a.csv", "step,y\n0,1\n1,2\n")
    write("b.csv", "step,y,z\n0,3,5\n1,4,6\n")
    assert drawn("[ab].csv", "--mean", warns="'z' is missing")["mean"].tolist() == [2, 3, 5, 6]


@pytest.mark.parametrize("flags", [[], ["--mean"], ["--kind", "histogram"], ["--kind", "heat"], ["--over", "seed"]])
def test_a_pipe_is_read_once_and_warns_once(flags):
    write("t.csv", "seed,step,y\n0,0,1\n0,1,2\nnot,a,row,at,all\n1,0,3\n1,1,6\n")
    said = sh(f"cat t.csv | datafs plot - {' '.join(flags)} -o piped.csv 2>&1")
    assert said.count("is no row") == 1
    assert pd.read_csv("piped.csv").equals(drawn("t.csv", *flags, warns="is no row"))


def test_pipes_are_averaged():
    sh(r"datafs plot <(printf 'step,y\n0,1\n1,2\n') <(printf 'step,y\n0,3\n1,6\n') -x step --by step -o drawn.csv")
    assert points(pd.read_csv("drawn.csv")) == [[0, 2], [1, 4]]
