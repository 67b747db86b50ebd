"""For the tests that use the fixture `mpi`."""
import subprocess

from harness import PATIENCE


def mpirun(ranks, *command):
    line = ["timeout", str(PATIENCE), "mpirun", "-n", str(ranks), *command]  # which lets mpirun end its ranks
    result = subprocess.run(line, capture_output=True, text=True)
    assert result.returncode != 124, "it hangs: " + result.stderr
    return result
