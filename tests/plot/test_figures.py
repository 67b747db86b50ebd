"""Figures for papers, and the numbers that they show."""
import xml.etree.ElementTree as ET

import numpy as np
import pandas as pd
import pytest
from drawing import FAILED, drawn, figure, notes, save_log
from harness import datafs, read, refused, sh, snippets, write

SVG = "{http://www.w3.org/2000/svg}"


@pytest.mark.parametrize("header, error, note", [
    ("E,E/err,E/sem", 1, "± error"), ("E/mean,E/sem,E/mcse", 2, "mean ± mcse"), ("E,E/sem,other/sem", 1, "mean ± sem"),
    ("E,E/mcse,E/sem", 1, "mean ± mcse"), ("E/mean,E/mcse,E/err", 2, "mean ± err"),
])
def test_error_bars_find_their_errors(header, error, note):
    write("t.csv", f"T,{header}\n2.5,7,1,2\n1.5,5,1,2\n2,6,1,2\n")
    found = drawn("t.csv", "--kind", "errorbar").query("series == 'E'")
    assert found[["x", "mean", "error"]].values.tolist() == [[1.5, 5, error], [2, 6, error], [2.5, 7, error]]
    assert note in figure("t.csv", "--kind", "errorbar")[0]


def test_a_table_of_statistics_is_drawn_in_order_of_its_last_key():
    rows = pd.DataFrame({"L": [8, 16] * 6, "T": [3, 3, 1, 1, 2, 2] * 2, "E": np.arange(12.0) ** 2})
    rows.to_csv("rows.csv", index=False)
    datafs("stats", "rows.csv", "--by", "L,T", "-o", "t.csv")
    expected = rows.groupby(["L", "T"])["E"].agg(["mean", "sem", "count"])
    for words in ["t.csv"], ["t.csv", "--kind", "errorbar"], ["rows.csv", "--kind", "errorbar", "-x", "T", "--by", "L"]:
        found = drawn(*words)
        assert found["series"].tolist() == ["L 8"] * 3 + ["L 16"] * 3 and found["x"].tolist() == [1, 2, 3] * 2
        np.testing.assert_allclose(found[["mean", "error", "count"]], expected)
    spread = drawn("t.csv", "--kind", "errorbar", "--band", "sd")["error"]
    np.testing.assert_allclose(spread, expected["sem"] * 2 ** 0.5)
    assert "no errors to show" in figure(write("u.csv", "T,E\n2,1\n1,2\n"), "--kind", "errorbar")[0]


def test_labels_legends_and_panels():
    write("t.csv", "t,a,b\n0,1,2\n1,2,3\n2,3,1\n")
    texts, panels = figure("t.csv", "--together")
    assert "a, b" in texts and panels == 1
    texts, panels = figure("t.csv", "--panels", "--xlabel", "Time", "--ylabel", "Up", "--legend", "first,`2nd, last`")
    assert {"Time", "Up", "b", "first", "2nd, last"} <= set(texts) and panels == 2
    assert "3 names, but there are 2 series" in refused("plot", "t.csv", "--legend", "a,b,c")
    write("u.csv", read("t.csv"))
    assert set(drawn("t.csv", "u.csv", "--columns", "a", "--legend", "old,new")["series"]) == {"old", "new"}
    assert [len(drawn("t.csv", "--kind", "scatter", "--columns", "a", *flag)) for flag in ([], ["--no-fit"])] == [5, 3]


def test_an_exact_curve_goes_in_its_column_s_panel():
    write("t.csv", "T,a,b\n1,1,200\n2,2,300\n3,3,100\n")
    found = drawn("t.csv", "--curve", "b=100*T^2:Theory", "--curve", "1/(x-2)")
    theory = found.query("series == 'Theory'")
    np.testing.assert_allclose(theory["mean"], 100 * theory["x"] ** 2)
    assert theory["x"].iloc[[0, -1]].tolist() == [1, 3]
    assert found["series"].unique().tolist() == ["a", "1/(x-2)", "b", "Theory"]
    assert "500" not in figure("t.csv", "--columns", "a", "--curve", "1/(x-2)")[0]
    assert "no panel shows c" in refused("plot", "t.csv", "--curve", "c=x")
    assert "'y'" in refused("plot", "t.csv", "--curve", "2*y")


@pytest.mark.parametrize("amount", [2, 5, 16, 1000, 0.9])
def test_smoothing_is_pandas_s(amount):
    y = pd.Series(np.random.default_rng(1).normal(size=101))
    np.save("y.npy", y)
    expected = y.ewm(alpha=1 - amount).mean() if amount < 1 else y.rolling(amount, center=True, min_periods=1).mean()
    found = drawn("y.npy", "--smooth", amount)
    np.testing.assert_allclose(found.query("series == 'y'")["mean"], expected, atol=1e-12)
    assert found.query("series == 'y, not smoothed'")["mean"].tolist() == y.tolist()
    figure("y.npy", "--smooth", amount)
    assert read("out.svg").count("stroke-opacity") == 1


def test_a_spike_does_not_spoil_what_is_smoothed_after_it():
    np.save("y.npy", [1e300] + [1.0] * 20)
    assert drawn("y.npy", "--smooth", 3).query("series == 'y'")["mean"].tolist()[2:] == [1] * 19


def test_a_sparse_column_is_joined():
    write("t.csv", "epoch,step,loss,val\n0,9,1.0,\n0,19,0.8,\n0,19,,0.9\n1,29,0.6,\n1,39,0.5,\n1,39,,0.7\n2,49,0.4,\n")
    assert drawn("t.csv", "--columns", "val")[["x", "mean"]].values.tolist() == [[19, 0.9], [39, 0.7]]


@pytest.mark.parametrize("outer, series", [("frame", 1), ("run", 2), ("seed", 2)])
def test_an_outer_level_that_counts_on_is_one_line(outer, series):
    save_log("a.zip", [outer, "step"], [[1.0, 2], [3.0, 4]])
    assert drawn("a.zip/log/step")["series"].nunique() == series


def test_the_hints_of_a_log_hold_for_each_level(sample):
    datafs("meta", "run.zip/log", "plot.kind=histogram", "plot.x=trial")
    datafs("cp", "run.zip", "copy")
    for path in "run.zip/log/trial", "run.zip/log/epoch", "copy/log/trial":
        assert list(drawn(path)) == ["from", "to", "series", "count"]


def test_a_heat_map_has_square_cells_one_scale_and_its_row_s_counters():
    np.savez("a.npz", epoch=[0, 0, 1], trial=[0, 1, 0], act=np.arange(24.0).reshape(3, 2, 4) * 10)
    for words, name, first in (["--row", 1], "row 1: epoch 0, trial 1", 80), (["--where", "epoch < 1"], "row 1", 80):
        texts, _ = figure("a.npz", "--columns", "act", *words)
        assert any(text.startswith(name) for text in texts) and "0" in texts
        assert drawn("a.npz", "--columns", "act", *words)["value"][0] == first
        frame = ET.parse("out.svg").getroot().find(f"{SVG}rect[@class='frame']")
        assert float(frame.get("width")) == pytest.approx(2 * float(frame.get("height")), abs=0.2)
    assert "200" in figure("a.npz", "--columns", "act", "--row", 0)[0]


def test_the_manual_s_figure_becomes_a_pdf():
    for run in range(6):
        with write(f"runs/{run}.zip", "").open("wb") as file:
            np.savez(file, **{"params/T": 2 + run // 2 / 10, "log/sweep/M": [0.9, run / 9]})
    sh(snippets("docs/plots.md", "sh")[1])
    assert open("M.pdf", "rb").read(5) == b"%PDF-" and "Onsager" in read("M.svg")


def test_a_mean_of_runs_counts_an_inner_counter_on():
    for run in 1, 2:
        np.savez(f"{run}.npz", **{"step/epoch": [0, 0, 1, 1], "step/step": [0, 1] * 2, "step/y": np.arange(4.0) * run})
    assert drawn("*.npz/step", "--mean")["mean"].tolist() == [0, 1.5, 3, 4.5]


def test_series_come_in_the_order_of_their_numbers():
    write("t.csv", "lr,t,y\n0.2,0,2\n0.1,0,1\n")
    found = drawn("t.csv", "--by", "lr", "-x", "t", "--legend", "low,high")
    assert found[["series", "mean"]].values.tolist() == [["low", 1], ["high", 2]]
    assert "1 names, but there are 2 series" in refused("plot", "t.csv", "--by", "lr", "--legend", "low")


def test_the_mean_of_resumed_runs_is_by_step():
    for run in 0, 1:
        steps = [5, 6, 7] + [6, 7, 8] * run
        write(f"resumed/{run}.csv", "step,y\n" + "".join(f"{step},{step}\n" for step in steps))
    found = drawn("resumed/*", "--mean", "--restarts", "keep")
    assert found[["x", "mean"]].values.tolist() == [[5, 5], [6, 6], [7, 7], [8, 8]]


@pytest.mark.parametrize("header, panels", [
    ("loss,accuracy", 2), ("E,M", 2), ("pos/x,vel/x", 2), ("E/max,M/max", 2), ("train/loss,val/acc", 2),
    ("train/loss,val/loss", 1), ("loss,val_loss", 1), ("Loss/train,Loss/test", 1), ("E/min,E/max", 1)])
def test_only_alike_columns_share_an_axis(header, panels):
    write("t.csv", f"step,{header}\n0,0.1,0.9\n1,0.9,0.2\n")
    assert figure("t.csv")[1] == figure("t.csv", "--columns", header)[1] == panels
    assert figure("t.csv", "--together")[1] == 1


@pytest.mark.parametrize("pixels, characters", [(240, 30), (400, 50), (760, 80)])
def test_notes_and_legends_wrap_whole(pixels, characters):
    fit = "L = 32: a = 1.093 ± 0.021, g = 1.7512 ± 0.0061, χ² = 1.2 for 1 dof"
    runs = [f"{letter * 70}.npz" for letter in "abc"]
    for run in runs:
        np.savez(run, step=[0, 1, 2], loss=[1, FAILED, 3])
    words = [*runs, "--hline", f"2:{fit}", "--width"]
    texts = figure(*words, pixels)[0]
    assert pixels < 760 or fit in texts
    lines = datafs("plot", *words, characters).splitlines()
    assert max(map(len, lines)) <= characters
    for shown in "".join(texts), "".join(lines):
        for whole in fit, notes(*words, 9000):
            assert whole and whole.replace(" ", "") in shown.replace(" ", "")


def test_a_shared_panel_names_each_kind_of_band():
    write("t.csv", "step,a/mean,a/err,b/mean,b/sem,c\n0,1,0.1,2,0.2,5\n1,2,0.1,3,0.2,6\n")
    assert notes("t.csv", "--together") == "mean ± err or sem"
