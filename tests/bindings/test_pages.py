"""The manual's pages on C, Fortran and Python, run as they stand against the installed package."""
import sys

import pytest
from harness import BUILD, SOURCE, option, sh, snippets, write
from manual import run_page

pytestmark = pytest.mark.unsanitized


def test_c(installed):
    run_page("docs/c.md", "c")


def test_fortran(fortran, installed):
    run_page("docs/fortran.md", "fortran")


def test_python(python, installed):
    assert sh(f"{sys.executable} -c 'import datafs; print(datafs.__file__)'").startswith(str(installed))
    sh(f"{sys.executable} -m doctest {SOURCE}/docs/python.md {SOURCE}/docs/sweeps.md")


@pytest.mark.parametrize("compiler", ["cc -std=c99", "g++ -std=c++11 -x c++"])
def test_the_header_suits_old_standards(installed, compiler):
    write("sim.c", snippets("docs/c.md", "c")[0])
    sh(f"{compiler} -Wall -Wextra -pedantic -Werror sim.c $(pkg-config --cflags --libs datafs) && ./a.out")


@pytest.mark.parametrize("language, file, target", [("C", "sim.c", "c"), ("Fortran", "sim.f90", "fortran")])
def test_a_cmake_project_without_cxx(fortran, installed, language, file, target):
    write(file, snippets(f"docs/{target}.md", target)[0])
    write("CMakeLists.txt", f"""cmake_minimum_required(VERSION 3.25)
        project(mine {language})
        find_package(datafs REQUIRED COMPONENTS {target})
        add_executable(sim {file})
        target_link_libraries(sim PRIVATE datafs::{target})""")
    sh(f"cmake -B build '-DCMAKE_PREFIX_PATH={installed};{option('CMAKE_PREFIX_PATH')}' && cmake --build build")
    assert sh("build/sim && datafs cat run.zip/params/T").split() == ["T", "2.27"]


def test_a_part_without_its_tools_is_left_out_with_a_message():
    said = sh(f"FC=absent cmake -S {SOURCE} -B build -DDATAFS_BUILD_TESTS=OFF -DDATAFS_WITH_MPI=OFF "
              f"'-DCMAKE_PREFIX_PATH={option('CMAKE_PREFIX_PATH')}' -DCMAKE_DISABLE_FIND_PACKAGE_pybind11=ON 2>&1")
    assert "datafs::fortran is left out" in said and "The Python package is left out" in said


def test_python_passes_its_store_to_c(python):
    write("kernel.c", """#include <datafs/datafs.h>
                         int step(datafs_dir* store) { return datafs_append_f64(store, "x", 1.5); }""")
    library = BUILD / "bindings/c"
    sh(f"cc -shared -fPIC kernel.c -I{SOURCE}/bindings/c/include -L{library} -Wl,-rpath,{library} -ldatafs_c")
    write("host.py", "import ctypes, datafs\nstore = datafs.Store()\n"
                     "print(ctypes.CDLL('./a.out').step(store.dir('in')), store['in/x'])")
    assert sh(f"{sys.executable} host.py") == "0 [1.5]\n"
