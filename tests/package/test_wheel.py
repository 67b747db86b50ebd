"""What pip installs, run in a root folder that has glibc 2.28 and nothing of this system."""
import os
import pathlib
import re
import shlex
import shutil
import subprocess
import zipfile

import numpy as np
import pytest
from harness import BUILD, SOURCE, sh, snippets, write

pytestmark = [pytest.mark.slow, pytest.mark.unsanitized,
              pytest.mark.skipif(not shutil.which("micromamba"), reason="micromamba is not installed")]

EXAMPLE = "examples/sweep.py runs"  # with its arguments; it must leave a zip below the current folder
COMPILING = 3600
CREATE = "micromamba create --quiet --yes --override-channels --channel conda-forge"
PIP = "env/bin/python -m pip install --no-index"
MAKE_ENVIRONMENT, INSTALL_FROM_GIT = snippets("docs/installing.md", "sh")[1].splitlines()


@pytest.fixture(autouse=True)
def only_the_environment_s_packages(monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    monkeypatch.setenv("PYTHONNOUSERSITE", "1")


@pytest.fixture(scope="module")
def wheel():
    if "DATAFS_WHEEL_FILE" in os.environ:
        return pathlib.Path(os.environ["DATAFS_WHEEL_FILE"])
    sh(f"{SOURCE}/scripts/wheel.sh {BUILD}/wheel", patience=COMPILING)
    return max(BUILD.glob("wheel/dist/*.whl"), key=os.path.getmtime)


@pytest.fixture
def alone(private_system, tmp_path):
    """Runs a command of the environment `env` in the folder `work`. Of the system it sees only /dev and /proc."""
    sh(f"""{CREATE} --prefix $PWD/old sysroot_linux-64=2.28 libgcc libzlib
           mkdir -p work root/{{lib64,dev,proc,tmp}} root$PWD/{{env,work}}
           cp -L old/x86_64-conda-linux-gnu/sysroot/lib64/{{ld-linux*,lib{{c,m,dl,rt,pthread,util,resolv,anl}}.so.?}} \\
                 old/lib/{{libgcc_s.so.1,libz.so.1}} root/lib64
           ln -s lib64 root/lib && mkdir -p root/usr && ln -s ../lib64 root/usr/lib64""")
    enter = "import os, sys; os.chdir(sys.argv[1]); os.execvp(sys.argv[2], sys.argv[2:])"
    return lambda command: private_system(f"""
        for folder in /dev /proc $PWD/env $PWD/work; do mount --rbind $folder root$folder; done
        env -i PATH=$PWD/env/bin $(command -v chroot) root python -c '{enter}' {tmp_path}/work {command}""")


def commit_the_source():
    sh(f"""mkdir origin
           git -C {SOURCE} ls-files -coz --exclude-standard | tar -C {SOURCE} --null -T - -c | tar -xC origin
           cd origin && git init -qb main && git add . && git -c user.name=test -c user.email= commit -qm all""")
    return f"file://{os.getcwd()}/origin"


def run_the_example(alone):
    shutil.copytree(SOURCE / "examples", "work/examples", ignore=shutil.ignore_patterns("out"))
    alone(f"python {EXAMPLE}")
    run = sorted(pathlib.Path("work").rglob("*.zip"))[0]
    with np.load(run) as arrays:
        assert any(name.startswith("log/") for name in arrays.files)
    assert "log" in alone(f"datafs ls {run.relative_to('work')}").split()


def read_other_formats(alone):
    write("work/table.csv", "x\n1\n2\n6\n")
    write("work/config.yaml", "rate: 0.25\n")
    sh("cd work && tar -cJf table.tar.xz table.csv && zstd -q table.csv")
    alone("datafs cp table.csv table.h5")
    for path in "table.csv.zst", "table.tar.xz/table.csv", "table.h5":
        assert alone(f"datafs stats {path} --columns x --stat mean").split()[-1] == "3"
    assert alone("datafs cat config.yaml/rate").split() == ["rate", "0.25"]
    script = "import datafs; print(datafs.load('table.h5')['x'].sum(), datafs.load('config.yaml')['rate'])"
    assert alone(f"python -c {shlex.quote(script)}") == "9 0.25\n"


def read_through_a_mount(alone):
    write("work/mount.py", """import subprocess
import numpy as np
np.savez("saved.npz", x=[1, 2, 6])
subprocess.run(["datafs", "mount", "saved.npz", "view"], check=True)
try:
    print(np.load("view/x.npy").sum())
finally:
    subprocess.run(["datafs", "unmount", "view"], check=True)
""")
    assert alone("python mount.py").split()[-1] == "9"


def leave_a_run_open_at_exit(alone):
    write("work/left.py", """import datafs
store = datafs.Store()
mount = datafs.Mount(store, "live")
autosave = datafs.Autosave(store, "left.zip")
store.append("x", 7)
""")
    alone("python left.py")
    assert np.load("work/left.zip")["x"] == [7]


def test_the_wheel_needs_only_python_and_numpy(wheel, alone, fuse):
    sh(f"{CREATE} --prefix $PWD/env python=3.11 numpy pip && {PIP} {wheel}")
    run_the_example(alone)
    read_other_formats(alone)
    read_through_a_mount(alone)
    leave_a_run_open_at_exit(alone)


def test_the_wheel_has_the_licences_of_what_it_bundles(wheel):
    assert wheel.name.endswith("manylinux_2_28_x86_64.whl")
    names = zipfile.ZipFile(wheel).namelist()
    licensed = set(re.findall(r"dist-info/licenses/bundled/([^/\n]+)/.", "\n".join(names)))
    assert {"hdf5", "libarchive", "libfuse3", "libgcc", "libzip", "openssl", "pybind11", "xtensor", "yaml"} <= licensed


def test_an_install_from_git_as_the_manual_says(alone, fuse):
    url = commit_the_source()
    in_env = f"{os.getcwd()}/env"
    sh("cd origin && " + MAKE_ENVIRONMENT.replace("-n datafs", f"--quiet --yes --override-channels -p {in_env}"))
    unoptimised = "-C cmake.define.CMAKE_CXX_FLAGS_RELEASE=-O0"
    install = INSTALL_FROM_GIT.replace("-n datafs", f"-p {in_env}").replace("URL_OF_DATAFS", url)
    sh(f"{install} --no-index {unoptimised}", patience=COMPILING)
    run_the_example(alone)
    read_other_formats(alone)
    read_through_a_mount(alone)
    leave_a_run_open_at_exit(alone)


def test_an_install_from_git_names_all_that_is_lacking():
    url = commit_the_source()
    sh(f"{CREATE} --prefix $PWD/env --file origin/scripts/wheel/tools.txt python=3.11 fmt libzip")
    command = (f"micromamba run -p $PWD/env {PIP} --no-build-isolation git+{url} -C cmake.define.DATAFS_WITH_YAML=OFF "
               "-C 'cmake.define.CMAKE_IGNORE_PREFIX_PATH=/;/usr'")
    without_debian = dict(os.environ, PKG_CONFIG_LIBDIR=os.path.abspath("env/lib/pkgconfig"))
    result = subprocess.run(command, shell=True, env=without_debian, capture_output=True, text=True)
    assert result.returncode != 0
    assert "xtensor: libxtensor-dev on Debian, xtensor on conda-forge" in result.stderr
    assert "hdf5, unless pip is given -C cmake.define.DATAFS_WITH_HDF5=OFF: libhdf5-dev" in result.stderr
    assert re.findall("libfmt-dev|libzip-dev|libyaml-dev", result.stderr) == []
