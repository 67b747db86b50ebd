"""Programs and commands that follow the manual give what they gave when it was released."""
import re
import shutil
import subprocess
import sys

import pytest
from harness import BUILD, PATIENCE, SOURCE, option, read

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


def declarations_in(header):
    """The text of each function, enum and struct. A struct's stops before its end, where it may grow."""
    code = re.sub(r"/\*.*?\*/|^#.*?$", "", read(header), flags=re.S | re.M)
    return re.findall(r"enum {.*?}|struct \w+ {[^}]*;|[\w *]+\(.*?\);", " ".join(code.split()))


def test_the_c_library_has_all_that_a_released_binary_needs():
    released = declarations_in(FROZEN / "include/datafs/datafs.h")
    today = declarations_in(SOURCE / "bindings/c/include/datafs/datafs.h")
    assert [old for old in released if not any(new.startswith(old) for new in today)] == []
    library = BUILD / "bindings/c" / ("libdatafs_c.so.1" if option("BUILD_SHARED_LIBS") == "ON" else "libdatafs_c.a")
    functions = set(re.findall(r"(\w+)\(", " ".join(released)))
    assert len(functions) == 77
    assert functions <= set(re.findall(r" T (\w+)", printed_by("nm", library)))


def test_the_commands():
    assert replay(read(FROZEN / "commands.txt")) == read(FROZEN / "commands.txt")


def test_the_mount_commands(fuse):
    assert replay(read(FROZEN / "mount_commands.txt")) == read(FROZEN / "mount_commands.txt")


@pytest.mark.unsanitized
def test_a_sweep_and_the_other_languages(fortran, python, monkeypatch):
    monkeypatch.setenv("PYTHON", sys.executable)
    transcript = read(FROZEN / "sweep_commands.txt")
    assert replay(transcript) == transcript
