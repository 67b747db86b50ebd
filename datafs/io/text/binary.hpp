#pragma once

#include <string_view>

namespace datafs::detail {

/// Throws `Errc::unsupported` for a file of a well-known binary format, naming that and a way to convert it.
void refuse_known_binary(std::string_view file);

}  // namespace datafs::detail
