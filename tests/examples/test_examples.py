"""The graph survey against networkx, the profiled program, the Ising study against Onsager, and a requeued job."""
import os
import re
import signal
import subprocess

import numpy as np
import pandas as pd
import pytest
import scipy.special
from harness import (BUILD, DATA, PATIENCE, SOURCE, attempt, frame, needs_data, option, read, sh, snippets, wait_until,
                     write)

nx = pytest.importorskip("networkx")
pytestmark = [pytest.mark.unsanitized,
              pytest.mark.skipif(option("DATAFS_BUILD_EXAMPLES") != "ON", reason="built without the examples")]


def survey(*tree):
    sh(f"{BUILD}/bin/graphs out {' '.join(tree)}")
    return pd.read_csv("out/survey.tsv", sep="\t", index_col="source")


def check(row, path):
    members = np.load(path)
    graph = nx.DiGraph(members["edge_index"].tolist())
    graph.add_nodes_from(range(len(members["node_feat"])))
    expected = {"nodes": len(graph), "edges": graph.size(), "mean_degree": np.mean([d for _, d in graph.degree]),
                "mean_clustering": nx.average_clustering(graph.to_undirected()),
                "longest_path": nx.dag_longest_path_length(graph),
                "config_runtime/median": np.median(members["config_runtime"]),
                "config_runtime/sd": members["config_runtime"].std(ddof=1)}
    assert row[list(expected)].to_dict() == pytest.approx(expected, rel=1e-12)


def test_the_survey_equals_networkx_and_names_bad_files():
    rows = survey()
    for name in rows.index[:10]:
        check(rows.loc[name], f"out/made-up/{name}")
    assert read("out/regressions.svg").count("y = ") == 5 and "median" in read("out/histograms.svg")
    good = dict(np.load("out/made-up/graph0.npz"))
    np.savez("out/made-up/cycle.npz", **{**good, "edge_index": [[0, 1], [1, 0]]})
    np.savez("out/made-up/stray.npz", **{**good, "edge_index": [[0, 9999]]})
    write("out/made-up/torn.npz", "PK")
    problems = survey("out/made-up")["problem"].dropna()
    assert list(problems.index) == ["cycle.npz", "stray.npz", "torn.npz"]
    assert all(word in text for word, text in zip(["cycle", "not there", "not a zip"], problems))


@needs_data
def test_the_survey_of_a_real_graph():
    os.makedirs("tree/layout")
    np.savez_compressed("tree/layout/g.npz", **{path.stem: np.load(path) for path in (DATA / "tpugraphs").iterdir()})
    row = survey("tree").loc["layout/g.npz"]
    check(row, "tree/layout/g.npz")
    assert row["problem"] == "node_feat has 70 columns, not 140"


def test_the_profiled_program():
    assert "Gflop/s" in sh("profiled run.zip 2>&1")
    hilbert = 1 / (1 + np.add.outer(np.arange(1000), np.arange(1000)))
    assert np.load("run.zip")["eigenvalue"][-1] == pytest.approx(np.linalg.eigvalsh(hilbert)[-1])
    assert frame("cat", "run.zip/profile/stacks")["stack"].tolist() == ["step", "step;multiply", "step;normalise"]
    assert frame("stats", "run.zip/history", "--by", "op", "--stat", "sum")["count/sum"].tolist() == [500] * 3


def onsager_energy(t):
    k = 2 * np.sinh(2 / t) / np.cosh(2 / t) ** 2
    return -(1 + 2 / np.pi * (2 * np.tanh(2 / t) ** 2 - 1) * scipy.special.ellipk(k ** 2)) / np.tanh(2 / t)


def test_the_ising_study_agrees_with_onsager():
    sh(f"DATAFS_BUILD={BUILD} {SOURCE}/examples/ising.sh .")
    found = pd.read_csv("ising.tsv", sep="\t").query("abs(T - 2.269) > 0.25")
    t = found["T"]
    heat = (onsager_energy(t + 1e-5) - onsager_energy(t - 1e-5)) / 2e-5
    for misses in (found["E/mean"] - onsager_energy(t)) / found["E/err"], (found["C"] - heat) / found["C/err"]:
        assert len(misses) == 7 and misses.abs().max() < 4 and 0.4 < np.sqrt((misses ** 2).mean()) < 2, misses
    for level, query in ("sweep", ["stats", "--by", "T,seed"]), ("block", ["cat", "--where", "block > 0"]):
        each = frame(query[0], f"runs/*.zip/log/{level}", "--with", "params", *query[1:], warns="")
        each = each.query("abs(T - 2.269) > 0.25")
        assert ((each["E/mean"] - onsager_energy(each["T"])).abs() < 1.96 * each["E/err"]).mean() > 0.9
    assert found["U"].iloc[[0, -1]].tolist() == pytest.approx([2 / 3, 0], abs=0.03)
    assert read("ising.svg").count("over source") == 4 and "Onsager" in read("ising.svg")
    exponent = pd.read_csv("exponent.tsv", sep="\t").iloc[0]
    assert abs(exponent["g"] - 7 / 4) < 3 * exponent["g/err"] < 0.05 and "g = 1.7" in read("chi.svg")
    headings, row = (line.split("&") for line in read("exponent.tex").splitlines() if "&" in line)
    value, decimals, error = re.fullmatch(r"\$(1\.(\d+))\((\d+)\)\$", row[1].strip()).groups()
    assert headings[1].strip() == r"$\gamma$/$\nu$" and float(value) == round(exponent["g"], len(decimals))
    assert int(error) == round(exponent["g/err"] * 10 ** len(decimals))
    for page in "README.md", "docs/errors.md":
        for script in snippets(page, "sh"):
            if script.startswith("datafs"):
                sh(script)
    assert "C/err" in read("sweep.csv")


@pytest.mark.parametrize("array, file, job", [
    ({}, "argon.zip", "7"), ({"SLURM_ARRAY_JOB_ID": "7", "SLURM_ARRAY_TASK_ID": "3"}, "argon-3.zip", "7_3")])
def test_the_argon_job_survives_being_requeued(array, file, job):
    batch = ["bash", SOURCE / "examples" / "argon.sh"]
    write("bin/scontrol", '#!/bin/sh\necho "$@" >> requeued\n').chmod(0o755)
    settings = {**os.environ, "PATH": f"bin:{os.environ['PATH']}", "SLURM_JOB_ID": "7", **array}
    for frames in 70, 160:
        script = subprocess.Popen(batch, env=settings)
        try:
            wait_until(lambda: attempt("cat", f"{file}/log/frame/frame").stdout.count(b"\n") > frames)
            running = frame("status", file).iloc[0]
        finally:
            script.send_signal(signal.SIGUSR1)
            script.wait(PATIENCE)
        assert str(running["job"]) == job and frame("status", file)["state"][0] == "interrupted"
    steps = (len(frame("cat", f"{file}/log/step/step")) // 500 + 1) * 500
    subprocess.run(batch, env={**settings, "STEPS": str(steps)}, check=True, timeout=PATIENCE)
    assert read("requeued") == f"requeue {job}\n" * 2
    sh(f"argon whole.zip {steps}; cmp {file} whole.zip; cp whole.zip argon.zip")
    assert "finished" in sh(snippets("docs/clusters.md", "sh")[-1])
    run = np.load(file)
    assert run["log/frame/position"].shape == (steps // 10, 125, 3) and np.ptp(run["log/step/E"][:6000]) < 0.01
