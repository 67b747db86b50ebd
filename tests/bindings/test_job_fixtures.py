"""MPI jobs as each format version has left them, with a gap, a failed number and a parameter that changed."""
import sys

import numpy as np
import pytest
from harness import SOURCE, frame, python_package, sh
from launcher import mpirun

pytestmark = [pytest.mark.unsanitized, pytest.mark.usefixtures("python", "jobs")]
datafs = python_package()
FIXTURES = SOURCE / "tests/fixtures"
START = np.arange(24.0).reshape(6, 4)


@pytest.fixture(params=sorted(path.parent.name for path in FIXTURES.glob("*/jobs.tar.xz")))
def jobs(request):
    sh(f"tar -xf {FIXTURES / request.param / 'jobs.tar.xz'}")


def check_log(folder, steps):
    with pytest.warns(datafs.DataWarning, match="residual"):
        by_T = datafs.stats(f"{folder}/log/step", with_="params", by="T", total="mass", stat="mean,count")
    masses = START.sum() + START.size * np.arange(1, steps + 1)
    assert by_T["T"].tolist() == [1.5, 2.5]
    assert by_T["mass/mean"].tolist() == [masses[:15].mean(), masses[15:].mean()]
    assert by_T["residual/count"].tolist() == [14, steps - 15]
    np.testing.assert_array_equal(by_T["residual/mean"], [1, np.nan])


@pytest.mark.parametrize("folder, steps, state", [("closed", 40, "finished"), ("killed", 25, "dead")])
def test_it_opens_whole(folder, steps, state):
    assert frame("status", folder)["state"].tolist() == [state]
    np.testing.assert_array_equal(datafs.load(folder)["state/u"], START + steps)
    check_log(folder, steps)


@pytest.mark.parametrize("folder, ranks", [("closed", 3), ("killed", 2), ("killed", 1)])
def test_it_goes_on_from_its_checkpoint(mpi, folder, ranks):
    result = mpirun(ranks, sys.executable, FIXTURES / "ranks.py", folder, "50", "close")
    assert result.returncode == 0, result.stderr
    np.testing.assert_array_equal(datafs.load(folder)["state/u"], START + 50)
    check_log(folder, 50)
