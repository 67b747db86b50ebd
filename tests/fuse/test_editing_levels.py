"""Editing a log of several levels, whose aggregates must stay those of their own rows."""
import os
import subprocess
import sys

import numpy as np
import pytest
from harness import datafs, python_job, read, sh

pytestmark = pytest.mark.usefixtures("fuse", "python")

# Each block has 10 steps, and x counts them all.
JOB = """
import datafs, sys, threading
store = datafs.Store()
autosave = datafs.Autosave(store, "run.zip", if_exists="resume")
log = datafs.Log(store.dir("log"), ["run", "block", "step"])
def add(first, end):
    for i in range(first, end):
        log.end("step", x=float(i))
        if i % 10 == 9:
            log.end("block")
with datafs.Mount(store, "live", writable=True):
    for line in sys.stdin:
        exec(line)
        print(flush=True)
"""


@pytest.fixture
def job():
    """Runs a line in a job that has ended two blocks, and six steps of the third."""
    with python_job(JOB) as run:
        run("add(0, 26)")
        yield run


def whole_job(line):
    subprocess.run([sys.executable, "-c", JOB], input=line, text=True, check=True)


def aggregates(level="block"):
    return [np.load(f"live/log/{level}/x/{name}.npy").tolist() for name in ("mean", "count")]


def refusal(script):
    assert subprocess.run(["bash", "-c", script], capture_output=True).returncode != 0
    return read("live/.datafs.errors")


UNEDITED = [[4.5, 14.5, 24.5], [10, 10, 10]]
# An edit of step.tsv, and then the third block's mean and count.
EDITS = [("3d", 24.5, 10), ("2,7d", 24.5, 10), ("2,11d", 24.5, 10), ("2,21d", 24.5, 10), ("3p", 24.5, 10),
         ("2,11p", 24.5, 10), ("22d", 25, 9), ("21,22d", 25, 9), ("22,$d", 27.5, 4), ("2,$d", 27.5, 4),
         ("22s/20$/30/", 25.5, 10), (r"21s/^0\t1/0\t2/", 24, 11)]


@pytest.mark.parametrize("edit, mean, count", EDITS)
def test_the_open_block_aggregates_its_own_rows(job, edit, mean, count):
    sh(f"sed -i '{edit}' live/log/step.tsv")
    job("add(26, 40)")
    assert aggregates() == [[4.5, 14.5, mean, 34.5], [10, 10, count, 10]]


@pytest.mark.parametrize("edit, mean, count", [EDITS[1], EDITS[4], EDITS[7]])
def test_also_after_a_resume(edit, mean, count):
    whole_job("add(0, 26)")
    datafs("mount", "--write", "run.zip", "view")
    sh(f"cp view/log/.datafs.json old; sed -i '{edit}' view/log/step.tsv; cp old view/log/.datafs.json")
    datafs("unmount", "view")
    whole_job("add(26, 30)")
    assert datafs("cat", "run.zip/log/block", "--columns", "x/mean,x/count").split()[-2:] == [str(mean), str(count)]


@pytest.mark.parametrize("removed", [1, 10])
def test_a_resume_finds_the_open_rows_of_columns_that_were_removed_and_made_again(removed):
    whole_job("add(0, 26)")
    datafs("mount", "--write", "run.zip", "view")
    for name in "run", "block", "step", "x":
        path = f"view/log/step/{name}.npy"
        column = np.load(path)
        os.remove(path)
        np.save(path, column[removed:])
    datafs("unmount", "view")
    whole_job("add(26, 30)")
    assert datafs("cat", "run.zip/log/block", "--columns", "x/mean,x/count").split()[-2:] == ["24.5", "10"]


def test_a_middle_level_can_be_edited(job):
    job("add(26, 30); log.end('run'); add(30, 50)")
    sh("sed -i 2d live/log/block.tsv")
    job("log.end('run')")
    assert aggregates("run") == [[14.5, 39.5], [3, 2]]


@pytest.mark.parametrize("copy", ["cp old live/log/.datafs.json", "cp -a out/. live/log"])
def test_old_metadata_does_not_move_the_open_rows(job, copy):
    sh("cp live/log/.datafs.json old; mkdir out; setfattr -n user.log -v "
       '"$(getfattr --only-values -n user.log live/log)" out')
    job("add(26, 36)")
    sh(copy)
    job("add(36, 40)")
    assert aggregates()[1] == [10] * 4


@pytest.mark.parametrize("script, cause", [
    ("cp short.npy live/log/step/x.npy", "no longer line up"),
    ("cp short.npy live/log; setfattr -n user.a -v 1 live/log/short.npy; mv live/log/short.npy live/log/step/x.npy",
     "no longer line up"),
    ("sed -i 3d live/log/step/x.txt", "no longer line up"),
    ("/bin/echo 5 >> live/log/step/x.txt", "no longer line up"),
    ("sed -i '3{h;d};$G' live/log/step.tsv", "must stay together at the end"),
    (r"sed -i '22,$s/^0\t2/0\t7/' live/log/step.tsv", "has new counters"),
    ("/bin/echo 0,0,10,5 >> live/log/step.csv", "counts towards the open block"),
    ("sed -i 3d live/log.tsv", "several levels")])
def test_what_would_mix_blocks_is_refused(job, script, cause):
    np.save("short.npy", np.load("live/log/step/x.npy")[1:])
    assert cause in refusal(script)
    job("add(26, 30)")
    assert aggregates() == UNEDITED


def test_a_row_can_be_appended_to_the_open_block(job):
    sh("echo 0,2,6,24.5 >> live/log/step.csv")
    job("add(26, 30)")
    assert aggregates() == [[4.5, 14.5, 24.5], [10, 10, 11]]


def test_blocks_with_one_counter_stay_apart(job):
    job("add(26, 30); log.set_counter('block', 2); add(30, 36)")
    assert "could not be told apart" in refusal("sed -i 3d live/log/step.tsv")
    sh("sed -i '32s/30$/40/' live/log/step.tsv")
    job("add(36, 40)")
    assert aggregates() == [[4.5, 14.5, 24.5, 35.5], [10] * 4]


def test_edits_can_race_with_the_ends_of_blocks(job):
    job("import time; stop = threading.Event()")
    job("exec('def work():\\n add(26, 30)\\n while not stop.wait(0.001): add(30, 40)')")
    job("thread = threading.Thread(target=work); thread.start()")
    for _ in range(15):
        subprocess.run(["sed", "-i", "2d", "live/log/step.tsv"], capture_output=True)
    job("stop.set(); thread.join()")
    means, counts = aggregates()
    assert set(means[3:]) <= {34.5} and set(counts) == {10}


@pytest.mark.parametrize("edit, warns", [("15s/13$/1000/", True), ("3d", True), ("25s/23$/1000/", False),
                                         ("25d", False), ("", False)])
def test_a_change_to_a_block_that_has_ended_gives_a_warning(job, edit, warns):
    sh(f"sed -i '{edit}' live/log/step.tsv")
    assert ("'/log/block' are of the rows as they were" in read("live/.datafs.errors")) == warns


def test_so_does_a_change_to_its_npy(job):
    np.save("live/log/step/x.npy", 2 * np.load("live/log/step/x.npy"))
    assert "whose block has ended" in read("live/.datafs.errors")


def test_an_edited_copy_of_the_whole_log_can_be_copied_back(job):
    sh("cp -r live/log out")
    job("add(26, 36)")
    x = np.load("out/step/x.npy")
    x[3] = 17
    np.save("out/step/x.npy", x)
    sh("cp -r out/. live/log")
    job("add(36, 40)")
    assert aggregates() == [[4.5, 14.5, 24.5, 34.5], [10] * 4] and np.load("live/log/step/x.npy")[3] == 17
