// What a batch system or `mpirun` has told this process through its environment.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace datafs::detail {

/// The job's name to Slurm, PBS, LSF or Grid Engine, such as "41", or "41_3" in an array of Slurm's. Empty outside one.
std::string batch_job_id();
/// The bytes that Slurm has granted the job on this machine, whether or not a cgroup holds it to them.
std::optional<std::uint64_t> memory_granted();
/// How many tasks of the job run on this machine, this one included.
std::uint64_t tasks_on_this_machine();

}  // namespace datafs::detail
