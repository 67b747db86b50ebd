"""The limits of the job count, and not those of the machine."""
import ctypes.util
import os
import re
import subprocess

import numpy as np
import pytest
from harness import capped, read, sh

CORES = len(os.sched_getaffinity(0))


def in_cgroup(version, limit, cores):
    """A script that hides the real cgroups behind made-up ones."""
    files = {"memory.max": limit, "memory.current": 3 << 20, "memory.stat": f"anon 1\ninactive_file {1 << 20}",
             "cpu.max": f"{cores}00000 100000"}
    membership = "0::/job/step"
    if version == 1:
        files = {"memory.limit_in_bytes": limit, "memory.usage_in_bytes": 3 << 20, "cpu.cfs_period_us": 100000,
                 "memory.stat": f"total_inactive_file {1 << 20}", "cpu.cfs_quota_us": f"{cores}00000"}
        membership = "1:cpu,memory:/job/step"
    folder = f"/sys/fs/cgroup/{membership.split(':')[1]}/job"
    writes = "".join(f"echo '{content}' > {folder}/{name}; " for name, content in files.items())
    return (f"mount -t tmpfs none /sys/fs/cgroup; mkdir -p {folder}/step; {writes}"
            f"echo {membership} > membership; mount --bind membership /proc/$$/cgroup; exec ")


@pytest.mark.parametrize("version", [1, 2])
def test_the_cgroup_limits_threads_and_memory(private_system, version):
    assert private_system(in_cgroup(version, 8 << 20, 1) + "test_resources threads") == "1\n"
    np.savez_compressed("big.npz", x=np.zeros(2 << 20))
    with pytest.raises(AssertionError, match="more than the memory that this job may use"):
        private_system(in_cgroup(version, 8 << 20, 1) + "datafs stats big.npz")


@pytest.mark.parametrize("version", [1, 2])
def test_df_shows_what_the_cgroup_has_left(fuse, private_system, version):
    asks = "echo system df -B1 --output=avail live | "
    script = in_cgroup(version, 8 << 20, 1) + f"test_simulation mount live < <({asks} cat)"
    assert str(6 << 20) in private_system(script).split()


def share(variables):
    """The command that prints a process's mebibytes, in no other job than the one that `variables` describe."""
    return f"env -i {variables} $(which test_resources) share"


@pytest.mark.parametrize("variables, mebibytes", [
    ("SLURM_MEM_PER_NODE=240", 240),
    ("SLURM_MEM_PER_CPU=20 SLURM_CPUS_ON_NODE=6 SLURM_TASKS_PER_NODE=3", 40),
    ("SLURM_MEM_PER_NODE=240 SLURM_TASKS_PER_NODE=8 SLURM_STEP_TASKS_PER_NODE='4(x2),3' SLURM_NODEID=1", 60),
    ("SLURM_MEM_PER_NODE=240 SLURM_STEP_TASKS_PER_NODE='4(x2),3' SLURM_NODEID=2", 80),
    ("SLURM_MEM_PER_NODE=240 SLURM_STEP_TASKS_PER_NODE=1 OMPI_COMM_WORLD_LOCAL_SIZE=6", 40),
    ("SLURM_MEM_PER_NODE=240 SLURM_STEP_TASKS_PER_NODE=1 MPI_LOCALNRANKS=2", 120),
    ("SLURM_MEM_PER_NODE=240 SLURM_TASKS_PER_NODE='-1(x,' SLURM_NODEID=9", 240)])
def test_the_tasks_on_a_machine_share_what_slurm_has_granted(variables, mebibytes):
    assert int(sh(share(variables))) == mebibytes


def test_they_share_a_cgroup_too(private_system):
    assert private_system(in_cgroup(2, 64 << 20, 1) + share("SLURM_MEM_PER_NODE=0 SLURM_TASKS_PER_NODE=4")) == "16\n"


@pytest.mark.unsanitized
def test_a_limit_on_data_is_each_task_s_own():
    assert sh(capped(50, share("SLURM_MEM_PER_NODE=240 SLURM_TASKS_PER_NODE=2"))) == "50\n"


def test_df_counts_caches_as_available(fuse, private_system):
    sh("sed 's/^MemAvailable:.*/MemAvailable: 4096 kB/' /proc/meminfo > meminfo")
    script = "mount --bind meminfo /proc/meminfo; echo system df -B1 --output=avail live | test_simulation mount live"
    assert str(4 << 20) in private_system(script).split()


@pytest.mark.unsanitized
@pytest.mark.skipif(CORES < 2 or not ctypes.util.find_library("gomp"), reason="it needs two cores and libgomp")
def test_openmp_s_binding_leaves_all_the_threads():
    bound = "LD_PRELOAD=libgomp.so.1 OMP_PROC_BIND=true"
    assert sh(f"{bound} test_resources threads") == sh("test_resources threads")


@pytest.mark.unsanitized
def test_locked_memory_is_not_reserved_ahead():
    result = subprocess.run(["test_resources", "locked"], capture_output=True, text=True)
    if result.returncode == 77:
        pytest.skip("this user may not lock memory")
    assert int(re.search(r"VmLck:\s+(\d+) kB", result.stdout).group(1)) < 16 << 10


@pytest.mark.unsanitized
def test_a_value_asks_for_no_huge_page_that_is_far_larger(private_system):
    size = "/sys/kernel/mm/transparent_hugepage/hpage_pmd_size"
    if not os.path.exists(size) or int(read(size)) != 2 << 20:
        pytest.skip("it needs huge pages of 2 MiB")
    assert " hg" in sh("test_resources pages")
    assert " hg" not in private_system(f"echo {512 << 20} > size; mount --bind size {size}; test_resources pages")


def test_a_file_that_is_not_on_a_local_disk_is_not_mapped(fuse, simulation):
    np.savez("local.npz", x=np.zeros(1 << 16))
    simulation("mount", "live", "writable")
    sh("datafs cp local.npz aligned.zip; cp aligned.zip live/remote.zip")
    assert "remote.zip" not in sh("test_resources maps live/remote.zip")
