"""Starts ranks on this machine, however few its cores."""
import subprocess

from harness import PATIENCE

SETTINGS = dict(btl="self,vader", btl_vader_single_copy_mechanism="none", oob_tcp_if_include="lo",
                mpi_yield_when_idle="1")


def mpirun_command(ranks, *command):
    settings = [word for name, value in SETTINGS.items() for word in ("--mca", name, value)]
    return ["mpirun", "--allow-run-as-root", "--oversubscribe", *settings, "-n", str(ranks), *command]


def mpirun(ranks, *command):
    line = ["timeout", str(PATIENCE), *mpirun_command(ranks, *command)]  # which lets mpirun end its ranks
    result = subprocess.run(line, capture_output=True, text=True)
    assert result.returncode != 124, "it hangs: " + result.stderr
    return result
