"""An unfinished run's file as numpy, unzip, cp, rsync and tar see it."""
import os
import random
import subprocess
import sys
import time
import zipfile

import numpy as np
import pytest
from harness import assert_only_says_unfinished, capped, datafs, frame, sh, write

COPIES = int(os.environ.get("DATAFS_COPIES", 20))


def script(text, prefix=""):
    write("script.py", "import os, sys, datafs, numpy as np\n" + text)
    return sh(f"{prefix} {sys.executable} script.py 2>&1")


def test_copies_of_a_running_job_are_sound(long_run):
    moments = random.Random(5)
    tools = ["cp job/run.zip copy", "rsync -a job/ copy", "cp -r --sparse=never job/. copy",
             "cat job/run.zip >copy/run.zip"]
    for copy in range(COPIES):
        if copy % 10 == 0:
            sh("rm -rf job")
            job = long_run("mixed", "job/run.zip", 10 ** 9, "paced")
            os.set_blocking(job.stdout.fileno(), False)
            flushed = 0
        time.sleep(moments.random() * 0.05)
        flushed = int([flushed, *(job.stdout.buffer.read() or b"").split()][-1])
        sh(f"rm -rf copy; mkdir copy; {tools[copy % len(tools)]} || test $? = 24")  # a hidden file has vanished
        assert ": ok" in datafs("check", "copy/run.zip") and "No errors" in sh("unzip -tq copy/run.zip")
        if flushed:
            rows = frame("cat", "copy/run.zip/log/step", "--columns", "step", "--where", "position[63] == step")
            assert len(rows) >= flushed and (rows["step"] == np.arange(len(rows))).all()
        if copy % 10 == 9:
            job.kill()
            job.wait()


@pytest.mark.unsanitized
@pytest.mark.parametrize("values", [2, 3000])
def test_numpy_sees_the_values_of_a_fold_and_that_the_run_is_unfinished(python, values):
    script(f"""
store = datafs.Store()
autosave = datafs.Autosave(store, "run.zip")
store["many"] = {{f"v{{i}}": i for i in range({values})}}
store.append("x", 1.0)
autosave.fold()
for i in range(12):
    store.append("y", np.zeros(200000))
    autosave.flush()
    assert np.load("run.zip")["x"].tolist() == [1]
os._exit(0)""")
    with np.load("run.zip") as run:
        assert run[f"many/v{values - 1}"] == values - 1 and run.files[-1].startswith("UNFINISHED")
    assert "No errors" in sh("unzip -tq run.zip")
    script('a = datafs.Autosave(datafs.Store(), "run.zip", if_exists="resume"); os._exit(0)')
    assert_only_says_unfinished("run.zip")


def test_a_closed_run_that_goes_on_is_unfinished_again():
    sh("test_long_run rows run.zip 1 32 close; cp run.zip closed.zip; test_long_run rows run.zip 1 32 close")
    sh("cmp run.zip closed.zip; test_long_run rows run.zip 2 32 die")
    assert_only_says_unfinished("run.zip")
    assert frame("tail", "-n", 1, "run.zip/log/step")["a"][0] == (2 << 14) - 1


def test_an_unfinished_run_opens_inside_another_archive():
    sh("test_long_run rows run.zip 2 32 die; zip -q outer.zip run.zip")
    assert datafs("diff", "run.zip", "outer.zip/run") == ""


def test_a_copy_that_broke_off_says_so_and_is_repaired(long_run):
    job = long_run("mixed", "run.zip", 10 ** 9, "paced")
    assert [job.stdout.readline() for _ in range(4)]
    job.kill()
    job.wait()
    sh("head -c $(($(stat -c %s run.zip) / 8192 * 4096)) run.zip >cut.zip")
    datafs("ls", "cut.zip", warns="cut short|damaged")
    datafs("check", "cut.zip", "--repair", "mended.zip")
    assert frame("status", "mended.zip")["state"][0] == "dead" and zipfile.ZipFile("mended.zip").testzip() is None


WIDE = """
store = datafs.Store()
autosave = datafs.Autosave(store, "run.zip", if_exists="resume", memory=16 << 20)
log = datafs.Log(store.dir("log"), ["step"])
most = 0
for _ in range(200):
    rows = np.arange(log.counter("step"), log.counter("step") + 100.0)
    log.end_rows({f"s{k}": rows for k in range(1000)})
    most = max(most, int(open("/proc/self/status").read().split("RssAnon:")[1].split()[0]))
print(most)
"""


@pytest.mark.unsanitized
def test_memory_holds_for_many_columns_also_after_a_resume(python, monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    idle = int(script(WIDE.replace("range(200)", "range(1)").replace("100.0", "1.0").replace("run.zip", "idle.zip")))
    for ending in "autosave.flush(); sys.stdout.flush(); os._exit(0)", "autosave.close()":
        assert int(script(WIDE + ending).split()[-1]) - idle < (16 << 10) + 16 * 1000
    last = sh(capped(100, "datafs stats run.zip/log/step --stat count,max | tail -n 1"))
    assert last.split()[1:] == ["40000", "39999"]


REFUSING = """
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <sys/mman.h>
void* mmap(void* at, size_t size, int protection, int flags, int file, off_t offset) {
  void* (*real)(void*, size_t, int, int, int, off_t) = dlsym(RTLD_NEXT, "mmap");
  if (file < 0 || (flags & REFUSED) == 0) return real(at, size, protection, flags, file, offset);
  errno = ENODEV;
  return MAP_FAILED;
}
"""


@pytest.mark.unsanitized
@pytest.mark.parametrize("refused, most", [("MAP_SHARED", 24), ("MAP_SHARED|MAP_PRIVATE", 200)])
def test_a_long_run_goes_on_where_mappings_are_refused(refused, most):
    write("refusing.c", REFUSING)
    sh(f"cc -shared -fPIC '-DREFUSED=({refused})' -o refusing.so refusing.c")
    ended = subprocess.run("test_long_run rows run.zip 96 16 close".split(), capture_output=True, text=True, check=True,
                           env={**os.environ, "LD_PRELOAD": os.path.abspath("refusing.so")})
    assert float(ended.stdout.split()[0]) < most << 20
    assert ("cannot be mapped" in ended.stderr) == ("PRIVATE" in refused)
    assert np.array_equal(np.load("run.zip")["log/step/a"], np.arange(96 << 14))


@pytest.mark.slow
def test_an_unfinished_run_over_4_gib_is_a_zip():
    sh("test_long_run rows run.zip 4300 128 close; test_long_run rows run.zip 4301 128 die", patience=3000)
    assert_only_says_unfinished("run.zip")
    assert frame("tail", "-n", 1, "run.zip/log/step")["a"][0] == (4301 << 14) - 1
