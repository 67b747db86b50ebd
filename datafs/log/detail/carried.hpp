// The metadata of a level that goes on from rows which other files hold, as after a job's restart on other ranks.
#pragma once

#include <string_view>

namespace datafs::detail {

/// How many of its first rows only repeat those.
inline constexpr std::string_view carried_key = "datafs.carried";
/// The stats whose values in them are not known. Their aggregates in the open row above are gaps.
inline constexpr std::string_view lacking_key = "datafs.lacking";

}  // namespace datafs::detail
