"""Programs and commands that follow the manual give what they gave when it was released."""
import re
import shutil
import subprocess
import sys

import pytest
from harness import PATIENCE, SOURCE, read

FROZEN = SOURCE / "tests/released"


def printed_by(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, timeout=PATIENCE, check=True).stdout


def replay(transcript):
    """Runs each `$ ` line of a transcript, and writes the transcript anew from what it prints and returns."""
    lines = []
    for command in re.findall(r"^\$ (.*)", transcript, re.M):
        result = subprocess.run(["bash", "-e", "-c", f"SOURCE='{SOURCE}'; LC_ALL=C.UTF-8; export LC_ALL; {command}"],
                                stdout=subprocess.PIPE, text=True, timeout=PATIENCE)
        lines += [f"$ {command}\n", result.stdout, f"[status {result.returncode}]\n" if result.returncode else ""]
    return "".join(lines)


def test_the_program():
    assert printed_by("released_program", "library") == read(FROZEN / "library.txt")


def test_the_program_s_mount(fuse):
    assert printed_by("released_program", "mount") == read(FROZEN / "mount.txt")


@pytest.mark.unsanitized
def test_the_program_s_ranks():
    if not shutil.which("test_ranks"):
        pytest.skip("built without MPI")
    assert printed_by("released_program", "mpi") == read(FROZEN / "mpi.txt")


def test_the_commands():
    assert replay(read(FROZEN / "commands.txt")) == read(FROZEN / "commands.txt")


def test_the_mount_commands(fuse):
    assert replay(read(FROZEN / "mount_commands.txt")) == read(FROZEN / "mount_commands.txt")


@pytest.mark.unsanitized
def test_a_sweep_and_the_other_languages(fortran, python, monkeypatch):
    monkeypatch.setenv("PYTHON", sys.executable)
    transcript = read(FROZEN / "sweep_commands.txt")
    assert replay(transcript) == transcript
