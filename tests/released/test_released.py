"""Programs and commands that were written against a release give what they gave then."""
import json
import re
import shutil
import subprocess
import sys
import urllib.request

import pytest
from harness import PATIENCE, SOURCE, read

FROZEN = SOURCE / "tests/released/1.0"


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
def test_what_release_1_1_added(fortran, python, monkeypatch):
    monkeypatch.setenv("PYTHON", sys.executable)
    transcript = read(SOURCE / "tests/released/1.1/commands.txt")
    assert replay(transcript) == transcript


def has(answer, expected):
    """Later releases may add members to an object."""
    if isinstance(expected, dict):
        return all(key in answer and has(answer[key], value) for key, value in expected.items())
    if isinstance(expected, list):
        return len(answer) == len(expected) and all(map(has, answer, expected))
    return answer == expected


def test_the_browser_s_addresses(browse):
    shutil.copytree(SOURCE / "tests/fixtures/v1", "runs")
    address = browse("runs")
    for route, expected in json.loads(read(FROZEN / "routes.json")).items():
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(address + route) as response:
            answer = response.read().decode()
        assert has(answer if route.startswith("download") else json.loads(answer), expected), route
