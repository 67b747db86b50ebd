"""The bar of a long query."""
import os
import pty
import subprocess
import sys

import pytest
from harness import python_package, write

python_package()
pytestmark = [pytest.mark.unsanitized, pytest.mark.usefixtures("python")]

# It repeats a query with ever more paths, until one is so long that the library tells how far it is.
PROGRAM = """
import sys, types, datafs
{}
datafs._progress.QUIET_SECONDS = 0
look, paths = datafs._progress.time.monotonic, ["t.csv"] * 500
calls = []
datafs._progress.time = types.SimpleNamespace(monotonic=lambda: calls.append(0) or look())
for _ in range({}):
    calls.clear()
    assert datafs.stats(paths, stat="count")["count"].tolist() == [len(paths)]
    if len(calls) > 1:
        break
    paths *= 2
"""
NOTEBOOK = """
class Output:
    def update(self, forms, raw):
        print(forms)
def display(forms, raw, display_id):
    print(forms)
    return Output()
sys.modules["IPython"] = types.SimpleNamespace(get_ipython=lambda: types.SimpleNamespace(kernel=None))
sys.modules["IPython.display"] = types.SimpleNamespace(display=display)
"""


def run(setup, tries, **streams):
    write("t.csv", "x\n1\n")
    return subprocess.run([sys.executable, "-c", PROGRAM.format(setup, tries)], check=True, text=True, **streams)


def test_a_terminal_shows_a_bar_and_is_left_clean():
    ours, theirs = pty.openpty()
    run("", 12, stderr=theirs)
    *bars, last, end = os.read(ours, 1 << 16).decode().split("\r")
    assert bars and all(bar.startswith("[") for bar in bars)
    assert last == " " * len(bars[-1]) and end == ""
    os.close(ours)
    os.close(theirs)


def test_a_notebook_shows_a_bar_and_is_left_clean():
    result = run(NOTEBOOK, 12, capture_output=True)
    *bars, last = result.stdout.splitlines()
    assert bars and all("<progress" in bar for bar in bars)
    assert last == "{'text/plain': ''}" and result.stderr == ""


def test_a_pipe_gets_nothing():
    result = run("assert datafs._progress.watched(lambda show: show) is None", 1, capture_output=True)
    assert result.stdout == result.stderr == ""
