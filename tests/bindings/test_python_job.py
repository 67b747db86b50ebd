"""datafs.Job on mpi4py: blocks, restarts, and all the ways in which a rank can end."""
import glob
import sys
import textwrap

import numpy as np
import pytest
from harness import python_package, write
from launcher import mpirun

pytestmark = [pytest.mark.unsanitized, pytest.mark.usefixtures("python", "mpi")]
datafs = python_package()
PREAMBLE = """import sys, numpy as np, datafs
from mpi4py import MPI
comm = MPI.COMM_WORLD
rank, size = comm.rank, comm.size
store = datafs.Store()
"""
WHOLE = np.arange(24.0).reshape(6, 4)


def run(ranks, script):
    write("job.py", PREAMBLE + textwrap.dedent(script))
    return mpirun(ranks, sys.executable, "job.py")


def succeed(ranks, script):
    result = run(ranks, script)
    assert result.returncode == 0, result.stderr


def ending_of(rank):
    status = datafs.status(sorted(glob.glob("out/**/*.zip", recursive=True))[rank])
    return status["state"][0], status["message"][0]


def test_a_job_restarts_on_other_ranks_and_another_cut():
    succeed(3, """
        with datafs.Job(store, "out", comm, if_exists="from_checkpoint") as job:
            assert not job.resumed
            store["state/u"] = np.pad(np.arange(24.0).reshape(6, 4)[2 * rank:2 * rank + 2], 1, constant_values=-1)
            job.place("state/u", shape=(6, 4), offset=(2 * rank, 0), ghosts=1)
            job.checkpoint()
        """)
    assert datafs.load("out")["state/u"].tolist() == WHOLE.tolist()
    succeed(2, """
        with datafs.Job(store, "out", if_exists="from_checkpoint") as job:
            assert job.resumed and job.saved()["state/u"].shape == (6, 4)
            u = job.read_block("state/u", offset=(0, 2 * rank), count=np.array([6, 2]))
            u += 100
            store["state/u"] = np.pad(u, [(0, 0), (0, 3)])
            job.place("state/u", shape=(6, 4), offset=(0, 2 * rank), ghosts=0, ghosts_after=(0, 3))
            job.flush()
        """)
    assert datafs.load("out")["state/u"].tolist() == (WHOLE + 100).tolist()


def test_every_rank_can_catch_an_error_and_go_on():
    succeed(2, """
        import pytest
        with pytest.raises(TypeError, match="communicator"):
            datafs.Job(store, "out", "world")
        with datafs.Job(store, "out", comm) as job:
            store["u"] = np.ones(2)
            with pytest.raises(ValueError, match="offset is a whole number"):
                job.place("u", shape=4, offset=-1)
            job.place("u", shape=4, offset=rank)
            with pytest.raises(ValueError, match="overlap"):
                job.checkpoint()
            job.place("u", shape=4, offset=2 * rank)
        with pytest.raises(ValueError, match="closed"):
            job.checkpoint()
        with pytest.raises(FileExistsError):
            datafs.Job(datafs.Store(), "out", comm)
        """)
    assert ending_of(0)[0] == "finished"


def test_it_is_steered_through_the_mount_of_rank_0(fuse):
    succeed(2, """
        import pathlib
        store["params/T"] = 1.0
        with datafs.Job(store, "out", comm) as job:
            mount = datafs.Mount(store, "live", writable=True) if rank == 0 else None
            assert job.steer() == []
            if mount:
                pathlib.Path("live/params/T.txt").write_text("2.5")
            assert job.steer() == ["params/T"] and store["params/T"] == 2.5
        """)


@pytest.mark.parametrize("script", [
    "job = datafs.Job(store, 'out')",
    "datafs.Job(store, 'out'); sys.exit(0)",
    "job = datafs.Job(store, 'out'); MPI.Finalize()",
    "def main():\n    store = datafs.Store(); datafs.Job(store, 'out')\nsys.exit(main())"])
def test_a_job_that_nobody_closes_finishes(script):
    succeed(2, script)
    assert [ending_of(rank)[0] for rank in range(2)] == ["finished"] * 2


def test_the_others_get_the_error_at_their_next_call():
    succeed(2, """
        import pytest
        with pytest.raises((KeyError, OSError), match="no luck"), datafs.Job(store, "out") as job:
            if rank == 1:
                raise KeyError("no luck")
            job.checkpoint()
        """)
    assert all(state == "failed" and "KeyError: 'no luck'" in message for state, message in map(ending_of, range(2)))


@pytest.mark.parametrize("opening, ending, state, message", [
    ("with datafs.Job(store, 'out') as job:", "1 / 0", "failed", "ZeroDivisionError"),
    ("if job := datafs.Job(store, 'out'):", "1 / 0", "failed", "ZeroDivisionError"),
    ("if job := datafs.Job(store, 'out'):", "raise KeyboardInterrupt", "interrupted", "KeyboardInterrupt"),
    ("if job := datafs.Job(store, 'out'):", "sys.exit(3)", "failed", "SystemExit: 3"),
    ("if job := datafs.Job(store, 'out'):", "raise SystemExit(3)", "failed", "SystemExit"),
    ("if job := datafs.Job(store, 'out'):", "job.fail('why'); MPI.Finalize()", "failed", "why")])
def test_a_rank_that_ends_leaves_no_other_waiting(opening, ending, state, message):
    result = run(2, f"""
        {opening}
            if rank == 1:
                {ending}
            comm.sendrecv(rank, 1 - rank)
        """)
    assert result.returncode != 0
    assert ending != "1 / 0" or "Traceback" in result.stderr and "division by zero" in result.stderr
    assert ending_of(1)[0] == state and message in ending_of(1)[1]
    assert ending_of(0)[0] != "finished"
