"""Comparing runs in the page, against pandas and against the command line that the page shows."""
import io
import json
import os

import numpy as np
import pandas as pd
import pytest
from harness import frame, python_package, sh, wait_until, write
from page import chromium, page  # noqa: F401
from study import write_study


def check_plot(page, rows, keys, column="loss", error="sem"):
    """The download has pandas' numbers and the command's, and the picture has those points."""
    found = page.download()
    expected = rows.groupby([*keys, "epoch"], sort=False)[column].agg(["mean", error, "count"])
    assert list(found) == ["x", "series", "mean", "error", "count"] and len(found) == len(expected)
    np.testing.assert_allclose(found[["mean", "error", "count"]], expected, rtol=1e-12)
    sh(page.command() + " -o same.csv")
    pd.testing.assert_frame_equal(pd.read_csv("same.csv", float_precision="round_trip"), found)
    heights = page.run("""
        const frame = document.querySelector('.frame'), [low, high] = frame.dataset.y.split(' ').map(Number);
        const top = frame.y.baseVal.value, height = frame.height.baseVal.value;
        return [...document.querySelectorAll('svg g path[fill=none]')]
            .flatMap((line) => line.getAttribute('d').trim().split(' '))
            .map((point) => high - (point.split(',')[1] - top) / height * (high - low))""")
    np.testing.assert_allclose(heights, expected["mean"], atol=np.ptp(expected["mean"]) / 500)
    return found["series"].unique().tolist()


def test_a_folder_opens_as_its_runs_and_they_are_chosen_and_grouped(page, browse):
    rows = write_study().query("phase == 'test'")
    page.open(browse("runs"))
    assert page.texts(".runs th button") == "source folder state seed lr width epoch loss hits".split()
    page.choose("Table", "log/test")
    page.click("input[value=hits]")
    assert check_plot(page, rows, ["folder", "lr"]) == ["fast, lr 0.1", "fast, lr 0.2", "slow, lr 0.1", "slow, lr 0.2"]
    assert page.fetch(".csv").headers.get_filename() == "runs-plot.csv"

    page.click("summary", "Group by")
    page.click("details input[value=lr]")
    assert check_plot(page, rows, ["folder"]) == ["fast", "slow"]
    page.click("details input[value=folder]")
    page.click("details input[value=seed]")
    assert check_plot(page, rows, ["seed"]) == ["seed 1", "seed 2", "seed 3"]

    page.enter("Filter", "seed < 3")
    page.click("input[value='slow/4.zip']")
    page.choose("Band", "sd")
    assert page.texts("#count") == ["7 of 12 runs"]
    check_plot(page, rows.query("seed < 3 and not (folder == 'slow' and run == 4)"), ["seed"], error="std")
    page.click("th button", "loss")
    listed = pd.read_csv(io.StringIO(sh(page.command("Command line of the runs"))), sep="\t")
    assert listed["source"].tolist() == page.texts(".runs .link") and listed["loss"].is_monotonic_increasing

    page.click("[aria-label='All runs']")
    page.click("[aria-label='All runs']")
    assert "No run is chosen." in page.texts("[role=status]") and page.texts("#downloads a[href]") == []
    for run in 1, 4:
        page.click(f"input[value='fast/{run}.zip']")
    check_plot(page, rows.query("folder == 'fast' and seed == 1"), ["seed"], error="std")
    page.click(".link", "fast/1.zip")
    assert page.command() == "datafs plot runs/fast/1.zip/log/test"


def test_the_mean_of_runs_keeps_conditions_and_phases_apart(page, browse):
    rows = write_study()
    address = browse("runs")
    paths = [f"{folder}/{run}.zip/log/{phase}"
             for folder in ("fast", "slow") for phase in ("train", "test") for run in (1, 2)]
    page.open(address, path=paths, view="plot", columns="loss")
    page.click("input[value='Mean of runs']")
    assert len(check_plot(page, rows.query("run < 3"), ["folder", "phase"])) == 4
    page.open(address, path=["fast/*.zip/log/test", "slow/*.zip/log/test"], view="plot", columns="loss", mean="")
    page.shows("svg text", "slow")
    assert check_plot(page, rows.query("phase == 'test'"), ["folder"]) == ["fast", "slow"]


def test_the_controls_of_plots_tables_and_summaries(page, browse):
    rows = write_study().query("folder == 'fast' and phase == 'train'")
    page.open(browse("runs"), path="fast/*.zip/log/train", view="plot", columns="loss", **{"with": "params"})
    page.choose("Group by", "lr")
    page.enter("Burn-in", "5")
    check_plot(page, rows.query("epoch >= 5"), ["lr"])
    page.enter("Smooth", "3")
    means = rows.query("epoch >= 5 and lr == 0.1").groupby("epoch")["loss"].mean()
    np.testing.assert_allclose(page.download().query("series == 'lr 0.1'")["mean"],
                               means.rolling(3, center=True, min_periods=1).mean())
    assert len(page.texts("svg [stroke-opacity]")) == 2
    page.choose("x", "seed")
    assert set(page.download()["x"]) == {1, 2, 3}

    page.click("button", "Summary")
    page.choose("Group by", "lr")
    page.enter("Statistics", "median,count")
    page.click("summary", "Columns")
    assert page.texts("details label") == [" epoch", " loss", " hits", " width", " seed"]
    for name in "epoch", "hits", "width", "seed":
        page.click(f"details input[value={name}]")
    found = page.download()
    np.testing.assert_allclose(found[["loss/median", "loss/count"]],
                               rows.query("epoch >= 5").groupby("lr")["loss"].agg(["median", "count"]))
    assert pd.read_csv(io.StringIO(sh(page.command())), sep="\t", float_precision="round_trip").equals(found)


def test_groups_follow_running_jobs_among_many(page, browse, simulation, fuse):
    os.makedirs("runs/old")
    for run in range(100):
        with open(f"runs/old/{run}.zip", "wb") as file:
            np.savez(file, **{"t/y": [1.0, 1.0]})
    os.mkdir("runs/young")
    jobs = [simulation("mount", f"live{number}") for number in range(2)]
    for number, job in enumerate(jobs):
        for command in "append t/y 2", "append t/y 2", f"autosave runs/young/{number}.zip", "flush":
            assert job(command) == "ok"
    page.open(browse("runs"), table="t", group="folder")
    assert len(page.texts("[data-state=running]")) == 2
    for job, y in zip(jobs, (70, 90)):
        assert [job(f"append t/y {y}"), job("flush")] == ["ok", "ok"]
    page.shows(".runs td", "90")
    page.shows(".runs td", "70")
    page.shows("svg text", "80")
    assert page.download().values[-1].tolist() == [2, "young", 80, 10, 2]
    jobs[0].kill()
    wait_until(lambda: len(page.texts("[data-state=dead]")) == 1)
    jobs[1].process.terminate()
    jobs[1].process.wait()
    sh("test_endings fails why; mv run.zip runs/young/2.zip")
    for state in "interrupted", "failed":
        page.shows(f"[data-state={state}] td", state)


def write_runs(run, config):
    """Two of kind a, whose y is 1 and 3, and two of kind b, whose y is 10 and 30."""
    for kind, y in ("a", 1), ("b", 10):
        for number, factor in (1, 1), (2, 3):
            folder = "top/" + run.format(kind=kind, number=number)
            write(f"{folder}/metrics.csv", f"step,y\n0,{y * factor}\n1,{y * factor}\n")
            write(f"{folder}/config.json", json.dumps(config(kind, number)))


def own_seed(kind, number):
    return 2 * ord(kind) + number


@pytest.mark.parametrize("run, config, series", [
    ("{kind}{number}", lambda kind, number: {"seed": number, "layers": [ord(kind), 2]}, ["[97 2]", "[98 2]"]),
    ("{kind}{number}", lambda kind, number: {"seed": number, "n_seeds": ord(kind)}, ["n_seeds 97", "n_seeds 98"]),
    ("{kind}{number}", lambda kind, number: {"seed": number, "opt": kind, "out_dir": f"{kind}{number}"}, ["a", "b"]),
    ("{kind}/seed{number}", lambda kind, number: {"seed": number}, ["a", "b"]),
    ("{kind}{number}/run", lambda kind, number: {"seed": number, "opt": kind}, ["a", "b"]),
    *(("{kind}{number}", lambda kind, number, name=name: {"seed": own_seed(kind, number), name: kind}, ["a", "b"])
      for name in ("lipid", "update", "data_path", "chain")),
    ("{kind}{number}", lambda kind, number: {"seed": number, "data_seed": ord(kind)}, ["data_seed 97", "data_seed 98"]),
])
def test_only_runs_that_are_alike_are_averaged_unasked(page, browse, run, config, series):
    write_runs(run, config)
    page.open(browse("top"))
    assert page.download()[["series", "mean", "count"]].values.tolist()[::2] == [[series[0], 2, 2], [series[1], 20, 2]]


def test_the_names_of_runs_average_nothing_unless_they_are_chosen(page, browse):
    write_runs("[{kind}], {number}", lambda kind, number: {"lr": 1})
    page.open(browse("top"))
    assert page.download()["mean"].tolist()[::2] == [1, 3, 10, 30]
    assert "No runs are averaged" in page.texts("body")[0]
    page.click("summary", "Group by")
    page.click("details input[value=source]")
    page.click("details input[value='name pattern']")
    assert page.download()[["series", "mean"]].values.tolist()[::2] == [["[a], *", 2], ["[b], *", 20]]


def test_the_field_runs_names_a_seed_that_has_no_usual_name(page, browse):
    write_runs("{kind}{number}", lambda kind, number: {"rng": number, "opt": kind})
    page.open(browse("top"))
    assert sorted(page.download()["mean"].tolist()[::2]) == [1, 3, 10, 30]
    page.click("summary", "Roles")
    page.enter("Run columns", "rng")
    assert page.download()["mean"].tolist()[::2] == [2, 20] and "--runs rng" in page.command()


def test_along_a_parameter_each_run_is_a_unit(page, browse):
    rows = write_study().query("folder == 'fast' and phase == 'train'")
    page.open(browse("runs"), path="fast", table="log/train", columns="loss")
    page.choose("x", "lr")
    of_stats = frame("stats", "runs/fast/*.zip/log/train", "--with", "params", "--by", "lr", "--over", "source")
    np.testing.assert_allclose(page.download()["error"], of_stats["loss/err"])
    page.choose("Band", "sem")
    expected = rows.groupby(["lr", "run"])["loss"].mean().groupby("lr").agg(["mean", "sem", "count"])
    np.testing.assert_allclose(page.download()[["mean", "error", "count"]], expected)
    page.click("button", "Summary")
    np.testing.assert_allclose(page.download()["loss/mean"], rows.groupby("run")["loss"].mean())


def test_one_value_for_each_run_along_a_parameter(page, browse):
    rows = write_study().query("folder == 'fast' and phase == 'train'")
    page.open(browse("runs"), path="fast", table="log/train", columns="hits", x="lr", weight="epoch")
    page.click("summary", "Across runs")
    page.enter("Per run", "best=min(loss)")
    expected = rows.groupby(["lr", "run"])["loss"].min().groupby("lr").agg(["mean", "sem", "count"])
    found = page.download()
    np.testing.assert_allclose(found[["mean", "error", "count"]], expected)
    assert "--per-run 'best=min(loss)'" in page.command() and "--weight epoch" in page.command()
    sh(page.command() + " -o same.csv")
    pd.testing.assert_frame_equal(pd.read_csv("same.csv", float_precision="round_trip"), found)


def test_a_run_that_stopped_early_is_set_apart_or_carried(page, browse):
    for seed, rows in enumerate(["0,1\n1,2\n", "0,3\n1,4\n2,6\n"]):
        write(f"top/s{seed}/metrics.csv", "step,y\n" + rows)
        write(f"top/s{seed}/config.json", json.dumps({"seed": seed}))
    page.open(browse("top"))
    assert page.download()[["mean", "partial"]].values.tolist() == [[2, False], [3, False], [6, True]]
    page.click("summary", "Across runs")
    page.click("details input[type=checkbox]")
    assert page.download()["mean"].tolist() == [2, 3, 4] and "--carry" in page.command()


def test_the_rows_of_a_steered_run_keep_the_value_that_they_were_made_with(page, browse):
    package = python_package()
    os.mkdir("top")
    for seed in range(2):
        store = package.Store()
        store["params"] = {"T": 1.5, "seed": seed}
        log = package.Log(store.dir("log"), ["step"])
        for step in range(4):
            store["params/T"] = t = 2.5 if seed == 1 and step >= 2 else 1.5
            log.end("step", E=t)
        package.save(store, f"top/{seed}.zip")
    found = frame("runs", "top", warns="'T' has no one value, as it changed in 1.zip")
    assert found["T"].fillna(0).tolist() == [1.5, 0]
    page.open(browse("top"))
    assert page.download()[["series", "x", "mean"]].values.tolist() == [
        *(["T 1.5", step, 1.5] for step in range(4)), ["T 2.5", 2, 2.5], ["T 2.5", 3, 2.5]]
