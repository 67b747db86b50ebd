// What this job may use. A batch system or a container often gives it less than the machine has.
#pragma once

#include <cstddef>
#include <cstdint>

namespace datafs::detail {

/// The machine's memory, or the limit of the job's cgroup if that is lower.
std::uint64_t memory_limit();
/// How much of that could be had now, counting caches as free.
std::uint64_t memory_available();
/// This process's share of the job's memory, which the job's tasks on this machine divide equally. It heeds what Slurm
/// has granted, and `ulimit -d`.
std::uint64_t memory_share();
/// The cores that the process may run on, or fewer if its cgroup's share of time is less.
std::size_t usable_cores();
/// Frees a new thread from the one core to which OpenMP has bound the thread that started it.
void use_all_cores();

std::size_t huge_page_size();
/// Whether untouched address space counts against a limit or takes memory, so that little should be reserved.
bool address_space_is_scarce();

}  // namespace datafs::detail
