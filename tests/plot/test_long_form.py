"""Tables in long form, whose steps have a row for each label."""
import numpy as np
import pandas as pd
import pytest
from harness import datafs, frame, refused


def write_runs(labels=("train", "val"), name="split"):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame([(seed, epoch, label, 10 * place + rng.random()) for seed in range(3) for epoch in range(4)
                         for place, label in enumerate(labels)], columns=["seed", "epoch", name, "loss"])
    rows.to_csv("all.csv", index=False)
    for seed, own in rows.groupby("seed"):
        own.drop(columns="seed").to_csv(f"run{seed}.csv", index=False)
    return rows


def drawn(*words):
    datafs("plot", *words, "-fo", "drawn.tsv")
    return pd.read_csv("drawn.tsv", sep="\t")


@pytest.mark.parametrize("labels, name", [(("train", "val"), "split"), (("mse", "penalty"), "metric")])
@pytest.mark.parametrize("words", [
    ["run?.csv", "--mean"], ["all.csv", "--mean"], ["all.csv", "--mean", "-x", "epoch"],
    ["run?.csv", "--mean", "--carry"], ["run?.csv", "--over", "source"],
    ["all.csv", "--kind", "errorbar", "-x", "epoch"]])
def test_a_mean_of_runs_keeps_the_labels_apart(labels, name, words):
    expected = write_runs(labels, name).groupby([name, "epoch"])["loss"].agg(["mean", "sem", "count"])
    found = drawn(*words)
    np.testing.assert_allclose(found[["mean", "error", "count"]], expected)
    assert all(label in series for label, series in zip(np.repeat(labels, 4), found["series"]))


@pytest.mark.parametrize("words", [[], ["--mean"], ["-x", "epoch"]])
def test_one_run_has_a_line_for_each_split(words):
    expected = write_runs().query("seed == 0").sort_values(["split", "epoch"])
    found = drawn("run0.csv", *words)
    np.testing.assert_allclose(found["mean"], expected["loss"])
    assert found["series"].nunique() == 2


def test_labels_are_averaged_if_they_are_the_runs():
    rows = write_runs(("able", "baker"), "name")
    np.testing.assert_allclose(drawn("run0.csv", "--mean")["mean"],
                               rows.query("seed == 0").groupby("epoch")["loss"].mean())
    np.testing.assert_allclose(drawn("run?.csv", "--mean", "--runs", "name")["mean"],
                               rows.groupby("epoch")["loss"].mean())


def test_statistics_of_steps_do_not_mix_training_and_validation():
    rows = write_runs()
    for more in [], ["--columns", "loss"], ["--over", "source"]:
        assert "--where 'split == \"val\"'" in refused("stats", "run?.csv", "--by", "epoch", *more)
    for more, expected in [(["--where", "split == 'val'"], rows.query("split == 'val'").groupby("epoch")),
                           (["--by", "split"], rows.groupby(["epoch", "split"])),
                           (["--runs", "split"], rows.groupby("epoch"))]:
        found = frame("stats", "run?.csv", "--by", "epoch", "--columns", "loss", "--stat", "mean", *more)
        np.testing.assert_allclose(found["loss/mean"], expected["loss"].mean())
