import os
import shlex
import subprocess

import pytest
from harness import BUILD, Simulation, datafs, mounted_under, option, python_package, sh

pytest_plugins = ["skips"]


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{BUILD / 'bin'}:{os.environ['PATH']}")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / ".state"))
    yield
    os.chdir("/")
    for folder in mounted_under(tmp_path):
        subprocess.run(["fusermount3", "-uz", folder], check=False)


@pytest.fixture
def fuse():
    if option("DATAFS_WITH_FUSE") != "ON":
        pytest.skip("built without FUSE")
    if not os.access("/dev/fuse", os.R_OK | os.W_OK):
        pytest.skip("/dev/fuse is missing, or not open to this user")


@pytest.fixture
def mpi(monkeypatch):
    """Lets mpirun start many ranks, on this machine alone."""
    for name, value in dict(ALLOW_RUN_AS_ROOT=1, ALLOW_RUN_AS_ROOT_CONFIRM=1, MCA_rmaps_base_oversubscribe=1,
                            MCA_btl="self,vader", MCA_btl_vader_single_copy_mechanism="none",
                            MCA_oob_tcp_if_include="lo", MCA_mpi_yield_when_idle=1).items():
        monkeypatch.setenv(f"OMPI_{name}", str(value))


@pytest.fixture
def fortran():
    if not list(BUILD.glob("bindings/fortran/libdatafs_fortran.*")):
        pytest.skip("built without Fortran")


@pytest.fixture
def python(monkeypatch):
    """Lets the Pythons that a test starts import the package."""
    python_package()
    if "DATAFS_WHEEL" not in os.environ:
        monkeypatch.setenv("PYTHONPATH", str(BUILD / "python"))


@pytest.fixture
def simulation():
    """Starts test_simulation with the given arguments, and ends it after the test."""
    started = []

    def start(*arguments):
        started.append(Simulation(*arguments))
        return started[-1]

    yield start
    for one in started:
        one.finish()


@pytest.fixture
def long_run():
    """Starts test_long_run and waits until it is ready. It is killed after the test."""
    started = []

    def one(*words, **options):
        command = ["test_long_run", *map(str, words)]
        started.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options))
        assert started[-1].stdout.readline() == "ready\n"
        return started[-1]

    yield one
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def browse():
    """Starts `datafs browse`, gives its address, and ends it after the test."""
    started = []

    def start(*arguments):
        started.append(subprocess.Popen(["datafs", "browse", *map(str, arguments)], stdout=subprocess.PIPE, text=True))
        return started[-1].stdout.readline().strip()

    yield start
    for server in started:
        was_running = server.poll() is None
        server.kill()
        server.wait()
        assert was_running


@pytest.fixture
def sample():
    """run.zip, with every kind of node."""
    subprocess.run(["test_simulation", "sample", "run.zip"], check=True)
    assert datafs("ls", "run.zip").split() == ["params", "types", "log", "odd", "notes.md", "empty"]
    return "run.zip"


@pytest.fixture
def small_disk():
    """`disk`, a file system of 1 MiB."""
    os.mkdir("disk")
    folder = os.path.abspath("disk")
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1m", "none", folder], capture_output=True).returncode != 0:
        pytest.skip("this user may not mount a tmpfs")
    yield
    subprocess.run(["umount", "-l", folder], check=True)


@pytest.fixture
def private_system():
    """Runs a script in a mount namespace of its own, so that what it mounts and hides affects nothing else."""
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode != 0:
        pytest.skip("this user may not make a mount namespace")
    return lambda script: sh(f"unshare --mount bash -euc {shlex.quote(script)}")


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    sh(f"cmake --install {BUILD} --prefix {folder}")
    return folder


@pytest.fixture
def installed(prefix, monkeypatch):
    """The installed package, with the environment that the manual asks for."""
    libraries = prefix / option("CMAKE_INSTALL_LIBDIR")
    packages = prefix / option("DATAFS_PYTHON_DIR")
    for name, folder in dict(PATH=prefix / "bin", PKG_CONFIG_PATH=libraries / "pkgconfig", PYTHONPATH=packages).items():
        monkeypatch.setenv(name, str(folder), prepend=os.pathsep)
    return prefix
