"""Who may write a run, on file systems whose locks are missing, local to each machine, or kept for a crashed one."""
import concurrent.futures
import errno
import fcntl
import json
import os
import shutil
import signal
import socket
import subprocess
import time

import pytest
from harness import BUILD, PATIENCE, attempt, datafs, frame, read, refused, wait_until, write

LOCK = ".run.zip.lock"


@pytest.fixture(params=["real", *(pytest.param(name, marks=pytest.mark.unsanitized)
                                  for name in ["local", "ENOSYS", "ENOLCK", "EOPNOTSUPP"])])
def any_locks(request, monkeypatch):
    if request.param != "real":
        monkeypatch.setenv("LD_PRELOAD", str(BUILD / "tests" / "libno_locks.so"))
        monkeypatch.setenv("LOCKS_ERRNO", str(getattr(errno, request.param, 0)))


@pytest.fixture
def job():
    """Starts a job that resumes run.zip, adds a row, says so, and closes at the end of its input."""
    started = []

    def start(waits=True):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        started.append(subprocess.Popen(["test_endings", "resumes"], text=True, **pipes))
        assert not waits or started[-1].stdout.readline() == "ready\n"
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def state(file="run.zip"):
    return frame("status", file)["state"][0]


def rows():
    return len(frame("cat", "run.zip/x"))


def kill(process):
    process.kill()
    process.wait()


def rewrite_note(**members):
    write(LOCK, json.dumps({**json.loads(read(LOCK)), **members}))


def last_beat(seconds_ago):
    os.utime(LOCK, (time.time() - seconds_ago,) * 2)


def leave_lock_of_another_machine(job):
    kill(job())
    rewrite_note(host="node7", process=812, job="41")
    last_beat(-600)  # so it stays recent, however slow the test


def test_a_live_job_keeps_its_run_even_while_it_is_stopped(any_locks, job, monkeypatch):
    monkeypatch.setenv("SLURM_JOB_ID", "41")
    first = job()
    first.send_signal(signal.SIGSTOP)
    last_beat(3600)
    second = job(waits=False)
    assert state() == "running"
    holder = f"process {first.pid} on {socket.gethostname()}, job 41"
    assert holder in refused("check", "--fold", "run.zip") and holder in second.communicate(timeout=PATIENCE)[1]
    first.send_signal(signal.SIGCONT)
    assert first.communicate(timeout=PATIENCE)[1] == "" and state() == "finished" and os.listdir() == ["run.zip"]


def test_a_killed_job_is_resumed_at_once_even_as_a_zombie(any_locks, job):
    first = job()
    first.kill()
    os.waitid(os.P_PID, first.pid, os.WEXITED | os.WNOWAIT)
    assert state() == "dead"
    assert job().communicate(timeout=PATIENCE)[1] == "" and rows() == 2


def test_a_later_process_with_the_same_number_is_not_the_job(any_locks, job):
    kill(job())
    with open(LOCK) as file:
        rewrite_note(process=os.getpid(), descriptor=file.fileno())
        assert state() == "dead"


def test_a_copy_of_the_lock_holds_nobody_up(any_locks, job):
    job()
    os.mkdir("backup")
    for name in "run.zip", LOCK:
        shutil.copy2(name, "backup")
    assert state("backup/run.zip") == "dead" and attempt("check", "--fold", "backup/run.zip").returncode == 0


def test_commands_take_turns(any_locks):
    datafs("set", "run.zip/first", 0)
    with concurrent.futures.ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda i: attempt("set", f"run.zip/{i}", i), range(24)))
    assert all(result.returncode == 0 or b"another writer" in result.stderr for result in results)
    assert {str(i) for i, result in enumerate(results) if result.returncode == 0} <= {*datafs("ls", "run.zip").split()}
    assert os.listdir() == ["run.zip"]


def test_a_job_on_another_machine_runs_while_its_heart_beats(any_locks, job):
    leave_lock_of_another_machine(job)
    assert state() == "running" and "process 812 on node7, job 41" in refused("set", "run.zip/T", 1)
    second = job(waits=False)
    assert "waiting" in second.stderr.readline()
    last_beat(-610)
    assert "another writer has it open: process 812" in second.communicate(timeout=PATIENCE)[1] and rows() == 1


def test_of_the_jobs_that_wait_one_breaks_the_lock_that_a_server_keeps(job):
    leave_lock_of_another_machine(job)
    with open(LOCK, "r+") as kept:
        fcntl.lockf(kept, fcntl.LOCK_EX)
        waiting = [job(waits=False) for _ in range(3)]
        assert all("waiting" in one.stderr.readline() for one in waiting)
        last_beat(100)
        assert sorted(one.stdout.readline() for one in waiting) == ["", "", "ready\n"]
        assert os.fstat(kept.fileno()).st_nlink == 0 and state() == "running" and rows() == 2


@pytest.mark.parametrize("note", [{"host": "node7"}, {"boot": "an earlier one"}])
def test_a_lock_that_is_kept_for_a_silent_job_does_not_make_it_run(job, note):
    kill(job())
    rewrite_note(**note)
    last_beat(100)
    with open(LOCK, "r+") as kept:
        fcntl.lockf(kept, fcntl.LOCK_EX)
        assert state() == "dead" and attempt("check", "--fold", "run.zip").returncode == 0


def test_a_job_does_not_append_to_a_file_whose_writer_might_wake(job):
    kill(job())
    rewrite_note(host="node7")
    last_beat(100)
    with open("run.zip", "rb") as old:
        job()
        assert os.fstat(old.fileno()).st_nlink == 0 and rows() == 2


def test_a_command_is_not_taken_for_the_job_before_it(job):
    kill(job())
    with subprocess.Popen(["test_endings", "changes"], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as command:
        assert command.stdout.readline() == b"ready\n"
        assert state() == "dead" and f"process {command.pid} " in refused("set", "run.zip/T", 1)


def test_a_job_leaves_the_lock_of_its_successor_alone(job):
    first = job()
    leftover = json.dumps({"host": "node7", "process": 812, "job": ""})
    write("next", leftover).rename(LOCK)
    last_beat(-600)
    before = os.stat(LOCK)
    first.communicate(timeout=PATIENCE)
    assert read(LOCK) == leftover and os.stat(LOCK).st_mtime_ns == before.st_mtime_ns


@pytest.mark.parametrize("note", ["", '{"host": "node7", "process": 812, "job": ""}'])
def test_a_writer_that_was_killed_while_it_took_the_lock_leaves_nothing_in_the_way(note):
    os.utime(write(".run.zip.next", note), (time.time() - 100,) * 2)
    datafs("set", "run.zip/T", 1)
    assert os.listdir() == ["run.zip"]


@pytest.mark.slow
def test_the_heart_beats(job):
    job()
    last_beat(3600)
    wait_until(lambda: os.stat(LOCK).st_mtime > time.time() - 600, PATIENCE)
