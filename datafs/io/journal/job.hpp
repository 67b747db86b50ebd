// Which job is writing a run. That is said in the lock's file, and never in the snapshot.
#pragma once

#include "datafs/io/disk/disk.hpp"
#include "datafs/store/pinned.hpp"

namespace datafs::detail {

/// How often a running job touches that file, which shows other machines that it lives.
inline constexpr std::chrono::seconds heartbeat{10};

void describe_job(const WriteLock& lock);

/// For each `Log` in a tree, its path and the counters of its latest row, such as "log: block 3, sweep 120".
std::vector<std::string> log_steps(Pinned top);

}  // namespace datafs::detail
