"""The run folders of MLflow, Sacred, Lightning, Hydra and wandb."""
import datetime
import json
import os

import pytest
from harness import datafs, frame, needs, refused, sh, snippets, write
from manual import run_page
from page import chromium, page  # noqa: F401

pytestmark = needs("YAML")


def mlflow_run(number, status=3, params=None, metrics=None, stage="active"):
    run = f"mlruns/0/{number:032x}"
    write("mlruns/0/meta.yaml", "experiment_id: '0'\nname: Default\n")
    write(f"{run}/meta.yaml", f"lifecycle_stage: {stage}\nrun_name: r{number}\nstatus: {status}\ntags: []\n")
    write(f"{run}/artifacts/epoch1.csv", "x\n1\n")
    for name, value in (params or {}).items():
        write(f"{run}/params/{name}", str(value))
    for name, points in (metrics or {}).items():
        write(f"{run}/metrics/{name}", "".join(f"{1000 * i} {x} {step}\n" for i, (step, x) in enumerate(points)))
    return run


def sacred_run(number, status="COMPLETED", params=None, metrics=None, **record):
    run = f"sacred/{number}"
    write("sacred/_sources/data1.csv", "x\n1\n")
    write(f"{run}/config.json", json.dumps(params or {}))
    write(f"{run}/run.json", json.dumps({"experiment": {"name": "e"}, "status": status, **record}))
    write(f"{run}/epoch1.csv", "x\n1\n")
    write(f"{run}/metrics.json", json.dumps({
        name: {"steps": [step for step, _ in points], "values": [x for _, x in points],
               "timestamps": [f"1970-01-01T00:00:{i:02}" for i in range(len(points))]}
        for name, points in (metrics or {}).items()}))
    return run


def study(make, *states):
    for number, state in enumerate(states, 1):
        make(number, state, {"lr": 0.1 if number < 3 else 0.01, "seed": number}, {"loss": [(0, 9), (1, number)]})


@pytest.mark.parametrize("make, states, folder, glob, params", [
    (mlflow_run, [3, 3, 3, 4, 5, 1], "mlruns", "mlruns/*/*/metrics", "params"),
    (sacred_run, ["COMPLETED"] * 3 + ["FAILED", "INTERRUPTED", "QUEUED"], "sacred", "sacred/[0-9]*", "config")])
def test_only_finished_runs_pass_for_finished(make, states, folder, glob, params):
    study(make, *states)
    runs = frame("runs", folder, warns=r"1 failed: \S*4\n.*1 interrupted: \S*5$")
    assert runs["state"].tolist() == ["finished"] * 3 + ["failed", "interrupted", "running"]
    assert runs["lr"].tolist() == [0.1] * 2 + [0.01] * 4 and runs["loss"].tolist() == [1, 2, 3, 4, 5, 6]
    datafs("cp", folder, f"{folder}.zip")
    for path in glob, glob.replace(folder, f"{folder}.zip"):
        found = frame("stats", path, "--with", params, "--by", "lr", "--per-run", "end=last(loss)", warns="finished")
        assert found[["lr", "end/mean", "unfinished"]].values.tolist() == [[0.1, 1.5, 0], [0.01, 3, 3]]
    assert frame("cat", glob, "--where", "state == 'failed'")["loss"].tolist() == [9, 4]


@pytest.mark.parametrize("make", [mlflow_run, sacred_run])
@pytest.mark.parametrize("steps, kept, warns", [
    ([0, 1, 2, 3, 2, 3, 4], [0, 1, 4, 5, 6], "back to step 2.*: 2"),
    ([1, 5, 9, 2, 3], [0, 3, 4], "back to step 2.*: 2"),
    ([0, 1, 2, 2, 3], [0, 1, 3, 4], "back to step 2.*: 1"),
    ([0, 0, 0], [0, 1, 2], None),
    ([0, 0, 1, 1, 2, 1, 1], [0, 1, 5, 6], "back to step 1.*: 3"),
    ([0, 2, 1, 4, 3], [0, 2, 1, 4, 3], None)])
def test_after_a_restart_the_later_values_count(make, steps, kept, warns):
    found = frame("cat", make(1, metrics={"train/x": list(zip(steps, range(9)))}), warns=warns)
    assert found["train/x"].tolist() == found["wall_time"].tolist() == kept
    assert found["step"].tolist() == [steps[i] for i in kept]


@pytest.mark.parametrize("make", [mlflow_run, sacred_run])
def test_metrics_meet_by_step_and_nan_has_failed(make):
    run = make(1, metrics={"a": [(0, 1), (1, float("nan")), (2, float("inf"))], "b": [(2, 0.1)]})
    found = json.loads(datafs("cat", run, "--format", "json"))
    assert [(row["a"], row["b"]) for row in found][:2] == [(1, None), ("NaN", None)] and found[2]["b"] == 0.1


def test_mlflow_s_files():
    params = {"opt/lr": 1e-05, "n": 3, "on": True, "amp": "no", "id": "007", "sizes": [1, 2], "clip": None}
    run = mlflow_run(1, params=params)
    assert json.loads(datafs("cat", f"{run}/params", "--format", "json")) == [
        {**params, "sizes": "[1, 2]", "run_name": "r1"}]
    write(f"{run}/metrics/x", "1000 1.5 10 train a1b2\r\n2000 2.5 11\n3000 3.5 1")
    assert frame("cat", run, warns="last line is cut short")["x"].tolist() == [1.5, 2.5]
    write(f"{run}/metrics/val/y", "4000 7 12\n")
    assert frame("cat", f"{run}/metrics/val/y").to_dict("list") == {"step": [12], "wall_time": [4], "val/y": [7]}
    write(f"{run}/metrics/x", "1000 1.5 0\nwhat\n")
    assert "line 2: 'what' is not a time" in refused("cat", run)
    mlflow_run(1, stage="deleted")
    mlflow_run(2, params={"lr": 1}, metrics={"x": [(0, 4)]})
    assert frame("stats", "mlruns/*/*/metrics", "--by", "step", warns="was deleted")["x/mean"].tolist() == [4]
    write("mlruns/0/models/m-1/artifacts/model.h5", "")
    assert frame("runs", "mlruns")["run_name"].tolist() == ["r2"]


def test_a_sacred_run_without_a_heartbeat_is_dead():
    for number, minutes in (1, 60), (2, 0):
        beat = datetime.datetime.now(datetime.timezone.utc) - datetime.timedelta(minutes=minutes)
        sacred_run(number, "RUNNING", heartbeat=beat.replace(tzinfo=None).isoformat())
    sacred_run(3, metrics={"loss": [(0, {"py/object": "numpy.float64", "value": 0.5})]})
    write("sacred/3/run.json", '{"status": "COMP')
    for number in 1, 2:
        os.remove(f"sacred/{number}/epoch1.csv")
    assert frame("runs", "sacred", warns="2 dead: 1, 3$").fillna(-1)[["state", "loss"]].values.tolist() == [
        ["dead", -1], ["running", -1], ["dead", 0.5]]


def lightning(number, lr):
    write(f"top/version_{number}/hparams.yaml", f"lr: {lr}\nbetas: !!python/tuple [0.9, 0.99]\n")
    write(f"top/version_{number}/metrics.csv", f"loss,step\n9,0\n{number},1\n")
    write(f"top/version_{number}/checkpoints/net0.h5", "")
    return "top/*/metrics.csv", "hparams"


def hydra(number, lr):
    write(f"top/2024-05-01/12-00-00/{number}/.hydra/config.yaml", f"lr: {lr}\nout: ${{hydra:run.dir}}\n")
    write(f"top/2024-05-01/12-00-00/{number}/csv/version_0/metrics.csv", f"loss,step\n9,0\n{number},1\n")
    return "top/*/*/*/csv/*/metrics.csv", "config"


def wandb(number, lr):
    run = f"top/run-20240501_120000-a{number}"
    write(f"{run}/files/config.yaml", f"_wandb:\n    value:\n        cli_version: 0.19.8\nlr:\n    value: {lr}\n")
    write(f"{run}/files/wandb-summary.json", json.dumps({
        "loss": number, "_step": 1, "_wandb": {"runtime": 1}, "picture": {"_type": "image-file", "width": 8}}))
    if number == 1:
        os.symlink(os.path.basename(run), "top/latest-run")
    return "top/*run-*", "config"


@pytest.mark.parametrize("make", [lightning, hydra, wandb])
def test_parameters_in_yaml(make):
    make(1, 0.1)
    glob, params = make(2, "1e-2")
    runs = frame("runs", "top")
    assert runs[["lr", "loss"]].values.tolist() == [[0.1, 1], [0.01, 2]]
    assert not runs.columns.str.contains("wandb|picture").any()
    found = frame("stats", glob, "--with", params, "--by", "lr", "--per-run", "end=last(loss)")
    assert found[["lr", "end/mean"]].values.tolist() == [[0.1, 1], [0.01, 2]]


def test_an_offline_run_of_wandb():
    for name in "files/requirements.txt", "logs/debug.log", "run-a.wandb":
        write(f"wandb/offline-run-20240501_120000-a/{name}", "")
    assert len(frame("runs", "wandb", warns="only in its .wandb file")) == 1


def test_a_model_without_hyperparameters():
    lightning(1, 0)
    write("top/version_1/hparams.yaml", "{}\n")
    assert frame("runs", "top")["loss"].tolist() == [1]


def test_the_manual_s_commands():
    study(mlflow_run, 3, 3, 3)
    assert "1.5" in sh(snippets("docs/folders.md", "sh")[0])
    run_page("docs/folders.md")


def test_the_page_averages_the_seeds(page, browse):  # noqa: F811
    study(mlflow_run, 3, 3, 3, 3)
    page.open(browse("mlruns"))
    assert page.download()[["series", "mean"]].values.tolist() == [
        ["lr 0.01", 9], ["lr 0.01", 3.5], ["lr 0.1", 9], ["lr 0.1", 1.5]]


def test_stats_of_a_folder_without_tables_says_how_to_find_its_runs():
    write("mlruns/1/a/metrics/loss", "1 2 0\n")
    assert "`datafs runs`" in refused("stats", "mlruns")
