"""Runs that are larger than memory, killed, signalled and looked in on, with real processes."""
import os
import random
import signal
import socket
import subprocess
import time
import zipfile

import numpy as np
import pytest
from harness import assert_only_says_unfinished, attempt, capped, datafs, files_in, frame, mounted_under, read, sh
from harness import wait_until, write

KILLS = int(os.environ.get("DATAFS_KILLS", 40)) // 2
MIB = 1 << 20


def kill(process):
    """Returns the last number that it printed."""
    process.kill()
    return int(["0", *process.communicate()[0].split()][-1])


def figures(command):
    return [float(word) for word in sh(command, patience=3000).split()]


def in_little_memory(command):
    return sh(capped(50, f"DATAFS_THREADS=1 datafs {command}"), patience=3000)


def check_larger_than_memory(mib, memory):
    limit = f"ulimit -d {(2 * memory + 96) << 10}"  # which counts the threads' stacks too
    anonymous, written, _ = figures(f"{limit}; test_long_run rows run.zip {mib // 2} {memory} die")
    assert_only_says_unfinished("run.zip")
    assert anonymous < 1.1 * memory * MIB and written < 1.1 * mib // 2 * MIB
    assert frame("tail", "-n", 1, "run.zip/log/step")["a"][0] == (mib << 13) - 1
    assert "step" in in_little_memory("ls -lR run.zip") and in_little_memory("tail run.zip/log/step").count("\n") == 11
    counts = in_little_memory("stats run.zip/log/step --stat sd,count")
    assert int(counts.split()[-1]) == mib << 13
    later, more, in_all = figures(f"{limit}; test_long_run rows run.zip {mib} {memory} close")
    print(f"anonymous {anonymous / MIB:.0f} and {later / MIB:.0f} MiB; written {(written + more) / mib / MIB:.3f} "
          f"and {(written + in_all) / mib / MIB:.3f} times the data")
    assert later < 1.1 * memory * MIB and written + more < 1.1 * mib * MIB and written + in_all < 2.1 * mib * MIB
    with np.load("run.zip") as run:
        assert np.array_equal(run["log/step/c"], np.arange(mib << 14) + 2)
        assert np.array_equal(run["log/block/a/mean"], np.arange((mib << 14) // 100000) * 100000 + 49999.5)
    assert os.listdir() == ["run.zip"]


@pytest.mark.unsanitized
def test_a_run_larger_than_its_memory():
    check_larger_than_memory(384, 32)


@pytest.mark.slow
def test_eight_gibibytes():
    check_larger_than_memory(8192, 128)


@pytest.mark.unsanitized
def test_folding_a_killed_run_takes_little_memory():
    sh("test_long_run rows run.zip 256 32 die")
    in_little_memory("check --fold run.zip")
    assert os.listdir() == ["run.zip"] and np.load("run.zip")["log/step/f"][-1] == (256 << 14) + 4


@pytest.mark.unsanitized
def test_many_stats_take_at_most_6_kb_each():
    stats = 20000
    [peak] = figures(f"test_long_run wide run.zip {stats} close")
    assert 40 * 8 * stats < peak < 6000 * stats


@pytest.mark.parametrize("ending, state", [("close", "finished"), ("die", "dead")])
def test_the_status_of_a_run_with_many_stats(ending, state):
    sh(f"test_long_run wide run.zip 2000 {ending}")
    assert frame("status", "run.zip")[["state", "step"]].values.tolist() == [[state, "log: step 39"]]
    assert frame("status", "run.zip/log")["step"][0] == ".: step 39"
    datafs("check", "--fold", "run.zip")
    with np.load("run.zip") as run:
        assert run["log/step/s1999"].tolist() == list(range(40))


def test_status_follows_another_program_that_changes_a_run_with_many_stats():
    sh("test_long_run wide run.zip 2000 close")
    with zipfile.ZipFile("run.zip") as old, zipfile.ZipFile("changed.zip", "w") as new:
        assert b"step 39" in old.comment
        new.comment = old.comment
        for name in old.namelist():
            with new.open(name, "w") as member:
                if name == "log/step/step.npy":
                    np.save(member, np.arange(100, 140))
                else:
                    member.write(old.read(name))
    assert frame("status", "changed.zip")["step"][0] == "log: step 139"


def test_killed_at_random_moments_a_large_run_keeps_every_flushed_row(long_run):
    moments = random.Random(3)
    for round in range(KILLS):
        if round % 20 == 0:
            sh("rm -f run.zip")
            safe = 0
        job = long_run("mixed", "run.zip", 10 ** 9, "resume")
        time.sleep(moments.random() * 0.08)
        safe = max(safe, kill(job))
        assert "No errors" in sh("unzip -tq run.zip")
        with np.load("run.zip") as run:  # which has at most the rows of the job's last fold
            assert run.files[-1].startswith("UNFINISHED")
            assert len(run.files) == 1 or len(run["log/step/step"]) % 7000 == 5000
        if safe == 0:
            continue
        rows = frame("cat", "run.zip/log/step", "--columns", "square,ok", "--calc",
                     "ok=sum(position[:]) == 64 * step and len(name) == 200")
        steps = np.arange(len(rows))
        assert len(rows) >= safe and rows["ok"].all()
        np.testing.assert_array_equal(rows["square"], np.where(steps % 3 == 0, np.nan, steps ** 2.0))


def test_from_its_checkpoints_a_killed_run_ends_the_same_byte_for_byte(long_run):
    moments = random.Random(4)
    sh("test_long_run mixed whole.zip 20250 checkpoint")
    kills = 0
    while kills < KILLS:
        sh("rm -f run.zip*")
        job = None
        while not job or job.returncode != 0:
            job = subprocess.Popen("test_long_run mixed run.zip 20250 checkpoint".split(), stdout=subprocess.DEVNULL)
            try:
                assert job.wait(moments.random() ** 2 * 0.3 if kills < KILLS else 600) == 0
            except subprocess.TimeoutExpired:
                job.kill()
                kills += job.wait() != 0
        sh("cmp run.zip whole.zip")
    assert datafs("ls", "run.zip").split() == ["log", "field"] and len(np.load("run.zip")["log/step/step"]) == 20250


def test_a_resume_names_the_scalars_that_it_overrides():
    datafs("set", "run.zip/T", 2.27)
    result = subprocess.run(["test_long_run", "override", "run.zip"], capture_output=True, text=True, check=True)
    assert result.stderr.endswith("wins over what the program has set: T is 2.27, not 3.5\n")


@pytest.mark.parametrize("mode, number, status, saved", [
    ("default", signal.SIGTERM, -15, True), ("default", signal.SIGINT, -2, True), ("handler", signal.SIGTERM, 7, True),
    ("none", signal.SIGTERM, -15, False)])
def test_a_signal_flushes_first_if_asked(long_run, mode, number, status, saved):
    job = long_run("signals", "run.zip", mode, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    job.send_signal(number)
    assert job.wait(60) == status
    assert datafs("ls", "run.zip") == ("x\n" if saved else "")


def test_a_signal_unmounts(fuse, long_run):
    os.mkdir("live")
    job = long_run("signals", "run.zip", "default")
    assert mounted_under(".")
    job.terminate()
    assert job.wait(60) == -15 and not mounted_under(".")


def test_status_tells_running_finished_and_dead_apart(long_run):
    sh("test_long_run mixed 1.zip 30 resume")
    running = long_run("mixed", "2.zip", 10 ** 9, "resume", env={**os.environ, "SLURM_JOB_ID": "j41"})
    running.send_signal(signal.SIGSTOP)
    dead = long_run("mixed", "3.zip", 10 ** 9, "resume")
    dead.stdout.readline()
    kill(dead)
    before = files_in(".")
    found = frame("status", "*.zip")
    assert files_in(".") == before
    assert found["state"].tolist() == ["finished", "running", "dead"] and found["step"][0] == "log: step 29"
    assert found["process"].tolist()[1:] == [running.pid, dead.pid] and found["job"][1] == "j41"
    assert found["host"][2] == socket.gethostname()
    write(".3.zip.lock", read(".3.zip.lock").replace(socket.gethostname(), "another-node"))
    assert frame("status", "3.zip")["state"][0] == "running"
    os.utime(".3.zip.lock", (time.time() - 100,) * 2)
    assert frame("status", "3.zip")["state"][0] == "dead"
    last = frame("tail", "--each", "-n", 2, "[13].zip/log/step", "--columns", "step")
    assert last["source"].tolist() == ["1.zip/log/step"] * 2 + ["3.zip/log/step"] * 2 and last["step"][1] == 29
    assert attempt("tail", "-f", "--until-end", "3.zip/log/step").returncode == 1


def test_following_can_end_with_the_job(long_run):
    job = long_run("mixed", "run.zip", 30000, "resume")
    wait_until(lambda: attempt("ls", "run.zip/log/step/square").returncode == 0)
    steps = frame("tail", "-f", "--until-end", "-n", 10 ** 9, "run.zip/log/step", "--columns", "step")["step"]
    assert steps.tolist() == list(range(30000)) and job.wait() == 0


@pytest.mark.slow
def test_idle_nodes_cost_nothing():
    share, pause = figures("test_long_run idle run.zip 100000 20")
    print(f"{100 * share:.3f}% of a core; the worst pause is {1000 * pause:.1f} ms")
    assert share < 0.002
