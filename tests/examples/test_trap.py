"""One simulation in four languages."""
import subprocess
import sys

import pytest
from harness import BUILD, SOURCE, attempt, datafs, frame, option, read, wait_until, write

pytestmark = [pytest.mark.unsanitized,
              pytest.mark.skipif(option("DATAFS_BUILD_EXAMPLES") != "ON", reason="built without the examples")]
PROGRAMS = {"cpp": [BUILD / "bin/trap"], "c": [BUILD / "bin/trap_c"], "fortran": [BUILD / "bin/trap_fortran"],
            "python": [sys.executable, SOURCE / "examples/trap.py"]}


@pytest.fixture(params=PROGRAMS)
def trap(request):
    """Starts the program of one language, and kills what still runs after the test."""
    if request.param in ("fortran", "python"):
        request.getfixturevalue(request.param)
    started = []

    def start(*arguments):
        started.append(subprocess.Popen([*PROGRAMS[request.param], *arguments]))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def blocks_done():
    return attempt("cat", "run.zip/log/block/block").stdout.count(b"\n") - 1


def test_killed_and_resumed_it_leaves_what_cpp_does_in_one_go(trap):
    for _ in range(2):
        before, job = max(blocks_done(), 0), trap("run.zip", "1000000000")
        wait_until(lambda: blocks_done() > before + 2)
        job.kill()
        job.wait()
    blocks = str(blocks_done() + 3)
    assert trap("run.zip", blocks).wait() == 0
    subprocess.run([*PROGRAMS["cpp"], "whole.zip", blocks], check=True)
    assert datafs("diff", "run.zip", "whole.zip") == ""
    steps = frame("cat", "run.zip/log/step")
    assert len(steps) == 100 * int(blocks) and 0 < steps.escaped.isna().mean() < 1
    assert steps.E.mean() == pytest.approx(8, rel=0.25)


def test_it_is_steered_through_its_mount(fuse, trap):
    trap("run.zip", "1000000000", "live")
    wait_until(lambda: blocks_done() > 0)
    assert float(read("live/log/block/E/mean.txt").split()[-1]) > 1
    write("live/params/T.txt", "0\n")
    wait_until(lambda: float(read("live/log/block/E/mean.txt").split()[-1]) < 1e-6)
