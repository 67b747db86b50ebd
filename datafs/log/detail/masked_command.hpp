// A command line that is safe to keep in a file that will be passed on.
#pragma once

#include <string>
#include <vector>

namespace datafs::detail {

/// The arguments as a shell takes them, with `***` in place of secrets and remote addresses.
std::string masked_command(const std::vector<std::string>& arguments);

}  // namespace datafs::detail
