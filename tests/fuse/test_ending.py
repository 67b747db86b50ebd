"""Mounts of programs that end or are stopped."""
import signal
import subprocess

import pytest
from harness import datafs, mounted_under, read, refused, scene, wait_until

pytestmark = pytest.mark.usefixtures("fuse")


@pytest.mark.parametrize("way", ["exit", "thread", "handler", "throw"])
def test_exit_and_an_uncaught_exception_leave_no_dead_mount(way):
    scene("ends_mounted", way)
    assert mounted_under(".") == []


def ends(process):
    """Whether it does so by itself. If not, its mount is aborted, since nothing else frees it."""
    try:
        process.wait(30)
        return True
    except subprocess.TimeoutExpired:
        subprocess.run(["umount", "-f", "live"], check=False)
        return False


@pytest.mark.parametrize("way", ["return", "exit", "abort", "kill"])
def test_a_program_can_end_with_a_file_of_its_own_mount_open(way):
    for _ in range(2):
        process = subprocess.Popen(["test_endings", "ends_reading_own_mount", way], stdout=subprocess.PIPE)
        assert ends(process) and process.stdout.read() == b"0.25 1\n"


def test_a_program_can_be_killed_in_the_middle_of_its_own_requests(simulation):
    for _ in range(5):
        run = simulation("mount", "live", "writable")
        assert run("set x 1") == run("poll live/x.txt") == "ok"
        wait_until(lambda: int(run("steps")) > 20)
        assert read("live/x.txt") == "1\n"
        run.process.kill()
        assert ends(run.process)


def test_a_stopped_program_is_named_and_can_be_unmounted_by_force(simulation, sample, monkeypatch):
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")  # that check would wait for the thread that asked the mount
    run = simulation("mount", "live")
    run.process.send_signal(signal.SIGSTOP)
    try:
        for words in ("unmount", "live"), ("mount", sample, "live"):
            assert f"process {run.process.pid} has it mounted and does not answer" in refused(*words)
        datafs("unmount", "--force", "live")
        assert mounted_under(".") == []
    finally:
        run.process.send_signal(signal.SIGCONT)
    assert run("set x 1") == "ok"
