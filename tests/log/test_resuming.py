"""What a log says when it goes on."""
import subprocess
import sys

import pytest

pytestmark = pytest.mark.usefixtures("python")


def said_by(script):
    done = subprocess.run([sys.executable, "-c", "import datafs, os\n" + script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def test_a_killed_job_keeps_its_open_rows_and_says_nothing():
    job = """
store = datafs.Store()
autosave = datafs.Autosave(store, "run.zip", if_exists="from_checkpoint")
log = datafs.Log(store.dir("log"), "block/step")
if not autosave.resumed:
    log.stat("T", level="block").set(2)
    log.histogram("v", [0, 1], level="block").add([0.5, 0.5])
    log.histogram("none", [0, 1], level="block")
    log.end("step", x=1.0)
    log.set(x=2.0, y=4.0)
    autosave.checkpoint()
    os._exit(0)
log.end("step", x=3.0)
log.end("block")
print(*(log.latest("block", name) for name in ("T", "v", "x/mean", "y/mean")))"""
    assert (said_by(job), said_by(job)) == ("", "2.0 [2] 2.0 4.0\n")


def test_a_row_that_lacks_counts_is_named():
    assert said_by("""
log = datafs.Log(datafs.Store(), "block/step")
log.histogram("v", [0, 1], level="block")
for _ in range(2):
    log.end("step")
log.rewind([0, 1])
for _ in range(2):
    log.end("block")""").count("the histogram 'v' went on in the middle of block 0") == 1


def test_an_aggregate_whose_reducer_is_unknown_is_named_once():
    assert said_by("""
store = datafs.Store()
datafs.Log(store, "block/step").end("step", x=1.0)
store.rename("block/x/sd", "block/x/own")
log = datafs.Log(store, "block/step")
for _ in range(2):
    log.end("step", x=1.0)
    log.end("block")""").count("has no reducer 'own'") == 1
