#pragma once

#include <optional>
#include <string_view>

namespace datafs::shell {

/// A file of the folder `page`, which the build puts into the program.
std::optional<std::string_view> find_asset(std::string_view name);

}  // namespace datafs::shell
