"""Autosave in programs that exit, throw, fork and hold guards."""
import os
import subprocess

import numpy as np
import pytest
from harness import attempt, datafs, frame, scene, wait_until


@pytest.fixture
def running():
    started = []

    def start(name):
        started.append(subprocess.Popen(["test_endings", name], stdout=subprocess.PIPE))
        assert started[-1].stdout.readline() == b"ready\n"
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def column(name):
    return frame("cat", f"run.zip/{name}")[name].tolist()


def has_rows(name, count):
    return attempt("cat", f"run.zip/{name}").stdout.count(b"\n") > count


@pytest.mark.parametrize("way", ["exit", "thread", "handler", "all_exit"])
def test_exit_closes(way, monkeypatch):
    monkeypatch.setenv("TSAN_OPTIONS", "report_signal_unsafe=0", prepend=" ")  # `exit` in a handler is the point
    assert scene("ends", way).returncode == 0
    assert os.listdir() == ["run.zip"] and np.load("run.zip")["x"].tolist() == list(range(100))


def test_an_uncaught_exception_flushes_and_is_still_reported():
    assert "nobody catches this" in scene("ends", "throw").stderr
    assert column("x") == list(range(100))


def test_so_do_many_at_once():
    assert scene("ends", "all_throw").returncode != 0
    assert column("x") == list(range(100))


def test_the_error_callback_may_exit():
    ended = scene("exits_on_error")
    assert ended.returncode == 3 and "cannot autosave to 'out/run.zip'" in ended.stdout
    assert "ended in mid-work" not in ended.stderr


def test_a_child_that_asks_for_a_flush_is_told_once_that_it_saves_nothing():
    assert scene("flushes_in_child").stderr.count("forked") == 1


def test_the_destructor_of_a_static_can_still_log():
    assert scene("logs_after_exit").stderr == ""
    assert os.listdir() == ["run.zip"] and np.load("run.zip")["x"].tolist() == list(range(101))


@pytest.mark.parametrize("way, w", [("destructor", 2), ("exit", 2), ("handler", 1), ("throw", 1)])
def test_the_ending_thread_s_own_guard_is_saved_unless_its_edit_was_cut_short(way, w):
    scene("ends_under_own_guard", way)
    assert (column("w"), len(column("x"))) == ([w], 100)


def test_exit_under_another_thread_s_guard_saves_the_rest_and_says_so():
    assert "'/w' is under an edit guard" in scene("ends_under_other_guard", "exit").stderr
    assert os.listdir() == ["run.zip"]
    assert (np.load("run.zip")["w"].tolist(), len(np.load("run.zip")["x"])) == ([1], 100)


def test_flushes_and_folds_go_on_under_a_guard(running):
    process = running("holds_guard")
    with open("run.zip") as held:
        first = os.fstat(held.fileno()).st_ino
        wait_until(lambda: has_rows("x", 200) and os.stat("run.zip").st_ino != first)
    process.kill()
    process.wait()
    assert column("w") == [1] and "ok" in datafs("check", "--fold", "run.zip")
    assert np.load("run.zip")["w"].tolist() == [1]


def test_values_whose_guards_overlap_are_saved_too(running):
    running("overlaps_guards")
    wait_until(lambda: column("a")[0] > 10 and column("b")[0] > 10)


def test_a_forked_child_can_use_the_store():
    assert scene("forks", 150).stdout == "0\n"
    assert column("x") == list(range(150))


def test_a_child_gets_an_error_for_a_guard_that_its_fork_left_behind():
    assert "another thread was editing '/w' when this process was forked" in scene("forks_under_other_guard").stdout
