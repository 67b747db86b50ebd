"""A real MPI job that is killed, or fails on one rank."""
import os
import pathlib
import random
import signal
import subprocess
import time

import numpy as np
import pytest
from harness import BUILD, PATIENCE, datafs, frame, read, wait_until

pytestmark = [pytest.mark.unsanitized, pytest.mark.usefixtures("mpi"),
              pytest.mark.skipif(not (BUILD / "bin/test_solver").exists(), reason="built without MPI")]


def start(ranks, *words):
    return subprocess.Popen(["mpirun", "-n", str(ranks), "test_solver", *map(str, words)], stderr=subprocess.PIPE,
                            text=True)


def solve(ranks, *words):
    job = start(ranks, *words)
    return job.communicate(timeout=PATIENCE)[1], job.returncode


def whole(folder):
    datafs("cp", folder, f"{folder}.zip", "--force")
    return np.load(f"{folder}.zip")


def kill_a_rank(ranks, chance, *words):
    pids = [pathlib.Path(f"pid-{rank}") for rank in range(ranks)]
    for pid in pids:
        pid.unlink(missing_ok=True)
    job = start(ranks, *words)
    wait_until(lambda: all(pid.exists() and read(pid).endswith("\n") for pid in pids))
    time.sleep(chance.choice([0.02, 0.1]) * chance.random())  # often while it opens
    os.kill(int(read(chance.choice(pids))), signal.SIGKILL)
    assert "rank 0:" not in job.communicate(timeout=PATIENCE)[1]


@pytest.mark.parametrize("mode", ["values", "series"])
def test_random_kills_leave_the_field_of_an_uninterrupted_run(mode, monkeypatch):
    monkeypatch.setenv("OMPI_MCA_odls_base_sigkill_timeout", "0")
    assert solve(2, "killed", 0, 5, mode) == ("", 0)
    chance = random.Random(mode)
    ranks = 2
    for _ in range(int(os.environ.get("DATAFS_KILLS", 8))):
        ranks = chance.choice([ranks, chance.randint(1, 4)])
        kill_a_rank(ranks, chance, "killed", chance.randrange(2), 10**9, mode)
        sums = frame("stats", "killed/log/step", "--by", "step", "--columns", "cells", "--stat", "sum")
        assert (sums["cells/sum"] == 27 * 20).all() and sums["step"].tolist() == list(range(len(sums)))
    steps = len(sums) // 5 * 5 + 10
    assert solve(3, "killed", 1, steps, mode) == ("", 0) and solve(1, "whole", 0, steps, mode) == ("", 0)
    killed, uninterrupted = whole("killed"), whole("whole")
    assert killed["state/step"] == steps and killed["state/u"].shape == (27, 20)
    for path in ["state/u"] + ["log/step/u"] * (mode == "series"):
        assert killed[path].tobytes() == uninterrupted[path].tobytes()
    assert frame("status", "killed")["state"].tolist() == ["finished"]


def test_an_exception_on_one_rank_is_thrown_by_the_others_next_checkpoint():
    printed, status = solve(3, "heat", 0, 20, "throw")
    assert status == 1 and "rank 1: it has diverged" in printed and "it ends them" not in printed
    assert printed.count("cannot checkpoint the job 'heat': an exception was thrown (found by rank 1)") == 2
    assert frame("status", "heat")["state"].tolist() == ["failed"]


def test_an_exception_ends_ranks_that_wait_for_its_ghost_cells():
    printed, status = solve(3, "heat", 0, 20, "throw-in-halo")
    assert status != 0 and "rank 1: it has diverged" in printed and "it ends them" in printed
    assert solve(2, "heat", 1, 20) == ("", 0) and solve(1, "whole", 0, 20) == ("", 0)
    assert (whole("heat")["state/u"] == whole("whole")["state/u"]).all()


def test_mpi_finalize_closes_a_job_that_is_still_open():
    assert solve(2, "heat", 0, 7, "early-finalize") == ("", 0)
    assert frame("status", "heat")["state"].tolist() == ["finished"] and len(frame("cat", "heat/log/step")) == 14
