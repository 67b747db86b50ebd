"""Runs that stop early, start late or fail."""
import re
import xml.etree.ElementTree as ET

import numpy as np
import pytest
from drawing import FAILED, SVG, drawn, figure, notes, save_log
from harness import datafs, frame, read, refused, write

POOLINGS = [["--mean"], ["--with", "params", "--by", "lr", "-x", "step"], ["--over", "source"]]


def save_run(name, y, start=0, lr=0.1, **more):
    np.savez(f"{name}.npz", step=start + np.arange(len(y)), y=np.array(y, float), **{"params/lr": lr}, **more)


def failing(*words):
    """The options of a command that may itself warn of the failure, as `stats` does."""
    return {"warns": "NaN"} if {"--over", "--carry", "--derive"} & set(words) else {}


@pytest.mark.parametrize("words", POOLINGS)
def test_a_mean_is_plain_only_where_all_its_runs_reach(words):
    for run, (start, rows, y) in enumerate([(0, 60, 0.8), (5, 65, 0.8), (0, 80, 0.8), (0, 100, 0.95)]):
        save_run(run, [y] * rows, start)
    words = ["*.npz", "--columns", "y", *words]
    found = drawn(*words)
    assert found["count"].tolist() == [3] * 5 + [4] * 55 + [3] * 10 + [2] * 10 + [1] * 20
    assert found["partial"].tolist() == (found["count"] < 4).tolist()
    assert notes(*words).endswith("dashed: down to 1 of 4 runs")
    assert read("out.svg").count('stroke-opacity="0.5" stroke-dasharray') == 2
    lines = datafs("plot", *words, "--width", 100).splitlines()
    assert "1 of 4 runs" in lines[0] and any(re.search("([⠁-⣿] ){6}", line) for line in lines)


def test_each_series_has_its_own_runs():
    for run, (rows, lr) in enumerate([(3, 0.1), (3, 0.1), (5, 0.2), (6, 0.2), (6, 0.2)]):
        save_run(run, [run] * rows, lr=lr)
    words = ["*.npz", "--with", "params", "--by", "lr", "--columns", "y"]
    for more in [], ["--over", "source"], ["--smooth", 3]:
        assert set(drawn(*words, *more).query("partial")["x"]) == {5}
        assert notes(*words, *more).endswith("down to 2 of 3 runs (lr 0.2)")


@pytest.mark.parametrize("words", [["--mean"], ["--over", "source"], ["--over", "source", "--derive", "y2=2*mean(y)"]])
def test_rounds_that_differ_in_length_are_no_ending(words):
    save_log("a.zip", ["epoch", "step"], [[1.0, 2], [10.0, 20]])
    save_log("b.zip", ["epoch", "step"], [[3.0, 4, 5], [30.0, 40, 50], [7.0]])
    found = drawn("*.zip/log/step", *words)
    assert found["partial"].tolist() == [False] * 5 + [True] * 2


def test_a_sparse_column_reaches_as_far_as_its_last_value():
    for run, rows in enumerate([25, 29, 35]):
        save_run(run, [run if step % 10 == 0 else np.nan for step in range(rows)])
    found = drawn("*.npz", "--mean", "--columns", "y")
    assert found[["x", "partial"]].values.tolist() == [[0, False], [10, False], [20, False], [30, True]]
    assert "partial" not in drawn("[01].npz", "--mean", "--columns", "y")


def test_runs_without_an_index_are_matched_by_their_rows():
    np.save("a.npy", np.zeros(70_000))
    np.save("b.npy", np.ones(70_003))
    assert drawn("*.npy", "--mean").query("partial")["x"].tolist() == [70_000, 70_001, 70_002]


def test_a_setting_may_have_more_runs_at_some_values():
    rows = [f"{seed},{t},{step},{seed}\n" for t in (1, 2, 3) for seed in range(4 if t == 2 else 2) for step in range(2)]
    write("t.csv", "seed,T,step,E\n" + "".join(rows))
    for words in ["--mean"], ["--over", "seed"], ["--kind", "errorbar"]:
        assert "partial" not in drawn("t.csv", "-x", "T", "--columns", "E", *words)
    assert "partial" not in drawn("t.csv", "-x", "T", "--per-run", "best=max(E)")


def test_each_column_s_last_value_is_carried():
    for run, (rows, y) in enumerate([(15, 0.5), (35, 0.9)]):
        save_run(run, [y if step % 10 == 0 else np.nan for step in range(rows)], loss=np.arange(rows) + 0.0)
    expected = frame("stats", "*.npz", "--by", "step", "--carry", "--columns", "y,loss")
    found = drawn("*.npz", "--mean", "--carry", "--columns", "y,loss")
    assert found.query("series == 'y'")[["x", "mean"]].values.tolist() == [[step, 0.7] for step in (0, 10, 20, 30)]
    np.testing.assert_allclose(found.query("series == 'loss'")[["mean", "error"]], expected[["loss/mean", "loss/err"]])
    assert "partial" not in found and "carried on" in notes("*.npz", "--mean", "--carry", "--columns", "y")
    assert "--mean" in refused("plot", "*.npz", "--carry", status=2)


def test_each_glob_is_carried_by_itself_and_a_late_start_still_shows():
    for name, start, y in ("a1", 0, [1]), ("a2", 0, [3, 5]), ("b1", 1, [10]), ("b2", 0, [20, 30, 40]):
        save_run(name, y, start)
    found = drawn("a*.npz", "b*.npz", "--mean", "--carry", "--columns", "y")
    assert found[["series", "mean", "partial"]].values.tolist() == [
        ["a*.npz", 2, False], ["a*.npz", 3, False], ["b*.npz", 20, True], ["b*.npz", 20, False], ["b*.npz", 25, False]]


@pytest.mark.parametrize("words", [*POOLINGS, ["--mean", "--carry"]])
@pytest.mark.parametrize("rows", [2, 4])
def test_a_run_that_has_failed_never_drops_out_of_a_mean(words, rows):
    save_run("good", [1, 2, 3, 4])
    save_run("bad", [3] + [FAILED] * (rows - 1))
    words = ["*.npz", "--columns", "y", *words]
    np.testing.assert_equal(drawn(*words, **failing(*words))["mean"].values, [2, np.nan, np.nan, np.nan])
    assert notes(*words, **failing(*words)).endswith("y failed in bad.npz at step 1")
    assert read("out.svg").count(">×<") == 1


def test_a_gap_is_no_failure():
    write("1.csv", "step,loss\n0,1\n1,2\n2,nan\n3,nan\n")
    write("2.csv", "step,loss\n0,1\n1,2\n2,3\n3,4\n")
    assert notes("1.csv") == "" and "failed" not in notes("[12].csv", "--mean")
    assert drawn("[12].csv", "--mean")["mean"].tolist() == [1, 2, 3, 4]


def test_what_is_made_of_a_failed_number_has_failed():
    y = np.array([5, 4, 6, FAILED, 2, 1, 3, 0])
    save_run("a", y)

    def line(series, *words):
        return drawn("a.npz", "--columns", "y", *words).query("series.str.endswith(@series)")["mean"].values
    np.testing.assert_equal(line("y"), y)
    assert notes("a.npz", "--columns", "y") == "y failed at step 3"
    np.testing.assert_allclose(line("y", "--smooth", 3), [4.5, 5, np.nan, np.nan, np.nan, 2, 4 / 3, 1.5])
    assert np.isnan(line("y", "--smooth", 0.5)).tolist() == [False] * 3 + [True] * 5
    for kind in "line", "scatter":
        np.testing.assert_equal(line("best so far", "--best", "min", "--kind", kind, "-x", "step"), [5, 4, np.nan])


def test_a_failure_shows_in_a_long_line_and_among_gaps():
    y = np.where(np.arange(300_000) % 100 == 0, 1.0, np.nan)
    y[200_000] = FAILED
    save_run("a", y)
    assert notes("a.npz", "--columns", "y") == "y failed at step 200000" and ">×<" in read("out.svg")


def test_each_kind_of_plot_names_a_failure():
    np.savez("t.npz", opt=list("aabb"), step=range(4), y=[1, 3, FAILED, 4])
    words = ["t.npz", "--columns", "y", "--kind"]
    assert notes(*words, "scatter") == "y failed at step 2" and len(drawn(*words, "scatter")) == 4
    assert notes(*words, "histogram") == "y failed at step 2" and "mean NaN" in figure(*words, "histogram")[0]
    np.testing.assert_equal(drawn(*words, "histogram")[["from", "count"]].values[-1], [np.nan, 1])
    for kind in "bar", "stacked":
        assert notes(*words, kind).endswith("y failed at opt b")
        np.testing.assert_equal(drawn(*words, kind)["mean"].values, [2, np.nan])
    assert notes(*words, "heat") == "1 cell failed"
    assert notes("t.npz", "-x", "y", "--columns", "step").startswith("y failed")


def test_a_sweep_names_the_run_that_failed():
    for run in range(4):
        save_run(run, [1, FAILED if run == 3 else 2], lr=1 + run // 2)
    words = ["*.npz", "--with", "params", "-x", "lr"]
    for more in ["--mean", "--columns", "y"], ["--over", "source", "--columns", "y"], ["--derive", "v=2*mean(y)"]:
        assert np.isnan(drawn(*words, *more, **failing(*more))["mean"]).tolist() == [False, True]
        assert notes(*words, *more, **failing(*more)).endswith("y failed in 3.npz at lr 2")


def test_a_long_note_is_not_cut():
    for run in range(5):
        save_run(f"a_long_name_{run}", [1.0] * (run + 1) + [FAILED])
    said = " ".join(datafs("plot", "*.npz", "--columns", "y", "--width", 60).split())
    assert "in a_long_name_1.npz at step 2" in said and "and in 2 more" in said


def save_ended(name, y, state="finished", lr=0.1):
    save_run("made", y, lr=lr)
    datafs("cp", "made.npz", name)
    datafs("meta", name, f"datafs.state={state}")


def marks(*words, **options):
    """The x and y of each mark of a stop, one after the other."""
    datafs("plot", *words, "--columns", "y", "-o", "out.svg", **options)
    root = ET.parse("out.svg").getroot()
    box = root.find(f"{SVG}rect[@class='frame']")
    left, top, width, height = (float(box.get(name)) for name in ("x", "y", "width", "height"))
    (x0, x1, _), (y0, y1, _) = (map(float, box.get(name).split()) for name in ("data-x", "data-y"))
    points = [(x0 + (float(mark.get("cx")) - left) / width * (x1 - x0),
               y1 - (float(mark.get("cy")) - top) / height * (y1 - y0)) for mark in root.iter(f"{SVG}circle")]
    return pytest.approx([number for point in points for number in point], abs=0.02)


@pytest.mark.parametrize("state, word, told", [("dead", "died", "died"), ("failed", "failed", "failed"),
                                               ("interrupted", "interrupted", "was interrupted")])
def test_a_run_that_went_wrong_is_marked_at_its_last_point(state, word, told):
    save_ended("a.zip", [1, 2, 3, 4])
    save_ended("b.zip", [5, 6, 7], state)
    for more in [], ["--sort", "step"], ["--kind", "path", "-x", "step"]:
        assert [2, 7] == marks("?.zip", *more)
    assert {"a.zip", f"b.zip ({word})"} <= set(figure("?.zip", "--columns", "y")[0])
    assert notes("?.zip", "--columns", "y") == f"b.zip {told} at step 2"
    assert set(drawn("?.zip", "--columns", "y")["series"]) == {"a.zip", "b.zip"}
    assert "⊗" in datafs("plot", "?.zip", "--columns", "y")
    assert word not in " ".join(figure("?.zip", "--columns", "y", "--no-notes")[0])
    assert [] == marks("?.zip", "--x-range", "0:1")


def test_a_run_that_is_short_or_running_has_no_mark():
    save_ended("a.zip", [1, 2, 3, 4])
    save_ended("b.zip", [5, 6], "running")
    save_ended("c.zip", [5, FAILED, 6])
    assert [] == marks("?.zip")


@pytest.mark.parametrize("last", [FAILED, np.inf])
def test_a_run_that_has_diverged_is_marked_at_its_last_number(last):
    save_ended("a.zip", [1, 2, 3, 4])
    save_ended("b.zip", [5, 6, last, last], "running")
    assert [1, 6] == marks("?.zip")
    assert "b.zip (diverged)" in figure("?.zip", "--columns", "y")[0]


def y_ends(*words):
    datafs("plot", *words, "--columns", "y", "-o", "out.svg")
    return [float(end) for end in ET.parse("out.svg").find(f"{SVG}rect[@class='frame']").get("data-y").split()[:2]]


@pytest.mark.parametrize("last", [FAILED, np.inf])
@pytest.mark.parametrize("words", [[], ["--with", "params", "--by", "lr"], ["--no-notes"], ["--log", "y"],
                                   ["--y-range", "0:"], ["--kind", "errorbar"]])
def test_the_axis_follows_the_curves_that_have_not_diverged(words, last):
    save_run("a", [1, 2, 3, 4])
    save_run("b", [2, 1e100, 1e200, last], lr=30)
    low, high = y_ends("?.npz", *words)
    assert 0 <= low <= 1 and 4 <= high <= 5 and marks("?.npz", *words) == [2, high]
    said = notes("?.npz", "--columns", "y", *words)
    assert bool(re.search("(b.npz|lr 30) goes beyond the axis", said)) == ("--no-notes" not in words)
    assert "⊗" in datafs("plot", "?.npz", "--columns", "y", *words)
    assert 1e200 in drawn("?.npz", "--columns", "y", *words)["mean"].tolist()


def test_the_start_of_a_diverged_curve_stays_in_sight():
    save_run("a", [3, 2, 1, 1, 1])
    save_run("b", [8, 6, 20, 1e9, FAILED])
    assert y_ends("?.npz") == [1, 8]


def test_curves_that_diverge_either_way_are_cut_off_and_a_near_one_is_not():
    for name, y in dict(a=[1, 2, 3], b=[2, 1e9, FAILED], c=[2, -1e9, FAILED], d=[2, 8, FAILED]).items():
        save_run(name, y)
    assert y_ends("?.npz") == [1, 8] and marks("?.npz") == [1, 8, 1, 1, 1, 8]
    assert notes("?.npz", "--columns", "y").endswith("2 diverged curves go beyond the axis")


@pytest.mark.parametrize("a, b, words", [([1, 2, FAILED], [1, 1e9, FAILED], []), ([1, 2, 3], [1, 1e9, 1e9], []),
                                         ([1e8, 1.01e8, 1e8], [1e8, 1e9, FAILED], []),
                                         ([1, 2, 3], [1, 1e9, FAILED], ["--y-range", "0:2e9"]),
                                         ([1, 2, 3], [1, 1e9, FAILED], ["--y-range", "100:"])])
def test_no_other_curve_is_cut_off(a, b, words):
    save_run("a", a)
    save_run("b", b)
    assert y_ends("?.npz", *words)[1] >= 1e9 and "beyond" not in read("out.svg")


@pytest.mark.parametrize("words", POOLINGS)
def test_a_mean_is_marked_where_one_of_its_runs_died(words):
    save_ended("a.zip", [1, 2, 3, 4])
    save_ended("b.zip", [5, 6], "dead")
    assert [1, 4] == marks("?.zip", *words, warns=r"b.zip \(dead\)") and "1 of 2 runs died" in read("out.svg")
    assert "b.zip died at step 1" in notes("?.zip", "--columns", "y", *words, "--unfinished")


@pytest.mark.parametrize("rows", [5, 300_000])
def test_a_run_has_diverged_where_its_last_numbers_end(rows):
    save_run("a", [1, np.inf, 2, np.nan] + [np.inf] * rows)
    assert notes("a.npz", "--columns", "y").startswith("the run diverged at step 4;")


def test_along_a_setting_no_mark_blames_other_runs():
    for name, y, state, lr in [("a", 1, "finished", 1), ("b", 2, "dead", 1), ("c", 3, "finished", 2),
                               ("d", np.inf, "finished", 3)]:
        save_ended(f"{name}.zip", [y, y], state, lr)
    assert [1, 1.5] == marks("?.zip", "--with", "params", "-x", "lr", "--over", "source", "--unfinished")
