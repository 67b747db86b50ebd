"""What the Python tests share."""
import contextlib
import io
import os
import pathlib
import re
import subprocess
import sys
import time

import numpy as np
import pandas as pd
import pytest

SOURCE = pathlib.Path(__file__).resolve().parents[2]
BUILD = pathlib.Path(os.environ.get("DATAFS_BUILD", SOURCE / "build"))
DATA = SOURCE.parent / "shared" / "data"
PATIENCE = int(os.environ.get("DATAFS_PATIENCE", 900 if "DATAFS_SLOW" in os.environ else 120))

needs_data = pytest.mark.skipif(not DATA.is_dir(), reason="the public data set is not beside the checkout")


def option(name):
    return "".join(re.findall(rf"^{name}:\w+=(.*)$", (BUILD / "CMakeCache.txt").read_text(), re.M))


def not_under_tsan(test):
    return pytest.mark.unsanitized(test) if "thread" in option("DATAFS_SANITIZE") else test


def needs(name):
    """For tests of a part of datafs::formats."""
    found = {"ARCHIVE": "datafs_libarchive_FOUND", "HDF5": "datafs_hdf5_FOUND", "TENSORBOARD": "datafs_protozero",
             "YAML": "datafs_yaml_FOUND"}[name]
    is_built = option(f"DATAFS_WITH_{name}") == "ON" and not re.fullmatch("|.*NOTFOUND", option(found))
    return pytest.mark.skipif(not is_built, reason=f"built without DATAFS_WITH_{name}")


def python_package():
    """The build's `datafs`, or that of a wheel if DATAFS_WHEEL is set. Without one, the test file skips."""
    if "DATAFS_WHEEL" not in os.environ:
        sys.path.insert(0, str(BUILD / "python"))
    if option("DATAFS_SANITIZE") == "":
        pytest.importorskip("datafs._core")
        return sys.modules["datafs"]


def snippets(page, language, may_lack=False):
    found = re.findall(rf"```{language}\n(.*?)```", (SOURCE / page).read_text(), re.S)
    assert found or may_lack, f"{page} has no block of {language}"
    return found


def attempt(*words, **options):
    return subprocess.run(["datafs", *map(str, words)], capture_output=True, timeout=PATIENCE, **options)


def datafs(*words, warns=None, **options):
    """The output of a command that must succeed, and must warn only as `warns` says."""
    result = attempt(*words, **options)
    message = result.stderr.decode()
    assert result.returncode == 0, message
    assert re.search(warns, message) if warns is not None else message == "", message
    return result.stdout.decode()


def refused(*words, status=1, **options):
    """The message of a command that must fail."""
    result = attempt(*words, **options)
    assert result.returncode == status, result.stderr
    return result.stderr.decode()


def frame(*words, **options):
    return pd.read_csv(io.StringIO(datafs(*words, **options)), sep="\t", float_precision="round_trip")


def sh(script, patience=PATIENCE):
    result = subprocess.run(["bash", "-euo", "pipefail", "-c", script], capture_output=True, text=True,
                            timeout=patience)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def assert_only_says_unfinished(path):
    with np.load(path) as run:
        assert len(run.files) == 1 and "datafs check --fold" in run.files[0]
    assert "No errors" in sh(f"unzip -tq {path}")


def capped(mebibytes, command):
    """A command that may have only so much memory of its own. The pages of mapped files do not count."""
    return f"(ulimit -d {mebibytes << 10}; {command})"


def scene(*words):
    """Runs test_endings, which must not hang."""
    return subprocess.run(["test_endings", *map(str, words)], capture_output=True, text=True, timeout=PATIENCE)


@contextlib.contextmanager
def python_job(script):
    """Gives a function that hands a line to the script, which answers each with an empty one."""
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          text=True) as process:
        def run(line):
            print(line, file=process.stdin, flush=True)
            assert process.stdout.readline() == "\n"

        yield run


def write(path, content):
    path = pathlib.Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read(path):
    return pathlib.Path(path).read_text()


def files_in(folder):
    paths = pathlib.Path(folder).rglob("*")
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths if path.is_file()}


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.02)
    return result


def mounted_under(folder):
    points = (line.split()[1].replace("\\040", " ") for line in read("/proc/self/mounts").splitlines())
    return [point for point in points if point.startswith(f"{pathlib.Path(folder).absolute()}/")]


class Simulation:
    """A running test_simulation, which answers each command with one line."""

    def __init__(self, *arguments):
        self.process = subprocess.Popen(["test_simulation", *map(str, arguments)], text=True,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.process.stdout.readline() == "ready\n"

    def __call__(self, command):
        print(command, file=self.process.stdin, flush=True)
        return self.process.stdout.readline().rstrip("\n")

    def kill(self):
        self.process.kill()
        self.process.wait()

    def finish(self):
        if self.process.returncode is None:
            self.process.stdin.close()
            try:
                assert self.process.wait(60) == 0
            finally:
                self.kill()

    def memory(self):
        return int(re.search(r"RssAnon:\s+(\d+)", read(f"/proc/{self.process.pid}/status")).group(1)) * 1024
