"""datafs as others get it, used from outside the checkout as the manual says."""
import os
import re
import shutil
import sys

import numpy as np
import pytest
from harness import BUILD, SOURCE, option, read, sh, snippets, write
from manual import run_transcript

pytestmark = pytest.mark.unsanitized
PROGRAM = snippets("README.md", "cpp")[0]
FIND, FETCH = snippets("docs/installing.md", "cmake")


def build(cmake, *options):
    write("CMakeLists.txt", f"cmake_minimum_required(VERSION 3.25)\nproject(mine CXX)\n{cmake}")
    sh(f"cmake -B build {' '.join(options)} && cmake --build build --parallel 2", patience=1000)


def run_the_main_job():
    sh("build/simulation")
    assert np.load("run.zip")["log/epoch/sse/mean"].shape == (250,)


def test_the_readme_s_code_runs_against_the_installed_library(fuse, installed):
    write("main.cpp", PROGRAM)
    build(FIND, f"'-DCMAKE_PREFIX_PATH={installed};{option('CMAKE_PREFIX_PATH')}'",
          f"-DCMAKE_CXX_COMPILER={option('CMAKE_CXX_COMPILER')}")
    run_the_main_job()
    sh("datafs mount run.zip live")
    run_transcript(snippets("README.md", "console")[0])


@pytest.mark.parametrize("header", ["datafs.hpp", "log/log.hpp", "io/autosave.hpp", "store/path.hpp", "mount.hpp"])
def test_an_older_standard_gets_one_clear_error(fuse, installed, header):
    write("old.cpp", f"#include <datafs/{header}>\nint main() {{}}\n")
    said = sh("! g++ -std=c++17 -fsyntax-only old.cpp $(pkg-config --cflags datafs) 2>&1")
    assert said.count("error:") == 1 and "datafs needs C++20: compile with -std=c++20" in said


def test_the_reference_has_the_public_names_and_no_others():
    if not shutil.which("doxygen"):
        pytest.skip("doxygen is not installed")
    sh(f"cmake --build {BUILD} --target reference")
    assert "if there is no row yet" in read(BUILD / "reference/classdatafs_1_1Stat.html")
    assert "register_format" in read(BUILD / "reference/namespacedatafs.html")
    assert list((BUILD / "reference").glob("*detail*")) == []


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps") or option("CMAKE_PREFIX_PATH") != "", reason="not on Debian")
def test_the_debian_package(sample, fortran, python):
    sh(f"cpack --config {BUILD}/CPackConfig.cmake -B made && dpkg-deb -x made/datafs_*.deb root")
    depends = set(re.findall(r"(?:^|, )([\w.+-]+)", sh("dpkg-deb -f made/datafs_*.deb Depends")))
    assert {"libc6", "libfmt-dev", "libxtensor-dev", "libzip-dev"} <= depends
    assert [name for name in depends if re.search("mpi|catch|hdf5.*-dev", name)] == []
    write("sim.f90", snippets("docs/fortran.md", "fortran")[0])
    assert sh(f"""export PKG_CONFIG_PATH=$PWD/root/usr/lib/pkgconfig PYTHONPATH=root/usr/{option("DATAFS_PYTHON_DIR")}
                  gfortran -c sim.f90 $(pkg-config --cflags datafs-fortran) && ls root/usr/include/datafs/datafs.h
                  {sys.executable} -c 'import datafs; print(list(datafs.load("run.zip"))[0])'""").endswith("params\n")
    assert "--pareto" in sh("man --warnings -l root/usr/share/man/man1/datafs.1 2>warnings") and read("warnings") == ""
    complete = ('source root/usr/share/bash-completion/completions/datafs; COMP_WORDS=(datafs {}); '
                'COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1)); PATH=root/usr/bin _datafs; echo "${{COMPREPLY[@]}}"')
    typed = ["sta", "rank --pare", "cat run.zip/pa"]
    assert [sh(complete.format(words)).strip() for words in typed] == ["stats status", "--pareto", "run.zip/params/"]


@pytest.mark.skipif("DATAFS_SUBPROJECT" not in os.environ, reason="builds it all again; set DATAFS_SUBPROJECT=1")
def test_as_a_shared_subproject_without_fuse_or_other_formats():
    sh(f"""mkdir origin
           git -C {SOURCE} ls-files -coz --exclude-standard | tar -C {SOURCE} --null -T - -c | tar -xC origin
           cd origin && git init -qb main && git add . && git -c user.name=test -c user.email= commit -qm all""")
    write("main.cpp", re.sub(r".*[Mm]ount.*\n", "", PROGRAM))
    uses_everything = """add_executable(released origin/tests/released/program.cpp)
                         target_link_libraries(released datafs::datafs)"""
    build(FETCH.replace("URL_OF_DATAFS", f"file://{os.getcwd()}/origin").replace(" datafs::fuse", "") + uses_everything,
          "-DBUILD_SHARED_LIBS=ON -DDATAFS_WITH_FUSE=OFF -DCMAKE_EXPORT_COMPILE_COMMANDS=ON",
          "-DDATAFS_WITH_ARCHIVE=OFF -DDATAFS_WITH_HDF5=OFF -DDATAFS_WITH_TENSORBOARD=OFF -DDATAFS_WITH_OPENCL=OFF",
          "-DDATAFS_WITH_YAML=OFF",
          "-DCMAKE_CXX_FLAGS=-ffast-math -DDATAFS_WITH_MPI=ON -DCMAKE_SHARED_LINKER_FLAGS=-Wl,--no-undefined")
    exported = sh("nm -DC --defined-only build/_deps/datafs-build/datafs/libdatafs.so")
    assert "datafs::Files::glob" in exported
    assert re.findall(r" \w datafs::detail::(SavedRun|Transaction|LogState|Resolver|write_zip)", exported) == []
    run_the_main_job()
    assert sh("build/_deps/datafs-build/shell/datafs ls run.zip") == "params\nlog\n"
    write("gap.csv", "x,y\n1,1\n,1\n2,1\n3,1\n")
    means = sh("build/_deps/datafs-build/shell/datafs stats gap.csv --columns x --stat mean,count")
    assert means.splitlines()[1].split() == ["x", "2", "3"]
    commands = re.findall(r'"command": "(.*)"', read("build/compile_commands.json"))
    assert [command for command in commands if re.search("datafs-src/(tests|examples)/", command)] == []
    mine, = (command for command in commands if "simulation.dir" in command)
    assert re.findall(r" -[WOf]\S*| -DDATAFS\S*| -DNDEBUG", mine) == [" -ffast-math"]
    assert "datafs" not in sh("cmake --install build --prefix prefix")


def test_the_libraries_of_other_formats_are_loaded_only_for_their_files(installed):
    if option("BUILD_SHARED_LIBS") != "ON":
        pytest.skip("a static build has no modules")

    def loaded_by(command):
        said = sh(f"LD_DEBUG=files {installed}/bin/datafs {command} 2>&1 >/dev/null")
        return set(re.findall(r"file=lib(hdf5|archive|cpp-httplib|hwy)", said))

    write("t.csv", "x\n1\n2\n")
    sh("xz -k t.csv")
    assert loaded_by("cp t.csv t.zip") == loaded_by("stats t.zip") == set()
    assert loaded_by("cp t.csv t.h5") == {"hdf5"}
    assert loaded_by("cat t.csv.xz") == {"archive"}


def test_a_module_that_is_missing_is_named_and_nothing_is_written(installed):
    if option("BUILD_SHARED_LIBS") != "ON":
        pytest.skip("a static build has no modules")
    write("t.csv", "x\n1\n2\n")
    said = sh(f"cp -a {installed} copy && rm copy/lib*/datafs-*/hdf5.so && ! copy/bin/datafs cp t.csv t.h5 2>&1")
    assert "t.h5" in said and "hdf5.so" in said and not os.path.exists("t.h5")
