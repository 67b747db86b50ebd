"""Jobs in C and Fortran, built as the manual says against the installed package, and examples/heat.f90."""
import pathlib
import subprocess
import sys

import numpy as np
import pytest
from harness import BUILD, SOURCE, datafs, option, sh, snippets, wait_until, write
from launcher import mpirun

pytestmark = [pytest.mark.unsanitized, pytest.mark.usefixtures("mpi"),
              pytest.mark.skipif(not (BUILD / "bin/heat").exists(), reason="built without it")]
HERE = SOURCE / "tests/bindings"


def succeed(ranks, *command):
    result = mpirun(ranks, *command)
    assert result.returncode == 0, result.stderr


def whole(path):
    datafs("cp", path, "whole.npy", "--force")
    return np.load("whole.npy")


def test_the_manual_in_python(python):
    write("solver.py", next(code for code in snippets("docs/jobs.md", "python") if code.startswith("# solver.py")))
    succeed(2, sys.executable, "solver.py")
    succeed(3, sys.executable, "solver.py")
    assert whole("halved/state/u").tolist() == [[0.25] * 8] * 12


def test_c(installed):
    sh(f"mpicc -std=c99 -Wall -Wextra -Werror {HERE}/job.c $(pkg-config --cflags --libs datafs-mpi)")
    succeed(2, "./a.out")
    succeed(3, "./a.out")
    assert whole("out/u").tolist() == list(range(20, 26))


def test_fortran(installed):
    sh(f"mpifort -O2 {HERE}/job.f90 $(pkg-config --cflags --libs datafs-fortran-mpi)")
    succeed(3, "./a.out")
    succeed(2, "./a.out")
    assert whole("out/u").tolist() == np.arange(1, 49).reshape(2, 6, 4).tolist()
    stopped = mpirun(2, "./a.out", "stop")
    assert stopped.returncode != 0 and "place needs an offset for each extent" in stopped.stderr


@pytest.mark.parametrize("language, file, target", [("C", HERE / "job.c", "c_mpi"),
                                                    ("Fortran", SOURCE / "examples/heat.f90", "fortran_mpi")])
def test_a_cmake_project_without_cxx(installed, language, file, target):
    write("CMakeLists.txt", f"""cmake_minimum_required(VERSION 3.25)
        project(mine {language})
        find_package(MPI REQUIRED)
        find_package(datafs REQUIRED COMPONENTS mpi)
        add_executable(sim {file})
        target_link_libraries(sim PRIVATE datafs::{target} MPI::MPI_{language})""")
    sh(f"cmake -B build '-DCMAKE_PREFIX_PATH={installed};{option('CMAKE_PREFIX_PATH')}' && cmake --build build")
    succeed(2, "build/sim", "out", "1")


def test_only_programs_with_a_job_need_mpi():
    libraries = [*BUILD.glob("bindings/*/*.so"), *BUILD.glob("python/datafs/*.so")]
    assert not any("libmpi" in sh(f"readelf --dynamic {library}") for library in libraries)


def test_heat_restarted_on_other_ranks_equals_one_go():
    succeed(1, "heat", "once", "6")
    for ranks, blocks in (3, "2"), (2, "3"), (2, "4"), (4, "6"):
        succeed(ranks, "heat", "pieces", blocks)
    for path, shape in ("state/u", (32, 48)), ("log/block/u", (6, 32, 48)):
        expected, found = whole(f"once/{path}"), whole(f"pieces/{path}")
        assert found.shape == shape and found.any() and found.tobytes() == expected.tobytes()


def test_heat_is_steered(fuse):
    power = pathlib.Path("live/params/power.txt")
    with subprocess.Popen(["mpirun", "-n", "2", "heat", "out", "1000000000", "live"]) as job:
        try:
            wait_until(pathlib.Path("live/log/block/block.npy").exists)
            wait_until(lambda: len(np.load("live/log/block/block.npy")) > 0)
            power.write_text("-1000")
            wait_until(lambda: np.load("live/state/u.npy").min() < 0)
        finally:
            job.terminate()
