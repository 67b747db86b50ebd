"""Editing a table that the program goes on adding rows to."""
import os
import random
import subprocess
import sys

import numpy as np
import pytest
from harness import python_job, read, sh, wait_until, write

pytestmark = pytest.mark.usefixtures("fuse", "python")

JOB = """
import datafs, sys
store = datafs.Store()
log = datafs.Log(store.dir("log"), ["step"])
def add(rows):
    for _ in range(rows):
        i = log.counter("step")
        log.end("step", x=float(i), odd=i if i % 2 else None)
with datafs.Mount(store, "live", writable=True):
    for line in sys.stdin:
        exec(line)
        print(flush=True)
"""


@pytest.fixture
def job():
    """Runs a line in a job whose log has 10 rows."""
    with python_job(JOB) as run:
        run("add(10)")
        yield run


def column(name="x"):
    """As another process reads it, since the mount knows what each has read."""
    return [float(cell) for cell in sh(f"cat live/log/step/{name}.txt").split()]


def refusal(script):
    assert subprocess.run(["bash", "-c", script], capture_output=True).returncode != 0
    return read("live/.datafs.errors")


def in_python(script):
    return f"{sys.executable} -c 'import numpy as np, pandas as pd; {script}'"


SET_X = in_python('x = np.load("out/x.npy"); x[3] = 17; np.save("out/x.npy", x)')
WAYS = {
    "tsv": ("cp live/log/step.tsv t", r"sed 's/^3\t3/3\t17/' t > live/log/step.tsv"),
    "csv by rename": ("cp live/log/step.csv t",
                      "sed 's/^3,3/3,17/' t > live/log/new; mv live/log/new live/log/step.csv"),
    "txt": ("cp live/log/step/x.txt t", "sed 's/^3$/17/' t > live/log/step/x.txt"),
    "json to csv": ("cp live/log/step.json t", in_python(
        't = pd.read_json("t"); t.loc[3, "x"] = 17; t.to_csv("live/log/step.csv", index=False)')),
    "npy": ("cp -r live/log/step out", f"{SET_X}; cp out/x.npy live/log/step"),
    "npy by rename": ("cp -r live/log/step out", f"""{SET_X}; cp out/x.npy live/log/new.npy
                      setfattr -n user.a -v 1 live/log/new.npy; mv live/log/new.npy live/log/step/x.npy"""),
    "npy from a zip": ("cp live/log/step.zip t.zip; unzip -q t.zip -d out", f"{SET_X}; rsync out/x.npy live/log/step"),
}


@pytest.mark.parametrize("is_watched", [False, True])
@pytest.mark.parametrize("way", WAYS)
def test_an_edit_lands_and_later_rows_stay(job, way, is_watched):
    sh(WAYS[way][0])
    for _ in range(10):
        job("add(1)")
        if is_watched:
            sh("cat live/log/step.tsv")
    sh(WAYS[way][1])
    job("add(1)")
    assert column() == [0, 1, 2, 17, *range(4, 21)] and column("step") == list(range(21))


@pytest.mark.parametrize("copy", ["cp -r out/. live/log/step", "rsync -rI out/ live/log/step"])
def test_a_folder_that_is_copied_back_keeps_later_rows_and_their_gaps(job, copy):
    sh("cp -r live/log/step out")
    job("add(4)")
    sh(f"{SET_X}; {copy}")
    assert column() == [0, 1, 2, 17, *range(4, 14)]
    assert np.array_equal(column("odd"), [i if i % 2 else np.nan for i in range(14)], equal_nan=True)


def test_rsync_s_own_reading_removes_no_rows(job):
    sh("cp -r live/log/step out")
    job("add(4)")
    sh(SET_X)
    assert "not clear whether rows" in refusal("rsync -rI --no-whole-file out/ live/log/step")
    assert column() == [0, 1, 2, 17, *range(4, 14)] and column("step") == list(range(14))


@pytest.mark.parametrize("edit, rows", [
    ("5d", [0, 1, 2, *range(4, 10)]), ("9,$d", range(7)), ("2,$d", []), ("$a 50,50,1", [*range(10), 50])])
def test_rows_that_were_read_can_be_removed_or_added_to(job, edit, rows):
    sh("cp live/log/step.csv t")
    job("add(5)")
    sh(f"sed '{edit}' t > live/log/step.csv")
    assert column() == [*rows, *range(10, 15)]


def test_an_editor_can_save_twice(job):
    lines = read("live/log/step.csv").splitlines(keepends=True)
    for _ in range(2):
        job("add(2)")
        del lines[1]
        write("live/log/step.csv", "".join(lines))
    assert column() == list(range(2, 14))


def test_a_whole_column_can_be_changed(job):
    x = np.load("live/log/step/x.npy")
    job("add(20)")
    column()
    np.save("live/log/step/x.npy", 2 * x)
    assert column() == [*range(0, 20, 2), *range(10, 30)]


def test_an_unclear_cut_is_refused_and_one_program_can_make_it(job):
    sh("cp live/log/step.csv t")
    job("add(5)")
    sh("cat live/log/step.csv")
    for lines in 11, 5:
        assert "not clear whether rows" in refusal(f"head -n {lines} t | cp /dev/stdin live/log/step.csv")
    assert column() == list(range(15))
    sh("sed -i '12,$d' live/log/step.csv")
    assert column() == list(range(10))


def test_rows_that_nobody_has_read_are_not_written_over(job):
    write("t", "step,x,odd\n0,5,1\n")
    assert "have not been read" in refusal("cp t live/log/step.csv")
    sh("cp live/log/step.csv t")
    job("add(1)")
    assert "rename a column with mv" in refusal("sed 1s/x/y/ t | cp /dev/stdin live/log/step.csv")
    job("log.rewind([2]); add(20)")
    assert "replaced its rows" in refusal("cp t live/log/step.csv")
    assert column() == list(range(22))


def test_a_column_that_came_later_stays(job):
    sh("cp live/log/step.csv t")
    job("log.end('step', late=5.0)")
    assert "added the column 'late'" in refusal("sed 3d t | cp /dev/stdin live/log/step.csv")
    sh("cut -d, -f1,2 t > live/log/step.csv")
    assert column("late")[10:] == [5] and not os.path.exists("live/log/step/odd.npy")


def test_rows_that_a_short_column_has_got_stay(job):
    job("store['t/a'] = [1.0, 2, 3, 4]; store['t/b'] = [1.0]")
    wait_until(lambda: sh("cp live/t.csv t; wc -l < t") == "5\n")
    job("store.append('t/b', 2.0)")
    sh("sed s/^3/9/ t > live/t.csv")
    assert (np.load("live/t/a.npy").tolist(), np.load("live/t/b.npy").tolist()) == ([1, 2, 9, 4], [1, 2])


def test_no_row_is_lost_while_edits_race_with_the_program(job):
    job("import threading, time")
    job("thread = threading.Thread(target=lambda: [(add(5), time.sleep(0.001)) for _ in range(600)]); thread.start()")
    edited = random.Random(1).sample(range(10), 10)
    for row in edited:
        sh(f"sed -i 's/^{row},{row},/{row},-1,/' live/log/step.csv")
    job("thread.join()")
    assert column() == [-1] * 10 + list(range(10, 3010)) and column("step") == list(range(3010))


def test_a_backup_is_a_copy_and_the_table_stays(job):
    for old in 3, 4:
        before = read("live/log/step.csv")
        sh(f"sed -i.bak 's/^{old},{old},/{old},17,/' live/log/step.csv")
        assert read("live/log/step.csv.bak") == before
        job("add(1)")
    sh("mv live/log/step.csv live/log/step.csv~")
    job("add(1)")
    assert column() == [0, 1, 2, 17, 17, *range(5, 13)]


@pytest.mark.parametrize("script", ["mv t live/log/step.csv", "mv live/log/step.csv live/log/other.csv"])
def test_a_table_is_not_moved_away_or_removed_to_make_room(job, script):
    sh("cp live/log/step.csv t")
    assert "use cp" in refusal(script)
    job("add(1)")
    assert column() == list(range(11)) and os.path.exists("t")
