"""The wave example, and the manual's page on kernels."""
import os
import subprocess

import numpy as np
import pytest
from harness import BUILD, datafs, frame, read, sh, wait_until, write
from manual import run_page

pytestmark = [pytest.mark.unsanitized, pytest.mark.skipif(
    not (BUILD / "bin/wave").exists() or not (BUILD / "bin/test_kernels").exists(), reason="built without it")]


def test_opencl_and_cpp_agree_bit_for_bit_and_conserve_energy():
    sh("wave opencl device.zip 30 && wave host host.zip 30")
    device, host = np.load("device.zip"), np.load("host.zip")
    for name in "state/u", "state/v", "log/frame/energy":
        assert device[name].tobytes() == host[name].tobytes()
    energy = device["log/frame/energy"]
    assert energy[0] > 1 and np.ptp(energy) < 1e-12 and np.abs(device["state/u"]).max() < 0.5


def test_a_running_kernel_is_watched_and_steered_through_the_mount(fuse):
    with subprocess.Popen(["wave", "opencl", "run.zip", "100000000", "live"]) as job:
        try:
            wait_until(lambda: os.path.exists("live/log/frame/energy.npy"), 120)
            first = read("live/state/u.txt")
            wait_until(lambda: read("live/state/u.txt") != first)
            assert "<svg" in read("live/state/u.svg")
            sh("echo 0 > live/params/dt.txt")
            wait_until(lambda: read("live/state/u.txt") == read("live/state/u.txt"))
            still = frame("cat", "live/state/u.npy")
            wait_until(lambda: frame("cat", "run.zip/state/u").equals(still))
        finally:
            job.kill()
    assert datafs("cat", "run.zip/params/dt").split() == ["dt", "0"]


def test_no_device_is_an_error():
    os.mkdir("none")
    assert "there is no OpenCL device" in sh("! OCL_ICD_VENDORS=none wave opencl run.zip 1 2>&1")
    assert "no OpenCL device is 'abacus'" in sh("! DATAFS_DEVICE=abacus wave opencl run.zip 1 2>&1")


def test_the_manual_s_page(installed):
    run_page("docs/kernels.md", "cpp", "c")


def test_exit_right_after_a_first_run_saves_it(installed):
    write("main.cpp", """
        #include <datafs/datafs.hpp>
        #include <datafs/kernel.hpp>
        int main() {
          const datafs::Store store;
          store.set("x", {1});
          const datafs::Autosave autosave(store, "run.zip");
          datafs::Kernel("kernel void f(global int* x) { x[0] += 6; }", "f").run(store, 1);
          std::exit(0);
        }""")
    sh("g++ -std=c++20 main.cpp $(pkg-config --cflags --libs datafs-opencl) && POCL_CACHE_DIR=$PWD/cold ./a.out")
    assert np.load("run.zip")["x"].tolist() == [7]
