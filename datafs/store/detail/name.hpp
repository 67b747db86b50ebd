// What makes a name legal.
#pragma once

#include <string>
#include <string_view>

namespace datafs::detail {

/// The metadata in which a name that no node may have is kept. Tables show it in place of the node's.
inline constexpr std::string_view original_name_key = "original_name";

inline constexpr std::string_view sidecar_name = ".datafs.json";
inline constexpr std::string_view npy_suffix = ".npy";

/// Throws `Errc::bad_name` unless a node may have this name.
void check_name(std::string_view name);
/// `name` itself if it is legal; otherwise with `%XX` escapes, and cut to length.
std::string legal_name(std::string_view name);

}  // namespace datafs::detail
