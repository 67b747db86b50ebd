"""The manual's C++, built with one line against the installed package, and run."""
import os
import re

import pytest
from harness import BUILD, SOURCE, needs, read, sh, snippets, wait_until, write
from manual import run_page

pytestmark = pytest.mark.unsanitized
PAGES = [f"docs/{page.name}" for page in sorted((SOURCE / "docs").glob("*.md"))]
INCLUDE = re.compile(r"^#include .*\n", re.M)
PRELUDE = """
#include <datafs/datafs.hpp>
#include <fstream>
#include <iostream>
#include <thread>
void step() {}
datafs::Store with_a_log() {
  datafs::Store store;
  store.set("log/epoch/sse", {3.0, 2.0, 1.0});
  return store;
}
"""


def is_program(code):
    return "int main(" in code


def test_the_fragments_print_what_they_say(installed):
    fragments = [code for page in PAGES for code in snippets(page, "cpp", may_lack=True) if not is_program(code)]
    body = "".join(f'{{ const datafs::Store store = with_a_log();\n{INCLUDE.sub("", code)}}}\nstd::cout << "\\f";\n'
                   for code in fragments)
    write("main.cpp", PRELUDE + "".join(INCLUDE.findall("".join(fragments))) + f"int main() {{\n{body}}}")
    sh(snippets("docs/installing.md", "sh")[0].replace(" -O2", ""))
    checked = 0
    for code, printed in zip(fragments, sh("./a.out").split("\f")):
        if expected := re.findall(r"// prints (.*)", code):
            assert printed.split() == " ".join(expected).split(), code
            checked += 1
    assert checked > 15 and "goal" in read("sse.svg")


def test_the_monte_carlo_guide(installed):
    run_page("docs/monte-carlo.md", "cpp")
    assert read("ring.svg") == read(SOURCE / "docs/images/ring.svg")


def test_the_page_on_tables(installed):
    run_page("docs/tables.md", "cpp")


def test_the_page_on_profiling():
    sh(f"cp {SOURCE}/examples/data/* .")
    run_page("docs/profiling.md")


@pytest.mark.skipif(not (BUILD / "bin/test_solver").exists(), reason="built without MPI")
def test_the_page_on_jobs(installed, mpi):
    run_page("docs/solver.md", "cpp")
    run_page("docs/jobs.md")


@needs("ARCHIVE")
@needs("HDF5")
def test_the_page_on_other_formats(installed):
    run_page("docs/formats.md", "cpp")


def test_the_mount_s_page(fuse, installed):
    run_page("docs/mount.md", "cpp")
    wait_until(lambda: not os.path.ismount("live"))
