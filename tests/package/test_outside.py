"""An outside program against the installed package does what the commands do."""
import subprocess

import pytest
from harness import PATIENCE, SOURCE, attempt, datafs, sh, write

pytestmark = pytest.mark.unsanitized


@pytest.fixture
def outside(installed):
    program = installed / "bin/outside"
    if not program.exists():
        sh(f"g++ -std=c++20 {SOURCE}/tests/package/outside.cpp -o {program} $(pkg-config --cflags --libs datafs)")


def test_stats_over_a_glob_of_its_own_format(outside):
    for run in 1, 2, 10:
        numbers = "".join(f"{run * i}\n" for i in range(5))
        write(f"runs/{run}.csv", "x\n" + numbers)
        write(f"runs/{run}.series", "SERIES\n" + numbers)
        write(f"runs/{run}.out", "SERIES\n" + numbers)
    sh("zip -q all.zip runs/*")
    for folder, extension in ("runs", "series"), ("runs", "out"), ("all.zip/runs", "series"):
        expected = datafs("stats", f"{folder}/*.csv", "--by", "source")
        assert sh(f"outside stats '{folder}/*.{extension}'") == expected.replace(".csv", f".{extension}")
    write("bad.series", "SERIES\n1\noops\n")
    assert "'bad.series': line 3 is no number" in sh("! outside stats bad.series 2>&1")


def test_following_a_file_that_grows(outside):
    write("log.csv", "x\n0\n")
    with subprocess.Popen(["outside", "follow", "log.csv", "50"], stdout=subprocess.PIPE, text=True) as follower:
        try:
            assert [follower.stdout.readline() for _ in range(2)] == ["x\n", "0\n"]
            for row in range(1, 50):
                sh(f"echo {row} >> log.csv")
            assert follower.communicate(timeout=PATIENCE)[0].split() == [str(row) for row in range(1, 50)]
        finally:
            follower.kill()


def test_repairing(outside, sample):
    sh("head -c $(($(stat -c %s run.zip) / 2)) run.zip > cut.zip")
    lost = sh("outside repair cut.zip ours.zip").split()
    said = attempt("check", "cut.zip", "--repair", "theirs.zip")
    assert lost and all(path in (said.stdout + said.stderr).decode() for path in lost)
    sh("cmp ours.zip theirs.zip")
