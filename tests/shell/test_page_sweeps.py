"""Sweeps as people's own scripts write them: which runs there are, which are incomplete, and what is ranked."""
import io
import json
import os
import zipfile

import numpy as np
import pandas as pd
import pytest
from harness import datafs, frame, refused, sh, write
from page import chromium, page  # noqa: F401

RATES = 0.001, 0.01, 0.1


def curve(lr, seed, epochs=20):
    """The loss rises, so a run that stops early looks better than it is."""
    epoch = np.arange(epochs)
    return pd.DataFrame({"epoch": epoch, "val_loss": RATES.index(lr) + seed / 10 + epoch})


def write_sweep(table=curve, folder="lr{lr}_s{seed}", config=lambda lr, seed: {"lr": lr, "seed": seed},
                name="metrics.csv"):
    for lr in RATES:
        for seed in range(3):
            run = "top/" + folder.format(lr=lr, seed=seed)
            write(f"{run}/config.json", json.dumps(config(lr, seed)))
            if (rows := table(lr, seed)) is not None:
                write(f"{run}/{name}", rows.to_csv(index=False))


def ranking(page):
    """Its download, which is also what its command prints."""
    found = pd.read_csv(page.fetch(".csv", "#ranking-downloads"))
    printed = sh(page.command("Command line of the groups") + " 2>/dev/null")
    pd.testing.assert_frame_equal(found, pd.read_csv(io.StringIO(printed), sep="\t"))
    return found


def check_ranked_by_rate(page, name="val_loss", means=(19.1, 20.1, 21.1), counts=(3, 3, 3)):
    found = ranking(page)
    assert list(found)[:2] == ["lr", f"last {name}/mean"]
    np.testing.assert_allclose(found[["lr", f"last {name}/mean", f"last {name}/count"]].T, [RATES, means, counts])
    return found


def stops_early(lr, seed):
    return curve(lr, seed, 8 if (lr, seed) == (0.1, 0) else 20)


def loses_its_loss(lr, seed):
    rows = curve(lr, seed)
    return rows.assign(val_loss=stops_early(lr, seed)["val_loss"])


@pytest.mark.parametrize("table, reason", [(stops_early, "it ends at epoch 7, and most at 19"),
                                           (loses_its_loss, "it has no val_loss after epoch 7")])
def test_an_incomplete_run_is_named_and_counted_but_not_ranked(page, browse, table, reason):
    write_sweep(table)
    found = frame("runs", "top", warns=rf"1 incomplete: lr0.1_s0 \({reason}\)$")
    assert found.dropna(subset="problem")["source"].tolist() == ["lr0.1_s0"]
    page.open(browse("top"))
    assert page.texts(".problems b, .problems .link, .problems small") == ["1 incomplete", "lr0.1_s0", reason]
    assert check_ranked_by_rate(page, means=[19.1, 20.1, 21.15], counts=[3, 3, 2])["unfinished"].tolist() == [0, 0, 1]
    page.choose("x", "lr")
    np.testing.assert_allclose(page.download()["mean"], [19.1, 20.1, 21.15])
    page.click("[aria-label='Unfinished runs too']")
    assert ranking(page)[["lr", "last val_loss/count"]].values.tolist() == [[0.1, 3], [0.001, 3], [0.01, 3]]


def test_an_incomplete_run_is_left_out_where_neither_way_is_better(page, browse):
    write_sweep(lambda lr, seed: stops_early(lr, seed).rename(columns={"val_loss": "y"}))
    page.open(browse("top"))
    check_ranked_by_rate(page, "y", [19.1, 20.1, 21.15], [3, 3, 2])


@pytest.mark.parametrize("table", [stops_early, loses_its_loss])
def test_compare_leaves_out_an_incomplete_run_unasked(table):
    write_sweep(table)
    asked = "compare", "top/*/metrics.csv", "--per-run", "x=last(val_loss)", "--better", "min"
    found = frame(*asked, warns=r"not finished.*--unfinished.*top/lr0.1_s0/metrics.csv \(it ")
    assert found[["lr", "x/count", "unfinished"]].values.tolist() == [[0.001, 3, 0], [0.01, 3, 0], [0.1, 2, 1]]
    assert frame(*asked, "--unfinished")["lr"][0] == 0.1


@pytest.mark.parametrize("table", [stops_early, loses_its_loss])
def test_every_command_leaves_out_an_incomplete_run(table):
    write_sweep(lambda lr, seed: table(lr, seed).assign(other=seed))
    asked = "top/*/metrics.csv", "--with", "config", "--per-run", "x=last(val_loss)"
    named = r"^[^\n]*not finished[^\n]*top/lr0.1_s0/metrics.csv \(it [^\n]*epoch 7[^\n]*\n$"
    last = {lr: [curve(lr, seed)["val_loss"].iloc[-1] for seed in range(lr == 0.1, 3)] for lr in RATES}
    means = [np.mean(values) for values in last.values()]
    for more in [], ["--over", "source"]:
        found = frame("stats", *asked, "--by", "lr", *more, warns=named)
        np.testing.assert_allclose(found[["x/mean", "x/count", "unfinished"]].T, [means, [3, 3, 2], [0, 0, 1]])
    np.testing.assert_allclose(frame("cat", *asked, warns=named)["x"], np.concatenate(list(last.values())))
    np.testing.assert_allclose(frame("tail", *asked, "-n", 3, warns=named)["x"], [last[0.01][2], *last[0.1]])
    datafs("plot", *asked, "-x", "lr", "-o", "drawn.csv", warns=named)
    np.testing.assert_allclose(pd.read_csv("drawn.csv")["mean"], means)
    assert frame("stats", *asked[:3], "--per-run", "x=last(other)", warns=named)["mean"][0] == 9 / 8
    assert frame("stats", *asked, "--unfinished")["count"][0] == 9


def test_a_first_path_may_be_the_incomplete_one():
    for seed, epochs in enumerate([3, 20, 20]):
        write(f"{seed}.csv", curve(0.001, seed, epochs).to_csv(index=False))
    found = frame("stats", "?.csv", "--per-run", "x=last(val_loss)", warns="0.csv .it ends at epoch 2, and most at 19")
    np.testing.assert_allclose(found[["mean", "count", "unfinished"]], [[19.15, 2, 1]])


def test_a_setting_that_only_the_query_knows_may_be_shorter():
    for lr in RATES:
        for seed in range(2):
            write(f"lr{lr}_s{seed}.csv", curve(lr, seed, 10 if lr == 0.1 else 20).assign(rate=lr).to_csv(index=False))
    for keys in ["--from-path", "lr{lr}_s{seed}.csv", "--by", "lr"], ["--by", "rate"]:
        found = frame("stats", "*.csv", *keys, "--per-run", "x=last(val_loss)")
        np.testing.assert_allclose(found["x/mean"], [19.05, 20.05, 11.05])


def test_a_file_of_several_runs_is_not_judged_by_its_last():
    for lr in RATES:
        pd.concat(stops_early(lr, seed).assign(seed=seed) for seed in (1, 0)).to_csv(f"{lr}.csv", index=False)
    assert frame("stats", "*.csv", "--per-run", "x=first(val_loss)")["count"][0] == 6


def test_the_last_values_of_a_long_table_are_those_of_validation():
    write_sweep(lambda lr, seed: pd.DataFrame({"epoch": [0, 0, 1, 1], "split": ["val", "train"] * 2,
                                               "loss": [9, 8, lr, -1]}))
    found = frame("runs", "top")
    assert found["loss"].tolist() == found["lr"].tolist() and len(found) == 9


def test_compare_refuses_incomplete_paths_that_it_cannot_leave_out():
    write_sweep()
    asked = "compare", "top/*_s[12]/metrics.csv", "--incomplete", "top/lr0.1_s0/metrics.csv"
    assert "--incomplete needs --per-run" in refused(*asked, status=2)
    assert "not among the paths" in refused(*asked, "--per-run", "x=min(val_loss)")


def validates_rarely(lr, seed):
    rows = curve(lr, seed, 21).assign(loss=1.0)
    return rows.assign(val_loss=rows["val_loss"].where(rows["epoch"] % (8 if (lr, seed) == (0.1, 0) else 5) == 0))


def runs_out_of_patience(lr, seed):
    """Most runs reach the last epoch. The others end three epochs after their best."""
    best = 5 + RATES.index(lr) if seed == 0 else 17 + seed
    rows = curve(lr, seed, min(best + 4, 20))
    return rows.assign(val_loss=abs(rows["epoch"] - best) + lr)


def test_a_run_that_breaks_off_among_early_stops_is_incomplete():
    write_sweep(lambda lr, seed: runs_out_of_patience(lr, seed)[:4 if (lr, seed) == (0.1, 1) else None])
    assert frame("runs", "top", warns="1 incomplete: lr0.1_s1")["problem"].count() == 1


@pytest.mark.parametrize("table", [
    runs_out_of_patience,
    lambda lr, seed: curve(lr, seed, 10 + 3 * RATES.index(lr) + min(seed, 1)),
    lambda lr, seed: curve(lr, seed, 10 if lr == 0.1 else 20),
    validates_rarely])
def test_runs_that_end_as_they_were_meant_to_are_complete(table):
    write_sweep(table)
    assert frame("runs", "top")["problem"].isna().all()
    last = [table(lr, seed)["val_loss"].dropna().iloc[-1] for lr in RATES for seed in range(3)]
    found = frame("stats", "top/*/metrics.csv", "--per-run", "x=last(val_loss)")
    np.testing.assert_allclose(found[["mean", "count"]], [[np.mean(last), 9]])


def test_a_parameter_may_say_that_a_run_is_shorter():
    write_sweep(stops_early, config=lambda *run: {"lr": run[0], "seed": run[1], "max_epochs": len(stops_early(*run))})
    assert frame("runs", "top")["problem"].isna().all()


def test_runs_without_rows_are_counted(page, browse):
    write_sweep(lambda lr, seed: curve(lr, seed) if lr != 0.001 or seed == 2 else [None, curve(lr, 0, 0)][seed])
    write("top/lr0.1_s0/checkpoint/config.json", "{}")
    write("top/configs/params.yaml", "lr: 1\n")
    page.open(browse("top"))
    assert page.texts(".problems strong, .problems .link") == ["2 of 9 runs went wrong", "lr0.001_s0", "lr0.001_s1"]
    check_ranked_by_rate(page, means=[19.2, 20.1, 21.1], counts=[1, 3, 3])


@pytest.mark.parametrize("names", [["preds.npz"], ["weights/1.npz", "weights/2.npz"]])
def test_arrays_in_the_folder_of_a_run_are_no_runs(page, browse, names):
    write_sweep()
    for run in frame("runs", "top")["source"]:
        for name in names:
            with write(f"top/{run}/{name}", "").open("wb") as file:
                np.savez(file, y=np.zeros(300))
    page.open(browse("top"))
    check_ranked_by_rate(page)


def write_model(path):
    with zipfile.ZipFile(write(path, ""), "w") as model:
        model.writestr("data", "{}")
        model.writestr("policy.pth", b"\x80\x02")


def write_weights(path):
    with write(path, "").open("wb") as file:
        np.savez(file, y=np.zeros(300))


@pytest.mark.parametrize("table, names, save", [
    ("metrics.csv", ["model.zip"], write_model), ("monitor.csv", ["best.zip", "saved/1000_steps.zip"], write_model),
    ("0.monitor.csv", ["model.zip"], write_model), ("metrics.csv", ["weights.zip"], write_weights)])
def test_a_zip_in_the_folder_of_a_run_hides_no_table(table, names, save):
    write_sweep(name=table)
    for run in os.listdir("top"):
        for name in names:
            save(f"top/{run}/{name}")
    np.testing.assert_allclose(sorted(frame("runs", "top")["val_loss"]),
                               [curve(lr, seed)["val_loss"].iloc[-1] for lr in RATES for seed in range(3)])


def test_a_zip_with_steps_is_the_run_of_its_folder():
    write_sweep()
    for run in os.listdir("top"):
        datafs("cp", f"top/{run}/metrics.csv", f"top/{run}/run.zip/log")
        write_model(f"top/{run}/model.zip")
    assert [name.split("/")[1] for name in frame("runs", "top")["source"]] == ["run.zip"] * 9
    sh("rm top/*/metrics.csv")
    assert [name.split("/")[1] for name in frame("runs", "top")["source"]] == ["run.zip"] * 9


def test_archives_beside_their_summary_are_runs():
    write("top/a/summary.csv", "x\n1\n")
    for name in "adam", "sgd":
        np.savez(f"top/a/{name}.npz", y=[1, 2])
    assert frame("runs", "top")["source"].tolist() == ["a/adam.npz", "a/sgd.npz"]


def test_validation_comes_before_training(page, browse):
    write_sweep(name="val.csv")
    write_sweep(lambda lr, seed: pd.DataFrame({"step": range(300), "loss": -lr}), name="train.csv")
    write_sweep(lambda lr, seed: pd.DataFrame({"guess": range(300)}), name="val_predictions.csv")
    page.open(browse("top"))
    check_ranked_by_rate(page)


@pytest.mark.parametrize("name", ["val_neg_log_loss", "neg_mean_squared_error", "val_dice"])
def test_the_column_that_ranks_and_its_better_way(page, browse, name):
    write_sweep(lambda lr, seed: pd.DataFrame({"epoch": range(20), "wall_time": lr + seed, "grad_acc": 1 + seed,
                                               "val_acc": 0, name: -curve(lr, seed)["val_loss"]}))
    page.open(browse("top"))
    found = check_ranked_by_rate(page, name, [-19.1, -20.1, -21.1])
    assert not found.columns.str.contains("wall_time").any()


@pytest.mark.parametrize("how", [
    dict(folder="seed{seed}/lr{lr}"),
    dict(folder="2026-01-1{seed}/lr{lr}"),
    dict(config=lambda lr, seed: {"lr": lr, "random_seed": seed}),
    dict(config=lambda lr, seed: {"lr": f"{lr:.0e}" if seed == 0 else lr, "seed": seed})])
def test_the_seeds_of_a_setting_are_averaged(page, browse, how):
    write_sweep(**how)
    page.open(browse("top"))
    check_ranked_by_rate(page)


def test_a_sweep_that_is_made_again_on_another_day_is_kept_apart(page, browse):
    for day in 1, 2:
        write_sweep(folder=f"2026-01-0{day}/lr{{lr}}_s{{seed}}")
    page.open(browse("top"))
    assert ranking(page)["last val_loss/count"].tolist() == [3] * 6


def test_a_retry_counts_and_is_named(page, browse):
    write_sweep()
    sh("cp -r top/lr0.001_s0 top/lr0.001_s0_retry")
    page.open(browse("top"))
    check_ranked_by_rate(page, means=[19.075, 20.1, 21.1], counts=[4, 3, 3])
    assert "each of them counts: lr0.001_s0, lr0.001_s0_retry." in page.texts("body")[0]


def test_text_that_only_resembles_a_number_stays_text():
    write_sweep(config=lambda lr, seed: {"version": ["1.1", "1.10", "1.100"][seed], "commit": "123e45"})
    assert sh("datafs runs top --columns version,commit --format csv").replace('"', "").split()[1:4] == [
        "1.1,123e45", "1.10,123e45", "1.100,123e45"]
