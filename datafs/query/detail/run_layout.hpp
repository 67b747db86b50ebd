// How runs lie in their folders.
#pragma once

#include <string>
#include <vector>

namespace datafs::detail {

std::vector<std::string> parents_of(std::vector<std::string> paths);
/// Where each run has a folder to itself, that folder is only its name, and the one above it counts.
std::vector<std::string> shared_among(std::vector<std::string> folders);

}  // namespace datafs::detail
