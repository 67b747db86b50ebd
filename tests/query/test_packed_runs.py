"""A run keeps its state wherever it is packed, and statistics say when they include one that has not finished."""
import glob
import subprocess
import sys

import pytest
from harness import attempt, datafs, frame, python_job, sh, wait_until

pytestmark = pytest.mark.usefixtures("sweep")

LAST = ["--with", "params", "--by", "lr", "--per-run", "l=last(loss)", "--stat", "mean,count"]
INCLUDED = (r"\A[^\n]*not finished are included; --where 'state == \"finished\"' leaves them out: "
            r"es/lr1_s2.zip/log/step \(failed\)\n\Z")


@pytest.fixture
def sweep(python):
    """One run has failed at its last step, and one has finished early."""
    subprocess.run([sys.executable, "-c", """if True:
        import contextlib, datafs
        for lr in 1, 2:
            for seed in range(3):
                with contextlib.suppress(KeyError), datafs.Run(f"es/lr{lr}_s{seed}.zip", params={"lr": lr}) as run:
                    for step in range(5 if (lr, seed) == (2, 0) else 10):
                        run.log({"loss": 20.0 * lr - step + seed}, step=step)
                    if (lr, seed) == (1, 2):
                        raise KeyError
        """], check=True)


@pytest.mark.parametrize("packing, runs", [
    ("true", "es/*.zip"),
    ("tar cf es.tar es", "es.tar/es/*"),
    ("tar cf es.tar es", "es.tar/es/*.zip"),
    ("tar czf es.tar.gz es", "es.tar.gz/es/*.zip"),
    ("zip -qr all.zip es", "all.zip/es/*"),
    ("gzip es/*.zip", "es/*.zip.gz"),
    (["es", "all.zip"], "all.zip/*"),
    (["es", "all.h5"], "all.h5/*"),
    (["es", "copy"], "copy/*"),
    (["es/*.zip", "copy/"], "copy/*"),
])
def test_a_failed_run_is_left_out_and_a_short_finished_one_counts(packing, runs):
    sh(packing) if isinstance(packing, str) else datafs("cp", *packing)
    found = frame("stats", f"{runs}/log/step", *LAST, warns="not finished is left out.*lr1_s2[^ ]*\n").sort_values("lr")
    assert found["l/mean"].tolist() == [11.5, pytest.approx(101 / 3)] and found["l/count"].tolist() == [2, 3]
    states = frame("status", runs).sort_values("source")["state"].tolist()
    assert states == ["finished"] * 2 + ["failed"] + ["finished"] * 3


def test_runs_that_are_each_copied_to_hdf5_keep_their_states():
    for run in glob.glob("es/*.zip"):
        datafs("cp", run, run.replace(".zip", ".h5"))
    assert frame("stats", "es/*.h5/log/step", *LAST, warns="lr1_s2")["l/count"].tolist() == [2, 3]


def test_a_finished_run_comes_out_of_a_tar_with_the_same_nodes():
    sh("tar cf es.tar es")
    datafs("cp", "es.tar/es/lr1_s0.zip", "packed")
    datafs("cp", "es/lr1_s0.zip", "plain")
    sh("diff -r packed plain")


def test_a_pattern_with_an_extension_matches_in_a_tar():
    sh("mkdir csv; printf 'x\\n1\\n' > csv/a.csv; printf 'x\\n2\\n' | tee csv/c.tsv > csv/b.csv; tar cf c.tar csv")
    assert sorted(frame("cat", "c.tar/csv/*.csv")["x"]) == [1, 2]


def state_in(path):
    return set(frame("cat", path, "--columns", "state")["state"])


@pytest.mark.usefixtures("fuse")
@pytest.mark.parametrize("run, state", [("lr1_s2", "failed"), ("lr1_s0", "finished")])
def test_a_mount_shows_the_state_of_its_run(run, state):
    datafs("mount", f"es/{run}.zip", "mounted")
    assert state_in("mounted/log/step") == {state}
    datafs("unmount", "mounted")


@pytest.mark.usefixtures("fuse")
def test_a_mount_follows_the_state_of_a_job():
    script = """if True:
        import datafs, sys
        with datafs.Run("live.zip") as run:
            run.log({"loss": 1.0}, step=0)
            for line in sys.stdin:
                run.flush()
                print(flush=True)
        """
    with python_job(script) as tell:
        tell("flush")
        datafs("mount", "live.zip", "mounted")
        assert state_in("mounted/log/step") == {"running"}
        assert frame("stats", "es/lr2_s1.zip/log/step", "live.zip/log/step", "--columns", "loss")["count"][0] == 11
    wait_until(lambda: "datafs.state" not in datafs("meta", "mounted"))
    assert state_in("mounted/log/step") == {"finished"}
    datafs("unmount", "mounted")


@pytest.mark.parametrize("words", [["stats", "--by", "step"], ["plot", "--mean"]])
def test_pooling_names_the_runs_that_have_not_finished(words):
    words = [words[0], "es/lr1_*.zip/log/step", *words[1:], "--columns", "loss"]
    assert datafs(*words, warns=INCLUDED) == datafs(*words, "--unfinished")
    datafs(*words, "--where", 'state == "finished"')


def test_so_does_a_fit():
    words = ["fit", "es/lr1_*.zip/log/step", "--model", "loss=a+b*step"]
    assert b"lr1_s2.zip/log/step (failed)" in attempt(*words).stderr
    assert b"not finished" not in attempt(*words, "--unfinished").stderr


def test_their_rows_stay_in_unless_they_are_left_out():
    words = ["stats", "es/lr1_*.zip/log/step", "--columns", "loss", "--stat", "count"]
    assert frame(*words, warns=INCLUDED)["count"][0] == 30
    assert frame(*words, "--where", 'state == "finished"')["count"][0] == 20
    assert frame(*words, "--where", "loss + step < 22")["count"][0] == 20
    assert len(frame(*words, "--by", "source")) == 3
