"""Comparing runs in the page, against pandas and against the command line that the page shows."""
import io
import json
import os

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from harness import frame, python_package, sh, wait_until, write
from page import Keys, chromium, page  # noqa: F401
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
    assert page.texts(".runs th button") == "source state lr seed loss hits epoch folder width".split()
    page.choose("Table", "log/test")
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
    page.click(".runs th button", "loss")
    listed = pd.read_csv(io.StringIO(sh(page.command("Command line of the runs"))), sep="\t")
    assert listed["source"].tolist() == page.texts(".runs .link") and listed["loss"].is_monotonic_increasing

    page.click("[aria-label='All runs']")
    page.click("[aria-label='All runs']")
    page.enter("Filter", "")
    assert page.texts("#count") == ["4 of 12 runs"]
    check_plot(page, rows.query("seed == 3"), ["seed"], error="std")
    page.click("[aria-label='All runs']")
    page.click("[aria-label='All runs']")
    assert "No run is chosen." in page.texts("[role=status]") and page.texts("#downloads a[href]") == []
    for run in 4, 1:  # The focus scrolls a row out from under the headings.
        page.find(f"input[value='fast/{run}.zip']").send_keys(Keys.SPACE)
        page.settle()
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
    assert len(check_plot(page, rows.query("run < 3").sort_values("phase", ascending=False, kind="stable"),
                          ["phase", "folder"])) == 4

    page.open(address, path="fast/1.zip/log/test", view="plot", columns="loss", mean="")
    page.click("summary", "Overlay runs")
    page.click("details button", "All")
    series = check_plot(page, rows.query("phase == 'test'"), ["folder", "lr"])
    assert series == ["fast, lr 0.1", "fast, lr 0.2", "slow, lr 0.1", "slow, lr 0.2"]


def test_the_mean_of_runs_without_parameters_needs_a_grouping(page, browse):
    for name, y in ("lr1_s1", 1), ("lr1_s2", 3), ("lr2_s1", 10), ("lr2_s2", 30):
        write(f"top/{name}.csv", f"step,y\n0,{y}\n1,{y}\n")
    page.open(browse("top"), path="*.csv", view="plot", mean="")
    assert page.download()["mean"].tolist()[::2] == [1, 3, 10, 30] and "No runs are averaged" in page.texts("body")[0]
    page.choose("Group by", "name pattern")
    assert page.download()["mean"].tolist()[::2] == [2, 20]


def test_rows_and_summary_keep_the_grouping_and_the_burn_in(page, browse):
    rows = write_study().query("phase == 'test' and epoch >= 5")
    page.open(browse("runs"), table="log/test", **{"burn-in": 5})
    page.click("button", "Summary")
    found = page.download()
    expected = rows.groupby(["folder", "lr"])["loss"].mean().reset_index()
    assert found[["glob", "lr"]].values.tolist() == expected[["folder", "lr"]].values.tolist()
    np.testing.assert_allclose(found["loss/mean"], expected["loss"])
    assert pd.read_csv(io.StringIO(sh(page.command())), sep="\t", float_precision="round_trip").equals(found)

    page.click("[role=tab]")
    page.click("button", "Rows")
    np.testing.assert_array_equal(page.download()["loss"], rows["loss"])
    page.click("button", "Plot")
    page.click("input[value=hits]")
    page.click("input[value='Mean of runs']")
    check_plot(page, rows, ["folder", "lr"])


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
    wait_until(lambda: float(page.run("return document.querySelector('.frame').dataset.y").split()[1]) >= 90)
    assert page.download().values[-1].tolist() == [2, "young", 80, 10, 2]
    jobs[0].kill()
    wait_until(lambda: len(page.texts("[data-state=dead]")) == 1)
    jobs[1].process.terminate()
    jobs[1].process.wait()
    sh("test_endings fails why; mv run.zip runs/young/2.zip")
    for state in "interrupted", "failed":
        page.shows(f"[data-state={state}] td", state)
    assert page.texts(".problems b") == ["1 dead", "1 failed", "1 interrupted"]
    assert "why" in page.texts(".problems small")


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


def write_sweep():
    """The middle rate ends best, though the high one has the best mean and the best moment. Returns all its rows."""
    rng = np.random.default_rng(5)
    parts = []
    for lr, curve in (0.001, [9, 8, 7, 6, 5]), (0.01, [9, 6, 4, 3, 2]), (0.1, [3, 1, 2, 3, 4]):
        for seed in range(3):
            log = {"epoch": np.arange(5), "train/loss": rng.random(5), "val/loss": curve + rng.random(5) / 2,
                   "val/acc": rng.random(5)}
            with write(f"runs/lr{lr}_s{seed}.zip", "").open("wb") as file:
                np.savez(file, **{"params/lr": lr, "params/seed": seed}, **{f"log/{name}": log[name] for name in log})
            parts.append(pd.DataFrame(log).assign(lr=lr, seed=seed))
    return pd.concat(parts, ignore_index=True)


def ranking(page):
    """Its download, which is also what its command prints."""
    found = pd.read_csv(page.fetch(".csv", "#ranking-downloads"))
    printed = pd.read_csv(io.StringIO(sh(page.command("Command line of the groups"))), sep="\t")
    pd.testing.assert_frame_equal(found, printed)
    return found


def check_ranking(page, name, values, ascending=True):
    """`values` has one for each `lr` and seed."""
    expected = values.groupby("lr").agg(["mean", "sem", "count"]).sort_values("mean", ascending=ascending)
    expected["diff"] = expected["mean"] - expected["mean"].iloc[0]
    found = ranking(page)
    assert found["lr"].tolist() == expected.index.tolist() == [*map(float, page.texts(".ranking td:first-child"))]
    np.testing.assert_allclose(found[[f"{name}/{part}" for part in ("mean", "err", "count", "diff")]], expected)
    shown = [[float(part) for part in cell.split(" ± ")] for cell in page.texts(".ranking td:nth-child(2)")]
    np.testing.assert_allclose(shown, expected[["mean", "sem"]], atol=expected["sem"].max() / 10)
    return found


def test_the_groups_are_ranked_by_the_value_that_is_chosen(page, browse):
    rows = write_sweep()
    runs = rows.groupby(["lr", "seed"])
    page.open(browse("runs"))
    last = runs["val/loss"].last()
    found = check_ranking(page, "last val/loss", last)
    assert page.texts(".ranking .best td")[0] == "0.01" and page.texts(".problems:not([hidden])") == []
    welch = [scipy.stats.ttest_ind(last[lr], last[0.01], equal_var=False).pvalue for lr in (0.1, 0.001)]
    assert found["last val/loss/p"].max() == pytest.approx(max(2 * min(welch), max(welch)))
    for how, reducer in ("least", "min"), ("greatest", "max"), ("mean", "mean"):
        page.choose("Value of a run", how)
        check_ranking(page, f"{how} val/loss", runs["val/loss"].agg(reducer))
    page.enter("Burn-in", "2")
    means = rows.query("epoch >= 2").groupby(["lr", "seed"])["val/loss"].mean()
    check_ranking(page, "mean val/loss", means)
    np.testing.assert_allclose(np.array(page.texts(".runs td[data-name='mean val/loss']"), float), means, rtol=1e-5)
    listed = pd.read_csv(io.StringIO(sh(page.command("Command line of the runs"))), sep="\t")
    np.testing.assert_allclose(listed["mean val/loss"], means)
    page.enter("Burn-in", "")

    page.choose("Rank by", "val/acc")
    page.choose("Value of a run", "at the least val/loss")
    at_best = rows.loc[runs["val/loss"].idxmin()].set_index(["lr", "seed"])["val/acc"]
    name = "val/acc at the least val/loss"
    best = check_ranking(page, name, at_best, ascending=False)["lr"][0]
    page.click(".ranking th button", "lr")
    assert ranking(page)["lr"].tolist() == [0.001, 0.01, 0.1] and page.texts(".ranking .best td")[0] == str(best)

    page.choose("x", "lr")
    drawn = page.download()
    np.testing.assert_allclose(drawn[["mean", "error", "count"]], at_best.groupby("lr").agg(["mean", "sem", "count"]))
    assert name in page.texts("svg text")
    sh(page.command() + " -o same.csv")
    pd.testing.assert_frame_equal(pd.read_csv("same.csv", float_precision="round_trip"), drawn)

    page.click("summary", "Values")
    page.enter("Per run", "gap=last(val/loss)-last(train/loss)")
    assert "gap/diff" not in ranking(page) and page.texts(".ranking .best") == []
    page.press(Keys.ESCAPE)
    page.choose("Better", "lower is better")
    check_ranking(page, "gap", last - runs["train/loss"].last())


def test_the_runs_that_went_wrong_are_counted_named_and_one_click_away(page, browse):
    rows = write_sweep()
    package = python_package()
    with package.Run("runs/lr1_s0.zip", params={"lr": 1.0, "seed": 0}) as run:
        run.store["log/epoch"] = np.arange(2)
        run.store["log/val/loss"] = [1, np.inf]
    write("runs/x_empty.zip", "")
    write("runs/x_cut.zip", "").write_bytes(open("runs/lr0.1_s0.zip", "rb").read()[:900])
    page.driver.set_window_size(1280, 800)
    page.open(browse("runs"))
    assert page.texts(".problems strong, .problems b") == ["3 of 12 runs went wrong", "2 damaged", "1 diverged"]
    assert page.texts(".problems .link") == ["x_cut.zip", "x_empty.zip", "lr1_s0.zip"]
    assert page.texts(".runs td[data-name=problem]") == [""] * 9 + ["diverged", "damaged", "damaged"]
    found = ranking(page)
    assert found["lr"].tolist() == [0.01, 0.1, 0.001, 1]
    assert found["last val/loss/mean"][0] == pytest.approx(rows.query("lr == 0.01 and epoch == 4")["val/loss"].mean())
    is_in_sight = """const box = arguments[0].getBoundingClientRect();
        return box.right < innerWidth && box.bottom < innerHeight"""
    for selector in ".problems", ".ranking .best":
        assert page.run(is_in_sight, page.find(selector + " > *"))
    last_values = page.find(".runs th[data-name='val/loss']")
    assert page.run("return arguments[0].getBoundingClientRect().right < innerWidth", last_values)

    page.enter("Filter", "problem == diverged")
    assert 'put it in quotes, as "diverged"' in page.texts(".error")[0]
    page.enter("Filter", "")
    page.click(".problems .link", "lr1_s0.zip")
    assert page.command() == "datafs plot runs/lr1_s0.zip/log"


def test_a_group_whose_loss_became_nan_does_not_win(page, browse):
    for lr, seed, loss in (1, 0, 1.0), (1, 1, np.nan), (2, 0, 3.0), (2, 1, 5.0):
        write(f"top/{lr}_{seed}/metrics.jsonl", "".join(
            json.dumps({"step": step, "loss": value}) + "\n" for step, value in enumerate([0.5, loss])))
        write(f"top/{lr}_{seed}/config.json", json.dumps({"lr": lr, "seed": seed}))
    page.open(browse("top"))
    assert page.texts(".problems b, .problems .link, .problems small") == ["1 diverged", "1_1", "loss is NaN"]
    assert page.texts(".ranking .best td")[:2] == ["2", "4.0 ± 1.0"]


def test_the_last_values_are_in_view_after_many_parameters(page, browse):
    write_runs("{kind}{number}", lambda kind, number: {
        "seed": number, "none": None, **{f"a_long_name_{i}": kind * 40 for i in range(20)}})
    page.driver.set_window_size(1280, 800)
    page.open(browse("top"))
    names = page.texts(".runs th button")
    assert names[:5] == ["source", "a_long_name_0", "seed", "a_long_name_1", "y"] and "folder" not in names
    assert page.run("return arguments[0].getBoundingClientRect().right < innerWidth", page.find(".runs th button", "y"))


def test_nested_folders_of_any_depth_where_one_lacks_a_parameter(page, browse):
    settings = {"a": {"lr": 1}, "b/c/d/e/f/g": {"lr": 1, "decay": 5}, "b/h": {"lr": 2, "decay": 5},
                "i": {"lr": 2, "decay": 5}}
    for y, (folder, config) in enumerate(settings.items()):
        for seed in range(2):
            write(f"top/{folder}/s{seed}/metrics.csv", f"step,loss\n0,99\n1,{10 * y + seed}\n")
            write(f"top/{folder}/s{seed}/{'params' if y == 3 else 'config'}.json", json.dumps({"seed": seed, **config}))
    os.symlink("../..", "top/b/h/up")
    page.open(browse("top"))
    assert page.download().query("x == 1")[["mean", "count"]].values.tolist() == [[10 * y + 0.5, 2] for y in range(4)]
    assert ranking(page)["last loss/mean"].tolist() == [0.5, 10.5, 20.5, 30.5]


def test_a_table_a_column_and_parameters_that_appear_later(page, browse):
    def save(seed, **arrays):
        with write("next.zip", "").open("wb") as file:
            np.savez(file, **{"train/step": [0, 1], "train/loss": [9, seed], **arrays})
        os.replace("next.zip", f"runs/{seed}.zip")

    os.mkdir("runs")
    for seed in 1, 3:
        save(seed)
    page.open(browse("runs"))
    for seed in 1, 3:
        save(seed, **{"params/seed": seed, "train/acc": [0, 7], "test/step": [0, 1], "test/loss": [9, 10 * seed]})
    wait_until(lambda: page.texts(".runs td[data-name=seed]") == ["1", "3"])
    page.shows(".ranking td", "2.0 ± 1.0")
    assert page.texts(".runs td[data-name=acc]") == ["7", "7"]
    page.choose("Table", "test")
    assert ranking(page)["last loss/mean"].tolist() == [20]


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
