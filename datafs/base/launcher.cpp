#include "datafs/base/launcher.hpp"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <string_view>

namespace datafs::detail {
namespace {

std::string_view variable(const char* name) {
  const char* text = std::getenv(name);
  return text != nullptr ? text : "";
}

// The number with which `text` begins, or 0. It has 32 bits, so the product of two cannot overflow.
std::uint64_t leading_number(std::string_view text) {
  std::uint32_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

// Slurm lists a count for each node, as in "4(x2),3" for 4, 4 and 3. Gives 0 if the list is too short.
std::uint64_t count_for_node(std::string_view list, std::uint64_t node) {
  constexpr std::string_view times = "(x";
  while (!list.empty()) {
    const std::string_view entry = list.substr(0, list.find(','));
    const std::size_t repeat = entry.find(times);
    const std::uint64_t nodes = repeat == entry.npos ? 1 : leading_number(entry.substr(repeat + times.size()));
    if (node < nodes) return leading_number(entry);
    node -= nodes;
    list.remove_prefix(std::min(list.size(), entry.size() + 1));
  }
  return 0;
}

}  // namespace

std::string batch_job_id() {
  if (const std::string_view task = variable("SLURM_ARRAY_TASK_ID"); !task.empty())
    return std::string(variable("SLURM_ARRAY_JOB_ID")).append("_").append(task);
  for (const char* name : {"SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID", "JOB_ID"}) {
    if (!variable(name).empty()) return std::string(variable(name));
  }
  return "";
}

// Slurm sets one of the two, in mebibytes. `--mem=0` asks for the whole machine.
std::optional<std::uint64_t> memory_granted() {
  constexpr std::uint64_t mebibyte = 1 << 20;
  std::uint64_t mebibytes = leading_number(variable("SLURM_MEM_PER_NODE"));
  if (mebibytes == 0)
    mebibytes = leading_number(variable("SLURM_MEM_PER_CPU")) * leading_number(variable("SLURM_CPUS_ON_NODE"));
  if (mebibytes == 0) return std::nullopt;
  return std::min(mebibytes, UINT64_MAX / mebibyte) * mebibyte;
}

// `mpirun` comes first, since under it Slurm counts only its daemons, one to a machine.
std::uint64_t tasks_on_this_machine() {
  for (const char* name :
       {"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "MV2_COMM_WORLD_LOCAL_SIZE", "LOCAL_WORLD_SIZE"}) {
    if (const std::uint64_t ranks = leading_number(variable(name)); ranks != 0) return ranks;
  }
  const std::uint64_t node = leading_number(variable("SLURM_NODEID"));
  for (const char* name : {"SLURM_STEP_TASKS_PER_NODE", "SLURM_TASKS_PER_NODE"}) {
    if (const std::uint64_t tasks = count_for_node(variable(name), node); tasks != 0) return tasks;
  }
  return 1;
}

}  // namespace datafs::detail
