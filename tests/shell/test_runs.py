"""`datafs runs`, and choices in globs."""
import os

import numpy as np
import pytest
from harness import datafs, frame, python_package, refused, write
from study import write_study


def test_a_row_for_each_run():
    rows = write_study()
    found = frame("runs", "runs", "--table", "log/test")
    assert list(found) == ["source", "folder", "state", "problem", "seed", "lr", "width", "epoch", "loss", "hits"]
    last = rows.query("phase == 'test' and epoch == 19")
    assert found[["folder", "lr", "loss"]].values.tolist() == last[["folder", "lr", "loss"]].values.tolist()
    chosen = frame("runs", "runs", "--where", "seed == 2 and folder == 'slow'", "--sort", "-lr", "--columns", "source")
    assert chosen["source"].tolist() == ["slow/5.zip", "slow/2.zip"]


def test_states_and_runs_that_cannot_be_read(simulation, fuse):
    os.mkdir("runs")
    jobs = [simulation("mount", f"live{number}") for number in range(2)]
    for number, job in enumerate(jobs):
        for command in "append t/x 1", "append t/x 2", f"autosave runs/{number}.zip", "flush":
            assert job(command) == "ok"
    jobs[1].kill()
    write("runs/2.zip", "not a zip")
    write("runs/3.zip", "")
    found = frame("runs", "runs", "--table", "t",
                  warns=r"2 damaged: 2.zip \(.*\), 3.zip \(it is empty\)\n.*1 dead: 1.zip")
    assert found.fillna(-1)[["state", "problem", "x"]].values.tolist() == [
        ["running", -1, 2], ["dead", "dead", 2], [-1, "damaged", -1], [-1, "damaged", -1]]
    os.remove("runs/3.zip")
    assert frame("status", "runs/*.zip", warns="runs/2.zip")["state"].fillna("").tolist() == ["running", "dead", ""]


@pytest.mark.parametrize("files, runs", [
    (["a/s1.csv", "a/s2.csv", "b/s1.csv", "summary.csv"], ["a/s1.csv", "a/s2.csv", "b/s1.csv"]),
    (["a/one/metrics.csv", "a/two/metrics.csv"], ["a/one", "a/two"]),
    (["adam.csv", "sgd.csv"], ["adam.csv", "sgd.csv"]),
])
def test_what_counts_as_a_run(files, runs):
    for name in files:
        write(f"top/{name}", "step,loss\n0,1\n1,0.5\n")
    found = frame("runs", "top")
    assert found["source"].tolist() == runs and set(found["loss"]) == {0.5}


def test_a_last_value_is_the_last_that_is_no_gap():
    for run, rows in ("a", "1,,1\n2,5,2\n3,,nan\n"), ("b", "1,,9\n1,4,\n2,,1\n2,6,\n"):
        write(f"top/{run}/metrics.csv", "step,val,loss\n" + rows)
        write(f"top/{run}/config.json", '{"opt": {"name": "%s"}}' % run)
    assert frame("runs", "top").fillna(-1)[["opt/name", "val", "loss"]].values.tolist() == [["a", 5, 2], ["b", 6, 1]]
    assert "no folder that has snapshots" in refused("runs", "top/a/metrics.csv")


def test_a_run_that_has_failed_ranks_last_and_is_named():
    failed = np.array(0x7ff8000020000000, np.uint64).view(np.float64)
    for run, loss in ("a", [0.2, failed]), ("b", [0.5, 0.3]), ("c", [failed, 0.4]):
        with write(f"top/{run}.zip", "").open("wb") as file:
            np.savez(file, **{"log/step": np.arange(5002), "log/loss": loss + [np.nan] * 5000})
    for key, losses in ("loss", [0.3, 0.4, -1]), ("-loss", [0.4, 0.3, -1]):
        found = frame("runs", "top", "--sort", key, warns=r"1 diverged: a.zip \(loss is NaN\)$")
        assert found["loss"].fillna(-1).tolist() == losses


def test_values_of_each_run_come_before_the_last_values():
    rows = write_study().query("phase == 'test' and epoch >= 5")
    found = frame("runs", "runs", "--table", "log/test", "--per-run", "m=mean(loss)", "--burn-in", 5,
                  "--where", "m < 1.1", warns="the burn-in dropped the first 5 rows")
    expected = rows.groupby(["folder", "run"])["loss"].mean()
    assert list(found)[7:] == ["m", "epoch", "loss", "hits"] and 0 < len(found) < 12
    np.testing.assert_allclose(found["m"], expected[expected < 1.1])
    assert "another name than 'lr'" in refused("runs", "runs", "--per-run", "lr=min(loss)")


def test_a_damaged_run_makes_no_parameter_differ():
    for seed in 1, 2:
        with write(f"top/{seed}.zip", "").open("wb") as file:
            np.savez(file, **{"params/alike": 7, "params/seed": seed, "log/y": [1, 2]})
    write("top/0.zip", "")
    assert list(frame("runs", "top", warns="1 damaged"))[4:] == ["seed", "alike", "y"]


def test_text_without_quotes_gets_a_hint():
    write_study()
    for command in ("runs", "runs"), ("cat", "runs/fast/1.zip/log/test"), ("cat", "runs/*/*.zip/log/test"):
        assert 'put it in quotes, as "dead"' in refused(*command, "--where", "state == dead")
        assert "quotes" not in refused(*command, "--where", "dead > 1")


def test_each_glob_is_a_group():
    rows = write_study().query("phase == 'test'")
    globs = [f"runs/{folder}/*.zip/log/test" for folder in ("fast", "slow")]
    expected = rows.groupby("folder")["loss"].mean()
    of_python = python_package().stats(globs, by="glob", columns="loss").to_pandas()
    for found in frame("stats", *globs, "--by", "glob", "--columns", "loss"), of_python:
        assert found["glob"].tolist() == ["fast", "slow"]
        np.testing.assert_allclose(found["loss/mean"], expected)


def test_braces_choose():
    write_study()
    sources = frame("tail", "--each", "-n", 1, "runs/{slow/{2,1},fast/6}.zip/log/test")["source"]
    assert sources.tolist() == [f"runs/{run}.zip/log/test" for run in ("slow/2", "slow/1", "fast/6")]
    datafs("ls", "runs/fast/{1,9}.zip", warns="nothing matches 'runs/fast/9.zip'")
    assert len(frame("cat", "runs/fast/{%s}.zip/params" % ",".join("12" * 300))) == 2
    assert frame("cat", write("{a,b}.csv", "x\n1\n")).to_dict("list") == {"x": [1]}
    assert "more than 100000 patterns" in refused("cat", "{a,b}" * 40)
