"""What is written into rank 0's mount reaches all the ranks of a job in one call."""
import json
import subprocess

import numpy as np
import pytest
from harness import BUILD, PATIENCE, datafs, read, sh

pytestmark = [pytest.mark.unsanitized,
              pytest.mark.skipif(not (BUILD / "bin/test_steered").exists(), reason="built without MPI or FUSE")]
RANKS = 3


@pytest.fixture
def job(fuse, mpi):
    """Gives the job `steer`, `checkpoint` or `look`, and returns its answer."""
    process = subprocess.Popen(["mpirun", "--oversubscribe", "-n", str(RANKS), "test_steered"], text=True,
                               stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def ask(command):
        print(command[0], file=process.stdin, flush=True)
        answer = process.stdout.readline().rstrip("\n")
        assert seen("answer") == [answer] * RANKS
        return answer.strip()

    assert process.stdout.readline() == "\n"
    yield ask
    process.communicate("q\n", timeout=PATIENCE)
    assert process.returncode == 0


def seen(name):
    return [np.load(f"seen{rank}.zip")[name].tolist() for rank in range(RANKS)]


def history(rank, name):
    changes = json.loads(datafs("meta", f"seen{rank}.zip/{name}")).get("datafs.changes", [])
    return [(change["old"], change["new"]) for change in changes]


def fails(script):
    return subprocess.run(["bash", "-ec", script], capture_output=True, timeout=PATIENCE).returncode != 0


def test_no_rank_and_no_checkpoint_has_a_write_before_the_call(job):
    assert job("steer") == ""
    sh("echo 0.1 > mount0/params/dt.txt; echo 0.25 > mount0/params/dt.txt; echo done > mount0/notes.md")
    np.save("mount0/weights.npy", [3.0, 4.0, 5.0])
    job("checkpoint")
    assert seen("params/dt") == [0.5] * RANKS and read("mount0/params/dt.txt") == "0.5\n"
    assert job("steer") == "notes.md params/dt weights"
    assert seen("params/dt") == [0.25] * RANKS and seen("weights") == [[3, 4, 5]] * RANKS
    for rank in range(RANKS):
        assert history(rank, "params/dt") == [(0.5, 0.25)] and read(f"mount{rank}/notes.md") == "done\n"
    assert job("steer") == ""
    np.save("mount0/weights.npy", [6.0])
    assert job("steer") == "weights" and seen("weights") == [[6]] * RANKS


def test_a_table_gives_only_what_it_changes(job):
    job("steer")
    sh(r"echo 7 > mount0/params/dt.txt; printf 'dt,every,own\n0.5,20,0\n' > mount0/params.csv")
    assert job("steer") == "params/every"
    assert (seen("params/dt"), seen("params/every"), seen("params/own")) == ([0.5] * RANKS, [20] * RANKS, [0, 1, 2])


def test_what_was_written_before_the_first_call_reaches_the_others(job):
    sh("echo 0.25 > mount0/params/dt.txt; sed -i s/10/30/ mount0/params/every.txt; touch mount0/stop")
    assert job("steer") == "params/dt params/every stop"
    assert seen("params/dt") == [0.25] * RANKS and seen("params/every") == [30] * RANKS
    assert all(history(rank, "params/dt") == [(0.5, 0.25)] and read(f"mount{rank}/stop") == "" for rank in range(RANKS))


def test_what_cannot_be_given_to_all_is_refused_at_once(job):
    job("steer")
    before = [datafs("ls", "-R", f"seen{rank}.zip") for rank in range(RANKS)]
    np.save("new.npy", [7.0, 8.0])
    for script in ["/bin/echo fast > mount0/params/dt.txt", "/bin/echo 0.5 > mount0/params/every.txt",
                   "/bin/echo 1 > mount1/params/dt.txt", "cp new.npy mount0/u.npy", "cp new.npy mount0/log/E.npy",
                   "/bin/echo 2 >> mount0/log/E.txt", "/bin/echo more >> mount0/notes.md", "cp new.npy mount0/new.npy",
                   "touch mount0/stop", "mkdir mount0/more", "rm mount0/weights.npy",
                   "mv mount0/weights.npy mount0/other.npy", r"/bin/printf 'dt,every\n1,2\n' > mount0/params.csv"]:
        assert fails(script), script
    assert job("steer") == ""
    assert [datafs("ls", "-R", f"seen{rank}.zip") for rank in range(RANKS)] == before
    assert seen("params/dt") == [0.5] * RANKS and seen("u") == [[1, 2]] * RANKS


def test_a_write_that_one_rank_cannot_take_fails_on_all_and_changes_none(job):
    job("steer")
    sh("echo 5 > mount0/odd.txt; echo 0.25 > mount0/params/dt.txt")
    assert "'odd' is a series" in job("steer")
    assert seen("odd") == [1, [1], 1] and seen("params/dt") == [0.5] * RANKS
    assert job("steer") == ""
