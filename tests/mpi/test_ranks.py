"""datafs::mpi on four ranks, against what one process makes of the same rows."""
import numpy as np
import pytest
from harness import BUILD, datafs, frame, sh

pytestmark = [pytest.mark.unsanitized, pytest.mark.usefixtures("mpi"),
              pytest.mark.skipif(not (BUILD / "bin/test_ranks").exists(), reason="built without MPI")]
STATS = "count,mean,sd,sem,min,max"


def test_the_results_are_those_of_one_process():
    sh("mpirun -n 4 test_ranks good")
    datafs("merge", "input?.zip", "one.zip")
    gathered, merged = frame("cat", "results3.zip/gathered/rows"), frame("cat", "one.zip/rows")
    assert gathered.pop("rank").tolist() == [0] * 700 + [1] * 1400 + [3] * 2800
    assert gathered.equals(merged.drop(columns="source"))
    assert np.load("results3.zip")["gathered/seed"].tolist() == [0, 10, 20, 30]
    assert datafs("ls", "results0.zip/gathered") == ""

    datafs("cp", "one.zip/rows", "rows.zip")
    datafs("set", "rows.zip/all", 0)
    for name, key, columns in ("by_key", "key", "x,big,cell,extra"), ("whole", "all", "key,x,big,cell,extra"):
        expected = frame("stats", "rows.zip", "--by", key, "--columns", columns, "--stat", STATS)
        expected = expected.drop(columns="all", errors="ignore")
        ours = frame("cat", f"results0.zip/{name}")
        assert list(ours) == list(expected) and ours["big/min"].equals(expected["big/min"])
        np.testing.assert_allclose(ours.values, expected.values, rtol=1e-12)
        assert all(datafs("diff", f"results0.zip/{name}", f"results{rank}.zip/{name}") == "" for rank in (1, 2, 3))
    assert datafs("cat", "results2.zip/profile/summary", "--columns", "identity,count").split()[2:] == [
        "host0", "2", "host1", "4"]


@pytest.mark.parametrize("job, name, message", [
    ("type", "gathered", "'rows/x' is float64 on rank 0, and float32 on rank 2"),
    ("type", "whole", "'x' is float64 on rank 0, and float32 on rank 2"),
    ("shape", "gathered", "float32 in cells of (3,) on rank 3"),
    ("reducer", "by_key", "median cannot be merged"),
    ("root", "gathered", "all ranks must name the same root")])
def test_every_rank_gets_the_error_and_goes_on(job, name, message):
    sh(f"mpirun -n 4 test_ranks {job}")
    for rank in range(4):
        results = np.load(f"results{rank}.zip")
        assert message in str(results[name]) and results["profile/ops/count"].tolist() == [2]


@pytest.mark.slow
def test_a_rank_may_send_more_than_2_gib():
    assert sh("mpirun -n 4 test_ranks huge").split() == [str(300_000_015), str(600_000_040)]


@pytest.mark.skipif(not (BUILD / "bin/walkers").exists(), reason="built without the examples")
def test_the_example_agrees_with_its_ranks_own_files():
    sh("mpirun -n 4 walkers out")
    expected = frame("stats", "out/rank*.zip/walks", "--by", "step", "--columns", "square",
                     "--stat", "mean,sd,sem,count")
    np.testing.assert_allclose(frame("cat", "out/all.zip/spread").values, expected.values, rtol=1e-12)
    assert frame("cat", "out/all.zip/profile/summary")["count"].tolist() == [50, 60, 70, 80]
