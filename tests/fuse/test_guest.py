"""The mount never wedges, slows or upsets the program that it lives in."""
import errno
import os
import re
import shutil
import subprocess
import threading
import time

import numpy as np
import pytest
from harness import BUILD, datafs, mounted_under, option, read, sh, wait_until

pytestmark = pytest.mark.usefixtures("fuse")


def test_tail_follows_across_a_reset_and_a_late_column(simulation):
    run = simulation("mount", "live")
    run("append t/a 1")
    with open("seen", "w") as seen:
        tail = subprocess.Popen(["tail", "-F", "-s", "0.05", "--max-unchanged-stats=1", "live/t.tsv"], stdout=seen,
                                stderr=subprocess.DEVNULL)
    try:
        expected = ""
        for commands, text in [([], "a\n1\n"), (["append t/a 2"], "2\n"),
                               (["truncate t/a 0", "append t/a 3"], "a\n3\n"),
                               (["append t/b 4"], "a\tb\n3\t4\n"), (["append t/a 5", "append t/b 6"], "5\t6\n")]:
            for command in commands:
                run(command)
            expected += text
            wait_until(lambda: read("seen") == expected)
        assert run("unmount") == "ok"
        assert mounted_under(".") == []
    finally:
        tail.kill()
        tail.wait()


def check_one(path):
    if path.endswith(".npy"):
        a = np.load(path)
        assert (a == np.arange(len(a))).all()
    elif path.endswith(".zip"):
        with np.load(path) as table:
            assert not table.files[1:] or (table["b"] == 2 * table["a"]).all()
    elif path.endswith(".tsv"):
        lines = read(path).splitlines(keepends=True)
        assert lines[1:] == [f"{i}\t{2 * i}\trow {i}\n" for i in range(len(lines) - 1)]
    else:
        subprocess.run(["ls", "-lR", path], capture_output=True, timeout=60)


def test_eight_readers_against_a_writer_that_appends_resets_renames_and_removes(simulation):
    run = simulation("mount", "live")
    run("churn")
    seconds = float(os.environ.get("DATAFS_CHURN_SECONDS", 4))
    deadline = time.monotonic() + seconds
    reads, faults = [], []

    def reader(path):
        while time.monotonic() < deadline:
            try:
                check_one(path)
                reads.append(path)
            except FileNotFoundError:
                pass
            except Exception as error:
                faults.append((path, error))

    paths = ["live/t/a.npy", "live/old/a.npy", "live/t.tsv", "live/t.tsv", "live/old.tsv", "live/t.zip", "live"]
    readers = [threading.Thread(target=reader, args=[path]) for path in paths + paths[:1]]
    for thread in readers:
        thread.start()
    time.sleep(seconds / 2)
    early = run.memory()
    for thread in readers:
        thread.join()
    print(f"{len(reads)} reads, {run('steps')} rows, memory {early >> 20} then {run.memory() >> 20} MiB")
    assert faults == [] and set(reads) == set(paths)
    assert option("DATAFS_SANITIZE") != "" or run.memory() < early + (48 << 20)


@pytest.mark.unsanitized  # sanitizers keep freed memory
def test_one_look_does_not_keep_old_buffers_alive(simulation):
    run = simulation("mount", "live")
    run("big x 16777216")
    sh("ls -l live")
    run("remove x")
    wait_until(lambda: run.memory() < 32 << 20)


def test_a_stalled_reader_stalls_nobody(simulation):
    run = simulation("mount", "live")
    run("set w 1")
    run("grow")
    run("edit w 2")
    waiting = subprocess.Popen(["cat", "live/w.txt"], stdout=subprocess.PIPE)
    with open("live/t.tsv") as stalled:
        stalled.read(1)
        steps = int(run("steps"))
        wait_until(lambda: int(run("steps")) > steps + 100)
        assert len(np.load("live/t/a.npy")) > 100 and waiting.poll() is None
    run("unedit")
    assert waiting.communicate(timeout=30)[0] == b"2\n"


def test_a_program_that_reads_its_own_mount_under_a_guard_is_not_wedged(simulation):
    run = simulation("mount", "live")
    run("set w 1")
    run("edit w 2")
    assert run("system cat live/w.txt") != "0"
    assert "edit guard" in read("live/.datafs.errors")


def test_it_takes_no_signals_and_survives_fork_and_system(simulation, tmp_path):
    run = simulation("mount", "live")
    run("set x 1")
    process = f"/proc/{run.process.pid}"
    term, common = 1 << 14, 1 << 14 | 1 << 12 | 1 << 1 | 1
    masks = {task: dict(re.findall(r"(Sig\w+):\t(\w+)\n", read(f"{process}/task/{task}/status")))
             for task in os.listdir(f"{process}/task")}
    own = masks.pop(str(run.process.pid))
    assert (int(own["SigCgt"], 16) | int(own["SigBlk"], 16)) & common == 0
    assert len(masks) >= 2 and all(int(mask["SigBlk"], 16) & term for mask in masks.values())
    assert os.readlink(f"{process}/cwd") == str(tmp_path)
    assert (run("fork"), run("system grep -q 1 live/x.txt")) == ("ok", "0")
    assert "own mount" in run("save live/s.zip")
    assert read("live/x.txt") == "1\n"


def test_a_killed_program_s_mount_is_cleared_at_the_next_start(simulation):
    first = simulation("mount", "live")
    first("daemon")
    first.kill()
    start = time.monotonic()
    with pytest.raises(OSError) as dead:
        os.listdir("live")
    assert dead.value.errno in (errno.ENOTCONN, errno.ECONNABORTED)  # the latter if the request came before the end
    assert time.monotonic() - start < 2  # its forked child, which lives 3 s, does not hold the mount open
    simulation("mount", "live")("set x 1")
    assert read("live/x.txt") == "1\n" and len(mounted_under(".")) == 1


def test_listing_a_mounted_snapshot_reads_none_of_its_data():
    np.savez("big.npz", **{f"d{i}/x": np.zeros(1 << 20) for i in range(8)}, text=np.array(["long text"] * 100000))
    datafs("cp", "big.npz", "big.zip")
    os.mkdir("view")
    server = subprocess.Popen(["datafs", "mount", "--foreground", "big.zip", "view"])
    try:
        wait_until(lambda: mounted_under("."))
        assert sh("ls -lR view").count(" 8388736 ") == 8
        assert int(re.search(r"rchar: (\d+)", read(f"/proc/{server.pid}/io")).group(1)) < 1 << 20
    finally:
        server.terminate()
    assert server.wait() == 0 and mounted_under(".") == []


def test_only_the_owner_can_enter_and_an_ordinary_user_can_mount(private_system, sample):
    shutil.copy(BUILD / "bin/datafs", "datafs")
    output = private_system("""
        mount -t tmpfs none /mnt; cp datafs run.zip /mnt; cd /mnt; mkdir -m 777 work; cd work
        as_nobody() { setpriv --reuid 65534 --regid 65534 --clear-groups "$@"; }
        read -r major minor < <(stat -c '%Hr %Lr' /dev/fuse)
        mknod -m 600 ../fuse c $major $minor; mount --bind ../fuse /dev/fuse
        ../datafs mount ../run.zip own; as_nobody ls own 2>&1 || true; ../datafs unmount own
        ../datafs mount ../run.zip all --allow-other; as_nobody cat all/notes.md; ../datafs unmount all
        as_nobody ../datafs mount ../run.zip view 2>&1 || true
        chmod 666 /dev/fuse
        as_nobody sh -c '../datafs mount ../run.zip view && cat view/params/epochs.txt && ../datafs unmount view'
        mount --bind /dev/null "$(command -v fusermount3)"; as_nobody ../datafs mount ../run.zip view 2>&1 || true
        mount -t tmpfs none /dev; ../datafs mount ../run.zip view 2>&1 || true""")
    for line, expected in zip(output.splitlines(), ["Permission denied", "# Notes", "chmod 666 /dev/fuse", "50",
                                                    "install the package fuse3", "modprobe fuse"], strict=True):
        assert expected in line
