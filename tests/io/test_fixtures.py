"""Runs as each format version has left them: closed, killed, with a checkpoint and with large values."""
import os
import sys

import numpy as np
import pytest
from harness import SOURCE, attempt, datafs, frame, sh

pytestmark = pytest.mark.unsanitized
FIXTURES = SOURCE / "tests/fixtures"
ROWS = {"closed.zip": 1050, "killed.zip": 1050, "killed_after_fold.zip": 850, "killed_early.zip": 150}


@pytest.fixture(params=sorted(path.parent.name for path in FIXTURES.glob("*/runs.tar.xz")))
def runs(request, python):
    sh(f"tar -xf {FIXTURES / request.param / 'runs.tar.xz'}")


def job(file, if_exists, steps, ending="close"):
    sh(f"{sys.executable} {FIXTURES / 'job.py'} {file} {if_exists} {steps} {ending}")


def is_as_expected(file):
    """But for the record of its parameters, which it gets with its next row."""
    differences = attempt("diff", file, "expected.zip").stdout.decode()
    return differences == "log/step: metadata 'datafs.parameters' is only in the second\n"


def state(file):
    return frame("status", file)["state"][0]


@pytest.mark.parametrize("file", ROWS)
def test_it_opens_whole_and_folds(runs, file):
    job("expected.zip", "fail", ROWS[file])
    before = state(file)
    assert before == ("finished" if file == "closed.zip" else "dead")
    assert is_as_expected(file)
    datafs("check", "--fold", file)
    assert is_as_expected(file) and state(file) == before
    assert np.load(file)["log/step/E"].tolist() == [i / 4 for i in range(ROWS[file])]
    assert not os.path.exists(f"{file}.journal")


@pytest.mark.parametrize("if_exists", ["resume", "from_checkpoint"])
@pytest.mark.parametrize("file", ROWS)
def test_it_goes_on_to_the_same_bytes(runs, file, if_exists):
    job("expected.zip", "fail", 1520)
    job(file, if_exists, 1100, "kill")
    assert not os.path.exists(f"{file}.journal")
    job(file, if_exists, 1520)
    assert datafs("diff", file, "expected.zip") == "" and state(file) == "finished"
    assert datafs("ls", f"{file}/log/block/E").split() == ["mean", "max"]


@pytest.mark.parametrize("folded", [False, True])
@pytest.mark.parametrize("file, rows", [("closed.zip", 900), ("killed.zip", 900), ("killed_after_fold.zip", 600)])
def test_it_goes_back_to_its_checkpoint(runs, file, rows, folded):
    job("expected.zip", "fail", rows)
    if folded:
        datafs("check", "--fold", file)
    job(file, "from_checkpoint", 0, "kill")
    assert is_as_expected(file)


@pytest.mark.parametrize("file, rows", [("closed.zip", 900), ("killed.zip", 900), ("killed_after_fold.zip", 600)])
def test_a_copy_of_the_whole_run_keeps_its_checkpoint(runs, file, rows):
    job("expected.zip", "fail", rows)
    datafs("cp", file, "first.zip")
    datafs("cp", "first.zip", "copy.zip", "--compress")
    assert datafs("diff", file, "copy.zip") == "" and state("copy.zip") == state(file)
    job("copy.zip", "from_checkpoint", 0, "kill")
    assert is_as_expected("copy.zip")


def test_a_run_without_a_checkpoint_is_set_aside_whole(runs):
    job("expected.zip", "fail", 150)
    job("killed_early.zip", "from_checkpoint", 10)
    assert is_as_expected("killed_early.zip.aside-1")
    assert len(np.load("killed_early.zip")["log/step/E"]) == 10


@pytest.mark.parametrize("ending", ["close", "kill"])
def test_a_stale_journal_beside_a_newer_zip_does_no_harm(python, ending):
    sh(f"tar -xf {FIXTURES / 'v3/runs.tar.xz'} killed.zip.journal")
    job("newer.zip", "fail", 1200, ending)
    sh("cp newer.zip killed.zip")
    assert datafs("diff", "killed.zip", "newer.zip") == "" and state("killed.zip") == state("newer.zip")
    assert "ok" in datafs("check", "killed.zip")
    job("killed.zip", "resume", 1210)
    assert len(np.load("killed.zip")["log/step/E"]) == 1210


def test_a_failed_run_keeps_its_message():
    sh(f"tar -xf {FIXTURES / 'v4/runs.tar.xz'} failed.zip")
    assert frame("status", "failed.zip")[["state", "message"]].values.tolist() == [["failed", "it diverged"]]
