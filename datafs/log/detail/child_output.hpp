// Asking another program, which may be missing or may hang.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace datafs::detail {

/// What a program on the PATH prints to stdout. Nothing if it cannot start, or if it is killed at the deadline.
/// Its exit status is not known, since a host that ignores or handles SIGCHLD takes that away.
std::optional<std::string> output_of_child(const std::vector<std::string>& command,
                                           const std::vector<std::string>& environment,
                                           std::chrono::steady_clock::time_point deadline);

}  // namespace datafs::detail
